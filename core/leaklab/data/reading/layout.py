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
    among,
    name_columns,
    tidy,
)
from leaklab.data.spec import DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import counted

_ROWS = 300
_MAX_TITLES = 50
_MAX_FOOTERS = 10
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totaal|totale|sum|summe|gesamt)( ?:)?", re.I)


class HeaderSniffer:
    """Finds the header among a grid's first rows that are not blank.

    Each cell is classed as a value (a number or a date), a word or absent. The lower half of the
    rows shows whether each column holds values, recurring categories or neither. A cell then votes
    for "header" if it is a word above values, or a word that its column of categories never
    repeats. It votes for "data" if it is like the cells below it.
    """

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
        """Return the header's row, or None. It may lie below titles and a row of group names."""
        for row in range(min(_MAX_TITLES, len(self.filled))):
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
        typical = np.median(self.length)
        alone = (self.filled == 1) & self._word[:, 0] & ~self._recurs[:, 0] & (self.typical > 2)
        return int(np.argmin(alone | (self.length <= typical / 2)))

    def names_columns(self, row: int) -> bool:
        names, data = self._votes(row)
        if names == data:
            return not data or bool((self._word[row] & self._valued).any())
        return names > data

    def numbers_columns(self, row: int, name: str) -> bool:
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

    def gives_units(self, row: int) -> bool:
        """Whether the row holds units: words above numbers, and nothing that occurs below."""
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
        # A header that is repeated further down looks like recurring data, so ignore its "data"
        # votes if it has words above numeric columns.
        if (word & self._valued).any() and not values.any() and word.all():
            data = 0 if (self.texts[row + 1 :] == self.texts[row]).all(axis=1).any() else data
        return int(names), int(data + values.sum())

    def _voters(self) -> int:
        """How many columns can vote for a header, or -1 if none holds numbers or dates."""
        return int((self._valued | self._categories).sum()) if self._valued.any() else -1

    def _numbered(self, row: int, values: np.ndarray) -> bool:
        """Whether the numbers in the row name columns, as 0, 1, 2 or consecutive years do."""
        numbers = self._numbers[row, values]
        if len(numbers) < 2 or (np.diff(numbers) != 1).any():
            return False
        below = self._numbers[row + 1 :, values]
        if (np.diff(below, axis=1) == 1).all(axis=1).any():
            return False
        return 1900 <= numbers[0] <= 2100 or (numbers[0] == 0 and len(numbers) >= 4)

    def _variety(self, row: int) -> int:
        return len(set(self.texts[row]) - {""})


def arrange(columns: list[pa.ChunkedArray], spec: DataSpec, name: str) -> Cells:
    """Extract the table from a grid of text, dropping titles, units, blank rows and totals.

    Row numbers in notes and messages are those that a spreadsheet would show.
    """
    filled = [_filled(column) for column in columns]
    per_row = sum(filled, np.zeros(len(columns[0]) if columns else 0, np.int32))
    rows = np.flatnonzero(per_row)
    rows = rows[rows >= (spec.skip_rows or 0)]
    if not len(rows):
        below = f" below row {spec.skip_rows:,}" if spec.skip_rows else ""
        raise InputError(f"'{name}' is empty{below}.")
    top = HeaderSniffer([column.take(rows[:1_000]) for column in columns])
    start, has_header = _start(top, spec)
    notes = []
    counting = (row for row in {0, start} if spec.header is None and top.numbers_columns(row, name))
    if (numbered := next(counting, None)) is not None:
        start, has_header = numbered, True
        notes.append("The first row numbers the columns, so it is the header (see --no-header).")
    if start:
        notes.append(f"Skipped {counted(start, 'row')} of titles above the table.")
    body = rows[start + has_header :]
    if has_header and spec.skip_rows is None and top.gives_units(start + 1):
        notes.append(f"Skipped row {body[0] + 1}, which looks like units (--skip-rows keeps it).")
        body = body[1:]
    if not has_header:
        notes.append("The first row is data, so the columns are called column_1, column_2, ...")
    names = list(top.texts[start]) if has_header else [""] * len(columns)
    if len(body) and (blank := int((per_row[body[0] : body[-1]] == 0).sum())):
        notes.append(f"Skipped {counted(blank, 'blank row')}.")
    body = _without_footers(columns, per_row, body, top.typical, notes)
    not_data = np.setdiff1d(rows[start + has_header :], body, assume_unique=True)
    skipped = _texts(columns, np.append(rows[:start], not_data))
    if has_header and not "".join(names).isdecimal():  # Rows of data may equal 1, 2, 3.
        body = _without_repeats(columns, rows[start], body, notes)
    if not len(body):
        raise InputError(f"'{name}' has column names but no rows.")

    used = [i for i, title in enumerate(names) if title or filled[i][body].any()]
    if not has_header:  # An empty column keeps its place, so that the others keep their numbers.
        used = list(range(used[0], used[-1] + 1))
    width = int(top.length[start] if has_header else np.median(top.length[start:]))
    if has_header and used[-1] == width and filled[width][body].mean() > 0.9:
        names, width = ["", *names[:-1]], width + 1  # R writes no name above its row names.
    _check_lengths(columns, filled, body, min(width, used[-1] + 1), notes)
    titles, renamed = name_columns([names[i] for i in used])
    whole = body[-1] - body[0] + 1 == len(body)
    kept = [columns[i][body[0] : body[-1] + 1] if whole else columns[i].take(body) for i in used]
    table = pa.table(kept, names=titles)
    if not has_header:
        return Cells(table, tuple(notes), row_numbers=body + 1, skipped_rows=skipped)
    unnamed = tuple(title for title, i in zip(titles, used, strict=True) if not names[i])
    return Cells(
        table, (*notes, *renamed), unnamed=unnamed, row_numbers=body + 1, skipped_rows=skipped
    )


