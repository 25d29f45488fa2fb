"""A synthetic table as a CSV, Parquet or Excel file."""

import io
import re
from datetime import date
from typing import Any

import pandas as pd

from leaklab.storage.records import SyntheticTable
from leaklab.utils.csv_files import is_formula, to_csv
from leaklab.utils.errors import InputError, raise_if_errors, unknown
from leaklab.utils.phrases import listed

TABLE_FORMATS = {
    "csv": ("CSV", "text/csv"),
    "parquet": ("Parquet", "application/vnd.apache.parquet"),
    "xlsx": ("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}
"""The title and the media type of each file format, by its extension."""
EXCEL_ROWS = 1_048_575
_EXCEL_FIRST_YEAR, _EXCEL_LARGEST_WHOLE = 1900, 10**15
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def table_file(table: SyntheticTable, form: str) -> bytes:
    """A synthetic table as the content of a "csv", "parquet" or "xlsx" file."""
    raise_if_errors([] if form in TABLE_FORMATS else [unknown("format", form, TABLE_FORMATS)])
    if form not in formats_for(table):
        raise InputError(_too_long(table))
    if form == "csv":
        return to_csv(table.text(), table.form.delimiter)
    return table.typed().to_parquet(index=False) if form == "parquet" else _workbook(table.typed())


def formats_for(table: SyntheticTable) -> list[str]:
    return [form for form in TABLE_FORMATS if form != "xlsx" or table.size <= EXCEL_ROWS]


def table_remarks(table: SyntheticTable, form: str | None = None) -> list[str]:
    """Notes on how the exported table differs from the real one, in one format or in all."""
    remarks = list(table.remarks)
    columns = table.form.coded.table.schema.columns
    risky = [c.name for c in columns if any(map(is_formula, (c.name, *c.categories)))]
    if risky and form in (None, "csv"):
        remarks.append(
            f"A spreadsheet would run some text of {listed(risky)} as a formula, so in CSV it "
            "starts with an apostrophe. Parquet and Excel hold it as it is."
        )
    if table.size > EXCEL_ROWS and form is None:
        remarks.append(_too_long(table))
    return remarks


def _too_long(table: SyntheticTable) -> str:
    return f"Excel holds {EXCEL_ROWS:,} rows, and this table has {table.size:,}. Use Parquet."


def _workbook(frame: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Synthetic")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if isinstance(value, date) and value.year < _EXCEL_FIRST_YEAR:
            value = str(value).removesuffix(" 00:00:00")
        if isinstance(value, int) and abs(value) >= _EXCEL_LARGEST_WHOLE:
            value = str(value)
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        text.data_type = "s"  # Store it as text, even if it looks like a formula or an error.
        return text

    sheet.append(list(map(cell, frame.columns)))
    for row in zip(*(_plain(column) for _, column in frame.items()), strict=True):
        sheet.append(list(map(cell, row)))
    book.save(file := io.BytesIO())
    return file.getvalue()


def _plain(column: pd.Series) -> list[Any]:
    """A column as Python values, with None for missing ones, and dates if no value has a time."""
    if column.dtype.kind == "M" and (column.dropna() == column.dropna().dt.normalize()).all():
        column = column.dt.date
    elif column.dtype == "float32":
        column = column.astype(str).astype(float)  # This gives 0.1 instead of 0.10000000149.
    return column.astype(object).where(column.notna(), None).tolist()
