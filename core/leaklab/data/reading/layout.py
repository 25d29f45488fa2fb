"""Finding the table in a grid of text: its header, and any titles, blank rows and totals."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leaklab.data.column_format import read_dates, read_numbers
from leaklab.data.reading.cells import (
    MISSING_MARKS,
    NO_VALUE_MARKS,
    Cells,
    is_one_of,
    name_columns,
    normalize,
)
from leaklab.data.spec import DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted

_SAMPLE_ROWS = 300
_MAX_TITLES = 50
_MAX_FOOTERS = 10
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totaal|totale|sum|summe|gesamt)( ?:)?", re.I)


class _HeaderSniffer:
    """Finds the header among a grid's first rows that are not blank.

    Each cell is classed as a value (a number or a date), a word or absent. The lower half of the
    rows shows whether each column holds values, recurring categories or neither. A cell then votes
    for "header" if it is a word above values, or a word that its column of categories never
    repeats. It votes for "data" if it is like the cells below it.

    length, filled: for each row, its number of cells, and of cells that are not empty.
    typical: the median of `filled` over the lower half of the rows.
    """

    def __init__(self, columns: list[pa.ChunkedArray]) -> None:
        height = len(columns[0])
        raw = pa.concat_arrays([column.combine_chunks() for column in columns])
        flat = normalize(raw.fill_null(""))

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
        absent = is_one_of(distinct.dictionary, MISSING_MARKS + NO_VALUE_MARKS)[codes]
        self._word = ~self._value & ~absent
        lower = slice(height // 2, None)
        self._value_columns = self._value[lower].sum(axis=0) > 2 * self._word[lower].sum(axis=0)
        folded = grid(pc.utf8_lower(flat).dictionary_encode().indices.to_numpy())
        recurs = [np.bincount(c)[c] > 1 for c in (np.unique_inverse(f)[1] for f in folded.T)]
        self._recurs = np.column_stack(recurs) & self._word
        mostly_recur = self._recurs[lower].sum(axis=0) > 0.7 * self._word[lower].sum(axis=0)
        self._category_columns = ~self._value_columns & mostly_recur

    def find_header(self) -> int | None:
        """Return the header's row, or None. It may lie below titles and a row of group names."""
        for row in range(min(_MAX_TITLES, len(self.filled))):
            if self.filled[row] < max(0.6 * self.typical, self.filled[:row].max(initial=0)):
                continue
            if self.is_header(row):
                return row + 1 if self._is_above_header(row) else row
            if self.filled[row] >= self.typical:
                break
        return None

    def first_data_row(self) -> int:
        """In a table with no header, the first row that is not a title."""
        typical = np.median(self.length)
        alone = (self.filled == 1) & self._word[:, 0] & ~self._recurs[:, 0] & (self.typical > 2)
        return int(np.argmin(alone | (self.length <= typical / 2)))

    def is_header(self, row: int) -> bool:
        """Count the row's votes. A tie is a header if no cell votes, or a word is above values."""
        names, data = self._votes(row)
        if names == data:
            return not data or bool((self._word[row] & self._value_columns).any())
        return names > data

    def is_numbered_header(self, row: int, name: str) -> bool:
        """Whether the row is 0, 1, 2, ... or 1, 2, 3, ..., the header saved for unnamed columns."""
        cells = list(self.texts[row, : self.length[row]])
        first = int(cells[0] == "")  # The blank above saved row numbers.
        counting = ([str(k) for k in range(low, low + len(cells) - first)] for low in (0, 1))
        if len(cells) < first + 2 or cells[first:] not in counting:
            return False
        same = (self.texts[row + 1 :] == self.texts[row])[:, first : len(cells)]
        recurs = same.any(axis=0)
        if same.shape[1] == 2:
            return bool(first) or (cells[0] == "0" and not recurs.any())
        if not first and (same.all(axis=1).any() or (len(cells) == 3 and recurs.all())):
            raise InputError(
                f"The first row of '{name}' counts up from {cells[0]}, so it may name the columns "
                "or be data. Say which with --header or --no-header."
            )
        return True

    def is_units_row(self, row: int) -> bool:
        """Whether the row holds units: words above numbers, and nothing that occurs below."""
        if row >= len(self.filled) - 1 or self._votes(row)[1]:
            return False
        words = (self._word[row] & self._value_columns).sum()
        dashes = np.isin(self.texts[row], ("-", "–", "—")).sum()
        return bool(words >= 2 or 0 < words + dashes == self.filled[row])

    def _votes(self, row: int) -> tuple[int, int]:
        """How many of the row's cells look like names, and how many like data."""
        word, values = self._word[row], self._value[row] & self._value_columns
        names = (word & self._value_columns).sum() + (
            word & self._category_columns & ~self._recurs[row]
        ).sum()
        data = (self._category_columns & self._recurs[row]).sum()
        if self._numbers_are_names(row, values):
            return int(names + values.sum()), int(data)
        # A header that is repeated further down looks like recurring data, so ignore its "data"
        # votes if it has words above numeric columns.
        if (word & self._value_columns).any() and not values.any() and word.all():
            data = 0 if (self.texts[row + 1 :] == self.texts[row]).all(axis=1).any() else data
        return int(names), int(data + values.sum())

    def _is_above_header(self, row: int) -> bool:
        """Whether the row only names groups of columns, and the next row names every column."""
        if row + 1 == len(self.filled) or not self._value_columns.any():
            return False
        own, below = (len(set(self.texts[k]) - {""}) for k in (row, row + 1))
        voters = (self._value_columns | self._category_columns).sum()
        return below > own and self._votes(row + 1) == (voters, 0)

    def _numbers_are_names(self, row: int, values: np.ndarray) -> bool:
        """Whether the numbers in the row name columns, as 0, 1, 2 or consecutive years do."""
        numbers = self._numbers[row, values]
        if len(numbers) < 2 or (np.diff(numbers) != 1).any():
            return False
        below = self._numbers[row + 1 :, values]
        if (np.diff(below, axis=1) == 1).all(axis=1).any():
            return False
        return 1900 <= numbers[0] <= 2100 or (numbers[0] == 0 and len(numbers) >= 4)


