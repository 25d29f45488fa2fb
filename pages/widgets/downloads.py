"""Files for a paper: one figure, or a whole result."""

import secrets
import threading
from collections.abc import Sequence
from urllib.parse import quote

import streamlit as st
from cachetools import TTLCache
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from leaklab.execution.results import Result
from leaklab.plots.chart import Chart
from leaklab.plots.presets import DEFAULT_PRESET, FORMATS, PRESETS
from leaklab.report.measures import scored_attacks
from leaklab.utils.errors import InputError
from pages.widgets import frame, state, text

ICON = ":material/download:"
_EXPORT_HELP = "Figures, LaTeX and CSV tables, a methods paragraph and an offline report."
_FIGURE_HELP = "Save this figure as PDF, SVG or PNG."


_WAITING: TTLCache[str, Response] = TTLCache(maxsize=256, ttl=120)
_LOCK = threading.Lock()


def deliver(content: bytes, name: str, media: str) -> None:
    """Have the browser save a file that this run has made, from an address that works once.

    `st.download_button` loses clicks on a busy server: its file is dropped when the rerun that the
    click starts, or any two runs of other visitors, end before the browser has fetched it. It would
    also miss a title that was typed without Enter.
    """
    refuse_if_deleted()
    token = secrets.token_urlsafe(16)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    with _LOCK:
        _WAITING[token] = Response(content, 200, headers | {"Cache-Control": "no-store"}, media)
    frame.run_script("download", f"download/{token}")


def _hand_over(request: Request) -> Response:
    with _LOCK:
        return _WAITING.pop(request.path_params["token"], None) or Response(status_code=404)


ROUTE = Route("/download/{token}", _hand_over)


def refuse_if_deleted() -> None:
    if frame.was_deleted():
        raise InputError("This result has been deleted, so there is nothing to download.")


def figure_button(chart: Chart) -> None:
    if st.button("Figure", f"save-{chart.name}", icon=ICON, help=_FIGURE_HELP):
        _figure(chart)


def export_button(
    names: Sequence[str], results: Sequence[Result], arms: list[list[str]] | None = None
) -> None:
    """The key ties a click to these results, whatever the page shows when the click arrives."""
    key = f"export-{'-'.join(names)}"
    if st.button("Export", key, icon=":material/ios_share:", help=_EXPORT_HELP):
        _export(names, results, arms)


@st.dialog("Save the figure", width="large")
def _figure(chart: Chart) -> None:
    from leaklab.plots.paper import font_warning, render

    left, right = st.columns([1, 2.4], gap="medium")
    with left:
        preset = _choose_preset()
        title = st.text_input("Title", chart.title, max_chars=300)
        with st.expander("Labels"):
            labels = {
                old: st.text_input(
                    f"Label {k}", old, 300, f"{chart.name}-{k}-{old}", placeholder=old
                )
                for k, old in enumerate(chart.labels(), 1)
            }
        edited = chart.edit(title=title, labels=labels)
        with st.container(horizontal=True):
            pressed = [form for form in FORMATS if st.button(form.upper(), icon=ICON)]
        text.small("The preview is the PNG itself. The PDF and the SVG have the same layout.")
        text.remarks(filter(None, [font_warning(edited)]), ())
        for form in pressed:
            deliver(render(edited, form, preset), f"{chart.name}.{form}", FORMATS[form])
    right.image(render(edited, "png", preset), width=round(PRESETS[preset].width * 130))


@st.dialog("Export for a paper")
def _export(
    names: Sequence[str], results: Sequence[Result], arms: list[list[str]] | None = None
) -> None:

    from leaklab.report.export.bundle import export_zip
    from leaklab.report.selection import Selection

    for result in results:
        text.strong(result.manifest.name)
    text.say(
        "One zip with every figure as PDF, SVG and PNG, LaTeX and CSV tables, captions, a methods "
        "paragraph, the study file and report.html. Another LeakLab can open it from Studies."
    )
    preset, paths, chosen = _choose_preset(), None, state.current().get("attack")
    ran = [name for one in results if "summary" in one.frames for name in scored_attacks(one)]
    attack = chosen if chosen in ran else None
    has_people = len(results) == 1 and results[0].manifest.kind in ("study", "audit")
    if has_people and st.checkbox("Include individuals' records"):
        paths = frame.store().paths
    if not st.button("Download the zip", type="primary", icon=ICON):
        return text.small("Drawing the figures takes a few seconds each.")
    refuse_if_deleted()
    with st.spinner("Drawing the figures"):
        selection = Selection(results, results, arms or [None] * len(results), attack)
        content = export_zip(selection, preset=preset, paths=paths)
    return deliver(content, f"leaklab-{'-'.join(names)}.zip", "application/zip")


def _choose_preset() -> str:
    names = list(PRESETS)
    return st.radio("Size", names, names.index(DEFAULT_PRESET), lambda name: PRESETS[name].label)
