"""Draws an audit's result on the Compare page, and its settings there and on the Data page."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import streamlit as st

from leaklab.attacks import ATTACKS
from leaklab.audit.settings import Audit
from leaklab.data.imported import kept_tables
from leaklab.data.shipped import SHIPPED
from leaklab.data.sources import load_dataset
from leaklab.data.spec import DataSpec
from leaklab.execution.results import Result
from leaklab.report.answer import answer
from leaklab.report.arms import arms_of
from leaklab.storage.jobs import Status
from leaklab.study.settings import EvaluationConfig
from leaklab.utils.errors import InputError
from pages.widgets import (
    answers,
    charts,
    controls,
    downloads,
    frame,
    records,
    running,
    selection,
    study_view,
    text,
    uploads,
)
from pages.widgets.fields import Form

_SECTIONS = {
    "Evidence": ("evidence", "detection", "fidelity", "untested"),
    "Columns": ("columns",),
    "Three risks": ("risks",),
    "What leaks": ("carriers",),
}
"""The report sections that each of these tabs shows."""
_WITHOUT_VERDICT = ["Panels", "Numbers", "Files"]
_FILES = ("holdout", "synthetic")
_OWN = [
    name for name in Audit.model_fields if name not in (*EvaluationConfig.model_fields, *_FILES)
]
_AGAIN = "Run the audit again"


def show(result: Result, status: Status) -> None:
    answers.show(result, status)
    views = [*_SECTIONS, "Most exposed", *_WITHOUT_VERDICT] if result.verdict else _WITHOUT_VERDICT
    with (bar := selection.bar()):
        view = controls.tabs(views)
        if result.verdict and view != "Panels":
            _ethics_button(result)
    if view in _SECTIONS:
        parts = [part for key in _SECTIONS[view] if (part := answers.section(result, key))]
        for part in parts:
            answers.show_section(part, titled=part is not parts[0])
        if view == "Evidence":
            text.points("What was measured", frame.once(answer, result, None).evidence)
        elif not parts:
            text.notice("This audit has nothing to report here.")
    elif view == "Most exposed":
        records.exposed(result, status, [arm.name for arm in arms_of(result) if not arm.real])
    elif view == "Panels":
        with bar:
            metrics = selection.choose_panels(result, study_view.added_attacks(result, status))
            chart = frame.once(study_view.boxplots, result, None, metrics, False)
            downloads.figure_button(chart)
        study_view.show_panels(result, None, metrics, chart)
        study_view.explain(result, None)
    elif view == "Numbers":
        study_view.numbers(result, None)
        study_view.links(status.id)
    else:
        answers.show_section(answers.section(result, "files"), titled=False)
        text.small(uploads.where())
        text.points("Notes", result.manifest.notes)


def _ethics_button(result: Result) -> None:
    from leaklab.report.export.html import ETHICS_PAGE, ethics_page

    why = "Download one page with the verdict, the three risks, the files and what was not tested."
    if st.button("Page for an ethics board", icon=downloads.ICON, help=why):
        downloads.deliver(ethics_page(result).encode(), ETHICS_PAGE, "text/html")


def ask(form: Form, columns: Mapping[str, str], *, narrow: bool = False) -> dict[str, Any]:
    """Draw an audit's settings, such as tolerances and attacks, and return the chosen values.

    `columns` has the title of each of the table's columns.
    """
    names = sorted(_OWN, key=lambda name: name == "key_columns")
    cells = [nullcontext()] * len(names) if narrow else charts.grid("audit", len(names), 3)
    for cell, name in zip(cells, names, strict=True):
        with cell:
            if name == "key_columns":
                form.several(name, columns, placeholder="All")
            else:
                form.ask(name)
    if (drawer := controls.drawer("Choose the attacks", "attacks")).open:
        with drawer:
            form.entries("attacks", ATTACKS.values())
    keys = [column for column in form.value("key_columns") if column in columns]
    return form.changes([*_OWN, "attacks"]) | {"key_columns": keys}


def sidebar(status: Status) -> bool:
    """Offer to run the open audit again. Returns whether the sidebar's settings differ from it."""
    paths, differs = frame.store().paths, False
    with st.sidebar:
        st.subheader("Audit these files again", anchor=False)
        try:
            shown = running.work_of(status)
            tables = {value for name, value in shown if name in ("data", *_FILES) and value}
            if tables <= {table.name for table in kept_tables(paths)} | SHIPPED.keys():
                dataset = load_dataset(DataSpec(data=dict(shown)["data"]), paths)
                columns = text.column_titles(dataset.kinds, dataset.titles)
                audit = shown.replace(**ask(Form(Audit, dict(shown)), columns, narrow=True))
                differs = audit != shown
                running.run_button(audit, _AGAIN)
            else:
                text.small("This audit cannot run again: its tables are not on this machine.")
        except InputError as error:
            running.cannot_run(error, _AGAIN)
        st.page_link(frame.path("data"), label="Audit other files", query_params={"view": "Audit"})
        st.page_link(
            frame.path("compare"), label="Start a study", query_params={"data": DataSpec().data}
        )
    return differs