def extract_table(columns: list[pa.ChunkedArray], spec: DataSpec, name: str) -> Cells:
    """Extract the table from a grid of text, dropping titles, units, blank rows and totals.

    Row numbers in notes and messages are those that a spreadsheet would show.
    """
    grid = _Grid(columns)
    rows = np.flatnonzero(grid.per_row)
    rows = rows[rows >= (spec.skip_rows or 0)]
    if not len(rows):
        below = f" below row {spec.skip_rows:,}" if spec.skip_rows else ""
        raise InputError(f"'{name}' is empty{below}.")
    top = _HeaderSniffer([column.take(rows[:_SAMPLE_ROWS]) for column in columns])
    start, has_header = _find_start(top, spec, name, grid.notes)
    body = below_header = rows[start + has_header :]
    if has_header and spec.skip_rows is None and top.is_units_row(start + 1):
        grid.notes.append(
            f"Skipped row {body[0] + 1}, which looks like units (--skip-rows keeps it)."
        )
        body = body[1:]
    if len(body) and (blank := int((grid.per_row[body[0] : body[-1]] == 0).sum())):
        grid.notes.append(f"Skipped {counted(blank, 'blank row')}.")
    body = grid.without_footers(body, top.typical)
    skipped = np.append(rows[:start], np.setdiff1d(below_header, body, assume_unique=True))
    names = list(top.texts[start]) if has_header else [""] * len(columns)
    if has_header and not "".join(names).isdecimal():  # Rows of data may equal 1, 2, 3.
        body = grid.without_copies_of(int(rows[start]), body)
    if not len(body):
        raise InputError(f"'{name}' has column names but no rows.")

    used = [i for i, title in enumerate(names) if title or grid.filled[i][body].any()]
    if has_header:
        width = int(top.length[start])
        if used[-1] == width and grid.filled[width][body].mean() > 0.9:
            names, width = ["", *names[:-1]], width + 1  # R writes no name above its row names.
    else:  # An empty column keeps its place, so that the others keep their numbers.
        used, width = list(range(used[0], used[-1] + 1)), int(np.median(top.length[start:]))
    grid.check_row_lengths(body, min(width, used[-1] + 1))
    titles, renamed = name_columns([names[i] for i in used])
    unnamed = tuple(title for title, i in zip(titles, used, strict=True) if not names[i])
    return Cells(
        pa.table([grid.cells(i, body) for i in used], names=titles),
        notes=(*grid.notes, *renamed) if has_header else tuple(grid.notes),
        unnamed=unnamed if has_header else (),
        row_numbers=body + 1,
        skipped_rows=grid.lines(skipped),
    )


