"""The roles of a table's columns: the label, the attribute, the person, and those left out."""

from typing import Any

import pandas as pd
import streamlit as st

from leaklab.data.classes import MOST_CLASSES, usual_label_kind
from leaklab.data.dataset import MISSING, Dataset, as_text
from leaklab.data.division import obvious_side, present_values
from leaklab.data.spec import ALL, EACH_ROW, IDENTICAL_ROWS, NO_PERSON_COLUMN, NONE, ROLES
from pages.widgets import charts, controls, state
from pages.widgets.fields import Form

_MOST_LISTED = 12  # A number with more distinct values than this gets a threshold.
_MOST_OFFERED = 500
_SIDES = {"label": "positive", "sensitive": "protected"}
_DETAILS = {"label": ("positive", "label_kind"), "sensitive": ("protected",)}
_USES = {
    "label": {"two": "Yes or no", "classes": "Classes", "number": "Number"},
    "sensitive": {"two": "Two groups", "classes": "Every value"},
}


def chosen(dataset: Dataset, form: Form) -> dict[str, Any]:
    """The roles. A choice of a column that this table lacks is kept for a table that has it."""
    changes = form.changes(name for name in ROLES if name != "domains")
    for role, details in _DETAILS.items():
        if changes.get(role, NONE) not in (*dataset.kinds, NONE):
            changes = {name: v for name, v in changes.items() if name not in (role, *details)}
        elif changes.get(role, form.first(role)) != form.first(role):
            changes = {name: form.model.model_fields[name].default for name in details} | changes
    if changes.get("person") not in (*dataset.kinds, *NO_PERSON_COLUMN):
        del changes["person"]
    roles = {"label": NONE, "sensitive": NONE, **form.start, **changes}
    roles["drop"] = [name for name in roles.get("drop", ()) if name in dataset.kinds]
    return roles


def ask(dataset: Dataset, form: Form, *, narrow: bool = False, labelled: bool = True) -> None:
    """Without `labelled`, having no label is a choice like any other."""
    roles = chosen(dataset, form)
    titles = dataset.titles
    columns = {
        name: f"{name}: {titles[name]}" if name in titles else name for name in dataset.kinds
    }
    cells = [st.container() for _ in range(4)] if narrow else charts.grid("roles", 4)
    nothing = {"label": "Choose a column" if labelled else "None", "sensitive": "None"}
    uses = []
    for cell, role in zip(cells, _SIDES, strict=False):
        with cell:
            form.pick(role, {NONE: nothing[role], **columns}, then=_renew(dataset, form, role))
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


def _renew(dataset: Dataset, form: Form, role: str) -> controls.Then:
    """Another column starts with the values that usually count for it."""

    def renew() -> None:
        form.forget(*_DETAILS[role])
        column = form.value(role)
        if column in dataset.kinds and column != form.first(role):
            form.set(**{_SIDES[role]: _usual_side(dataset, column, role)})

    return renew


def _use(dataset: Dataset, form: Form, role: str, roles: dict[str, Any]) -> str:
    """Whether the column is cut in two, or taken as it is. The settings themselves hold that."""
    column, side = roles[role], _SIDES[role]
    values, cut = dataset.frame[column], [v for v in roles.get(side, ()) if v not in (ALL, "all")]
    distinct, numeric = values.nunique(), values.dtype != "category"
    use = "two" if cut or distinct <= 2 or (column in dataset.sides and not roles.get(side)) else ""
    if not use and role == "label":
        use = roles.get("label_kind") or usual_label_kind(values)
    use, name = use or "classes", f"_{form.prefix}{role}-use"
    suits = {"two": True, "classes": distinct <= MOST_CLASSES, "number": numeric}

    def changed() -> None:
        new = state.current().get(name, use)
        state.current().forget(name)
        if new == "two":
            form.set(**{side: _usual_side(dataset, column, role) or [_some_side(values)]})
        else:
            form.set(**{side: [ALL] if role == "sensitive" else []})
        if role == "label":
            form.set(label_kind=None if new == "two" else new)

    if distinct > 2:
        options = {one: said for one, said in _USES[role].items() if suits[one] or one == use}
        label = f"Use the {'label' if role == 'label' else 'attribute'} as"
        controls.pick(label, name, options, use, kind="buttons", then=changed)
    if use == "two":
        listed = not numeric or distinct <= _MOST_LISTED
        offered = present_values(values)[:_MOST_OFFERED] if listed else []
        offered += [MISSING] if listed and values.hasnans else []
        hint = "Type a threshold, such as >=10" if numeric else "Choose values"
        first = form.first(side) if column == form.first(role) else ()
        usual = [v for v in first if v not in (ALL, "all")] or _usual_side(dataset, column, role)
        controls.typed(usual=usual, offered=offered, placeholder=hint, **form.about(side))
    return use


def _usual_side(dataset: Dataset, column: str, role: str) -> list[str]:
    values = dataset.frame[column]
    side = dataset.sides.get(column) or obvious_side(values, yes_first=role == "label")
    return [side] if side else []


def _some_side(values: pd.Series) -> str:
    if values.dtype == "category":
        return str(present_values(values)[0])
    return f">={as_text(values.dropna().sort_values().iloc[values.count() // 2])}"
