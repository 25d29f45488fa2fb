"""Files about individuals, which are written only on request: synthetic rows and exposed people."""

import io
import re
from datetime import date
from typing import Any, TypeVar

import pandas as pd

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, arms_of
from leaklab.report.charts.synthetic import by_file_stem, one_arm, synthetic_arms
from leaklab.report.outline import Section, TextTable
from leaklab.report.selection import describe_attack, sharpest_attack
from leaklab.report.sentences import about_table
from leaklab.storage import records
from leaklab.storage.records import SyntheticTable
from leaklab.utils.csv_files import is_formula, to_csv
from leaklab.utils.messages import InputError, listed, raise_if_errors, unknown
from leaklab.utils.paths import StoragePaths

TABLE_FORMATS = {
    "csv": ("CSV", "text/csv"),
    "parquet": ("Parquet", "application/vnd.apache.parquet"),
    "xlsx": ("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}
"""The title and the media type of each file format, by its extension."""
EXCEL_ROWS = 1_048_575
_EXCEL_FIRST_YEAR, _EXCEL_LARGEST_WHOLE = 1900, 10**15
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
T = TypeVar("T")
RECORDS = "records"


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


class NotCached(InputError):
    """The records are not in the cache. Running the result's settings again brings them back."""


def record_files(result: Result, paths: StoragePaths, arms: Chosen = None) -> dict[str, bytes]:
    """The per-person files by path: the files of `exposed_files`, and each synthetic table."""
    if result.manifest.kind not in ("study", "audit"):
        return {}
    files, lines, remarks = exposed_files(result, paths, arms), [], []
    for stem, arm in by_file_stem(synthetic_arms(result, arms)).items():
        table = synthetic_table(result, paths, [arm.name])
        files[f"{RECORDS}/synthetic-{stem}.csv"] = table_file(table, "csv")
        remarks += table_remarks(table, "csv")
        lines.append(f"synthetic-{stem}.csv: {about_table(result, arm.name)}")
    if remarks:
        lines += ["", "How they differ from the source:", *dict.fromkeys(remarks)]
    if lines:
        files[f"{RECORDS}/remarks.txt"] = "".join(f"{line}\n" for line in lines).encode()
    return files


def exposed_files(result: Result, paths: StoragePaths, arms: Chosen = None) -> dict[str, bytes]:
    """For each arm, files of its most exposed people and of their closest synthetic rows."""
    tables = {}
    for stem, arm in by_file_stem(arms_of(result, arms)).items():
        if attack := sharpest_attack(result, [arm.name]):
            asked = result, paths, arm.name, attack
            tables[f"exposed-{attack}-{stem}"] = records.most_exposed(*asked)
            if arm.synthetic:
                tables[f"twins-{attack}-{stem}"] = records.twins(*asked)
    return {f"{RECORDS}/{name}.csv": to_csv(_cached(t)) for name, t in tables.items()}


def exposed_section(result: Result, paths: StoragePaths, arms: Chosen = None) -> Section:
    """A report section of the most exposed people, each above the closest synthetic row."""
    tables = []
    made = synthetic_arms(result, arms) if result.manifest.kind in ("study", "audit") else []
    for stem, arm in by_file_stem(made).items():
        if attack := sharpest_attack(result, [arm.name]):
            caption = (
                f"The people whom {describe_attack(attack).prose_name} most confidently identifies "
                f"as members, with {arm.prose_name()}. Below each is the synthetic row that is "
                "most like them."
            )
            cells = twins(result, paths, [arm.name], attack)
            tables.append(TextTable(f"twins-{stem}", caption, cells))
    caution = (
        "These are real people's records: do not pass this report on. Somebody always ranks "
        "highest, so a person listed here is at risk only if a leak is found."
    )
    return Section("people", "The most exposed people", [caution] if tables else [], [], tables)


def synthetic_table(
    result: Result, paths: StoragePaths, arms: Chosen = None
) -> records.SyntheticTable:
    return _cached(records.synthetic_table(result, paths, one_arm(result, arms).name))


def twins(
    result: Result,
    paths: StoragePaths,
    arms: Chosen = None,
    attack: str | None = None,
    most: int = 10,
) -> pd.DataFrame:
    """The `most` most exposed members, each above the synthetic row that is most like them."""
    name = one_arm(result, arms).name
    if (attack := attack or sharpest_attack(result, [name])) is None:
        raise InputError("No membership attack was scored, so nobody is ranked by exposure.")
    return _cached(records.twins(result, paths, name, attack, most))


def _cached(found: T | None) -> T:
    if found is None:
        raise NotCached(
            "The cache does not hold this result's individual records. Bring them back with "
            "--recompute, or result.recompute() in Python, on a machine that has the result's "
            "table and generators."
        )
    return found
