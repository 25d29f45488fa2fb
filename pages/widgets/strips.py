"""Compare's panels as plain HTML, with a strip for each arm.

They need no plotting library in the browser, so they appear at once, and follow a slider.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots import geometry
from leaklab.plots.chart import Axis, Box, Panel, Rule, finite
from leaklab.report.arms import Chosen, ShownArm, arms_of, styles_of
from leaklab.report.charts.compare import box_panel
from leaklab.report.charts.panels import panel_title
from leaklab.report.measures import unit_of
from leaklab.report.sentences import brief
from leaklab.report.words import in_sentence, number, paragraph, sentence


@dataclass(frozen=True)
class Scale:
    """A horizontal axis from `low` to `high`."""

    low: float
    high: float
    percent: bool = False

    def left(self, value: float) -> str:
        return f"left:{self._share(value):.1%}"

    def between(self, first: float, second: float) -> str:
        low, high = sorted([first, second])
        return f"{self.left(low)};width:{self._share(high) - self._share(low):.1%}"

    def _share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)


def panel(title: str, unit: str, body: str, line: str = "", hint: str = "") -> str:
    """`body` is HTML, and the rest is text."""
    return (
        f'<section class="lab-panel" aria-label="{escape(title)}">'
        f'<p class="lab-title" title="{escape(hint)}"><b>{escape(title)}</b> '
        f'<small>{escape(unit)}</small></p>{body}<p class="lab-small">{escape(line)}</p></section>'
    )


def plot(scale: Scale, strips: Iterable[str], rules: Sequence[Rule] = ()) -> str:
    """The strips over their grid, with the axis under them."""
    places, texts = geometry.ticks(Axis(percent=scale.percent), scale.low, scale.high, 5)
    ticks = "".join(
        f'<span class="lab-tick" style="{scale.left(place)}">{text}</span>'
        for place, text in zip(places, texts, strict=True)
    )
    lines = "".join(
        f'<span class="lab-rule" style="{scale.left(rule.value)}"><small>{escape(rule.label)}'
        "</small></span>"
        for rule in rules
    )
    axis = f'<div class="lab-axis" aria-hidden="true">{ticks}{lines}</div>'
    return f'<div class="lab-plot">{axis}{"".join(strips)}</div>'


def _strip(
    name: str, colour: str, figure: str, marks: str, note: str = "", bold: bool = False
) -> str:
    """A name, the HTML `marks`, and a figure above its note."""
    return (
        f'<div class="lab-strip" style="--colour:{colour}"><span>{escape(name)}</span>'
        f'<div class="lab-track">{marks}</div><p><b>{figure}</b>'
        f"<small{' class=strong' if bold else ''}>{escape(note)}</small></p></div>"
    )


def boxes(drawn: Panel, scale: Scale) -> str:
    """A panel of boxplots. Each box's figure is its mean."""
    marks = [mark for mark in drawn.marks if isinstance(mark, Box)]
    return plot(scale, (_box(box, scale) for box in marks), drawn.rules)


def gap(arms: Sequence[ShownArm], scale: Scale | None = None) -> str:
    """Overfitting itself: each arm's utility on non-members and on members."""
    result, about = arms[0].result, describe("gap")
    ends = {a: (a.mean("utility"), a.mean("utility_members")) for a in arms if "gap" in a.summary}
    scale = scale or Scale(
        *geometry.span(Panel(marks=[Box("", [1, *sum(ends.values(), ())])]), "y")
    )
    rows = [
        _strip(
            arm.marked("gap"),
            style.colour,
            number(arm.mean("gap"), signed=True),
            _dumbbell(scale, *ends[arm]),
            "{:.2f}→{:.2f}".format(*ends[arm]),
        )
        for arm, style in zip(arms, styles_of(arms), strict=True)
        if arm in ends
    ]
    title, unit = panel_title(result, about.title), in_sentence(unit_of(result, "utility"))
    line = "How well the model predicts ○ non-members and ● members."
    return panel(title, unit, plot(scale, rows), line, about.explanation)


def measure(result: Result, arms: Chosen, metric: str, scale: Scale | None = None) -> str:
    """One measure's boxplots, with its chance line, its p-values and its one line."""
    drawn = box_panel(result, arms_of(result, arms), metric, False)
    scale = scale or Scale(*geometry.span(drawn, "y"), drawn.y.percent)
    body = (
        f'<div class="lab-empty">{escape(drawn.empty)}</div>'
        if drawn.blank
        else boxes(drawn, scale)
    )
    line = paragraph(sentence(drawn.note), brief(result, metric, arms))
    return panel(drawn.title, in_sentence(drawn.y.label), body, line, describe(metric).explanation)


def figures(*pairs: tuple[str, str]) -> str:
    """Large figures, each above what it means."""
    cells = (f"<p><b>{escape(big)}</b><small>{escape(said)}</small></p>" for big, said in pairs)
    return f'<div class="lab-figures" role="status">{"".join(cells)}</div>'


def _box(box: Box, scale: Scale) -> str:
    values, colour = finite(box.values), box.style.colour
    if not values.size:
        return _strip(box.name, colour, "", "", "no score")
    mean = number(float(values.mean()), percent=scale.percent)
    if values.size == 1:
        ends = finite(box.interval or ())
        marks = [_span("whisker", scale.between(*ends))] if ends.size == 2 else []
        marks.append(_span("dot", scale.left(values[0])))
    else:
        lowest, lower, median, upper, highest = geometry.five_numbers(values)
        marks = [
            _span("whisker", scale.between(lowest, highest)),
            _span("box", scale.between(lower, upper)),
            _span("median", scale.left(median)),
            *(f'<i style="{scale.left(value)}"></i>' for value in values),
        ]
    return _strip(box.name, colour, mean, "".join(marks), box.note, box.strong)


def _dumbbell(scale: Scale, hollow: float, filled: float) -> str:
    """Two dots and the distance between them."""
    line = _span("span", scale.between(hollow, filled))
    return line + _span("dot hollow", scale.left(hollow)) + _span("dot", scale.left(filled))


def _span(kind: str, place: str) -> str:
    return f'<s class="lab-{kind}" style="{place}"></s>'
