"""Opens the result that a page's URL names, and draws its heading, progress and Open menu."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen
from leaklab.storage.jobs import Status
from pages.widgets import controls, downloads, frame, running, selection, state, text

STUDIES = ("study", "audit")
_POLL_SECONDS = 0.5
_ABSENT = (
    "This study is not here: it was deleted, or this page cannot show its kind. Open another one."
)


@dataclass(frozen=True)
class Opened:
    """The result that is open on a page, with its status.

    `result` is None until some part of the work has finished. Visitors share it, so nobody may
    change it.
    """

    status: Status
    result: Result | None


NOTHING = Opened(Status("", "absent"), None)


def latest_study() -> str | None:
    """The id of the study or audit last viewed, if the visitor came by the top bar, else None."""
    names = state.opened() if state.current().from_top_bar else []
    return next((name for name in names if frame.status(name).kind in STUDIES), None)


def follow(suits: Callable[[Status], bool] = lambda status: True) -> None:
    """Keep the same study open from one page to the next, if it `suits` this one."""
    latest = latest_study()
    if latest and latest != state.current().get("study") and suits(frame.status(latest)):
        state.current().go(study=latest)


def open_result(
    title: str, example: str, kinds: tuple[str, ...], button: Callable[[], None] = lambda: None
) -> Opened:
    """Draw the page's heading, and open the result that its state names, or else `example`.

    `kinds` are the kinds of result that the page can show. `button` draws an extra button in the
    heading.
    """
    page = state.current()
    status = frame.status(page.get("study", example))
    if status.kind not in kinds:
        with head(title, NOTHING, kinds):
            button()
        text.notice(status.reason or _ABSENT, "error")
        return NOTHING
    if "study" not in page:
        page.set("study", status.id)
    frame.depends_on_result(status)
    result = None if status.damaged else frame.result(status.id)
    older = status.example and status.outdated  # The sidebar's Run button recomputes it.
    with head(title, Opened(status, result), kinds, "from an earlier version" if older else ""):
        button()
    if status.active:
        _watch(status.id, running.phase(status), _extent(result))
        if result is None:
            text.notice("The charts appear here as soon as their first part finishes.")
    elif not older and (again := running.offer_again(status)):
        running.show(again, keep=["view"])
    return Opened(status, result)


def head(
    title: str, shown: Opened, kinds: tuple[str, ...], remark: str = "", arms: Chosen = None
) -> Any:
    """Draw the page's heading, with Open and Export, and return a container for more buttons.

    `arms` names the generator runs to export. By default, the visitor's filters decide.
    """
    status, result = shown.status, shown.result
    with st.container(horizontal=True, vertical_alignment="center", key="head"):
        st.title(title, anchor=False, width="content")
        if status.id:
            running.describe(
                status, "(partial)" if result and not result.manifest.complete else remark
            )
        else:
            st.space("stretch")
        place = st.container(horizontal=True, width="content")
        key = f"open-{state.current().epoch}"
        menu = st.popover("Open", icon=":material/folder_open:", key=key, on_change="rerun")
        if menu.open:
            with menu:
                _picker(status.id, kinds)
        if result and status.kind != "search":  # That page has downloads of its own.
            chosen = arms or selection.narrowed(result)
            downloads.export_button([status.id], [selection.against_baseline(result)], [chosen])
    return place


def titles(statuses: Iterable[Status]) -> dict[str, str]:
    return {one.id: f"{one.name} (example)" if one.example else one.name for one in statuses}


def alerts(result: Result) -> None:
    """Show the result's critical warnings, then its failures, then its other warnings."""
    manifest = result.manifest
    for warning in manifest.voiding:
        text.notice(warning, "error")
    for part, reason in manifest.failures.items():
        text.notice(f"{part} failed. {reason}", "error")
    text.remarks((one for one in manifest.warnings if one not in manifest.voiding), ())


def _picker(current: str, kinds: tuple[str, ...]) -> None:
    store, page = frame.store(), state.current()
    listed = titles(one for one in (*store.entries(), *store.examples()) if one.kind in kinds)
    controls.pick(
        "Example or saved study",
        "_open",
        listed if current in listed else {current: "Choose one"} | listed,
        current,
        then=lambda: page.go(study=page.get("_open", current)),
        width=480,
    )


@st.fragment(run_every=_POLL_SECONDS)
def _watch(name: str, phase: tuple[str, bool], extent: int) -> None:
    store = frame.store()
    status = store.status(name)
    if running.phase(status) != phase or _extent(store.shared_result(name)) != extent:
        st.rerun()
    running.progress(status)


def _extent(result: Result | None) -> int:
    return sum(map(len, result.frames.values())) if result else 0
