"""Controls and plots in plain HTML, so that the picture changes during a drag.

Streamlit's own sliders report only on release, and Plotly is too slow to follow them. So a page
renders each position of the controls as one frame of HTML, controls included. The browser gets the
current frame and all that moving a single slider can reach. It switches between them without the
server (see `live_slider.js`), and reports the final position.

A strip is one labelled row of a plot. A mark holds only its position on the axis, so CSS can lay it
out vertically or horizontally.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import streamlit as st

from leaklab.metrics.registry import describe
from leaklab.plots import geometry
from leaklab.plots.chart import Axis, Box, Panel, Rule, finite
from leaklab.plots.screen_marks import point_texts
from leaklab.report.arms import ShownArm, styles_of
from leaklab.report.selection import unit_of
from leaklab.report.words import in_sentence, number
from pages.widgets import asset, state

Position = dict[str, str]
"""The value of each control as text, by the control's name in the page's state."""


def show(
    name: str,
    position: Position,
    draw: Callable[[Position], str],
    reach: Mapping[str, Iterable[Any]],
) -> None:
    """Show the controls and their picture, which `draw` gives as HTML for any position.

    `reach` lists, for each control, the values that are drawn in advance, so that the browser can
    show them without asking the server.
    """
    page = state.current()
    key = f"{page.page}-{name}-{page.revision}"
    nearby = [position | {control: str(v)} for control, values in reach.items() for v in values]
    frames = {"|".join(one.values()): draw(one) for one in (position, *nearby)}

    def last_move() -> dict[str, Any]:
        return dict(st.session_state.get(key, {}).get("move") or {})

    def moved() -> None:
        asked = last_move().get("position", {})
        for control, before in position.items():
            if (value := str(asked.get(control, before))) != before or control in page:
                page.set(control, value)

    component = st.components.v2.component(
        "live_slider",
        html='<div class="lab-live-slider lab-picture"></div>',
        js=asset("live_slider.js"),
        isolate_styles=False,
    )
    data = {"position": position, "frames": frames, "time": last_move().get("time")}
    component(key=key, data=data, on_move_change=moved)


def slider(
    label: str,
    name: str,
    options: Mapping[Any, str],
    chosen: Any,
    hint: str = "",
    typed: bool = False,
) -> str:
    """HTML for a slider over `options`, {value: label}. `typed` adds a box for any other number."""
    said, label = escape(options[chosen]), escape(label)
    place, last = list(options).index(chosen), len(options) - 1
    value = f"<b>{said}</b>"
    if typed:
        value = f'<input type="text" name="{name}" value="{said}" inputmode="numeric" '
        value += f'aria-label="{label}">'
    return (
        f'<div class="lab-slider"><span>{label}</span>{value}'
        f'<input type="range" name="{name}" min="0" max="{last}" '
        f'value="{place}" style="--at:{place / (last or 1):.3f}" '
        f'data-values="{escape(" ".join(map(str, options)))}" aria-label="{label}" '
        f'aria-valuetext="{said}"><small>{escape(hint)}</small></div>'
    )


def choice(label: str, name: str, options: Mapping[str, str], chosen: str) -> str:
    """HTML for a row of radio buttons, with `chosen` selected."""
    buttons = "".join(
        f'<label><input type="radio" name="{name}" value="{escape(value)}"'
        f"{' checked' if value == chosen else ''}>{escape(said)}</label>"
        for value, said in options.items()
    )
    return (
        f'<div class="lab-choice" role="radiogroup" aria-label="{escape(label)}">'
        f"<span>{escape(label)}</span>{buttons}</div>"
    )


def checkbox(name: str, value: str, ticked: bool) -> str:
    """HTML for a checkbox. A position holds this name's ticked values, joined by full stops."""
    return f'<input type="checkbox" name="{name}" value="{value}"{" checked" if ticked else ""}>'


def button(label: str, **changes: Any) -> str:
    return f'<button class="lab-button" {moves(**changes)}>{escape(label)}</button>'


def moves(**changes: Any) -> str:
    """The HTML attribute that makes a button set the named controls to these values."""
    return f"data-move='{json.dumps({name: str(value) for name, value in changes.items()})}'"


@dataclass(frozen=True)
class Scale:
    """An axis from `low` to `high`. Its methods give the CSS that places a mark on it."""

    low: float
    high: float
    percent: bool = False

    def at(self, value: float) -> str:
        return f"--at:{self._share(value):.1%}"

    def between(self, first: float, second: float) -> str:
        low, high = sorted([first, second])
        return f"{self.at(low)};--size:{self._share(high) - self._share(low):.1%}"

    def _share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)


