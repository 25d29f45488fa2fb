"""Small charts as plain HTML, with a strip for each arm. A flipbook can turn them at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from leaklab.figures.drawing import geometry
from leaklab.figures.drawing.chart import Axis, Box, Panel, Rule, finite
from leaklab.figures.text.words import number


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
    places, texts = geometry.ticks(Axis(percent=scale.percent), scale.low, scale.high)
    ticks = "".join(
        f'<span class="lab-tick" style="{scale.left(place)}">{text}</span>'
        for place, text in zip(places, texts, strict=True)
    )
    lines = "".join(
        f'<span class="lab-rule" style="{scale.left(rule.value)}"><small>{escape(rule.label)}'
        "</small></span>"
        for rule in rules
    )
    return (
        f'<div class="lab-plot"><div aria-hidden="true">{ticks}{lines}</div>{"".join(strips)}</div>'
    )


def strip(
    name: str, colour: str, figure: str, marks: str, note: str = "", bold: bool = False
) -> str:
    """A name with its figure and a note, above the HTML `marks`."""
    return (
        f'<div class="lab-strip" style="--colour:{colour}"><p><span>{escape(name)} <b>{figure}</b>'
        f"</span><span{' class=strong' if bold else ''}>{escape(note)}</span></p>"
        f'<div class="lab-track">{marks}</div></div>'
    )


def boxes(drawn: Panel, scale: Scale) -> str:
    """A panel of boxplots. Each box's figure is its mean."""
    marks = [mark for mark in drawn.marks if isinstance(mark, Box)]
    return plot(scale, (_box(box, scale) for box in marks), drawn.rules)


def _box(box: Box, scale: Scale) -> str:
    values = finite(box.values)
    if not values.size:
        return strip(box.name, box.style.colour, "", "", "not measured")
    lowest, lower, median, upper, highest = geometry.five_numbers(values)
    spans = {"whisker": (lowest, highest), "box": (lower, upper), "median": (median, median)}
    marks = [f'<s class="lab-{kind}" style="{scale.between(*spans[kind])}"></s>' for kind in spans]
    marks += [f'<i style="{scale.left(value)}"></i>' for value in values]
    mean = number(float(values.mean()), percent=scale.percent)
    return strip(box.name, box.style.colour, mean, "".join(marks), box.note, box.strong)


def dumbbell(scale: Scale, hollow: float, filled: float) -> str:
    """Two dots and the distance between them, as the marks of a strip."""
    return (
        f'<s class="lab-span" style="{scale.between(hollow, filled)}"></s>'
        f'<s class="lab-dot hollow" style="{scale.left(hollow)}"></s>'
        f'<s class="lab-dot" style="{scale.left(filled)}"></s>'
    )


def bar(scale: Scale, start: float, end: float) -> str:
    return f'<s class="lab-bar" style="{scale.between(start, end)}"></s>'
