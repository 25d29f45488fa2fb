"""Previewing a table, and correcting how it was read."""

from typing import Any

import pandas as pd
import streamlit as st

from leaklab.base.errors import InputError
from leaklab.data.census.codes import TASKS
from leaklab.data.dataset import Dataset, as_text
from leaklab.data.inspection import columns_table, inspect_table
from leaklab.data.sources import load_dataset
from leaklab.data.spec import DELIMITERS, NONE, DataSpec
from pages.widgets import charts, controls, frame, role_form, state, text
from pages.widgets.fields import Form

KINDS = ("categorical", "numeric", "dates")
_TYPED = ("skip_rows", "encoding", "sheet", "exact_text")
_LISTED: dict[str, dict[Any, str]] = {
    "delimiter": {name: name for name in DELIMITERS},
    "header": {True: "The first row names the columns", False: "There is none"},
    "decimal": {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"},
    "date_order": {"day-first": "Day first", "month-first": "Month first"},
    "task": {name: task.title for name, task in TASKS.items()},
}
_MOST_HELD = 2


def reading(prefix: str) -> dict[str, Any]:
    """The settings that decide how a file is read, for where the guess is wrong."""
    form = Form(DataSpec, prefix=prefix)
    names = [*_LISTED, *_TYPED]
    if (drawer := controls.drawer("Correct how the file is read", f"{prefix}reading")).open:
        with drawer:
            for cell, name in zip(charts.grid("layout", len(names), 3), names, strict=True):
                with cell:
                    if name in _LISTED:
                        form.pick(name, {None: "Work it out"} | _LISTED[name])
                    else:
                        form.ask(name)
    return form.changes(names)


def prepare(
    settings: dict[str, Any], source: str, prefix: str, *, labelled: bool = True
) -> tuple[Dataset, dict[str, Any] | None]:
    """Preview a table and ask for its roles. Its settings follow once they can be used.

    `source` tells this table from any other, and `prefix` starts the names of its choices.
    """
    dataset, settings = _preview(settings, source, prefix)
    st.subheader("What to predict, and what to protect", anchor=False)
    form = Form(DataSpec, dataset.roles, prefix)
    role_form.ask(dataset, form, labelled=labelled)
    roles = role_form.chosen(dataset, form)
    waiting = roles["label"] == NONE
    try:
        report = inspect_table(dataset, DataSpec(**settings, **({} if waiting else roles)))
    except InputError as error:
        text.problems(error)
        return dataset, None
    if not waiting:
        text.say(" ".join(report["study"]))
    text.remarks([*report["questions"], *report["warnings"]], report["notes"])
    if waiting and labelled:
        text.notice("Choose the label: the column that a model should learn to predict.")
        return dataset, None
    return dataset, settings | roles


def forget_read() -> None:
    state.current().held.pop("tables read", None)


def _read(settings: dict[str, Any], source: str) -> Dataset:
    """An upload is read once for as long as its settings stay the same."""
    spec, home = DataSpec(**settings), frame.store().home
    if source == spec.data:
        return load_dataset(spec, home)
    asked = source, spec.model_dump_json()
    recent = state.current().held.setdefault("tables read", {})
    if asked not in recent:
        with st.spinner("Reading the table"):
            recent[asked] = load_dataset(spec, home)
        for old in list(recent)[:-_MOST_HELD]:
            del recent[old]
    dataset: Dataset = recent[asked]
    return dataset


def _preview(settings: dict[str, Any], source: str, prefix: str) -> tuple[Dataset, dict[str, Any]]:
    """Show the table. It returns as the user has retyped it, with the settings that do that."""
    dataset = _read(settings, source)
    form, top = Form(DataSpec, prefix=prefix), st.container()
    if (drawer := controls.drawer("Correct the columns' kinds", f"{prefix}kinds")).open:
        with drawer:
            for cell, name in zip(charts.grid("kinds", 3, 3), KINDS, strict=True):
                with cell:
                    form.several(name, {column: column for column in dataset.kinds})
    kinds = {name: [c for c in form.value(name) if c in dataset.kinds] for name in KINDS}
    if any(kinds.values()):
        settings = settings | kinds
        dataset = _read(settings, source)
    with top:
        size = f"{len(dataset.frame):,} rows", f"{len(dataset.kinds):,} columns"
        text.badged(size[0], "example", dataset.title, size[1])
        columns, rows = st.tabs(["Columns", "First rows"])
        with columns:
            text.table(columns_table(dataset), short=True)
        with rows:
            text.table(dataset.frame.head(12).astype(object).map(_cell), short=True)
    return dataset, settings


def _cell(value: Any) -> str:
    return "" if pd.isna(value) else value if isinstance(value, str) else as_text(value)
