"""Starting work from a page, and showing its progress."""

import threading
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from typing import Any

import streamlit as st
from cachetools import TTLCache, cached

from leaklab.report.words import duration
from leaklab.storage import precomputed_grid
from leaklab.storage.jobs import Status, all_jobs
from leaklab.storage.kinds import work_from
from leaklab.storage.store import Estimate, Store
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import counted, listing
from leaklab.utils.settings import Settings
from pages.widgets import frame, state, text, uploads

_BADGES = {"finished": "Fresh result", "absent": "Not computed"}
_WATCH_SECONDS = 2
PLAY = ":material/play_arrow:"


def estimate(work: Settings) -> Estimate:
    return _estimate(frame.store(), work)


@cached(
    TTLCache(maxsize=64, ttl=3),  # Students who arrive together all need the same estimate.
    key=lambda store, work: (store, type(work), work.model_dump_json()),
    condition=threading.Condition(),
)
def _estimate(store: Store, work: Settings) -> Estimate:
    return store.estimate(work)


def submit(work: Settings, again: bool = False) -> str:
    """Start the work in the background, and give the id that its result will have."""
    name = frame.store().submit(work, frame.visitor(), frame.scheduler(), again)
    st.session_state["latest run"] = name
    return name


def keep_watch() -> None:
    """Show the visitor's latest run in the top bar, and redraw a page whose content is deleted."""
    status = _latest_run()
    polled = bool(status and status.active) or frame.can_be_deleted()
    st.fragment(_watch, run_every=_WATCH_SECONDS if polled else None)()


def _latest_run() -> Status | None:
    """The run that this visitor has going, or else the last one that they saw running."""
    for job in all_jobs(frame.store().paths):
        mine = not frame.classroom() or frame.visitor() in job.request.get("owners", ())
        if mine and frame.status(job.id).active:
            st.session_state["latest run"] = job.id
            break
    status = frame.status(st.session_state.get("latest run", ""))
    elsewhere = status.kind and not status.example and status.id != state.current().get("study")
    return status if elsewhere else None


def _watch() -> None:
    uploads.forget_deleted()
    if frame.was_deleted():
        st.rerun()
    if status := _latest_run():
        done = f" {status.fraction:.0%}" if status.state == "running" else ""
        st.container(key=f"latest-run-{status.state}", width="content").page_link(
            frame.page_for(status),
            label=f"**{status.state.capitalize()}{done}** · {text.literal(status.name)}",
            query_params={"study": status.id},
        )


def show(name: str, keep: Iterable[str] = ()) -> None:
    """Open the result `name` on this page, keeping only the choices named in `keep`.

    The browser's Back button then returns to the previous result, without the visitor's edits.
    """
    page = state.current()
    kept = {choice: page.choices[choice] for choice in keep if choice in page}
    if "study" in page:
        page.go(study=page.get("study"), **kept)
    page.go(study=name, **kept)
    st.rerun()


def run_button(work: Settings, label: str = "Run", notes: Any = None) -> None:
    """Draw a button that submits the work and opens its result, with the estimated time below.

    The estimate's notes go above the button, or in the container `notes`.
    """
    expected = estimate(work)
    where = "on this machine, and less on the cluster" if frame.scheduler() else "in the background"
    if expected.seconds and expected.id != state.current().get("study"):
        with notes or nullcontext():
            text.remarks((), expected.notes)
    with st.container(key="run"):
        if st.button(label, type="primary", icon=PLAY, width="stretch"):
            show(submit(work))
        if expected.seconds:
            text.small(f"About {duration(expected.seconds)}, {where}.")
        else:
            text.small("Already computed: it opens at once.")


def cannot_run(error: InputError, label: str = "Run") -> None:
    """Show what is wrong with the settings, and a disabled button in place of `run_button`."""
    with st.container(key="run"):
        text.problems(error)
        st.button(label, "cannot run", icon=PLAY, width="stretch", disabled=True)


def differs(place: Any) -> None:
    with place:
        text.notice(
            "The controls no longer match the result on screen. Press Run to get their result.",
            "warning",
        )