def _texts(columns: list[pa.ChunkedArray], rows: Array) -> tuple[str, ...]:
    """Join the cells of each of these rows into one line of text."""
    cells = (column.take(rows).to_pylist() for column in columns if len(rows))
    return tuple("; ".join(filter(None, row)) for row in zip(*cells, strict=True))


def _filled(column: pa.ChunkedArray) -> Array:
    blank = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).fill_null(True)
    return ~blank.to_numpy()


def _start(top: HeaderSniffer, spec: DataSpec) -> tuple[int, bool]:
    """The table's first row among those that are not blank, and whether it is a header."""
    if spec.skip_rows is not None:
        return 0, top.names_columns(0) if spec.header is None else spec.header
    header = top.find_header()
    start = top.first_data_row() if header is None else header
    return start, header is not None if spec.header is None else spec.header


def _without_footers(
    columns: list[pa.ChunkedArray], per_row: Array, body: Array, typical: float, notes: list[str]
) -> Array:
    """Drop a totals row and lines of remarks at the end."""
    end = len(body)
    while end > max(1, len(body) - _MAX_FOOTERS):
        cells = [column[int(body[end - 1])].as_py() for column in columns]
        position, first = next((i, c) for i, c in enumerate(cells) if c and not c.isspace())
        alone = per_row[body[end - 1]] == 1 and (typical > 2 or None in cells[:2])
        remark = alone and position == 0 and not re.fullmatch(r"[\d\s.,+-]+", first)
        once = pc.sum(pc.equal(columns[position], first)).as_py() == 1
        if not ((once or first == "```") and (remark or _TOTAL.fullmatch(first.strip()))):
            break
        end -= 1
    if end < len(body):
        notes.append(
            f"Skipped {counted(len(body) - end, 'row')} of totals or remarks below the table, "
            f"from row {body[end] + 1:,}."
        )
    return body[:end]


def _without_repeats(
    columns: list[pa.ChunkedArray], header: int, body: Array, notes: list[str]
) -> Array:
    """Drop copies of the header, which joining files leaves behind."""
    copies = body
    for position, column in enumerate(columns):
        title = column[int(header)].as_py() or ""
        cells = column.take(copies) if position else column
        same = pc.equal(cells.fill_null(""), title).to_numpy()
        copies = copies[same if position else same[copies]]
        if not len(copies):
            return body
    notes.append(f"Skipped {counted(len(copies), 'row')} repeating the header.")
    return np.setdiff1d(body, copies, assume_unique=True)


def _check_lengths(
    columns: list[pa.ChunkedArray], filled: list[Array], body: Array, width: int, notes: list[str]
) -> None:
    """Raise an `InputError` for rows with too many values, and add a note on rows with too few."""
    if filled[width:] and len(long := body[np.any(filled[width:], axis=0)[body]]):
        raise InputError(
            f"Row {long[0] + 1:,} has more values than the table's {width} columns"
            f"{f', as do {len(long) - 1:,} more' if len(long) > 1 else ''}. Put values that "
            "contain the separator in quotation marks, or give the right one with --delimiter."
        )
    if len(short := body[columns[width - 1].is_null().to_numpy()[body]]):
        notes.append(
            f"{counted(len(short), 'row')} ended early, first row {short[0] + 1:,}: the last "
            "columns were read as missing. Check that no separator was lost."
        )
