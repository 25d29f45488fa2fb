"""A sheet of an Excel workbook as a grid of cells."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from leaklab.base.errors import InputError, unknown
from leaklab.base.phrases import listed
from leaklab.data.reading.cells import grid_of

Sheets = dict[str, Callable[[], Iterator[list[str]]]]
_LOOKS_GROUPED = re.compile(r"-?\d{1,3}\.\d{3}")


def read_excel(
    content: bytes, name: str, sheet: str | None
) -> tuple[list[pa.ChunkedArray], list[str]]:
    """The chosen sheet, else the fullest, as columns of text; and a note on the choice."""
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            sheets = _xlsx_sheets(content) if content.startswith(b"PK") else _xls_sheets(content)
            if sheet is not None and sheet not in sheets:
                raise InputError(unknown("sheet", sheet, sheets))
            chosen = sheet or max(sheets, key=lambda title: _fullness(sheets[title]()))
            columns = [column.fill_null("") for column in grid_of(sheets[chosen]())]
    except InputError:
        raise
    except Exception:  # Both libraries raise whatever their parsers happen to meet.
        raise InputError(
            f"'{name}' is not an Excel workbook that can be opened: it is another kind of file, "
            "is damaged or has a password. Save the table as .xlsx or CSV."
        ) from None
    others = [title for title in sheets if title != chosen]
    note = f"Read the sheet '{chosen}' and not {listed(others)}. Choose another with --sheet."
    return columns, [note] if others and sheet is None else []


def _fullness(rows: Iterator[list[str]]) -> int:
    return sum(map(bool, (cell for row in islice(rows, 200) for cell in row)))


def _xlsx_sheets(content: bytes) -> Sheets:
    import openpyxl

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs record a wrong size.
        return (_texts(row) for row in sheet.iter_rows(values_only=True))

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    return {sheet.title: partial(rows, sheet) for sheet in book.worksheets}


def _xls_sheets(content: bytes) -> Sheets:
    import xlrd

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return None
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def rows(sheet: Any) -> Iterator[list[str]]:
        return (_texts([value(cell) for cell in row]) for row in sheet.get_rows())

    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO())
    return {sheet.name: partial(rows, sheet) for sheet in book.sheets()}


def _texts(row: Any) -> list[str]:
    cells = [_text(value) for value in row]
    while cells and not cells[-1]:  # Formatting can stretch a row to the sheet's last column.
        cells.pop()
    return cells


def _text(value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    text = repr(value).removesuffix(".0")
    # A true number must not be mistaken for one typed with a thousands point.
    return text + "0" if _LOOKS_GROUPED.fullmatch(text) else text
