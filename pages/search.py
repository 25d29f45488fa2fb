"""Make a safe table: from a user's file to a synthetic one that passes its audit."""

import streamlit as st

from leaklab.data.imported import description_path, kept_tables
from leaklab.data.shipped import SHIPPED
from leaklab.execution.results import Result
from leaklab.report.charts import search
from leaklab.search.candidates import RELEASE_FILE
from leaklab.search.settings import Search
from leaklab.utils.errors import InputError, unknown
from pages.widgets import (
    charts,
    controls,
    downloads,
    frame,
    opened,
    running,
    state,
    table_form,
    text,
    uploads,
)
from pages.widgets.fields import Form

TITLE = "Make a safe table"
_OUTCOMES = {"clear": ("pass", "A table passed"), "caution": ("review", "No table passed")}
_STEPS = [
    "You name the label, if a model will be trained on the table, and press one button.",
    "LeakLab makes several synthetic tables, and plots how useful each is and how much it leaks.",
    "The best one is audited once more, on people who played no part in choosing it.",
    "If it passes, you download the table and a page for an ethics board.",
]
_OPTIONS = ("minutes", "epsilon", "rows", "max_auc", "max_tpr", "max_detection_limit", "seed")


def ask() -> None:
    """Draw the form that starts a search: a file or a kept table, its label, and a button."""
    st.title(TITLE, anchor=False)
    text.say(
        "LeakLab tries generators and settings on your table, attacks each result, and gives you "
        "the most useful one that passes an audit. It takes a few minutes, and the table needs "
        "about 1,600 people or more."
    )
    page, file, named = state.current(), None, ""
    if not page.address:  # Fill the URL, as an empty one would restore the last choices.
        page.set("data", "")
    left, right = st.columns([3, 2], gap="large")
    if not frame.classroom():
        with left:
            file = uploads.hold("Your real table", "search")
    if not file:
        with right if not frame.classroom() else left:
            named = _choose_table()
        if not named:
            text.points("What happens next", _STEPS)
            return
    settings = {"data": file.table, **table_form.reading("search.")} if file else {"data": named}
    _, ready = table_form.prepare(settings, file, "search.", labelled=False)
    form = Form(Search, prefix="search.")
    if (drawer := controls.drawer("Time, privacy budget and tolerances", "options")).open:
        with drawer:
            for cell, name in zip(charts.grid("options", len(_OPTIONS), 4), _OPTIONS, strict=True):
                with cell:
                    form.ask(name)
    if file:
        text.small(uploads.where())
    if ready and st.button("Make a safe table", type="primary", icon=running.PLAY):
        try:
            running.show(running.submit(Search(**ready, **form.changes(_OPTIONS))))
        except InputError as error:
            text.problems(error)


def _choose_table() -> str:
    """Let the visitor pick a shipped or kept table. A link cannot name a file to read."""
    page, paths = state.current(), frame.store().paths
    tables = {"": "None"} | {one.name: uploads.title(one) for one in kept_tables(paths)} | SHIPPED
    if page.get("data") not in tables:
        text.notice(unknown("table", page.get("data"), filter(None, tables)), "error")
    named = controls.pick(
        "Or a table already in LeakLab", "data", tables, then=lambda: page.go(data=page.get("data"))
    )
    if named and named not in SHIPPED:
        frame.depends_on(lambda: description_path(named, paths) is not None)
    return named


def show(result: Result) -> None:
    """Draw a search's verdict and downloads once it ends, and the candidates scored so far."""
    if result.manifest.complete:
        word, heading = _OUTCOMES[search.tone(result)]
        text.verdict(word, search.verdict(result), search.advice(result), heading)
        _downloads(result)
    for chart in search.charts(result):
        charts.show(chart, height=430)
    text.table(search.table(result))
    text.points("The audit, and what is not promised", search.evidence(result))
    text.small(search.methods(result))


def _downloads(result: Result) -> None:
    from leaklab.report.export import release_folder as files

    offered = {files.REPORT: ("Report", "text/html")}
    if result.verdict:
        offered = {files.ETHICS_PAGE: ("Ethics page", "text/html"), **offered}
    if search.release_file(result) is not None:
        offered = {files.README: ("Its README", "text/plain"), **offered}
        offered = {files.TABLE: (RELEASE_FILE, "text/csv"), **offered}
    with st.container(horizontal=True):
        for path, (label, media) in offered.items():
            kind = "primary" if path == files.TABLE else "secondary"
            if st.button(label, icon=downloads.ICON, type=kind):  # type: ignore[arg-type]
                downloads.deliver(files.release_files(result)[path], path.split("/")[-1], media)


def another() -> None:
    if st.button("Another table", icon=":material/add:"):
        state.current().go(data="")
        st.rerun()


if "study" not in state.current():
    ask()
elif found := opened.open_result(TITLE, "", ("search",), another).result:
    show(found)
