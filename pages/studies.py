"""The Studies page: running and saved results, examples, side-by-side comparison and the cache."""

from html import escape
from string import ascii_uppercase

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.answer import Answer, answer
from leaklab.report.arms import arms_of
from leaklab.report.charts.compare import combined_chart, differences_table, side_by_side_chart
from leaklab.report.selection import attack_title, scored_attacks
from leaklab.report.tables import results_table
from leaklab.storage.jobs import Status
from leaklab.study.comparisons import with_baseline
from leaklab.utils.messages import InputError
from pages.widgets import (
    backend,
    charts,
    controls,
    files,
    opened,
    result_view,
    running,
    selection,
    state,
    text,
)
from pages.widgets.backend import cached

EXAMPLES = {
    "original": "The original study: real data against CTGAN, trained for up to 300 epochs.",
    "original-sweep": "The original sweep: how CTGAN's leak fades as it learns from more people.",
    "first-look": "Real data, sequential trees and CTGAN, on the same people.",
    "tree-sweep": "How the number of people changes what sequential trees keep and leak.",
    "forest-depth": "Overfitting in the classifier: deeper trees memorise more members.",
    "along-epochs": "What longer training does to the utility and the leak of two networks.",
    "hundred-people": "CTGAN trained on just 100 people, beside a control that cannot leak.",
    "census-generators": "Every generator under every attack, on a small draw from the census.",
    "adult-generators": "Every generator under every attack, on a second table.",
    "every-generator": "Every generator under every attack, at the original study's size.",
    "defence": "What hiding the sensitive attribute from a classifier's output costs in utility.",
    "release-digits": "Releasing images of digits while hiding which digit each one is (PPAN).",
    "release-gaussian": "PPAN on Gaussian data, where the best possible trade-off is known.",
    "release-pair": "PPAN on discrete symbols, where the best possible trade-off is known.",
    "wiretap": "A code that carries an image to Bob, and hides its digit from Eve.",
}
"""What each shipped example shows, in the order to list them."""
_ORDERS = {
    "": "Newest first",
    "name": "By name",
    "utility": "Highest utility first",
    "membership": "Largest membership leak first",
    "attribute": "Largest attribute leak first",
}
_MAX_ROWS, _MAX_SIDE_BY_SIDE = 20, 6
store, page = backend.store(), state.current()


@st.dialog("Rename")
def rename(status: Status) -> None:
    with st.form("rename", border=False):
        name = st.text_input("Name", status.name, max_chars=200)
        saved = st.form_submit_button("Save", type="primary")
    if saved:
        store.rename(status.id, name)
        st.rerun()


@st.dialog("Delete this study?")
def delete(status: Status) -> None:
    text.say(f"The result '{status.name}' ({stamp(status)}) will be gone for good.")
    if status.kind == "search":
        text.notice("Any safe table that it made is deleted too. Download that first.", "warning")
    text.small("Tables that you imported are kept.")
    if st.button("Delete it", type="primary"):
        store.delete(status.id)
        st.rerun()


def stamp(status: Status) -> str:
    """The creation time and id as text, to tell apart results that have the same name."""
    return f"{status.created.replace('T', ' ')[:16]} UTC, {status.id}"


def listed_result(status: Status) -> Result | None:
    """Load the result whose scores a list row shows. None if it is unfinished or damaged.

    It is also None for an example that is not a study or audit, whose row has only a description.
    """
    try:
        listed = status.state == "finished" and (
            status.kind in opened.STUDIES or not status.example
        )
        return backend.result(status.id) if listed else None
    except InputError:  # Its own page says what is damaged.
        return None


def highest(status: Status, topic: str) -> float:
    """The highest score among a study's generators on `topic`, such as "utility". -1 if none."""
    result = listed_result(status) if status.kind in opened.STUDIES else None
    arms = arms_of(result) if result else []
    parts = (getattr(arm.findings, topic) for arm in [a for a in arms if a.contender] or arms)
    return max((part.own.value for part in parts if part.own), default=-1.0)


