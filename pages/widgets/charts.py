"""Charts on a page, each with its download for print."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from leaklab.figures.drawing.chart import Chart
from leaklab.figures.drawing.presets import DEFAULT_PRESET, FORMATS, PRESETS
from leaklab.figures.drawing.screen import to_plotly
from pages.widgets import legend, text

WIDTH = 900
"""The pixels to lay charts out for. They stretch to fill a wider page."""
_SAVE_HELP = "Save this figure as PDF, SVG or PNG."


def grid(name: str, count: int, across: int = 2) -> list[Any]:
    """`count` cells in rows, which wrap on a narrow screen."""
    with st.container(key=f"grid{across}-{name}"):
        return list(st.columns(count))


def show(
    chart: Chart | None,
    sentences: Sequence[str] = (),
    *,
    height: int | None = None,
    width: int = WIDTH,
) -> None:
    """Draw each panel with its sentence, then the caption and the download."""
    if chart is None:
        return
    across = min(chart.columns, len(chart.panels))
    dark = st.context.theme.type == "dark"
    for place, cell in enumerate(grid(chart.name, len(chart.panels), across)):
        with cell:
            panel = chart.panels[place]
            st.plotly_chart(
                to_plotly(panel, dark=dark, width=width // across, height=height),
                theme=None,
                key=f"chart-{chart.name}-{place}",
                config={"displayModeBar": False},
                alt=panel.title or chart.caption,
            )
            if sentences:
                text.small(sentences[place])
    legend.show(chart)
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        text.small(chart.caption)
        if st.button("Figure", f"save-{chart.name}", icon=":material/download:", help=_SAVE_HELP):
            _save(chart)


@st.dialog("Save the figure", width="large")
def _save(chart: Chart) -> None:
    from leaklab.figures.drawing.paper import render

    left, right = st.columns([1, 2.4], gap="medium")
    with left:
        preset = choose_preset()
        title = st.text_input("Title", chart.title)
        with st.expander("Labels"):
            labels = {
                old: st.text_input(
                    f"Label {k}", old, key=f"{chart.name}-{k}-{old}", placeholder=old
                )
                for k, old in enumerate(chart.labels(), 1)
            }
        edited = chart.edit(title=title, labels=labels)
        with st.container(horizontal=True):
            for form, media in FORMATS.items():
                content = partial(render, edited, form, preset)
                st.download_button(
                    form.upper(), content, f"{chart.name}.{form}", media, on_click="ignore"
                )
        text.small("The preview is the PNG itself. The PDF and the SVG have the same layout.")
    right.image(render(edited, "png", preset), width=round(PRESETS[preset].width * 130))


def choose_preset() -> str:
    names = list(PRESETS)
    return st.radio("Size", names, names.index(DEFAULT_PRESET), lambda name: PRESETS[name].label)
