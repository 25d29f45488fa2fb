"""Starting work from a page, and showing its progress."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import streamlit as st
from cachetools import TTLCache, cached

from leaklab.report.words import duration
from leaklab.storage import precomputed_grid
from leaklab.storage.jobs import Status, all_jobs
from leaklab.storage.kinds import work_from
from leaklab.storage.store import Estimate
from leaklab.utils.messages import InputError, counted, listing
from leaklab.utils.settings import Settings
from pages.widgets import backend, files, state, text

PLAY = ":material/play_arrow:"
_BADGES = {"finished": "Fresh result", "absent": "Not computed"}
_TOP_BAR_SECONDS = 2


@cached(
    TTLCache(maxsize=64, ttl=3),  # Students who arrive together all need the same estimate.
    key=lambda work: (backend.store(), type(work), work.model_dump_json()),
    condition=threading.Condition(),
)
def estimate(work: Settings) -> Estimate:
    return backend.store().estimate(work)


def submit(work: Settings, again: bool = False) -> str:
    """Start the work in the background, and give the id that its result will have."""
    name = backend.store().submit(work, backend.visitor(), backend.scheduler(), again)
    st.session_state["latest run"] = name
    return name


def start(work: Settings) -> None:
    """Start the work in the background, and open its result on this page."""
    open_run(submit(work))


def open_run(name: str, keep: Iterable[str] = ()) -> None:
    """Open the result `name` on this page, keeping only the choices named in `keep`.

    The browser's Back button then returns to the previous result, without the visitor's edits.
    """
    page = state.current()
    kept = {choice: page.choices[choice] for choice in keep if choice in page}
    if "study" in page:
        page.go(study=page.get("study"), **kept)
    page.go(study=name, **kept)
    st.rerun()


def work_of(status: Status) -> Settings:
    """The settings that produced a result, with the name cleared, ready to edit and rerun."""
    return work_from(status.kind, {**(status.settings or {}), "name": ""})


def run_button(work: Settings, label: str = "Run", notes: Any = None) -> None:
    """Draw a button that starts the work, with the estimated time below.

    The estimate's notes go above the button, or in the container `notes`.
    """
    expected, cluster = estimate(work), backend.scheduler()
    if expected.seconds and backend.status(expected.id).state == "finished":
        expected = backend.store().estimate(work)  # The shared one can date from during the run.
    if expected.seconds and expected.id != state.current().get("study"):
        with notes or nullcontext():
            text.small(*expected.notes)
    with st.container(key="run"):
        if st.button(label, type="primary", icon=PLAY, width="stretch"):
            start(work)
        if expected.seconds:
            where = "on this machine, and less on the cluster" if cluster else "in the background"
            text.small(f"About {duration(expected.seconds)}, {where}.")
        else:
            text.small("Already computed: it opens at once.")


@contextmanager
def disabled_if_invalid(label: str = "Run") -> Iterator[None]:
    """If the block raises an `InputError`, show it above a disabled stand-in for `run_button`."""
    try:
        yield
    except InputError as error:
        with st.container(key="run"):
            text.problems(error)
            st.button(label, "cannot run", icon=PLAY, width="stretch", disabled=True)


def is_sweep(status: Status) -> bool:
    """Whether a study has several values of N, or of a setting of its target."""
    settings = status.settings if status.kind == "study" and status.settings else {}
    own = (settings.get("options", {}).get(target, {}) for target in settings.get("targets", ()))
    lists = (value for options in own for value in options.values() if isinstance(value, list))
    return any(len(values) > 1 for values in (settings.get("n", ()), *lists))


def link(status: Status, label: str, icon: str | None = None) -> None:
    """Draw a link that opens a result on the page that suits its kind."""
    page = status.kind if status.kind in ("release", "wiretap", "search") else "compare"
    path = state.path("sweep" if is_sweep(status) else page)
    st.page_link(path, label=label, icon=icon, query_params={"study": status.id})


def badge(status: Status, remark: str = "") -> None:
    """Draw a result's name, after a badge that gives its state."""
    label, colour = _BADGES.get(status.state, status.state.capitalize()), str(status.state)
    if status.example:
        label, colour = "Shipped result", "example"
    elif status.stopping:
        label, colour = "Stopping", "cancelled"
    text.badged(label, colour, status.name, remark)