def work_of(status: Status) -> Settings:
    """The settings that produced a result, with the name cleared, ready to edit and rerun."""
    return work_from(status.kind, {**(status.settings or {}), "name": ""})


def describe(status: Status, rest: str = "") -> None:
    if status.example:
        text.badged("Shipped result", "example", status.name, rest)
    elif status.stopping:
        text.badged("Stopping", "cancelled", status.name, rest)
    else:
        badge = _BADGES.get(status.state, status.state.capitalize())
        text.badged(badge, status.state, status.name, rest)


def phase(status: Status) -> tuple[str, bool]:
    """The run's state, and whether it is stopping. A page redraws when either changes."""
    return status.state, status.stopping


def progress(status: Status) -> None:
    """Draw a run's progress bar, its current stage and time left, and a Cancel button."""
    mine = not frame.classroom() or frame.visitor() in status.owners
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            if status.state == "running":
                st.progress(min(status.fraction, 1.0))
            text.small(_doing(status, mine))
        if mine and not status.stopping:
            st.button(
                "Cancel",
                f"cancel-{status.id}",
                icon=":material/stop_circle:",
                on_click=_cancel,
                args=(status.id,),
            )


def _doing(status: Status, mine: bool) -> str:
    if status.stopping:
        return "Stopping. Finished stages are kept."
    left = f"about {duration(status.seconds_left)} left" if status.seconds_left else ""
    parts = [f"{status.fraction:.0%}", left, *(status.activities[:2] or ["Starting"])]
    if status.state == "queued":
        parts = [f"Waiting behind {counted(status.ahead, 'run')}" if status.ahead else "Starting"]
    if not mine and status.id in st.session_state.get("withdrawn", ()):
        parts.insert(0, "You cancelled this run, but it goes on for another visitor")
    return " · ".join(filter(None, parts))


def _cancel(name: str) -> None:
    """Cancel the run. A click can arrive twice, so a refusal is ignored."""
    with suppress(InputError):
        if frame.store().cancel(name, frame.visitor()) == "withdrawn":
            st.session_state.setdefault("withdrawn", set()).add(name)


def offer_again(status: Status) -> str | None:
    """Say why a result is unfinished, damaged or outdated, and draw a button to run it again.

    Returns the run's id if the button started one, and otherwise None.
    """
    label, kind = "Resume", "warning"
    if status.damaged:
        label, kind, sentence = "Recompute", "error", status.reason
    elif status.state == "failed":
        kind = "error"
        what = "Part of this run" if frame.result(status.id) else "This run"
        sentence = f"{what} failed. {status.reason} Resuming keeps any finished stages."
    elif status.state in ("cancelled", "interrupted"):
        sentence = (
            f"This run was {status.state}. Resuming keeps the finished stages. {status.reason}"
        )
    elif status.outdated and not status.active:
        label, sentence = "Recompute", _outdated(status)
    else:
        return None
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.notice(sentence, "error" if kind == "error" else "warning")
        pressed = status.settings and st.button(label, f"resume-{status.id}", icon=PLAY)
    if not pressed:
        return None
    try:
        if status.id in precomputed_grid.names():
            return submit(work_of(status))
        return frame.store().resume(status.id, frame.visitor(), frame.scheduler())
    except InputError as error:
        text.problems(error)
        return None


def _outdated(status: Status) -> str:
    return f"This result is outdated: {listing(status.outdated)} changed since it was made."


def offer_records(status: Status) -> None:
    """Offer to recompute the per-person records, which saved results leave out."""
    if status.active:
        text.notice("These records appear here once their part of the run has finished.")
        return
    text.notice(
        "These records are not available: saved results leave out individual records, and they are "
        "not in the cache."
    )
    work = work_from(status.kind, status.settings or {})
    seconds = frame.store().estimate(work, again=True).seconds
    if st.button("Recompute them", icon=":material/refresh:"):
        show(submit(work, again=True), keep=state.current().choices.keys() - {"study"})
    text.small(f"Running this here would take about {duration(seconds)}.")
