"""Reading any supported file as named cells. The content decides the format, not the name."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from leaklab.data.limits import check_bytes, check_shape
from leaklab.data.reading.archives import FORMATS, unpack
from leaklab.data.reading.cells import Cells, grid_of
from leaklab.data.reading.delimited import read_delimited, to_utf8
from leaklab.data.reading.layout import arrange
from leaklab.data.reading.typed_formats import (
    is_arff,
    read_arff,
    read_parquet,
    read_statistical,
    statistical_format,
)
from leaklab.data.spec import DataSpec
from leaklab.utils.errors import InputError, raise_if_errors, unknown
from leaklab.utils.phrases import listed

_LOOKS_GROUPED = re.compile(r"-?\d{1,3}\.\d{3}")


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(
    content: bytes, name: str, sheet: str | None
) -> tuple[list[pa.ChunkedArray], list[str]]:
    """The chosen sheet, else the fullest, as columns of text; and a note on the choice."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if sheet is not None and sheet not in titles:
            raise InputError(unknown("sheet", sheet, titles))
        sheets = (book.get_sheet_by_name(title) for title in ([sheet] if sheet else titles))
        chosen = max(sheets, key=_fullness, default=None)
    except CalamineError as error:
        raise InputError(
            f"'{name}' cannot be opened as a workbook ({error}). It is another kind of file, is "
            "damaged, is too large or has a password. Save the table as .xlsx or CSV."
        ) from None
    if chosen is None:
        return [], []
    check_shape(chosen.height, chosen.width)
    # With the empty rows above the table, row numbers are those that the spreadsheet shows.
    rows = chosen.to_python(skip_empty_area=False)
    columns = grid_of([_text(value) for value in row] for row in rows)
    others = [title for title in titles if title != chosen.name]
    note = f"Read the sheet '{chosen.name}' and not {listed(others)}. Choose another with --sheet."
    return columns, [note] if others and sheet is None else []


def _fullness(sheet: CalamineSheet) -> int:
    return sum(cell != "" for row in sheet.to_python(nrows=200) for cell in row)


def _text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A true number must not be mistaken for one typed with a thousands point.
    return text + "0" if _LOOKS_GROUPED.fullmatch(text) else text


_MARKUP = re.compile(rb"""\s*(<(!doctype|html|\?xml|table)|\[\s*[\[{]|\{\s*")""", re.IGNORECASE)


@dataclass(frozen=True)
class Upload:
    """A file that is in memory and not on disk."""

    name: str
    content: bytes


def read_cells(source: Path | Upload, spec: DataSpec) -> Cells:
    name = source.name
    content, sheet = unpack(_content(source), name, spec.sheet)
    textual: dict[str, object] = {
        "--delimiter": spec.delimiter,
        "--encoding": spec.encoding,
        "--sheet": sheet,
    }
    framing: dict[str, object] = {"--header": spec.header, "--skip-rows": spec.skip_rows}
    if is_workbook(content):
        _refuse_unused(textual | {"--sheet": None}, name, "a workbook")
        columns, notes = read_workbook(content, name, sheet)
        cells = arrange(columns, spec, name)
    elif content.startswith(b"PAR1") and b"\0" in content[:1_000]:
        _refuse_unused(textual | framing, name, "a Parquet file")
        return read_parquet(content, name)
    elif statistical_format(content):
        _refuse_unused(textual | framing | {"--encoding": None}, name, "a Stata, SPSS or SAS file")
        path = source if isinstance(source, Path) else None
        return read_statistical(content, name, spec.encoding, path)
    else:
        content, notes = to_utf8(content, name, spec.encoding)
        if _MARKUP.match(content):
            raise InputError(f"'{name}' is HTML, XML or JSON. LeakLab reads {FORMATS}.")
        if is_arff(content):
            _refuse_unused(textual | framing | {"--encoding": None}, name, "an ARFF file")
            cells = read_arff(content)
        else:
            _refuse_unused({"--sheet": sheet}, name, "a text file")
            columns, delimiter = read_delimited(content, spec.delimiter)
            del content
            cells = replace(arrange(columns, spec, name), delimiter=delimiter)
    return replace(cells, notes=(*notes, *cells.notes))


def _content(source: Path | Upload) -> bytes:
    if isinstance(source, Upload):
        check_bytes(len(source.content), source.name)
        return source.content
    try:
        check_bytes(source.stat().st_size, source.name)
        return source.read_bytes()
    except OSError as error:
        raise InputError(f"'{source}' cannot be read: {error.strerror}.") from None


def _refuse_unused(options: dict[str, object], name: str, what: str) -> None:
    raise_if_errors(
        f"{flag} does not apply to '{name}', which is {what}."
        for flag, value in options.items()
        if value is not None
    )
