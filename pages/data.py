"""The Data page: upload a file, download a census table, manage kept tables, or start an audit."""

from typing import Any

import streamlit as st

from leaklab.audit.settings import Audit
from leaklab.data.census.survey import FIRST_YEAR, TASKS, Survey, last_year, states
from leaklab.data.dataset import MAX_BYTES, MAX_COLUMNS, MAX_ROWS
from leaklab.data.reading.files import FORMATS
from leaklab.data.sources import remember_roles
from leaklab.data.spec import ROLES, DataSpec, given
from leaklab.data.stored import SHIPPED, description_path, kept_tables
from leaklab.storage.study_file import preset
from pages.widgets import backend, controls, files, run_forms, running, state, table_form, text
from pages.widgets.controls import Form

store = backend.store()


def offer(settings: dict[str, Any], prefix: str, file: files.File | None = None) -> None:
    """Preview a table, ask for its roles, and offer to study it or to remember those roles."""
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
            state.switch_page("compare", data=name, **choices)
        start_afresh(prefix)
        state.current().set("table", name)
        st.toast("These column roles are saved as the table's defaults.")
        st.rerun()


def start_afresh(prefix: str) -> None:
    """Forget the chosen roles and reading settings, which do not apply to another table."""
    Form(DataSpec, prefix=prefix).forget(*DataSpec.model_fields)


def own_file() -> None:
    if file := files.upload(f"{FORMATS}; also zipped, or a raw census file", "file"):
        offer({"data": file.table, **table_form.ask_reading("file.")}, "file.", file)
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
        for name, label, page in (("paper", "study", "compare"), ("paper-sweep", "sweep", "sweep")):
            pressed = buttons.button(f"Set up the original {label}")
            if pressed and table_form.download(preset(name)["data"]):
                state.switch_page(page, preset=name)
    default = Survey.named(DataSpec().data)
    assert default
    names = {code: about[1] for code, about in states().items()}
    years = {year: str(year) for year in range(FIRST_YEAR, last_year() + 1)}
    tasks = {name: task.title for name, task in TASKS.items()}
    with st.container(horizontal=True):
        survey = Survey(
            controls.pick("State", "state", names, default.state),
            controls.pick("Year", "year", years, default.year),
            controls.pick("Horizon", "horizon", {n: f"{n}-year sample" for n in (1, 5)}),
            controls.pick("Task", "task", tasks, on_change=lambda: start_afresh("census.")),
        )
    if survey.name in {*SHIPPED, *(table.name for table in kept_tables(store.paths))}:
        offer({"data": survey.name}, "census.")
        return
    pressed = st.button("Download from the Census Bureau", type="primary")
    if pressed and table_form.download(survey.name):
        st.rerun()


def tables() -> None:
    own = {table.name: files.table_title(table) for table in kept_tables(store.paths)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = controls.pick(
            "Table", "table", own | SHIPPED, on_change=lambda: start_afresh("kept."), width=480
        )
        if name in own and st.button("Delete", icon=":material/delete:"):
            delete(name)
    if name in own:
        backend.depends_on(lambda: description_path(name, store.paths) is not None)
        text.small(f"Its copy is in {store.paths.tables}, which only your account can read.")
    offer({"data": name}, "kept.")


@st.dialog("Delete this table?")
@text.showing_problems()
def delete(name: str) -> None:
    """List what deleting a kept table removes and what it leaves, and delete it on confirmation."""
    alone, whole = store.removal(name), store.removal(name, related=True)
    going = [f"The table {files.table_title(one)}, and its cached stages" for one in alone.tables]
    text.points("Gone for good", [*going, *(f"The result '{one.name}'" for one in alone.results)])
    staying = [f"The table {files.table_title(one)} ({one.name})" for one in alone.staying]
    staying += [f"The result '{one.name}'" for one in whole.results if one not in alone.results]
    text.points("Related items, kept unless you press 'Delete it all'", staying)
    text.small("Your own files, and anything that you exported, are not touched.")
    with st.container(horizontal=True):
        only = st.button("Delete it", type="secondary" if staying else "primary")
        everything = bool(staying) and st.button("Delete it all", type="primary")
    if only or everything:
        store.forget_table(name, related=everything)
        # Clear the chosen roles from the URL, because they can quote the deleted table's values.
        state.current().go(view=state.current().get("view"))
        st.rerun()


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
    uploaded, cells = {}, controls.grid("files", 3, 3)
    for cell, (part, (label, meaning)) in zip(cells, parts.items(), strict=True):
        with cell:
            uploaded[part] = files.upload(label, f"audit {part}", help=meaning)
    if not (training := uploaded.pop("data")):
        return
    settings = {"data": training.table, **table_form.ask_reading("audit.")}
    dataset, ready = table_form.prepare(settings, training, "audit.", labelled=False)
    st.subheader("What to tolerate", anchor=False)
    own = run_forms.ask_audit(
        Form(Audit, prefix="audit."), text.column_titles(dataset.kinds, dataset.titles)
    )
    text.small(files.where_kept())
    if not uploaded["synthetic"]:
        text.notice("Add the synthetic table.")
    elif ready and st.button("Run the audit", type="primary", icon=running.PLAY):
        others = {part: file.table for part, file in uploaded.items() if file}
        state.switch_page("compare", study=running.submit(Audit(**ready, **own, **others)))
    store.warm_up()


st.title("Data and audits", anchor=False)
if backend.classroom():
    text.notice("In a classroom only the shipped tables can be used.")
    tables()
else:
    views = {"Your own file": own_file, "US census": census, "Kept tables": tables, "Audit": audit}
    views[controls.tabs(list(views))]()
