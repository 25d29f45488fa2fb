"""Charts on a page, each with its caption and a dialog that saves it for print."""

from collections.abc import Sequence

import streamlit as st

from leaklab.plots.chart import Chart, panel_letter
from leaklab.plots.geometry import span
from leaklab.plots.presets import DEFAULT_PRESET, FORMATS, PRESETS
from leaklab.plots.screen import legend_names, to_plotly
from pages.widgets import controls, files, text
from pages.widgets.backend import cached

WIDTH = 1000
"""The width in pixels that charts are laid out for. They stretch to fill a wider page."""
_MAX_REPEATED = 5  # A legend with more entries is drawn once, not under every panel.
_LONG_LABEL = 18  # With a category label of more characters, only two panels share a row.


def show(
    chart: Chart | None, *, height: int | None = None, width: int = WIDTH, otherwise: str = ""
) -> None:
    """Draw a chart's panels, caption and download button. With no chart, say `otherwise`."""
    if chart is None and otherwise:
        text.notice(otherwise)
    if chart is None or not chart.panels:
        return
    if chart.panels[0].printed_only:
        _show_as_printed(chart, width)
    else:
        names = (name for panel in chart.panels if panel.horizontal for name in panel.categories)
        most = 2 if any(len(name) > _LONG_LABEL for name in names) else chart.columns
        panels(chart, min(most, chart.columns, len(chart.panels)), height, width)
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        text.small(chart.caption)
        figure_button(chart)


def show_digits(pictures: Chart, confusion: Chart) -> None:
    """Draw pictures of digits beside the confusion matrix of whoever reads them."""
    left, right = st.columns([3, 2], gap="large")
    with left:
        show(pictures, width=560)
    with right:
        show(confusion, width=420, height=320)


def panels(
    chart: Chart, across: int, height: int | None, width: int = WIDTH, lines: Sequence[str] = ()
) -> None:
    """Draw only a chart's panels, `across` to a row, each above its sentence in `lines`, if any."""
    dark, each = st.context.theme.type == "dark", width // across
    explained: set[str] = set()
    cells = controls.grid(chart.name, len(chart.panels), across)
    for place, (cell, panel) in enumerate(zip(cells, chart.panels, strict=True)):
        names = set(legend_names(panel))
        legend = len(names) <= _MAX_REPEATED or not names <= explained
        explained |= names
        with cell:
            st.plotly_chart(
                cached(to_plotly, panel, dark=dark, width=each, height=height, legend=legend),
                theme=None,
                key=f"chart-{chart.name}-{place}",
                config={"displayModeBar": False},
                alt=panel.title or chart.caption,
            )
            if lines:
                text.small(lines[place])


def figure_button(chart: Chart) -> None:
    why = "Save this figure as PDF, SVG or PNG."
    if st.button("Figure", f"save-{chart.name}", icon=files.ICON, help=why):
        _save_dialog(chart)


def choose_size() -> str:
    """Let the visitor pick the printed size of figures, and return the preset's name."""
    names = list(PRESETS)
    return st.radio("Size", names, names.index(DEFAULT_PRESET), lambda name: PRESETS[name].label)


def _show_as_printed(chart: Chart, width: int) -> None:
    from leaklab.plots.paper import render

    preset = "one-column" if width < WIDTH else "two-columns"  # Its text then stays legible.
    picture = cached(render, chart, "svg", preset).decode()
    st.container(key=f"printed-{chart.name}").image(
        picture, width=min(width, 820), alt=chart.caption
    )


@st.dialog("Save the figure", width="large")
def _save_dialog(chart: Chart) -> None:
    from leaklab.plots.fonts import font_warning
    from leaklab.plots.paper import render

    left, right = st.columns([1, 2.4], gap="medium")
    with left:
        preset = choose_size()
        title = st.text_input("Title", chart.title, max_chars=300)
        boxed = [panel for panel in chart.panels if panel.boxes]
        upright = st.toggle("Upright boxes", not boxed[0].horizontal) if boxed else None
        with st.expander("Wording"):
            labels = {
                old: st.text_input(field, old, 300, f"{chart.name}-{old}", placeholder=old)
                for old, field in chart.fields().items()
            }
        edited = chart.edit(title=title, labels=labels, limits=_ask_limits(chart), upright=upright)
        with st.container(horizontal=True):
            pressed = [form for form in FORMATS if st.button(form.upper(), icon=files.ICON)]
        text.small("The preview is the PNG itself. The PDF and the SVG have the same layout.")
        text.warnings(filter(None, [font_warning(edited)]))
        for form in pressed:
            files.download(render(edited, form, preset), f"{chart.name}.{form}", FORMATS[form])
    right.image(render(edited, "png", preset), width=round(PRESETS[preset].width * 130))


def _ask_limits(chart: Chart) -> dict[int, tuple[float, float]]:
    """Ask for the limits of each panel's value axis, and return the changed ones by panel index."""
    drawn = [index for index, panel in enumerate(chart.panels) if not panel.blank]
    with_axis = [index for index in drawn if chart.panels[index].has_values_axis]
    if not with_axis:
        return {}
    limits = {}
    with st.expander("Axis ranges"):
        for index in with_axis:
            panel = chart.panels[index]
            name, (low, high) = (
                f"{panel_letter(drawn.index(index))} {panel.title}",
                span(panel, "y"),
            )
            text.small(name)
            with st.container(horizontal=True, wrap=False):
                typed = _ask_limit(name, "from", low), _ask_limit(name, "to", high)
            if typed != (low, high):
                limits[index] = typed
    return limits


def _ask_limit(panel: str, end: str, now: float) -> float:
    label, hint = text.literal(f"{panel}: {end}"), f"{end} {now:.3g}"
    typed = st.number_input(
        label, value=None, format="%g", placeholder=hint, label_visibility="collapsed"
    )
    return now if typed is None else typed
