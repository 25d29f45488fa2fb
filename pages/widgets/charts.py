"""Charts on a page, each with its download for print."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from plotly.graph_objects import Figure

from leaklab.figures.drawing.chart import Chart
from leaklab.figures.drawing.screen import to_plotly
from pages.widgets import downloads, legend, text
from pages.widgets.shared import once

WIDTH = 900
"""The pixels to lay charts out for. They stretch to fill a wider page."""


def grid(name: str, count: int, across: int = 2) -> list[Any]:
    """`count` cells in rows, which wrap on a narrow screen."""
    with st.container(key=f"grid{across}-{name}"):
        return list(st.columns(count))


def show(chart: Chart | None, *, height: int | None = None, width: int = WIDTH) -> None:
    """Draw the panels, then the caption and the download."""
    if chart is None:
        return
    draw(chart, height=height, width=width)
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        text.small(chart.caption)
        downloads.figure_button(chart)


def draw(
    chart: Chart, lines: Sequence[str] = (), *, height: int | None = None, width: int = WIDTH
) -> None:
    """The panels alone, each above its line of text, and their legend."""
    drawn = figures(chart, st.context.theme.type == "dark", height, width)
    for place, cell in enumerate(grid(chart.name, len(chart.panels), _across(chart))):
        with cell:
            panel = chart.panels[place]
            st.plotly_chart(
                drawn[place],
                theme=None,
                key=f"chart-{chart.name}-{place}",
                config={"displayModeBar": False},
                alt=". ".join(filter(None, [panel.title, *lines[place : place + 1]]))
                or chart.caption,
            )
            if lines:
                text.small(lines[place])
    legend.show(chart)


def figures(chart: Chart, dark: bool, height: int | None, width: int) -> list[Figure]:
    each = width // _across(chart)
    return [once(to_plotly, one, dark=dark, width=each, height=height) for one in chart.panels]


def _across(chart: Chart) -> int:
    return min(chart.columns, len(chart.panels))