def headline(found: Answer) -> None:
    """Draw a one-line summary: an audit's verdict, a study's three scores, or a sentence."""
    cells = [(found.tone, "Verdict", found.verdict.capitalize(), found.text)] * bool(found.verdict)
    cells += [
        (one.tone, one.title, " → ".join(filter(None, [one.before, one.after])), one.meaning)
        for one in found.tiles
    ]
    scores = "".join(
        f'<p class="{tone}" title="{escape(said)}">{title} <b>{figures}</b>'
        f"<small>{escape(said)}</small></p>"
        for tone, title, figures, said in cells
    )
    if cells:
        st.html(f'<div class="lab-picture lab-scores">{scores}</div>')
    else:
        text.small(found.text)


def row(status: Status) -> None:
    backend.depends_on_result(status)
    with st.container(border=True, key=f"study-{status.id}", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            running.badge(status, "" if status.example else stamp(status))
            actions = st.container(horizontal=True, vertical_alignment="center", width="content")
        with actions:
            running.link(status, "Open", ":material/open_in_new:")
            if not (status.example or backend.classroom()):
                for label, icon, act in (("Rename", "edit", rename), ("Delete", "delete", delete)):
                    key = f"{icon}-{status.id}"
                    if st.button(label, key, type="tertiary", icon=f":material/{icon}:"):
                        act(status)
        if status.example and status.id in EXAMPLES:
            text.say(EXAMPLES[status.id])
        if result := listed_result(status):
            headline(cached(answer, result))
        if status.active:
            running.progress(status, 1)
        elif not status.example and running.offer_again(status):
            page.set("view", "Your studies")
            st.rerun()


def matches(status: Status, words: list[str]) -> bool:
    """Whether each word is in the result's id, name, kind, state, description or settings."""
    about = [status.id, status.name, status.kind, status.state, EXAMPLES.get(status.id)]
    searched = " ".join(str(one) for one in [*about, *(status.settings or {}).values()] if one)
    return all(word in searched.lower() for word in words)


def show_list(entries: list[Status], first_order: str) -> None:
    """Draw the search box, the sort menu and the matching studies, at first only `_MAX_ROWS`."""
    with bar:
        small = selection.compact("search", 260)
        words = (
            controls.text_input("Search", "search", placeholder="Search", **small).lower().split()
        )
        orders = _ORDERS | {"": first_order}
        order = controls.pick("Order", "order", orders, **selection.compact("sort", 270))
    entries = [one for one in entries if matches(one, words)]
    if order == "name":
        entries.sort(key=lambda one: one.name.lower())
    elif order:
        entries.sort(key=lambda one: -highest(one, order))
    everything = page.get("_all") or len(entries) <= _MAX_ROWS
    for entry in entries if everything else entries[:_MAX_ROWS]:
        row(entry)
    if not everything:
        st.button(f"Show all {len(entries)}", on_click=page.set, args=("_all", True))
    if not entries:
        text.notice("No study matches that search.")


def own() -> None:
    if entries := store.entries():
        show_list(entries, _ORDERS[""])
    else:
        text.notice(
            "Nothing has been run yet. On the Compare page, type a number of people (N) and press "
            "Run."
        )
        st.button("See the examples", on_click=page.set, args=("view", "Examples"))


def examples() -> None:
    places = {name: place for place, name in enumerate(EXAMPLES)}
    listed = sorted(store.examples(), key=lambda one: places.get(one.id, len(places)))
    show_list(listed, "The original study first")


def side_by_side() -> None:
    """Draw the view that compares several results, even of different tables, in shared figures."""
    titles = opened.titles(opened.STUDIES)
    with (line := st.container(horizontal=True, vertical_alignment="bottom")):
        chosen = controls.several("Studies", "studies", titles, placeholder="Choose two or more")
    if len(chosen) > _MAX_SIDE_BY_SIDE:
        text.notice(f"Only the first {_MAX_SIDE_BY_SIDE} fit in one figure.", "warning")
    found = {}
    for name in chosen[:_MAX_SIDE_BY_SIDE]:
        backend.depends_on_result(backend.status(name))
        if result := backend.result(name):
            found[name] = result
        warnings = result.manifest.voiding if result else ["It has no result yet."]
        text.warnings(f"{titles[name]}: {warning}" for warning in warnings)
    if len(results := list(found.values())) < 2:
        text.small("Choose two or more studies to see them together. Their tables may differ.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = [
            selection.choose_group(result, f"setting.{name}", label=f"Setting of {letter}")
            for letter, (name, result) in zip(ascii_uppercase, found.items(), strict=False)
        ]
        attack = common_attack(results)
        results = with_common_baseline(results, shown)
    with line:
        opened.export_button(list(found), results, shown)
    charts.show(cached(side_by_side_chart, results, shown, attack=attack))
    st.subheader("The trade-off", anchor=False)
    charts.show(cached(combined_chart, results, shown), height=360)
    result_view.main_table(cached(results_table, results, shown))
    st.subheader("Where their settings differ", anchor=False)
    text.table(cached(differences_table, results))


def common_attack(results: list[Result]) -> str | None:
    """Let the visitor pick a membership attack that ran in all results. None if fewer than two."""
    lists = [cached(scored_attacks, result) for result in results]
    common = {name: attack_title(name) for name in lists[0] if all(name in one for one in lists)}
    return controls.pick("Attack", "attack", common, width=240) if len(common) > 1 else None


def with_common_baseline(results: list[Result], shown: list[list[str]]) -> list[Result]:
    """Let the visitor pick a baseline that all studies have, and return them tested against it."""
    if any(result.manifest.kind != "study" for result in results):
        return results
    lists = [
        {arm.label: arm for arm in cached(arms_of, result, group)}
        for result, group in zip(results, shown, strict=True)
    ]
    common = {arm.name: label for label, arm in lists[0].items() if all(label in o for o in lists)}
    if len(common) < 2:
        return results
    chosen = controls.pick("Baseline", "baseline", common, help=selection.BASELINE_HELP, width=240)
    return [
        result if (arm := own[common[chosen]]).real else cached(with_baseline, result, arm.name)
        for result, own in zip(results, lists, strict=True)
    ]


def import_zip() -> None:
    from leaklab.report.export.bundle import read_archive

    held = page.held
    imported = held.setdefault("imported", [])

    def add(file: files.File) -> None:
        try:
            imported.insert(0, store.add(read_archive(file.content)))
        except InputError as error:
            held["refused"] = error

    files.receive("A zip that LeakLab exported, here or elsewhere", "zip", add, type="zip")
    if refused := held.pop("refused", None):
        text.problems(refused)
    for status in map(store.status, dict.fromkeys(imported)):
        if status.state != "absent":
            row(status)


def cache_and_cluster() -> None:
    st.subheader("Cache", anchor=False)
    if st.button("Clear the cache", icon=":material/mop:"):
        store.clear_cache()
    text.say(
        f"The cache holds {store.cache_size() / 1e6:,.1f} MB of finished stages, which make "
        "related studies quicker. Clearing it keeps every saved result and imported table."
    )
    st.subheader("Cluster", anchor=False)
    st.session_state["scheduler"] = st.text_input(
        "Dask scheduler",
        st.session_state.setdefault("first scheduler", backend.scheduler() or ""),
        key="scheduler box",
        persist_state="session",
        placeholder="tcp://host:8786",
        help="Runs that you start from this browser tab are sent to this cluster, along with the "
        "table's rows. Leave it empty to use this machine.",
        width=420,
    ).strip()


st.title("Studies", anchor=False)
views = {"Your studies": own, "Examples": examples, "Side by side": side_by_side}
if not backend.classroom():
    views |= {"Import": import_zip, "Cache and cluster": cache_and_cluster}
with (bar := selection.bar()):
    view = controls.tabs(list(views))
views[view]()
