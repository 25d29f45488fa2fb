"""The result that the address names: its heading, its progress, and its export."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from leaklab.base.errors import InputError
from leaklab.base.phrases import counted
from leaklab.figures.arms import arm_groups, arms_of, group_labels, main_group
from leaklab.figures.text.words import duration
from leaklab.runs.results import Result
from leaklab.store.jobs import Status
from pages.widgets import charts, frame, text

STUDIES = ("study", "audit")
_MOST_AT_ONCE = 5
_BADGES = {"finished": "Saved", "queued": "Queued", "running": "Running"}


@dataclass(frozen=True)
class Opened:
    """`result` is None until some part of the work has finished."""

    status: Status
    result: Result | None


def open_result(title: str, example: str, kinds: tuple[str, ...], follow: bool = False) -> Opened:
    """Head the page, and open the study in the address, or else `example`.

    With `follow`, a bare address opens the study that this visitor last looked at.
    """
    store, missing = frame.store(), ""
    usual = st.session_state.get("last study", example) if follow else example
    try:
        status = store.status(st.query_params.get("study", usual))
    except InputError:
        status = Status("", "absent")
    if status.kind not in kinds:
        missing = status.reason or "The study in the address is not here, or is not for this page."
        status = store.status(example)
    if status.kind in STUDIES and ("study" in st.query_params or follow):
        st.session_state["last study"] = status.id
    result = store.result(status.id)
    _head(title, status, result, kinds)
    if missing and "study" in st.query_params:
        text.notice(f"{missing} An example is shown instead.", "warning")
    if status.active:
        _watch(status.id, _extent(result))
    elif status.state != "finished":
        unfinished(status)
    frame.tell_browser(f"?study={status.id}")
    return Opened(status, result)


def describe(status: Status, rest: str = "") -> None:
    badge = _BADGES.get(status.state, status.state.capitalize())
    if status.example:
        text.badged("Precomputed example", "example", status.name, rest)
    else:
        text.badged(badge, status.state, status.name, rest)


def choose_group(result: Result, name: str) -> list[str]:
    """The arms of one N, M and target, with a choice if the result has several."""
    groups = arm_groups(result)
    chosen = main_group(result)
    if len(groups) > 1:
        names = list(groups)
        chosen = st.segmented_control(
            "Setting",
            names,
            default=chosen,
            format_func=group_labels(result).__getitem__,
            required=True,
            key=f"group-{name}-{len(names)}",
            label_visibility="collapsed",
        )
    return groups[chosen]


def choose_arms(result: Result, name: str) -> list[str]:
    """Like `choose_group`, and then a few of its arms if it has many."""
    labels = {arm.name: arm.label for arm in arms_of(result, choose_group(result, name))}
    if len(labels) <= _MOST_AT_ONCE:
        return list(labels)
    first = [*list(labels)[: _MOST_AT_ONCE - 2], list(labels)[-2]]
    return st.multiselect("Arms", labels, first, labels.__getitem__, wrap=True) or list(labels)


def choose_view(views: list[str]) -> str:
    """Tabs that draw only the open one, and keep it in the address."""
    tabs = st.tabs(views, key="view", on_change="rerun", bind="query-params")
    return next(view for view, tab in zip(views, tabs, strict=True) if tab.open)


def nothing_yet(status: Status) -> None:
    if status.active:
        text.notice("The charts appear here as soon as their first part finishes.")


def progress(status: Status) -> None:
    """A bar with the stage, the epoch and the time left, and Cancel."""
    left = f" · about {duration(status.seconds_left)} left" if status.seconds_left else ""
    doing = f"{status.fraction:.0%}{left} · {' · '.join(status.activities[:2]) or 'Starting'}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            st.progress(min(status.fraction, 1.0))
            text.small(f"Waiting behind {counted(status.ahead, 'run')}" if status.ahead else doing)
        mine = not frame.classroom() or frame.visitor() in status.owners
        if mine and st.button("Cancel", f"cancel-{status.id}", icon=":material/stop_circle:"):
            frame.store().cancel(status.id, frame.visitor())
            st.toast("Stopping. Finished stages are kept.")


def unfinished(status: Status) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        what = (
            "Part of this run failed."
            if status.state == "failed"
            else f"This run was {status.state}."
        )
        sentence = f"{what} Resuming keeps the finished stages. {status.reason}"
        text.notice(sentence, "error" if status.state == "failed" else "warning")
        if status.settings and st.button(
            "Resume", f"resume-{status.id}", icon=":material/play_arrow:"
        ):
            frame.store().resume(status.id, frame.visitor(), frame.scheduler())
            st.rerun()


def remarks(result: Result, *, warnings: bool = True) -> None:
    """What a reader must know before believing the result."""
    for part, reason in result.manifest.failures.items():
        text.notice(f"{part} failed. {reason}", "error")
    text.remarks(result.manifest.warnings * warnings, result.manifest.notes)


def recompute(status: Status) -> None:
    """Offer to bring back per-person data, which saved results leave out."""
    from leaklab.store.kinds import work_from

    text.notice("Saved results hold no individual's record, and the cache does not have these.")
    if status.active or not status.settings:
        return
    work = work_from(status.kind, status.settings)
    if seconds := frame.store().estimate(work).seconds:
        text.small(f"Running this study here would take about {duration(seconds)}.")
    if st.button("Recompute them", icon=":material/refresh:", help="Runs the study again."):
        st.query_params["study"] = frame.store().submit(
            work, frame.visitor(), frame.scheduler(), again=True
        )
        st.rerun()


def _head(title: str, status: Status, result: Result | None, kinds: tuple[str, ...]) -> None:
    store = frame.store()
    listed = [one for one in (*store.examples(), *store.entries()) if one.kind in kinds]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        describe(status, "(partial)" if result and not result.manifest.complete else "")
        with st.popover("Open", icon=":material/folder_open:", key=f"open-{status.id}"):
            _picker(listed, status.id)
        if result and st.button("Export", icon=":material/ios_share:", help=_EXPORT_HELP):
            _export(status.id, result)


def _picker(listed: list[Status], current: str) -> None:
    names = {one.id: one.name + (" (example)" if one.example else "") for one in listed}
    place = list(names).index(current) if current in names else None
    chosen = st.selectbox("Example or saved study", names, place, names.__getitem__, width=480)
    if chosen and chosen != current:
        st.query_params.from_dict({"study": chosen})
        st.rerun()


@st.fragment(run_every=1)
def _watch(name: str, shown: int) -> None:
    store = frame.store()
    status = store.status(name)
    if not status.active or _extent(store.result(name)) != shown:
        st.rerun()
    progress(status)


def _extent(result: Result | None) -> int:
    return sum(map(len, result.frames.values())) if result else 0


_EXPORT_HELP = "Figures, LaTeX and CSV tables, a methods paragraph and an offline report."


@st.dialog("Export for a paper")
def _export(name: str, result: Result) -> None:
    from leaklab.figures.export.bundle import export_zip
    from leaklab.figures.export.people import record_files

    text.say(
        "One zip with every figure as PDF, SVG and PNG, LaTeX and CSV tables, captions, a methods "
        "paragraph, the study file and report.html. Another LeakLab can open it from Studies."
    )
    preset, home = charts.choose_preset(), None
    if result.manifest.kind in STUDIES and st.checkbox("Include individuals' records"):
        home = frame.store().home
        try:
            record_files(result, home)
        except InputError as error:
            return text.problems(error)
    content = partial(export_zip, result, preset=preset, home=home)
    st.download_button(
        "Download the zip",
        content,
        f"leaklab-{name}.zip",
        "application/zip",
        type="primary",
        on_click="ignore",
    )
    return text.small("Drawing the figures takes a few seconds each.")
