"""Delimited text, such as CSV, from bytes to a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import pyarrow as pa
from pyarrow import csv as arrow_csv

from leaklab.data.dataset import check_shape
from leaklab.data.reading.cells import grid_of
from leaklab.data.spec import DELIMITERS
from leaklab.utils.errors import InputError

_SAMPLE_BYTES = 1 << 20
_SAMPLE_ROWS = 200
_DIALECT_ROWS = 60
_DIALECT_BYTES = 20_000
_LONGEST_LINE = 1 << 24
_LONE_SPACE = re.compile(r"[^, ] ")


def read_delimited(text: bytes, delimiter: str | None) -> tuple[list[pa.ChunkedArray], str]:
    """Split the file into columns of text, keeping blank rows. Returns them and the delimiter."""
    _check_lines(text)
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore").split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    if declared := re.fullmatch(r'"?sep=(.)"?', sample[0], re.IGNORECASE):
        delimiter = delimiter or declared[1]
    delimiter = DELIMITERS.get(delimiter, delimiter) if delimiter else _detect_delimiter(sample)
    lines = text.count(b"\n") + (not text.endswith(b"\n"))
    widths = Counter(len(row) for row in _sample_rows(sample, delimiter)) or Counter([1])
    width = widths.most_common(1)[0][0]
    check_shape(lines - 1, width)
    if delimiter != " " and len(widths) == 1 and f'{delimiter} "'.encode() not in text:
        with suppress(pa.ArrowInvalid):
            table = _read_regular(text, delimiter, width)
            if table.num_rows == lines:
                return table.columns, delimiter
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n")
    return grid_of(_checked_rows(stream, delimiter, width)), delimiter


def _check_lines(text: bytes) -> None:
    start = 0
    while len(text) - start > _LONGEST_LINE:
        end = text.rfind(b"\n", start, start + _LONGEST_LINE)
        if end < 0:
            number, stop = text.count(b"\n", 0, start) + 1, text.find(b"\n", start)
            length = (len(text) if stop < 0 else stop) - start
            raise InputError(
                f"Line {number:,} is {length / 1e6:,.0f} MB long, and the limit for one line is "
                f"{_LONGEST_LINE / 1e6:.0f} MB. Is this a table, with a line for each row?"
            )
        start = end + 1


def _read_regular(text: bytes, delimiter: str, width: int) -> pa.Table:
    """Read rows of equal length with Arrow, which is three times as fast as the csv module."""
    names = [str(i) for i in range(width)]
    return arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(column_names=names, block_size=_LONGEST_LINE, use_threads=False),
        arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _sample_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        rows = islice(_rows(lines, delimiter), _SAMPLE_ROWS)
        return [row for row in rows if any(cell.strip() for cell in row)]
    except csv.Error:
        return []


def _checked_rows(lines: Iterable[str], delimiter: str, width: int) -> Iterator[list[str]]:
    """Yield the rows. Raises an `InputError` if an unclosed quotation mark swallows some."""
    number, line = 0, ""
    try:
        for row in _rows((line := each for each in lines), delimiter):
            if "\n" in "".join(row) and any(_holds_rows(cell, delimiter, width) for cell in row):
                raise csv.Error
            number += 1
            yield row
    except csv.Error:
        if len(line) > csv.field_size_limit():
            raise InputError(
                f"Row {number + 1:,} holds a value that is too long: the limit is "
                f"{csv.field_size_limit():,} characters. Shorten it, or remove its column."
            ) from None
        raise InputError(
            f'Row {number + 1:,} opens a quotation mark (") that is not closed, so the rows below '
            "it would be lost. Close or remove it."
        ) from None


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    inner = [line for line in cell.split("\n")[1:-1] if line.strip()]
    whole = sum(line.count(delimiter) >= width - 1 for line in inner)
    return width > 1 and whole > len(inner) / 2


def _detect_delimiter(lines: list[str]) -> str:
    """Detect the delimiter, letting CleverCSV choose among those that split most of the rows.

    If CleverCSV were offered every delimiter, it would split a single column of names at its
    spaces.
    """
    candidates = [one for one in DELIMITERS.values() if _splits_rows(lines, one)]
    if {",", " "} <= {*candidates} and not any(_LONE_SPACE.search(line) for line in lines[1:5]):
        candidates.remove(" ")  # The spaces only follow the commas.
    if len(candidates) < 2:
        return next(iter(candidates), ",")
    from clevercsv import Detector

    sample = "\n".join([*lines[:_DIALECT_ROWS], ""])[:_DIALECT_BYTES].rpartition("\n")[0]
    dialect = Detector().detect(sample, delimiters=candidates, method="consistency")
    return (dialect and dialect.delimiter) or candidates[0]


def _splits_rows(lines: list[str], delimiter: str) -> bool:
    rows = _sample_rows(lines, delimiter)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if delimiter == " ":
        return max(widths.values(), default=-1) >= 0.8 * len(rows)
    return widths.total() >= max(len(rows) / 2, 1)
