"""Boxplots as plain HTML, for the Compare page's sliders and for the Learn page.

Plotly, which draws the other charts, is too slow to follow a drag. A strip is one labelled row of a
plot. A mark holds only its position on the axis, so CSS can lay it out vertically or horizontally.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from leaklab.metrics.registry import describe
from leaklab.plots import geometry
from leaklab.plots.chart import Axis, Box, Panel, Rule, finite
from leaklab.plots.screen_marks import point_texts
from leaklab.report.arms import ShownArm, styles_of
from leaklab.report.measures import unit_of
from leaklab.report.words import in_sentence, number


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


def gap(arms: Sequence[ShownArm], scale: Scale) -> str:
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


def figures(*pairs: tuple[str, str]) -> str:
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
