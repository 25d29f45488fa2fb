"""Charts on a page, each with its legend and its download for print."""

from html import escape
from typing import Any

import streamlit as st

from leaklab.plots.chart import Bars, Chart, Histogram, Series
from leaklab.plots.screen import to_plotly
from pages.widgets import downloads, text
from pages.widgets.frame import once

_MARKERS = {
    "circle": "●○",
    "square": "■□",
    "triangle-up": "▲△",
    "diamond": "◆◇",
    "triangle-down": "▼▽",
    "cross": "✚✛",
    "x": "✖✕",
    "star": "★☆",
    "pentagon": "⬟⬠",
}
_DASHES = {
    "solid": (1, 0),
    "dash": (6, 5),
    "dot": (2, 3),
    "dashdot": (7, 3, 2, 3),
    "longdash": (12, 6),
}
_HATCHES = {"/": (135,), "\\": (45,), "x": (45, 135), "-": (0,), "+": (0, 90), ".": (0, 45, 90)}


def show_legend(chart: Chart) -> None:
    marks = (mark for panel in chart.panels for mark in panel.marks)
    named = {m.name: m for m in marks if m.name and isinstance(m, Series | Bars | Histogram)}
    if keys := [f"<span>{_swatch(mark)}{escape(name)}</span>" for name, mark in named.items()]:
        st.html(f'<div class="lab-legend">{"".join(keys)}</div>')


def _swatch(mark: Series | Bars | Histogram) -> str:
    style, marker = mark.style, ""
    if isinstance(mark, Series) and mark.draw == "rings":
        marker, background = "◯", "none"
    elif isinstance(mark, Series):
        marker = _MARKERS[style.marker][style.hollow] if "points" in mark.draw else ""
        line = f"{_stripes(90, _DASHES[style.dash], 'currentColor')} center / 100% 2px no-repeat"
        background = "none" if mark.draw == "points" else line
    else:
        angles = _HATCHES.get(style.hatch, ()) if isinstance(mark, Bars) else ()
        background = ", ".join([*(_stripes(a, (1, 4), "#fff9") for a in angles), style.colour])
    return f'<i style="color: {style.colour}; background: {background}">{marker}</i>'


def _stripes(angle: int, lengths: tuple[int, ...], colour: str) -> str:
    """`lengths` are pixels of colour and of gap, in turn."""
    stops = (
        f"{'transparent' if k % 2 else colour} 0 {sum(lengths[: k + 1])}px"
        for k in range(len(lengths))
    )
    return f"repeating-linear-gradient({angle}deg, {', '.join(stops)})"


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
    show_legend(chart)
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
