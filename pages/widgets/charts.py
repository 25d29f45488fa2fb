"""Charts on a page, each with its download for print."""

from typing import Any

import streamlit as st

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
    """The legend and the panels, then the caption and the download."""
    if chart is None or not chart.panels:
        return
    across, dark = _across(chart), st.context.theme.type == "dark"
    legend.show(chart)
    cells = grid(chart.name, len(chart.panels), across)
    for place, (cell, panel) in enumerate(zip(cells, chart.panels, strict=True)):
        cell.plotly_chart(
            once(to_plotly, panel, dark=dark, width=width // across, height=height),
            theme=None,
            key=f"chart-{chart.name}-{place}",
            config={"displayModeBar": False},
            alt=panel.title or chart.caption,
        )
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        text.small(chart.caption)
        downloads.figure_button(chart)


def _across(chart: Chart) -> int:
    """How many panels share a row. Long names down their sides leave room for two."""
    names = [name for panel in chart.panels if panel.horizontal for name in panel.categories]
    most = 2 if max(map(len, names), default=0) > 24 else chart.columns
    return min(most, chart.columns, len(chart.panels))
