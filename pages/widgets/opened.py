"""Opens the result that a page's URL names, and draws its heading with Open and Export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, arms_of
from leaklab.report.selection import attribute_choices, module_for_kind, scored_attacks
from leaklab.report.sentences import names_of
from leaklab.storage.jobs import Status
from pages.widgets import backend, charts, controls, files, running, selection, state, text

STUDIES = ("study", "audit")
"""The kinds of result that have generators and attacks."""
_POLL_SECONDS = 0.5
_ABSENT = (
    "This study is not here: it was deleted, or this page cannot show its kind. Open another one."
)


@dataclass(frozen=True)
class Opened:
    """The result that is open on a page, with its status.

    result: None until some part of the work has finished. Visitors share it, so nobody may change
        it.
    placeholder: an empty place under the page's heading.
    """

    status: Status
    result: Result | None = None
    placeholder: Any = None

    def warn_of_edits(self) -> None:
        """Say, under the heading, that the sidebar's settings differ from this result's."""
        if self.placeholder:
            with self.placeholder:
                text.notice(
                    "The controls no longer match the result on screen. Press Run to get their "
                    "result.",
                    "warning",
                )


NOTHING = Opened(Status("", "absent"))


def latest_study() -> str | None:
    """The id of the study or audit last viewed, if the visitor came by the top bar, else None."""
    names = state.recent_results() if state.current().from_top_bar else []
    return next((name for name in names if backend.status(name).kind in STUDIES), None)


def keep_latest_open(suits: Callable[[Status], bool] = lambda status: True) -> None:
    """Keep the same study open from one page to the next, if it `suits` this one."""
    latest = latest_study()
    if latest and latest != state.current().get("study") and suits(backend.status(latest)):
        state.current().go(study=latest)


def open_result(
    title: str, example: str, kinds: tuple[str, ...], button: Callable[[], None] = lambda: None
) -> Opened:
    """Draw the page's heading, and open the result that its state names, or else `example`.

    `kinds` are the kinds of result that the page can show. `button` draws an extra button in the
    heading.
    """
    page = state.current()
    status = backend.status(page.get("study", example))
    if status.kind not in kinds:
        with heading(title, kinds):
            button()
        text.notice(status.reason or _ABSENT, "error")
        return NOTHING
    if "study" not in page:
        page.set("study", status.id)
    backend.depends_on_result(status)
    result = None if status.damaged else backend.result(status.id)
    older = status.example and status.outdated  # The sidebar's Run button recomputes it.
    with heading(title, kinds, Opened(status, result), "from an earlier version" if older else ""):
        button()
    if status.active:
        name, rows = status.id, _rows_in(result)
        running.progress(status, _POLL_SECONDS, lambda: _rows_in(backend.result(name)) != rows)
        if result is None:
            text.notice("The charts appear here as soon as their first part finishes.")
    elif not older and (again := running.offer_again(status)):
        running.open_run(again, keep=["view"])
    return Opened(status, result, st.empty())


def heading(
    title: str,
    kinds: tuple[str, ...],
    shown: Opened = NOTHING,
    remark: str = "",
    arms: Chosen = None,
) -> Any:
    """Draw the page's heading, with Open and Export, and return a container for more buttons.

    `arms` names the arms to export. By default, the visitor's filters decide.
    """
    status, result = shown.status, shown.result
    with st.container(horizontal=True, vertical_alignment="center", key="head"):
        st.title(title, anchor=False, width="content")
        if status.id:
            running.badge(
                status, "(partial)" if result and not result.manifest.complete else remark
            )
        else:
            st.space("stretch")
        actions = st.container(horizontal=True, width="content")
    with actions:
        buttons = st.container(horizontal=True, width="content")
        _open_menu(status.id, kinds)
        if result and status.kind != "search":  # That page has downloads of its own.
            chosen = arms or selection.filtered_arms(result)
            export_button([status.id], [selection.against_baseline(result)], [chosen])
    return buttons


def titles(kinds: tuple[str, ...]) -> dict[str, str]:
    """The title of each saved result and example of these kinds, by id."""
    store = backend.store()
    listed = (one for one in (*store.entries(), *store.examples()) if one.kind in kinds)
    return {one.id: f"{one.name} (example)" if one.example else one.name for one in listed}


def alerts(result: Result) -> None:
    """Show the result's critical warnings, then its failures, then its other warnings."""
    manifest = result.manifest
    for warning in manifest.voiding:
        text.notice(warning, "error")
    for part, reason in manifest.failures.items():
        text.notice(f"{part} failed. {reason}", "error")
    text.warnings(one for one in manifest.warnings if one not in manifest.voiding)


