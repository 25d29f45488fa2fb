"""Data: a user's own file, a census table, the kept tables, and the audit of a synthetic table."""

from typing import Any

import streamlit as st

from leaklab.attacks import ATTACKS
from leaklab.audit import Audit
from leaklab.base.errors import InputError
from leaklab.data.census.codes import TASKS
from leaklab.data.census.survey import FIRST_YEAR, Survey, last_year, states
from leaklab.data.imported import Kept, kept_tables
from leaklab.data.inspection import inspect_table
from leaklab.data.limits import MAX_BYTES, MAX_COLUMNS, MAX_ROWS
from leaklab.data.shipped import SHIPPED
from leaklab.data.sources import fetch, pin
from leaklab.data.spec import DataSpec, given
from leaklab.store.study_file import PRESETS, preset
from pages.widgets import charts, fields, frame, opened, table_form, text

store = frame.store()


def prepare(settings: dict[str, Any], key: str) -> dict[str, Any] | None:
    """Preview a table and ask for its roles. Returns its settings once they suit a study."""
    dataset, settings = table_form.preview(settings, key)
    st.subheader("What to predict, and what to protect", anchor=False)
    chosen = table_form.roles(dataset, key)
    ready = chosen.keys() >= {"label", "positive", "sensitive", "protected"}
    report = inspect_table(dataset, DataSpec(**settings, **(chosen if ready else {})))
    for sentence in report["study"] * ready:
        text.say(sentence)
    text.remarks([*report["questions"], *report["warnings"]], report["notes"])
    if not ready:
        text.notice(
            "Choose a label and a sensitive attribute, with the values that count for each."
        )
    return settings | chosen if ready else None


def offer(settings: dict[str, Any], key: str) -> None:
    if (ready := prepare(settings, key)) and st.button("Study this table", type="primary"):
        pinned = given(pin(DataSpec(**ready), store.home))
        st.switch_page(frame.path("compare"), query_params={"data": DataSpec().data} | pinned)


def own_file() -> None:
    file = st.file_uploader(
        "CSV or other delimited text (also zipped), Excel, Parquet, ARFF or raw PUMS"
    )
    if file:
        offer({"data": table_form.uploaded(file), **table_form.reading(file.file_id)}, file.file_id)
    else:
        text.small(
            f"Up to {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_BYTES / 1e6:,.0f} MB "
            "unpacked. The table stays on the machine that runs this dashboard."
        )


def download(name: str) -> bool:
    bar = st.empty()
    try:
        fetch(DataSpec(data=name), store.home, bar.progress)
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
            if buttons.button(f"Set up the original {label}") and download(preset(name)["data"]):
                st.switch_page(frame.path(page), query_params={"preset": name})
    cells, years = st.columns(4), range(FIRST_YEAR, last_year() + 1)
    survey = Survey(
        cells[0].selectbox("State", states(), format_func=lambda code: states()[code][1]),
        cells[1].selectbox("Year", years, years.index(2018)),
        cells[2].selectbox("Horizon", (1, 5), format_func=lambda n: f"{n}-year sample"),
        cells[3].selectbox("Task", TASKS, format_func=lambda name: TASKS[name].title),
    )
    here = survey.name in {*SHIPPED, *(table.name for table in kept_tables(store.home))}
    if here:
        offer({"data": survey.name}, survey.name)
    elif st.button("Download from the Census Bureau", type="primary") and download(survey.name):
        st.rerun()


@st.dialog("Delete this table?")
def forget(table: Kept) -> None:
    text.say(
        f"'{table.title}' will be gone for good, with every study and cached stage made from it."
    )
    if st.button("Delete it", type="primary"):
        store.forget_table(table.name)
        st.rerun()


def tables() -> None:
    kept = {table.name: table for table in kept_tables(store.home)}
    titles = {name: f"{table.title} ({name})" for name, table in kept.items()} | SHIPPED
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Table", titles, format_func=titles.__getitem__, width=480)
        if name in kept and st.button("Delete", icon=":material/delete:"):
            forget(kept[name])
    offer({"data": name}, name)


def audit() -> None:
    text.say("Bring a synthetic table made by any tool, and get the study's measures and attacks.")
    parts = ("Training table", "Holdout table", "Synthetic table")
    helps = ("The real rows that the generator saw.", "Real rows that it never saw.", "Its output.")
    cells = charts.grid("uploads", 3, 3)
    files = [c.file_uploader(p, help=h) for c, p, h in zip(cells, parts, helps, strict=True)]
    if not all(files):
        return
    training, holdout, synthetic = map(table_form.uploaded, files)
    key = files[0].file_id
    if ready := prepare({"data": training, **table_form.reading(key)}, key):
        form = fields.Form(Audit, {}, key)
        form.pills("attacks", {name: attack.title for name, attack in ATTACKS.items()})
        if st.button("Run the audit", type="primary", icon=":material/play_arrow:"):
            work = Audit(**ready, **form.values, holdout=holdout, synthetic=synthetic)
            name = store.submit(work, scheduler=frame.scheduler())
            st.switch_page(frame.path("compare"), query_params={"study": name})


st.title("Data", anchor=False)
if frame.classroom():
    text.notice("In a classroom only the shipped tables can be used.")
    tables()
else:
    views = {"Your own file": own_file, "US census": census, "Kept tables": tables, "Audit": audit}
    views[opened.choose_view(list(views))]()
