"""Buttons and dialogs for downloading one figure, or exporting a whole result."""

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
from leaklab.plots.chart import Chart, panel_letter
from leaklab.plots.geometry import span
from leaklab.plots.presets import DEFAULT_PRESET, FORMATS, PRESETS
from leaklab.report.arms import Chosen, arms_of
from leaklab.report.measures import attribute_choices, scored_attacks
from leaklab.report.sentences import names_of
from leaklab.utils.errors import InputError
from pages.widgets import frame, state, text

ICON = ":material/download:"
_EXPORT_HELP = "Download figures, LaTeX and CSV tables, a methods paragraph and an offline report."
_FIGURE_HELP = "Save this figure as PDF, SVG or PNG."


_WAITING: TTLCache[str, Response] = TTLCache(maxsize=256, ttl=120)
_LOCK = threading.Lock()


def deliver(content: bytes, name: str, media: str) -> None:
    """Make the browser download `content`, from a URL that works only once.

    `st.download_button` is not used, because it loses clicks on a busy server: Streamlit can drop
    the file before the browser has fetched it. It would also miss a title that was typed without
    pressing Enter.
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


def export_button(names: Sequence[str], results: Sequence[Result], arms: list[Chosen]) -> None:
    """Draw the Export button.

    Its key names these results, so a late click never exports others that the page shows by then.
    """
    key = f"export-{'-'.join(names)}"
    if st.button("Export", key, icon=":material/ios_share:", help=_EXPORT_HELP):
        _export(names, results, arms)


@st.dialog("Save the figure", width="large")
def _figure(chart: Chart) -> None:
    from leaklab.plots.fonts import font_warning
    from leaklab.plots.paper import render

    left, right = st.columns([1, 2.4], gap="medium")
    with left:
        preset = _choose_preset()
        title = st.text_input("Title", chart.title, max_chars=300)
        boxed = [panel for panel in chart.panels if panel.boxes]
        upright = st.toggle("Upright boxes", not boxed[0].horizontal) if boxed else None
        with st.expander("Wording"):
            labels = {
                old: st.text_input(field, old, 300, f"{chart.name}-{old}", placeholder=old)
                for old, field in chart.fields().items()
            }
        edited = chart.edit(title=title, labels=labels, limits=_ask_ranges(chart), upright=upright)
        with st.container(horizontal=True):
            pressed = [form for form in FORMATS if st.button(form.upper(), icon=ICON)]
        text.small("The preview is the PNG itself. The PDF and the SVG have the same layout.")
        text.remarks(filter(None, [font_warning(edited)]), ())
        for form in pressed:
            deliver(render(edited, form, preset), f"{chart.name}.{form}", FORMATS[form])
    right.image(render(edited, "png", preset), width=round(PRESETS[preset].width * 130))


def _ask_ranges(chart: Chart) -> dict[int, tuple[float, float]]:
    """Ask for the limits of each panel's value axis, and return the changed ones by panel index."""
    shown = [(index, panel) for index, panel in enumerate(chart.panels) if not panel.blank]
    ranges = {}
    if any(panel.has_values_axis for _, panel in shown):
        with st.expander("Axis ranges"):
            for place, (index, panel) in enumerate(shown):
                if panel.has_values_axis:
                    name, (low, high) = f"{panel_letter(place)} {panel.title}", span(panel, "y")
                    text.small(name)
                    with st.container(horizontal=True, wrap=False):
                        ends = [
                            _ask_end(f"{name}: {end}", now)
                            for end, now in (("from", low), ("to", high))
                        ]
                    if ends != [low, high]:
                        ranges[index] = ends[0], ends[1]
    return ranges


def _ask_end(label: str, now: float) -> float:
    hint = f"{label.rpartition(' ')[2]} {now:.3g}"
    typed = st.number_input(
        text.literal(label), value=None, format="%g", placeholder=hint, label_visibility="collapsed"
    )
    return now if typed is None else typed


@st.dialog("Export for a paper")
def _export(names: Sequence[str], results: Sequence[Result], arms: list[Chosen]) -> None:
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
    preset, paths = _choose_preset(), None
    has_people = len(results) == 1 and results[0].manifest.kind in ("study", "audit")
    if has_people and st.checkbox("Include individuals' records"):
        paths = frame.store().paths
    if not st.button("Download the zip", type="primary", icon=ICON):
        return
    refuse_if_deleted()
    scored, added = (
        [one for one in results if "summary" in one.frames],
        state.current().get_all("attack"),
    )
    attack, attribute = (
        next((name for one in scored for name in offered(one) if name in added), None)
        for offered in (scored_attacks, attribute_choices)
    )
    steps = st.progress(0.0, "Collecting the figures and tables")

    def report(share: float, words: str) -> None:
        steps.progress(min(share, 1.0), text.literal(words))

    selection = Selection(results, results, arms, attack, attribute)
    content = export_zip(selection, preset=preset, paths=paths, progress=report)
    report(1.0, f"Done: {len(content) / 1e6:.1f} MB")
    deliver(content, f"leaklab-{'-'.join(names)}.zip", "application/zip")


def _choose_preset() -> str:
    names = list(PRESETS)
    return st.radio("Size", names, names.index(DEFAULT_PRESET), lambda name: PRESETS[name].label)