def details(result: Result, label: str) -> None:
    """End a release or wiretap page: warnings, notes, and an expander with scores and method."""
    alerts(result)
    text.footnotes(result.manifest.notes)
    kind = module_for_kind(result)
    assert kind
    with st.expander(label):
        text.table(backend.cached(kind.table, result))
        text.small(kind.methods(result))


def export_button(names: Sequence[str], results: Sequence[Result], arms: Sequence[Chosen]) -> None:
    """Draw the Export button.

    Its key names these results, so a late click never exports others that the page shows by then.
    """
    name = "-".join(names)
    why = "Download figures, LaTeX and CSV tables, a methods paragraph and an offline report."
    if st.button("Export", f"export-{name}", icon=":material/ios_share:", help=why):
        _export_dialog(f"leaklab-{name}.zip", results, arms)


@st.dialog("Export for a paper")
def _export_dialog(file: str, results: Sequence[Result], arms: Sequence[Chosen]) -> None:
    from leaklab.report.export.bundle import export_zip
    from leaklab.report.selection import Selection

    for result, chosen in zip(results, arms, strict=True):
        text.strong(result.manifest.name)
        if chosen:
            text.small(f"Figures and tables show {names_of(arms_of(result, chosen))}.")
    text.say(
        "The zip holds every figure as PDF, SVG and PNG, LaTeX and CSV tables, captions, a methods "
        "paragraph, the study file and report.html. Anyone with LeakLab can import it on the "
        "Studies page."
    )
    preset, paths = charts.choose_size(), None
    has_people = len(results) == 1 and results[0].manifest.kind in STUDIES
    if has_people and st.checkbox("Include individuals' records"):
        paths = backend.store().paths
    if not st.button("Download the zip", type="primary", icon=files.ICON):
        return
    files.refuse_if_deleted()
    scored = [one for one in results if "summary" in one.frames]
    added = state.current().get_all("attack")
    attack, attribute = (
        next((name for one in scored for name in offered(one) if name in added), None)
        for offered in (scored_attacks, attribute_choices)
    )
    bar = st.progress(0.0, "Collecting the figures and tables")

    def report(share: float, step: str) -> None:
        bar.progress(min(share, 1.0), text.literal(step))

    selected = Selection(results, results, arms, attack, attribute)
    content = export_zip(selected, preset=preset, paths=paths, progress=report)
    report(1.0, f"Done: {len(content) / 1e6:.1f} MB")
    files.download(content, file, "application/zip")


def _open_menu(current: str, kinds: tuple[str, ...]) -> None:
    page = state.current()
    key = f"open-{page.revision}"
    with (menu := st.popover("Open", icon=":material/folder_open:", key=key, on_change="rerun")):
        if menu.open:
            listed = titles(kinds)
            controls.pick(
                "Example or saved study",
                "_open",
                listed if current in listed else {current: "Choose one"} | listed,
                current,
                on_change=lambda: page.go(study=page.get("_open", current)),
                width=480,
            )


def _rows_in(result: Result | None) -> int:
    """How much of a running result has arrived."""
    return sum(map(len, result.frames.values())) if result else 0
