"""Finding where a table starts in a grid, and whether its first row names the columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leaklab.data.reading.dates import read_dates
from leaklab.data.reading.numbers import read_numbers
from leaklab.data.reading.text import MISSING_MARKS, NO_VALUE_MARKS, among, tidy

_ROWS = 300
_MOST_TITLES = 50


class Top:
    """The first rows of a grid that has no blank ones, and what each cell looks like."""

    def __init__(self, columns: list[pa.ChunkedArray]) -> None:
        height = min(_ROWS, len(columns[0]))
        raw = pa.concat_arrays([column[:height].combine_chunks() for column in columns])
        flat = tidy(raw.fill_null(""))

        def grid(values: np.ndarray) -> np.ndarray:
            return values.reshape(len(columns), height).T

        distinct = flat.dictionary_encode()
        codes = grid(distinct.indices.to_numpy())
        numbers = np.fmax(*read_numbers(distinct.dictionary).values())
        is_value = ~np.isnan(np.fmax(numbers, np.fmax(*read_dates(distinct.dictionary).values())))
        self.texts = grid(flat.to_numpy(zero_copy_only=False))
        self.length = grid(raw.is_valid().to_numpy(zero_copy_only=False)).sum(axis=1)
        self.filled = (self.texts != "").sum(axis=1)
        self.typical = float(np.median(self.filled[height // 2 :]))
        self._numbers, self._value = numbers[codes], is_value[codes]
        absent = among(distinct.dictionary, MISSING_MARKS + NO_VALUE_MARKS)[codes]
        self._word = ~self._value & ~absent
        lower = slice(height // 2, None)
        self._valued = self._value[lower].sum(axis=0) > 2 * self._word[lower].sum(axis=0)
        folded = grid(pc.utf8_lower(flat).dictionary_encode().indices.to_numpy())
        recurs = [np.bincount(c)[c] > 1 for c in (np.unique_inverse(f)[1] for f in folded.T)]
        self._recurs = np.column_stack(recurs) & self._word
        mostly_recur = self._recurs[lower].sum(axis=0) > 0.7 * self._word[lower].sum(axis=0)
        self._categories = ~self._valued & mostly_recur

    def find_header(self) -> int | None:
        """The row of names, which may lie below titles and a row of group names."""
        for row in range(min(_MOST_TITLES, len(self.filled))):
            if self.filled[row] < max(0.6 * self.typical, self.filled[:row].max(initial=0)):
                continue
            if self.names_columns(row):
                below = row + 1
                better = below < len(self.filled) and self._variety(below) > self._variety(row)
                return below if better and self._votes(below) == (self._voters(), 0) else row
            if self.filled[row] >= self.typical:
                break
        return None

    def first_data_row(self) -> int:
        """In a table with no header, the first row that is not a title."""
        usual = np.median(self.length)
        alone = (self.filled == 1) & self._word[:, 0] & ~self._recurs[:, 0] & (self.typical > 2)
        return int(np.argmin(alone | (self.length <= usual / 2)))

    def names_columns(self, row: int) -> bool:
        names, data = self._votes(row)
        if names == data:
            return not data or bool((self._word[row] & self._valued).any())
        return names > data

    def gives_units(self, row: int) -> bool:
        """Words above numbers, and nothing that the columns hold further down."""
        if row >= len(self.filled) - 1 or self._votes(row)[1]:
            return False
        words = (self._word[row] & self._valued).sum()
        dashes = np.isin(self.texts[row], ("-", "–", "—")).sum()
        return bool(words >= 2 or 0 < words + dashes == self.filled[row])

    def _votes(self, row: int) -> tuple[int, int]:
        """How many of the row's cells look like names, and how many like data."""
        word, values = self._word[row], self._value[row] & self._valued
        names = (word & self._valued).sum() + (word & self._categories & ~self._recurs[row]).sum()
        data = (self._categories & self._recurs[row]).sum()
        if self._numbered(row, values):
            return int(names + values.sum()), int(data)
        # Where a header is repeated further down its names recur, but words still top numbers.
        if (word & self._valued).any() and not values.any() and word.all():
            data = 0 if (self.texts[row + 1 :] == self.texts[row]).all(axis=1).any() else data
        return int(names), int(data + values.sum())

    def _voters(self) -> int:
        """The votes of a row that is names throughout; -1 if no column could tell."""
        return int((self._valued | self._categories).sum()) if self._valued.any() else -1

    def _numbered(self, row: int, values: np.ndarray) -> bool:
        """Columns named 0, 1, 2 or by consecutive years."""
        numbers = self._numbers[row, values]
        if len(numbers) < 2 or (np.diff(numbers) != 1).any():
            return False
        below = self._numbers[row + 1 :, values]
        if (np.diff(below, axis=1) == 1).all(axis=1).any():
            return False
        return 1900 <= numbers[0] <= 2100 or (numbers[0] == 0 and len(numbers) >= 4)

    def _variety(self, row: int) -> int:
        return len(set(self.texts[row]) - {""})
