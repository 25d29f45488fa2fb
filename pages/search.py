"""Make a safe table: from a user's file to a synthetic one that passes its audit."""

from functools import partial
from typing import Any

import streamlit as st

from leaklab.data.stored import SHIPPED, description_path, kept_tables
from leaklab.execution.results import Result
from leaklab.report.charts import search
from leaklab.search.candidates import RELEASE_FILE
from leaklab.search.settings import Search
from leaklab.utils.messages import unknown
from pages.widgets import backend, charts, controls, files, opened, running, state, table_form, text
from pages.widgets.controls import Form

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
    page = state.current()
    page.fill_empty_url(data="")
    if page.get("data"):  # A link's table replaces an earlier upload, and a later one replaces it.
        page.held.pop("search", None)
    left, right = st.columns([3, 2], gap="large")
    with left:
        uploaded = partial(page.set, "data", "")
        file = None if backend.classroom() else files.upload("Your real table", "search", uploaded)
    with left if backend.classroom() else right:
        named = "" if file else _choose_table()
    if not (file or named):
        text.points("What happens next", _STEPS)
        return
    reading = table_form.ask_reading("search.") if file else {}
    settings = {"data": file.table if file else named, **reading}
    _, ready = table_form.prepare(settings, file, "search.", labelled=False)
    form = Form(Search, prefix="search.")
    form.ask_in_drawer("Time, privacy budget and tolerances", "options", _OPTIONS, across=4)
    if file:
        text.small(files.where_kept())
    if ready and st.button("Make a safe table", type="primary", icon=running.PLAY):
        running.start(Search(**ready, **form.changes(_OPTIONS)))


def _choose_table() -> str:
    """Let the visitor pick a shipped or kept table. A link cannot name a file to read."""
    page, paths = state.current(), backend.store().paths
    kept = {one.name: files.table_title(one) for one in kept_tables(paths)}
    tables = {"": "None", **kept, **SHIPPED}
    if page.get("data") not in tables:
        text.notice(unknown("table", page.get("data"), filter(None, tables)), "error")
    label = "Or a table already in LeakLab"
    named = controls.pick(label, "data", tables, on_change=lambda: page.go(data=page.get("data")))
    if named and named not in SHIPPED:
        backend.depends_on(lambda: description_path(named, paths) is not None)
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
    from leaklab.report.export import release_folder as folder

    passed = search.release_file(result) is not None
    offered = [
        (passed, RELEASE_FILE, folder.TABLE, "text/csv"),
        (passed, "Its README", folder.README, "text/plain"),
        (result.verdict, "Ethics page", folder.ETHICS_PAGE, "text/html"),
        (True, "Report", folder.REPORT, "text/html"),
    ]
    with st.container(horizontal=True):
        for exists, label, path, media in offered:
            kind: Any = "primary" if path == folder.TABLE else "secondary"
            if exists and st.button(label, icon=files.ICON, type=kind):
                files.download(folder.release_files(result)[path], path.split("/")[-1], media)


def another() -> None:
    if st.button("Another table", icon=":material/add:"):
        state.current().go(data="")
        st.rerun()


if "study" not in state.current():
    ask()
elif found := opened.open_result(TITLE, "", ("search",), another).result:
    show(found)