def _find_start(
    top: _HeaderSniffer, spec: DataSpec, name: str, notes: list[str]
) -> tuple[int, bool]:
    """The table's first row among those that are not blank, and whether it is a header."""
    if spec.skip_rows is not None:
        start, has_header = 0, top.is_header(0)
    elif (header := top.find_header()) is not None:
        start, has_header = header, True
    else:
        start, has_header = top.first_data_row(), False
    numbered = (row for row in (0, start) if top.is_numbered_header(row, name))
    if spec.header is not None:
        has_header = spec.header
    elif (header := next(numbered, None)) is not None:
        start, has_header = header, True
        notes.append("The first row numbers the columns, so it is the header (see --no-header).")
    if start:
        notes.append(f"Skipped {counted(start, 'row')} of titles above the table.")
    if not has_header:
        notes.append("The first row is data, so the columns are called column_1, column_2, ...")
    return start, has_header


class _Grid:
    """A file's columns of text. In its methods, `body` holds the positions of the rows of data.

    filled: for each column, a mask of the cells that are not blank. `per_row` counts them by row.
    notes: what was skipped, for the user.
    """

    def __init__(self, columns: list[pa.ChunkedArray]) -> None:
        blanks = (pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)) for column in columns)
        self.columns, self.filled = columns, [~blank.fill_null(True).to_numpy() for blank in blanks]
        self.per_row = sum(self.filled, np.zeros(len(columns[0]) if columns else 0, np.int32))
        self.notes: list[str] = []

    def cells(self, position: int, body: Array) -> pa.ChunkedArray:
        """One column's data. It is not copied if no row in between was skipped."""
        column, first, end = self.columns[position], body[0], body[-1] + 1
        return column[first:end] if end - first == len(body) else column.take(body)

    def lines(self, rows: Array) -> tuple[str, ...]:
        """Join the cells of each of these rows into one line of text."""
        cells = (column.take(rows).to_pylist() for column in self.columns if len(rows))
        return tuple("; ".join(filter(None, row)) for row in zip(*cells, strict=True))

    def without_footers(self, body: Array, typical: float) -> Array:
        """Drop a totals row and remarks at the end. A row of data has `typical` filled cells."""
        end = len(body)
        while end > max(1, len(body) - _MAX_FOOTERS) and self._is_footer(body[end - 1], typical):
            end -= 1
        if end < len(body):
            self.notes.append(
                f"Skipped {counted(len(body) - end, 'row')} of totals or remarks below the table, "
                f"from row {body[end] + 1:,}."
            )
        return body[:end]

    def _is_footer(self, row: int, typical: float) -> bool:
        cells = [column[int(row)].as_py() for column in self.columns]
        position, first = next((i, c) for i, c in enumerate(cells) if c and not c.isspace())
        alone = self.per_row[row] == 1 and (typical > 2 or None in cells[:2])
        remark = alone and position == 0 and not re.fullmatch(r"[\d\s.,+-]+", first)
        once = pc.sum(pc.equal(self.columns[position], first)).as_py() == 1
        return bool((once or first == "```") and (remark or _TOTAL.fullmatch(first.strip())))

    def without_copies_of(self, header: int, body: Array) -> Array:
        """Drop copies of the header, which joining files leaves behind."""
        copies = body
        for column in self.columns:
            same = pc.equal(column.take(copies).fill_null(""), column[header].as_py() or "")
            if not len(copies := copies[same.to_numpy()]):
                return body
        self.notes.append(f"Skipped {counted(len(copies), 'row')} repeating the header.")
        return np.setdiff1d(body, copies, assume_unique=True)

    def check_row_lengths(self, body: Array, width: int) -> None:
        """Raise an `InputError` for rows with too many values, and note rows with too few."""
        if self.filled[width:] and len(long := body[np.any(self.filled[width:], axis=0)[body]]):
            raise InputError(
                f"Row {long[0] + 1:,} has more values than the table's {width} columns"
                f"{f', as do {len(long) - 1:,} more' if len(long) > 1 else ''}. Put values that "
                "contain the separator in quotation marks, or give the right one with --delimiter."
            )
        if len(short := body[self.columns[width - 1].is_null().to_numpy()[body]]):
            self.notes.append(
                f"{counted(len(short), 'row')} ended early, first row {short[0] + 1:,}: the last "
                "columns were read as missing. Check that no separator was lost."
            )
