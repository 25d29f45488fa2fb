"""The Data page: upload a file, download a census table, manage kept tables, or start an audit."""

from typing import Any

import streamlit as st

from leaklab.audit.settings import Audit
from leaklab.data.census.survey import FIRST_YEAR, TASKS, Survey, last_year, states
from leaklab.data.dataset import MAX_BYTES, MAX_COLUMNS, MAX_ROWS
from leaklab.data.imported import description_path, kept_tables
from leaklab.data.reading.files import FORMATS
from leaklab.data.shipped import SHIPPED
from leaklab.data.sources import remember_roles
from leaklab.data.spec import ROLES, DataSpec, given
from leaklab.storage.study_file import PRESETS, preset
from pages.widgets import (
    audit_view,
    charts,
    controls,
    frame,
    running,
    state,
    table_form,
    text,
    uploads,
)
from pages.widgets.fields import Form

store = frame.store()


def offer(settings: dict[str, Any], prefix: str, file: uploads.File | None = None) -> None:
    _, ready = table_form.prepare(settings, file, prefix)
    if not ready:
        return
    spec = DataSpec(**ready)
    public = spec.data in SHIPPED or Survey.named(spec.data)
    with st.container(horizontal=True):
        study = st.button("Study this table", type="primary")
        remember = not (file or public) and st.button("Remember these roles")
    if study or remember:
        name = spec.data if public else remember_roles(spec, store.paths)
        if study:
            choices = given(spec, (*ROLES, *table_form.KINDS)) if public else {}
            state.send("compare", data=name, **choices)
        start_afresh(prefix)
        state.current().set("table", name)
        st.toast("These column roles are saved as the table's defaults.")
        st.rerun()


def start_afresh(prefix: str) -> None:
    """Forget the chosen roles and reading settings, which do not apply to another table."""
    Form(DataSpec, prefix=prefix).forget(*DataSpec.model_fields)


def own_file() -> None:
    if file := uploads.hold(f"{FORMATS}; also zipped, or a raw census file", "file"):
        offer({"data": file.table, **table_form.reading("file.")}, "file.", file)
    else:
        text.points(
            "What happens next",
            [
                "LeakLab shows how it read the file, and you correct whatever it got wrong.",
                "You choose a label to predict: two values, several classes or a number.",
                "You may choose a sensitive attribute, which an attacker will try to infer.",
            ],
        )
        text.small(
            f"Up to {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_BYTES / 1e6:,.0f} MB "
            "unpacked. The table stays on the machine that runs this dashboard."
        )


def census() -> None:
    with st.container(border=True):
        text.say(
            "The original study: Alabama 2018, real data against CTGAN at 300 epochs, N = 5,000 "
            "and M = 100,000. This downloads the table and sets the controls. It runs for hours."
        )
        buttons = st.container(horizontal=True)
        for name, (label, page) in zip(
            PRESETS, [("study", "compare"), ("sweep", "sweep")], strict=True
        ):
            if buttons.button(f"Set up the original {label}") and table_form.download(
                preset(name)["data"]
            ):
                state.send(page, preset=name)
    default = Survey.named(DataSpec().data)
    assert default
    with st.container(horizontal=True):
        survey = Survey(
            controls.pick("State", "state", {c: s[1] for c, s in states().items()}, default.state),
            controls.pick(
                "Year",
                "year",
                {y: str(y) for y in range(FIRST_YEAR, last_year() + 1)},
                default.year,
            ),
            controls.pick("Horizon", "horizon", {n: f"{n}-year sample" for n in (1, 5)}),
            controls.pick(
                "Task",
                "task",
                {name: task.title for name, task in TASKS.items()},
                then=lambda: start_afresh("census."),
            ),
        )
    if survey.name in {*SHIPPED, *(table.name for table in kept_tables(store.paths))}:
        offer({"data": survey.name}, "census.")
    elif st.button("Download from the Census Bureau", type="primary") and table_form.download(
        survey.name
    ):
        st.rerun()


def tables() -> None:
    own = {table.name: uploads.title(table) for table in kept_tables(store.paths)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = controls.pick(
            "Table", "table", own | SHIPPED, then=lambda: start_afresh("kept."), width=480
        )
        if name in own and st.button("Delete", icon=":material/delete:"):
            uploads.delete(name)
    if name in own:
        frame.depends_on(lambda: description_path(name, store.paths) is not None)
        text.small(f"Its copy is in {store.paths.tables}, which only your account can read.")
    offer({"data": name}, "kept.")


def audit() -> None:
    text.say(
        "Bring a synthetic table made by any tool, and get one verdict: pass, review or fail. A "
        "label and a sensitive attribute are optional. To pass, the audit needs a holdout table: "
        "real rows that the generator never saw."
    )
    parts = {
        "data": ("Training table", "The real rows that the generator saw."),
        "holdout": ("Holdout table (if you have one)", "Real rows that the generator never saw."),
        "synthetic": ("Synthetic table", "The rows that the generator made."),
    }
    files = {}
    for cell, (part, (label, meaning)) in zip(
        charts.grid("files", 3, 3), parts.items(), strict=True
    ):
        with cell:
            files[part] = uploads.hold(label, f"audit {part}", help=meaning)
    if not (training := files.pop("data")):
        return
    settings = {"data": training.table, **table_form.reading("audit.")}
    dataset, ready = table_form.prepare(settings, training, "audit.", labelled=False)
    st.subheader("What to tolerate", anchor=False)
    own = audit_view.ask(
        Form(Audit, prefix="audit."), text.column_titles(dataset.kinds, dataset.titles)
    )
    text.small(uploads.where())
    if not files["synthetic"]:
        text.notice("Add the synthetic table.")
    elif ready and st.button("Run the audit", type="primary", icon=":material/play_arrow:"):
        others = {part: file.table for part, file in files.items() if file}
        state.send("compare", study=running.submit(Audit(**ready, **own, **others)))
    frame.store().warm_up()


st.title("Data and audits", anchor=False)
if frame.classroom():
    text.notice("In a classroom only the shipped tables can be used.")
    tables()
else:
    views = {"Your own file": own_file, "US census": census, "Kept tables": tables, "Audit": audit}
    views[controls.tabs(list(views))]()
