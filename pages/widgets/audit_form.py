"""An audit's own settings: on the Data page, and beside a finished audit."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import streamlit as st

from leaklab.attacks import ATTACKS
from leaklab.audit.settings import Audit
from leaklab.data.imported import kept_tables
from leaklab.data.shipped import SHIPPED
from leaklab.data.sources import load_dataset
from leaklab.data.spec import DataSpec
from leaklab.storage.jobs import Status
from leaklab.study.settings import EvaluationConfig
from leaklab.utils.errors import InputError
from pages.widgets import charts, controls, frame, running, text
from pages.widgets.fields import Form

_FILES = ("holdout", "synthetic")
_OWN = [
    name for name in Audit.model_fields if name not in (*EvaluationConfig.model_fields, *_FILES)
]
_AGAIN = "Run the audit again"


def ask(form: Form, columns: Iterable[str], *, narrow: bool = False) -> dict[str, Any]:
    """The tolerances, the key columns, the attacks and whatever else an audit declares."""
    offered = {column: column for column in columns}
    names = sorted(_OWN, key=lambda name: name == "key_columns")
    cells = [nullcontext()] * len(names) if narrow else charts.grid("audit", len(names), 3)
    for cell, name in zip(cells, names, strict=True):
        with cell:
            if name == "key_columns":
                form.several(name, offered, placeholder="All")
            else:
                form.ask(name)
    if (drawer := controls.drawer("Choose the attacks", "attacks")).open:
        with drawer:
            form.entries("attacks", ATTACKS.values())
    keys = [column for column in form.value("key_columns") if column in offered]
    return form.changes([*_OWN, "attacks"]) | {"key_columns": keys}


def sidebar(status: Status) -> bool:
    """True if the sidebar no longer describes the audit that is open."""
    paths, differs = frame.store().paths, False
    with st.sidebar:
        st.subheader("Audit these files again", anchor=False)
        try:
            shown = running.work_of(status)
            tables = {value for name, value in shown if name in ("data", *_FILES) and value}
            if tables <= {table.name for table in kept_tables(paths)} | SHIPPED.keys():
                dataset = load_dataset(DataSpec(data=dict(shown)["data"]), paths)
                audit = shown.replace(**ask(Form(Audit, dict(shown)), dataset.kinds, narrow=True))
                differs = audit != shown
                running.run_button(audit, _AGAIN)
            else:
                text.small("Its tables are not on this machine.")
        except InputError as error:
            running.cannot_run(error, _AGAIN)
        st.page_link(frame.path("data"), label="Audit other files", query_params={"view": "Audit"})
        st.page_link(
            frame.path("compare"), label="Start a study", query_params={"data": DataSpec().data}
        )
    return differs