def panel(title: str, unit: str, body: str, line: str = "", hint: str = "") -> str:
    """HTML for a titled panel with the caption `line`. `body` is HTML, and the rest is text."""
    return (
        f'<section class="lab-panel" aria-label="{escape(title)}">'
        f'<p class="lab-title" title="{escape(hint)}"><b>{escape(title)}</b> '
        f'<small>{escape(unit)}</small></p>{body}<p class="lab-small">{escape(line)}</p></section>'
    )


def plot(scale: Scale, strips: Iterable[str], rules: Sequence[Rule] = (), up: bool = False) -> str:
    """HTML for the strips on one axis, with ticks and reference lines. `up` makes it vertical."""
    places, texts = geometry.ticks(Axis(percent=scale.percent), scale.low, scale.high, 5)
    ticks = "".join(
        f'<span class="lab-tick" style="{scale.at(place)}">{text}</span>'
        for place, text in zip(places, texts, strict=True)
    )
    lines = "".join(
        f'<span class="lab-rule" style="{scale.at(rule.value)}"><small>{escape(rule.label)}'
        "</small></span>"
        for rule in rules
    )
    axis = f'<div class="lab-axis" aria-hidden="true">{lines}{ticks}</div>'
    return f'<div class="lab-plot {"upright" if up else "lying"}">{axis}{"".join(strips)}</div>'


def boxes(drawn: Panel, scale: Scale, up: bool = False) -> str:
    """HTML for a panel's boxplots, with their means and test results.

    A box with no values is labelled "not computed".
    """
    return plot(scale, (_box(box, scale) for box in drawn.boxes), drawn.rules, up)


def gap_panel(arms: Sequence[ShownArm], scale: Scale) -> str:
    """HTML for the overfitting panel: each model's utility on non-members and on members."""
    rows = []
    for arm, style in zip(arms, styles_of(arms), strict=True):
        others, members = arm.mean("utility"), arm.mean("utility_members")
        marks = _mark("span", scale.between(others, members))
        marks += _mark("dot hollow", scale.at(others)) + _mark("dot", scale.at(members))
        size, ends = number(arm.mean("gap"), signed=True), f"{others:.2f}→{members:.2f}"
        rows.append(_strip(arm.label, style.colour, size, marks, ends))
    about, unit = describe("gap"), in_sentence(unit_of(arms[0].result, "utility"))
    line = "How well the model predicts ○ non-members and ● members."
    return panel(about.title, unit, plot(scale, rows), line, about.explanation)


def big_numbers(*pairs: tuple[str, str]) -> str:
    """HTML for large numbers, each above its explanation."""
    cells = (f"<p><b>{escape(big)}</b><small>{escape(said)}</small></p>" for big, said in pairs)
    return f'<div class="lab-figures" role="status">{"".join(cells)}</div>'


def _box(box: Box, scale: Scale) -> str:
    values, colour = finite(box.values), box.style.colour
    if not values.size:
        return _strip(box.name, colour, "", "<em>not computed</em>")
    lowest, lower, median, upper, highest = geometry.five_numbers(values)
    marks = [
        _mark("whisker", scale.between(lowest, highest)),
        _mark("box", scale.between(lower, upper)),
        _mark("median", scale.at(median)),
        *(
            f'<i style="{scale.at(value)}" data-tip="{escape(tip)}"></i>'
            for value, tip in zip(values, point_texts(box), strict=True)
        ),
    ]
    mean = number(float(values.mean()), percent=scale.percent)
    return _strip(box.name, colour, mean, "".join(marks), box.note, box.strong)


def _strip(
    name: str, colour: str, figure: str, marks: str, note: str = "", bold: bool = False
) -> str:
    """HTML for one row of a plot: its name, the HTML `marks`, a number and a note."""
    unbroken = escape(note).replace(" = ", "&nbsp;=&nbsp;").replace(" &lt; ", "&nbsp;&lt;&nbsp;")
    return (
        f'<div class="lab-strip" style="--colour:{colour}"><span>{escape(name)}</span>'
        f'<div class="lab-track">{marks}</div><b>{figure}</b>'
        f"<small{' class=strong' if bold else ''}>{unbroken}</small></div>"
    )


def _mark(kind: str, place: str) -> str:
    return f'<s class="lab-{kind}" style="{place}"></s>'
