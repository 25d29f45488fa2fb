"""Previewing a table, and correcting how it was read and which role each column has."""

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
from leaklab.utils.errors import InputError, unknown
from pages.widgets import charts, controls, frame, state, text
from pages.widgets.fields import Form
from pages.widgets.uploads import File

_MAX_LISTED = 12  # A numeric column with more distinct values is split by a typed threshold.
_MAX_OFFERED = 500
_SIDES = {"label": "positive", "sensitive": "protected"}
_DETAILS = {"label": ("positive", "label_kind"), "sensitive": ("protected",)}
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


def chosen(dataset: Dataset, form: Form) -> dict[str, Any]:
    """The columns' roles that the visitor chose.

    A chosen column that this table lacks is ignored here, and remembered for a table that has it.
    """
    changes = form.changes(name for name in ROLES if name != "domains")
    for role, details in _DETAILS.items():
        if changes.get(role, NONE) not in (*dataset.kinds, NONE):
            changes = {name: v for name, v in changes.items() if name not in (role, *details)}
        elif changes.get(role, form.first(role)) != form.first(role):
            fresh = {name: form.model.model_fields[name].default for name in details}
            if changes[role] != NONE:  # A newly chosen column gets its own default class.
                fresh[_SIDES[role]] = _default_side(dataset, changes[role], role)
            changes = fresh | changes
    if changes.get("person") not in (*dataset.kinds, *NO_PERSON_COLUMN):
        del changes["person"]
    roles = {"label": NONE, "sensitive": NONE, **form.start, **changes}
    roles["drop"] = [name for name in roles.get("drop", ()) if name in dataset.kinds]
    return roles


def ask(dataset: Dataset, form: Form, *, narrow: bool = False, labelled: bool = True) -> None:
    """Ask for the columns' roles. If `labelled` is false, the label may be left as None."""
    roles = chosen(dataset, form)
    columns = text.column_titles(dataset.kinds, dataset.titles)
    cells = [st.container() for _ in range(4)] if narrow else charts.grid("roles", 4)
    nothing = {"label": "Choose a column" if labelled else "None", "sensitive": "None"}
    uses = []
    for cell, role in zip(cells, _SIDES, strict=False):
        with cell:
            form.pick(
                role, {NONE: nothing[role], **columns}, then=partial(form.forget, *_DETAILS[role])
            )
            if roles[role] in columns:
                uses.append(_use(dataset, form, role, roles))
    with cells[2]:
        people = {
            None: "Not known",
            EACH_ROW: "Each row is another person",
            IDENTICAL_ROWS: "Equal rows are one person",
        }
        form.pick("person", {**people, **columns})
    with cells[3]:
        form.several("drop", columns)
        if "classes" in uses or roles.get("merge_rare"):
            form.ask("merge_rare")


def _use(dataset: Dataset, form: Form, role: str, roles: dict[str, Any]) -> str:
    """Ask how the column is used, and return "two" (two classes), "classes" or "number"."""
    column, side = roles[role], _SIDES[role]
    values, cut = dataset.frame[column], [v for v in roles.get(side, ()) if v not in (ALL, "all")]
    distinct, numeric = values.nunique(), values.dtype != "category"
    use = "two" if cut or distinct <= 2 or (column in dataset.sides and not roles.get(side)) else ""
    if not use and role == "label":
        use = roles.get("label_kind") or default_label_kind(values)
    use, name = use or "classes", f"_{form.prefix}{role}-use"
    suits = {"two": True, "classes": distinct <= MAX_CLASSES, "number": numeric}

    # The session keeps callbacks, so this one must not hold on to the table, which can be deleted.
    first_cut = _default_side(dataset, column, role) or [_some_side(values)] if distinct > 2 else []

    def changed() -> None:
        new = state.current().get(name, use)
        state.current().forget(name)
        if new == "two":
            form.set(**{side: first_cut})
        else:
            form.set(**{side: [ALL] if role == "sensitive" else []})
        if role == "label":
            form.set(label_kind=None if new == "two" else new)

    if distinct > 2:
        options = {one: said for one, said in _USES[role].items() if suits[one] or one == use}
        label = f"Use the {'label' if role == 'label' else 'attribute'} as"
        controls.pick(label, name, options, use, kind="buttons", then=changed)
    if use == "two":
        listed = not numeric or distinct <= _MAX_LISTED
        offered = present_values(values)[:_MAX_OFFERED] if listed else []
        offered += [MISSING] if listed and values.hasnans else []
        hint = "Type a threshold, such as >=10" if numeric else "Choose values"
        first = form.first(side) if column == form.first(role) else ()
        default = [v for v in first if v not in (ALL, "all")] or _default_side(
            dataset, column, role
        )
        controls.typed(default=default, offered=offered, placeholder=hint, **form.about(side))
    return use


