"""Files for a paper: one figure, or a whole result."""

import base64
import secrets
from collections.abc import Sequence
from urllib.parse import quote

import streamlit as st

from leaklab.execution.results import Result
from leaklab.plots.chart import Chart
from leaklab.plots.presets import DEFAULT_PRESET, FORMATS, PRESETS
from leaklab.report.measures import scored_attacks
from leaklab.utils.errors import InputError
from pages.widgets import frame, state, text

ICON = ":material/download:"
_EXPORT_HELP = "Figures, LaTeX and CSV tables, a methods paragraph and an offline report."
_FIGURE_HELP = "Save this figure as PDF, SVG or PNG."


def deliver(content: bytes, name: str, media: str) -> None:
    """Have the browser save a file that this run has made.

    A download button would hand out what was on offer before the click, and so miss a title that
    was typed without Enter.
    """
    frame.run_script(
        "download",
        base64.b64encode(content).decode(),
        quote(name),
        media,
        secrets.token_hex(4),  # The same file can be saved twice.
    )


def still_there(name: str) -> None:
    """Another tab may have deleted the result since this page was drawn."""
    if frame.status(name).state == "absent":
        raise InputError("This result has been deleted.")


def figure_button(chart: Chart) -> None:
    if st.button("Figure", f"save-{chart.name}", icon=ICON, help=_FIGURE_HELP):
        _figure(chart)


def export_button(
    names: Sequence[str], results: Sequence[Result], arms: list[list[str]] | None = None
) -> None:
    if st.button("Export", icon=":material/ios_share:", help=_EXPORT_HELP):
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
    from leaklab.report.export.selection import Selection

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
    for name in names:
        still_there(name)
    with st.spinner("Drawing the figures"):
        selection = Selection(results, results, arms or [None] * len(results), attack)
        content = export_zip(selection, preset=preset, paths=paths)
    return deliver(content, f"leaklab-{'-'.join(names)}.zip", "application/zip")


def _choose_preset() -> str:
    names = list(PRESETS)
    return st.radio("Size", names, names.index(DEFAULT_PRESET), lambda name: PRESETS[name].label)
