"""Weka's ARFF format. SciPy's reader is not used because it refuses string attributes."""

import re
from collections.abc import Iterator

import pyarrow as pa

from leaklab.base.errors import InputError
from leaklab.data.dataset import ReadKind
from leaklab.data.reading.cells import Cells, grid_of, name_columns

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*" """.strip()
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*")


def is_arff(text: bytes) -> bool:
    return bool(re.search(rb"(?im)^[ \t]*@relation\b", text[:200_000]))


def read_arff(text: bytes) -> Cells:
    lines = (
        (number, line)
        for number, line in enumerate(map(str.strip, text.decode().split("\n")), 1)
        if line and not line.startswith("%")
    )
    attributes = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line):
            attributes.append((_unquote(match[1]), match[2]))
    # A sparse row omits zeros, and the zero of a nominal attribute is its first value.
    zeros = [_split(kind.strip("{} "))[0] if kind[:1] == "{" else "0" for _, kind in attributes]
    columns = grid_of(_rows(lines, zeros))
    if not columns:
        raise InputError("The ARFF file has no rows below its @data line.")
    names, notes = name_columns([name for name, _ in attributes])
    nominal = (name for name, (_, kind) in zip(names, attributes, strict=True) if kind[:1] == "{")
    kinds: dict[str, ReadKind] = dict.fromkeys(nominal, "categorical")
    return Cells(pa.table(columns, names=names), tuple(notes), kinds, ",")


def _rows(lines: Iterator[tuple[int, str]], zeros: list[str]) -> Iterator[list[str]]:
    for number, line in lines:
        try:
            row = _sparse(line, zeros) if line.startswith("{") else _split(line)
        except (ValueError, IndexError):
            row = []
        if len(row) != len(zeros):
            raise InputError(
                f"Line {number:,} of the ARFF file does not have one value for each of its "
                f"{len(zeros)} attributes."
            )
        yield row


def _sparse(line: str, zeros: list[str]) -> list[str]:
    row = list(zeros)
    for position, value in re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]+)", line):
        row[int(position)] = _unquote(value.strip())
    return row


def _split(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return line.split(",")
    return [_unquote(value) for value in _VALUE.findall(line)]


def _unquote(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], value[1:-1])
    return value