def _default_side(dataset: Dataset, column: str, role: str) -> list[str]:
    values = dataset.frame[column]
    side = dataset.sides.get(column) or default_class(values, yes_first=role == "label")
    return [side] if side else []


def _some_side(values: pd.Series) -> str:
    if values.dtype == "category":
        return str(present_values(values)[0])
    return f">={as_text(values.dropna().sort_values().iloc[values.count() // 2])}"


def download(name: str) -> bool:
    """Download a census table with a progress bar. If that fails, show why and return False."""
    bar = st.empty()
    try:
        fetch(DataSpec(data=name), frame.store().paths, bar.progress)
    except InputError as error:
        text.problems(error)
        st.page_link(
            frame.path("compare"),
            label="Use the shipped Massachusetts table instead",
            query_params={"data": DataSpec().data},
        )
        return False
    finally:
        bar.empty()
    return True


def reading(prefix: str) -> dict[str, Any]:
    """Draw the controls that correct how a file is parsed, and return the changed settings."""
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
    settings: dict[str, Any], file: File | None, prefix: str, *, labelled: bool = True
) -> tuple[Dataset, dict[str, Any] | None]:
    """Preview a table and ask for its roles. Returns the table, and its settings once valid.

    The settings are None until then. `file` is the table's upload, if any, and `prefix` starts the
    names of its query parameters.
    """
    dataset, settings = _preview(settings, file, prefix)
    st.subheader("What to predict, and what to protect", anchor=False)
    form = Form(DataSpec, dataset.roles, prefix)
    ask(dataset, form, labelled=labelled)
    roles = chosen(dataset, form)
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


def _read(settings: dict[str, Any], file: File | None) -> Dataset:
    return file.read(settings) if file else load_dataset(DataSpec(**settings), frame.store().paths)


def _preview(
    settings: dict[str, Any], file: File | None, prefix: str
) -> tuple[Dataset, dict[str, Any]]:
    """Show the table. Returns it with the column kinds that the user chose, and those settings."""
    dataset = _read(settings, file)
    form, top = Form(DataSpec, prefix=prefix), st.container()
    if (drawer := controls.drawer("Correct the columns' kinds", f"{prefix}kinds")).open:
        with drawer:
            for cell, name in zip(charts.grid("kinds", 3, 3), KINDS, strict=True):
                with cell:
                    form.several(name, text.column_titles(dataset.kinds, dataset.titles))
    kinds = {name: [c for c in form.value(name) if c in dataset.kinds] for name in KINDS}
    if any(kinds.values()):
        settings = settings | kinds
        dataset = _read(settings, file)
    with top:
        size = f"{len(dataset.frame):,} rows", f"{len(dataset.kinds):,} columns"
        text.badged(size[0], "example", dataset.title, size[1])
        person = chosen(dataset, Form(DataSpec, dataset.roles, prefix)).get("person")
        text.table(columns_table(dataset, person), short=True)
        if controls.reveal("Show the first rows", f"{prefix}{id(file)}{dataset.name}"):
            text.table(first_rows(dataset, 12), short=True)
    return dataset, settings
