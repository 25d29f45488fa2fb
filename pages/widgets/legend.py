"""A chart's legend as HTML: one for all its panels, which wraps at any width."""

from html import escape

import streamlit as st

from leaklab.figures.drawing.chart import Bars, Chart, Histogram, Series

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


def show(chart: Chart) -> None:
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