def watch_in_top_bar() -> None:
    """Show the visitor's latest run in the top bar, and redraw a page whose content is deleted."""
    status = _latest_run()
    polled = (status and status.active) or st.session_state[backend.DEPENDENCIES]
    st.fragment(_top_bar, run_every=_TOP_BAR_SECONDS if polled else None)()


def _top_bar() -> None:
    files.forget_deleted()
    if backend.was_deleted():
        st.rerun()
    if status := _latest_run():
        done = f" {status.fraction:.0%}" if status.state == "running" else ""
        with st.container(key=f"latest-run-{status.state}", width="content"):
            link(status, f"**{status.state.capitalize()}{done}** · {text.literal(status.name)}")


def _latest_run() -> Status | None:
    """The visitor's active run, or else the last one they saw running. None if it is on screen."""
    for job in all_jobs(backend.store().paths):
        if _is_mine(job.request.get("owners", ())) and backend.status(job.id).active:
            st.session_state["latest run"] = job.id
            break
    status = backend.status(st.session_state.get("latest run", ""))
    elsewhere = status.kind and not status.example and status.id != state.current().get("study")
    return status if elsewhere else None


def _is_mine(owners: Iterable[str]) -> bool:
    return not backend.classroom() or backend.visitor() in owners


def progress(status: Status, seconds: float, changed: Callable[[], bool] = lambda: False) -> None:
    """Draw a run's progress bar, stage, time left and Cancel button, anew every `seconds`.

    The whole page is drawn again when the run's state changes, or when `changed` returns true.
    """
    name, before = status.id, (status.state, status.stopping)

    @st.fragment(run_every=seconds)
    def poll() -> None:
        now = backend.store().status(name)
        if (now.state, now.stopping) != before or changed():
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            with st.container(gap=None):
                if now.state == "running":
                    st.progress(min(now.fraction, 1.0))
                text.small(_activity(now))
            if _is_mine(now.owners) and not now.stopping:
                icon = ":material/stop_circle:"
                st.button("Cancel", f"cancel-{name}", icon=icon, on_click=_cancel, args=(name,))

    poll()


def _activity(status: Status) -> str:
    if status.stopping:
        return "Stopping. Finished stages are kept."
    left = f"about {duration(status.seconds_left)} left" if status.seconds_left else ""
    parts = [f"{status.fraction:.0%}", left, *(status.activities[:2] or ["Starting"])]
    if status.state == "queued":
        parts = [f"Waiting behind {counted(status.ahead, 'run')}" if status.ahead else "Starting"]
    if not _is_mine(status.owners) and status.id in st.session_state.get("withdrawn", ()):
        parts.insert(0, "You cancelled this run, but it goes on for another visitor")
    return " · ".join(filter(None, parts))


def _cancel(name: str) -> None:
    """Cancel the run. A click can arrive twice, so a refusal is ignored."""
    with suppress(InputError):
        if backend.store().cancel(name, backend.visitor()) == "withdrawn":
            st.session_state.setdefault("withdrawn", set()).add(name)


def offer_again(status: Status) -> str | None:
    """Say why a result is unfinished, damaged or outdated, and draw a button to run it again.

    Returns the run's id if the button started one, and otherwise None.
    """
    label, reason = "Resume", status.reason
    if status.damaged:
        label, sentence = "Recompute", reason
    elif status.state == "failed":
        what = "Part of this run" if backend.result(status.id) else "This run"
        sentence = f"{what} failed. {reason} Resuming keeps any finished stages."
    elif status.state in ("cancelled", "interrupted"):
        sentence = f"This run was {status.state}. Resuming keeps the finished stages. {reason}"
    elif status.outdated and not status.active:
        label = "Recompute"
        sentence = f"This result is outdated: {listing(status.outdated)} changed since it was made."
    else:
        return None
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.notice(sentence, "error" if status.damaged or status.state == "failed" else "warning")
        pressed = status.settings and st.button(label, f"resume-{status.id}", icon=PLAY)
    if pressed:
        with text.showing_problems():
            if status.id in precomputed_grid.names():
                return submit(work_of(status))
            return backend.store().resume(status.id, backend.visitor(), backend.scheduler())
    return None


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
    seconds = backend.store().estimate(work, again=True).seconds
    if st.button("Recompute them", icon=":material/refresh:"):
        open_run(submit(work, again=True), keep=state.current().choices.keys() - {"study"})
    text.small(f"Running this here would take about {duration(seconds)}.")
