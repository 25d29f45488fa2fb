"""Charts on a page, each with its caption and its download for print."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from leaklab.plots.chart import Chart
from leaklab.plots.screen import legend_names, to_plotly
from pages.widgets import downloads, text
from pages.widgets.frame import once

WIDTH = 1000
"""The width in pixels that charts are laid out for. They stretch to fill a wider page."""
_MAX_REPEATED = 5  # A legend with more entries is drawn once, not under every panel.


def grid(name: str, count: int, across: int = 2) -> list[Any]:
    """Create `count` layout cells in rows of `across`, which wrap on a narrow screen."""
    with st.container(key=f"grid{across}-{name}"):
        return list(st.columns(count))


def show(chart: Chart | None, *, height: int | None = None, width: int = WIDTH) -> None:
    """Draw a chart's panels, its caption and its download button. None draws nothing."""
    if chart is None or not chart.panels:
        return
    if chart.panels[0].printed_only:
        _show_as_printed(chart, width)
    else:
        panels(chart, _across(chart), height, width)
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        text.small(chart.caption)
        downloads.figure_button(chart)


def panels(
    chart: Chart, across: int, height: int | None, width: int = WIDTH, lines: Sequence[str] = ()
) -> None:
    """Draw only a chart's panels, `across` to a row, each above its sentence in `lines`, if any."""
    dark = st.context.theme.type == "dark"
    explained: set[str] = set()
    cells = grid(chart.name, len(chart.panels), across)
    for place, (cell, panel) in enumerate(zip(cells, chart.panels, strict=True)):
        names = set(legend_names(panel))
        legend = len(names) <= _MAX_REPEATED or not names <= explained
        explained |= names
        with cell:
            st.plotly_chart(
                once(
                    to_plotly, panel, dark=dark, width=width // across, height=height, legend=legend
                ),
                theme=None,
                key=f"chart-{chart.name}-{place}",
                config={"displayModeBar": False},
                alt=panel.title or chart.caption,
            )
            if lines:
                text.small(lines[place])


def _show_as_printed(chart: Chart, width: int) -> None:
    from leaklab.plots.paper import render

    preset = "one-column" if width < WIDTH else "two-columns"  # Its text then stays legible.
    with st.container(key=f"printed-{chart.name}"):
        st.image(
            once(render, chart, "svg", preset).decode(), width=min(width, 820), alt=chart.caption
        )


def _across(chart: Chart) -> int:
    """How many panels go in one row: at most two, if their category labels are long."""
    names = [name for panel in chart.panels if panel.horizontal for name in panel.categories]
    most = 2 if max(map(len, names), default=0) > 18 else chart.columns
    return min(most, chart.columns, len(chart.panels))
