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
_LONGEST_LINE = 1 << 24


def read_delimited(text: bytes, delimiter: str | None) -> tuple[list[pa.ChunkedArray], str]:
    """Every row of the file, blank ones too, as columns of text; and the delimiter."""
    _check_lines(text)
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore").split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    if declared := re.fullmatch(r'"?sep=(.)"?', sample[0], re.IGNORECASE):
        delimiter = delimiter or declared[1]
    delimiter = DELIMITERS.get(delimiter, delimiter) if delimiter else _sniff(sample)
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
    """Arrow is several times faster than the csv module, but only takes rows of one length."""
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
    """The rows, unless a quotation mark that was never closed swallows some of them."""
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


def _sniff(lines: list[str]) -> str:
    """The delimiter that gives most rows the same length.

    Ties go to the rarer character: a file with semicolons may well have decimal commas.
    """
    best, best_share = ",", 0.0
    for delimiter in DELIMITERS.values():
        rows = _sample_rows(lines, delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths.total() < len(rows) / 2 or not widths:
            continue
        share = widths.most_common(1)[0][1] / len(rows)
        if delimiter == " " and (share < 0.8 or (best_share and not _only_decimal(best, lines))):
            continue
        if share > best_share:
            best, best_share = delimiter, share
    return best


def _only_decimal(delimiter: str, lines: list[str]) -> bool:
    """Whether this rival of the space only ever appears as a decimal comma."""
    # A quoted value that stands between spaces may hold any comma.
    unquoted = (re.sub(r'(?<!\S)"[^"]*"(?!\S)', "", line) for line in lines)
    return delimiter == "," and not any(re.search(r"\D,|,\D", line) for line in unquoted)
