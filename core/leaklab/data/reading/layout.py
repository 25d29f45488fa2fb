"""From a grid of text to named columns: titles, blank rows and totals are set aside, and noted."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leaklab.base.arrays import Array
from leaklab.base.errors import InputError
from leaklab.base.phrases import counted
from leaklab.data.reading.cells import Cells, name_columns
from leaklab.data.reading.header import Top
from leaklab.data.spec import DataSpec

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totaal|totale|sum|summe|gesamt)( ?:)?", re.I)
_MOST_FOOTERS = 10


def arrange(columns: list[pa.ChunkedArray], spec: DataSpec, name: str) -> Cells:
    """Row numbers in notes and messages are those that a spreadsheet would show."""
    filled = [_filled(column) for column in columns]
    per_row = sum(filled, np.zeros(len(columns[0]) if columns else 0, np.int32))
    rows = np.flatnonzero(per_row)
    rows = rows[rows >= (spec.skip_rows or 0)]
    if not len(rows):
        below = f" below row {spec.skip_rows:,}" if spec.skip_rows else ""
        raise InputError(f"'{name}' is empty{below}.")
    top = Top([column.take(rows[:1_000]) for column in columns])
    start, has_header = _start(top, spec)
    notes = []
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
    if has_header:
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
        return Cells(table, tuple(notes), row_numbers=body + 1)
    unnamed = tuple(title for title, i in zip(titles, used, strict=True) if not names[i])
    return Cells(table, (*notes, *renamed), unnamed=unnamed, row_numbers=body + 1)


def _filled(column: pa.ChunkedArray) -> Array:
    blank = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).fill_null(True)
    return ~blank.to_numpy()


def _start(top: Top, spec: DataSpec) -> tuple[int, bool]:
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
    while end > max(1, len(body) - _MOST_FOOTERS):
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
    """A long row has shifted values, and nobody can say which. A short one is padded."""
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
