"""Previewing a table, correcting how it was read, and giving its columns their roles."""

from typing import Any

import pandas as pd
import streamlit as st

from leaklab.data.census.codes import TASKS
from leaklab.data.dataset import MISSING, Dataset, as_text
from leaklab.data.division import obvious_side, present_values
from leaklab.data.inspection import columns_table
from leaklab.data.reading.files import Upload
from leaklab.data.sources import load_dataset
from leaklab.data.spec import DELIMITERS, IDENTICAL_ROWS, DataSpec, InMemory
from pages.widgets import charts, fields, frame, text

_MOST_LISTED = 12  # A number with more distinct values than this gets a threshold.
_AUTO = {None: "Work it out"}


def uploaded(file: Any) -> InMemory:
    return InMemory.of(Upload(file.name, file.getvalue()), file.name)


def reading(key: str) -> dict[str, Any]:
    """The settings that decide how a file is read, for where the guess is wrong."""
    form = fields.Form(DataSpec, {}, key)
    with st.expander("Correct how the file is read"):
        cells = charts.grid("layout", 9, 3)
        choices: dict[str, dict[Any, str]] = {
            "delimiter": {name: name for name in DELIMITERS},
            "header": {True: "The first row names the columns", False: "There is none"},
            "decimal": {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"},
            "date_order": {"day-first": "Day first", "month-first": "Month first"},
            "task": {name: task.title for name, task in TASKS.items()},
        }
        for cell, name in zip(
            cells, [*choices, "skip_rows", "encoding", "sheet", "exact_text"], strict=True
        ):
            with cell:
                form.choose(name, _AUTO | choices[name]) if name in choices else form.ask(name)
    return {name: value for name, value in form.values.items() if value not in (None, "")}


def read(settings: dict[str, Any], key: str) -> Dataset:
    """The table, read once for as long as its file and settings stay the same."""
    asked = key, DataSpec(**settings).model_dump_json()
    recent = st.session_state.setdefault("tables read", {})
    if asked not in recent:
        with st.spinner("Reading the table"):
            dataset = load_dataset(DataSpec(**settings), frame.store().home)
        for old in list(recent)[:-1]:
            del recent[old]
        recent[asked] = dataset
    return recent[asked]


def preview(settings: dict[str, Any], key: str) -> tuple[Dataset, dict[str, Any]]:
    """Show the table. It returns as the user has retyped it, with the settings that do that."""
    dataset = read(settings, key)
    form, top = fields.Form(DataSpec, {}, f"{key}-{list(dataset.kinds)}"), st.container()
    with st.expander("Correct the columns' kinds"):
        for cell, name in zip(
            charts.grid("kinds", 3, 3), ("categorical", "numeric", "dates"), strict=True
        ):
            with cell:
                form.several(name, list(dataset.kinds))
    if any(form.values.values()):
        settings = settings | form.values
        dataset = read(settings, key)
    with top:
        text.badged(
            f"{len(dataset.frame):,} rows",
            "example",
            dataset.title,
            f"{len(dataset.kinds):,} columns",
        )
        kinds, rows = st.tabs(["Columns", "First rows"])
        with kinds:
            text.table(columns_table(dataset))
        with rows:
            text.table(dataset.frame.head(12).astype(object).map(_cell))
    return dataset, settings


def roles(dataset: Dataset, key: str) -> dict[str, Any]:
    """The label, the attribute, the person and the columns to leave out."""
    form = fields.Form(DataSpec, dataset.roles, f"{key}-{list(dataset.kinds.items())}")
    columns = {
        name: f"{name}: {dataset.titles[name]}" if name in dataset.titles else name
        for name in dataset.kinds
    }
    cells = charts.grid("roles", 6)
    for place, (role, side) in enumerate({"label": "positive", "sensitive": "protected"}.items()):
        with cells[place]:
            column = form.choose(role, {None: "Choose a column", **columns})
        if column:
            with cells[place + 2]:
                form.values[side] = _side(dataset, column, role, side, f"{form.key}-{column}")
    with cells[4]:
        form.choose(
            "person",
            {
                None: "Each row is one person",
                IDENTICAL_ROWS: "Equal rows are one person",
                **columns,
            },
        )
    with cells[5]:
        form.several("drop", list(columns))
    return {name: value for name, value in form.values.items() if value}


def _side(dataset: Dataset, column: str, role: str, side: str, key: str) -> list[str]:
    values = dataset.frame[column]
    usual = dataset.sides.get(column) or obvious_side(values, yes_first=role == "label")
    remembered = dataset.roles.get(side) if dataset.roles.get(role) == column else None
    first = list(remembered or filter(None, [usual]))
    form = fields.Form(DataSpec, {side: first}, key)
    listed = values.dtype == "category" or values.nunique() <= _MOST_LISTED
    offered = present_values(values)[:500] + [MISSING] * values.hasnans if listed else []
    hint = "Choose values" if values.dtype == "category" else "Type a threshold, such as >=10"
    form.several(side, list(dict.fromkeys([*offered, *first])), typed=hint)
    return list(form.values[side])


def _cell(value: Any) -> str:
    return "" if pd.isna(value) else value if isinstance(value, str) else as_text(value)
