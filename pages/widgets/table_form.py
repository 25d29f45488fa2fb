"""Previewing a table, and correcting how it was read and which role each column has."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from leaklab.data.census.survey import TASKS
from leaklab.data.classes import MAX_CLASSES, default_class, default_label_kind, present_values
from leaklab.data.dataset import Dataset, as_text
from leaklab.data.inspection import columns_table, first_rows, inspect_table
from leaklab.data.schema import MISSING
from leaklab.data.sources import fetch, load_dataset
from leaklab.data.spec import (
    ALL,
    DELIMITERS,
    EACH_ROW,
    IDENTICAL_ROWS,
    NO_PERSON_COLUMN,
    NONE,
    ROLES,
    DataSpec,
)
from leaklab.utils.messages import InputError, unknown
from pages.widgets import backend, controls, state, text
from pages.widgets.controls import Form
from pages.widgets.files import File

_MAX_LISTED = 12  # A numeric column with more distinct values is split by a typed threshold.
_MAX_OFFERED = 500
_DETAILS = {"label": ("positive", "label_kind"), "sensitive": ("protected",)}
"""The settings that say how a role's column is used. The first names the values of one class."""
_USES = {
    "label": {"two": "Yes or no", "classes": "Classes", "number": "Number"},
    "sensitive": {"two": "Two groups", "classes": "Every value"},
}
KINDS = ("categorical", "numeric", "dates")
_TYPED = ("skip_rows", "encoding", "sheet", "exact_text")
_LISTED: dict[str, dict[Any, str]] = {
    "delimiter": {name: name for name in DELIMITERS},
    "header": {True: "The first row names the columns", False: "There is none"},
    "decimal": {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"},
    "date_order": {"day-first": "Day first", "month-first": "Month first"},
    "task": {name: task.title for name, task in TASKS.items()},
}


def unknown_columns(dataset: Dataset, form: Form) -> list[str]:
    """An error message for each chosen column that this table lacks."""
    named = form.changes(["label", "sensitive", "person"])
    names = [*named.values(), *form.changes(["drop"]).get("drop", ())]
    allowed = (*dataset.kinds, NONE, *NO_PERSON_COLUMN)
    return [unknown("column", name, dataset.kinds) for name in names if name not in allowed]


def roles_of(dataset: Dataset, form: Form) -> dict[str, Any]:
    """The columns' roles that the visitor chose.

    A chosen column that this table lacks is ignored here, and remembered for a table that has it.
    """
    changes = form.changes(name for name in ROLES if name != "domains")
    for role, details in _DETAILS.items():
        if changes.get(role, NONE) not in (*dataset.kinds, NONE):
            changes = {name: v for name, v in changes.items() if name not in (role, *details)}
        elif changes.get(role, form.initial(role)) != form.initial(role):
            fresh = {name: form.model.model_fields[name].default for name in details}
            if changes[role] != NONE:  # A newly chosen column gets its own default class.
                fresh[_DETAILS[role][0]] = _default_class(dataset, changes[role], role)
            changes = fresh | changes
    if changes.get("person") not in (*dataset.kinds, *NO_PERSON_COLUMN):
        del changes["person"]
    roles = {"label": NONE, "sensitive": NONE, **form.start, **changes}
    roles["drop"] = [name for name in roles.get("drop", ()) if name in dataset.kinds]
    return roles


def ask_roles(dataset: Dataset, form: Form, *, narrow: bool = False, labelled: bool = True) -> None:
    """Ask for the columns' roles. If `labelled` is false, the label may be left as None."""
    roles = roles_of(dataset, form)
    columns = text.column_titles(dataset.kinds, dataset.titles)
    cells = [st.container() for _ in range(4)] if narrow else controls.grid("roles", 4)
    nothing = {"label": "Choose a column" if labelled else "None", "sensitive": "None"}
    uses = []
    for cell, role in zip(cells, _DETAILS, strict=False):
        with cell:
            reset = partial(form.forget, *_DETAILS[role])
            form.choose(role, {NONE: nothing[role], **columns}, on_change=reset)
            if roles[role] in columns:
                uses.append(_ask_use(dataset, form, role, roles))
    with cells[2]:
        people = {
            None: "Not known",
            EACH_ROW: "Each row is another person",
            IDENTICAL_ROWS: "Equal rows are one person",
        }
        form.choose("person", {**people, **columns})
    with cells[3]:
        form.choose("drop", columns)
        if "classes" in uses or roles.get("merge_rare"):
            form.ask("merge_rare")


def _ask_use(dataset: Dataset, form: Form, role: str, roles: dict[str, Any]) -> str:
    """Ask how the column is used, and return "two" (two classes), "classes" or "number"."""
    column, setting = roles[role], _DETAILS[role][0]
    values = dataset.frame[column]
    distinct, numeric = values.nunique(), values.dtype != "category"
    split_by_default = column in dataset.sides and not roles.get(setting)
    if distinct <= 2 or split_by_default or _named_values(roles.get(setting, ())):
        use = "two"
    elif role == "label":
        use = roles.get("label_kind") or default_label_kind(values)
    else:
        use = "classes"

    if distinct > 2:
        suits = {"two": True, "classes": distinct <= MAX_CLASSES, "number": numeric}
        options = {one: said for one, said in _USES[role].items() if suits[one] or one == use}
        name = f"_{form.prefix}{role}-use"
        label = form.arguments("label_kind")["label"] if role == "label" else "Use the attribute as"
        # The session keeps callbacks, so this one must not hold the table, which can be deleted.
        one_class = _default_class(dataset, column, role) or [_any_class(values)]

        def changed() -> None:
            new = state.current().get(name, use)
            state.current().forget(name)
            if role == "label":
                form.set("positive", one_class if new == "two" else [])
                form.set("label_kind", None if new == "two" else new)
            else:
                form.set("protected", one_class if new == "two" else [ALL])

        controls.pick(label, name, options, use, kind="buttons", on_change=changed)
    if use == "two":
        listed = not numeric or distinct <= _MAX_LISTED
        offered = present_values(values)[:_MAX_OFFERED] if listed else []
        offered += [MISSING] if listed and values.hasnans else []
        initial = _named_values(form.initial(setting)) if column == form.initial(role) else []
        default = initial or _default_class(dataset, column, role)
        hint = "Type a threshold, such as >=10" if numeric else "Choose values"
        controls.strings(
            **form.arguments(setting, default=default), offered=offered, placeholder=hint
        )
    return use


def _named_values(setting: Iterable[str]) -> list[str]:
    """The values that a setting puts in one class, without the word that means "every value"."""
    return [value for value in setting if value not in (ALL, "all")]


def _default_class(dataset: Dataset, column: str, role: str) -> list[str]:
    values = dataset.frame[column]
    side = dataset.sides.get(column) or default_class(values, yes_first=role == "label")
    return [side] if side else []


def _any_class(values: pd.Series) -> str:
    """A class for a column with no default one: its first value, or its upper half."""
    if values.dtype == "category":
        return str(present_values(values)[0])
    return f">={as_text(values.dropna().sort_values().iloc[values.count() // 2])}"


def download(name: str) -> bool:
    """Download a census table with a progress bar. If that fails, show why and return False."""
    bar = st.empty()
    try:
        fetch(DataSpec(data=name), backend.store().paths, bar.progress)
    except InputError as error:
        text.problems(error)
        st.page_link(
            state.path("compare"),
            label="Use the shipped Massachusetts table instead",
            query_params={"data": DataSpec().data},
        )
        return False
    finally:
        bar.empty()
    return True


def ask_reading(prefix: str) -> dict[str, Any]:
    """Draw the controls that correct how a file is parsed, and return the changed settings."""
    form, names = Form(DataSpec, prefix=prefix), [*_LISTED, *_TYPED]
    options = {name: {None: "Work it out"} | listed for name, listed in _LISTED.items()}
    form.ask_in_drawer("Correct how the file is read", f"{prefix}reading", names, options, across=3)
    return form.changes(names)


def prepare(
    settings: dict[str, Any], file: File | None, prefix: str, *, labelled: bool = True
) -> tuple[Dataset, dict[str, Any] | None]:
    """Preview a table and ask for its roles. Returns the table, and its settings once valid.

    The settings are None until then. `file` is the table's upload, if any, and `prefix` starts the
    names of its query parameters.
    """
    dataset, settings = _preview(settings, file, prefix)
    st.subheader("What to predict, and what to protect", anchor=False)
    form = Form(DataSpec, dataset.roles, prefix)
    ask_roles(dataset, form, labelled=labelled)
    roles = roles_of(dataset, form)
    waiting = roles["label"] == NONE
    try:
        report = inspect_table(dataset, DataSpec(**settings, **({} if waiting else roles)))
    except InputError as error:
        text.problems(error)
        return dataset, None
    if not waiting:
        text.say(" ".join(report["study"]))
    text.warnings([*report["questions"], *report["warnings"]])
    text.small(*report["notes"])
    if waiting and labelled:
        text.notice("Choose the label: the column that a model should learn to predict.")
        return dataset, None
    return dataset, settings | roles


def _preview(
    settings: dict[str, Any], file: File | None, prefix: str
) -> tuple[Dataset, dict[str, Any]]:
    """Show the table. Returns it with the column kinds that the user chose, and those settings."""
    read = file.read if file else partial(load_dataset, paths=backend.store().paths)
    dataset = read(DataSpec(**settings))
    form, top = Form(DataSpec, prefix=prefix), st.container()
    options = dict.fromkeys(KINDS, text.column_titles(dataset.kinds, dataset.titles))
    form.ask_in_drawer("Correct the columns' kinds", f"{prefix}kinds", KINDS, options, across=3)
    kinds = {name: [c for c in form.value(name) if c in dataset.kinds] for name in KINDS}
    if any(kinds.values()):
        settings = settings | kinds
        dataset = read(DataSpec(**settings))
    with top:
        size = f"{len(dataset.frame):,} rows", f"{len(dataset.kinds):,} columns"
        text.badged(size[0], "example", dataset.title, size[1])
        person = roles_of(dataset, Form(DataSpec, dataset.roles, prefix)).get("person")
        text.table(columns_table(dataset, person), short=True)
        if controls.reveal("Show the first rows", f"{prefix}{id(file)}{dataset.name}"):
            text.table(first_rows(dataset, 12), short=True)
    return dataset, settings
