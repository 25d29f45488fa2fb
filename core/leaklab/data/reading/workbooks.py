"""A sheet of an Excel or OpenDocument workbook as a grid of cells."""

import io
import re
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from leaklab.base.errors import InputError, unknown
from leaklab.base.phrases import listed
from leaklab.data.limits import check_shape
from leaklab.data.reading.cells import grid_of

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
