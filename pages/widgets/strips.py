"""Small charts as plain HTML, with a strip for each arm. A flipbook can turn them at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from leaklab.figures.arms import Chosen, ShownArm, arms_of
from leaklab.figures.charts.compare import box_panel
from leaklab.figures.drawing import geometry
from leaklab.figures.drawing.chart import Axis, Box, Panel, Rule, finite
from leaklab.figures.text.verdicts import brief
from leaklab.figures.text.words import in_sentence, number
from leaklab.runs.results import Result
from leaklab.scoring.metrics import describe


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


def _strip(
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


def gap(arms: list[ShownArm], scale: Scale) -> str:
    """Overfitting itself: each arm's utility on non-members and on members."""
    rows = [
        _strip(
            arm.label,
            arm.style.colour,
            number(arm.mean("gap"), signed=True),
            _dumbbell(scale, arm.mean("utility"), arm.mean("utility_members")),
            f"{arm.mean('utility'):.2f} → {arm.mean('utility_members'):.2f}",
        )
        for arm in arms
    ]
    about, line = describe("gap"), "How well the model predicts ○ non-members and ● members."
    unit = in_sentence(describe("utility").unit)
    return panel(about.title, unit, plot(scale, rows), line, about.explanation)


def measure(result: Result, arms: Chosen, metric: str, scale: Scale) -> str:
    """One measure's boxplots, with its chance line, its p-values and its one line."""
    drawn = box_panel(result, arms_of(result, arms), metric, False)
    line, hint = brief(result, metric, arms), describe(metric).explanation
    return panel(drawn.title, in_sentence(drawn.y.label), boxes(drawn, scale), line, hint)


def figures(*pairs: tuple[str, str]) -> str:
    """Large figures, each above what it means."""
    cells = (f"<p><b>{escape(big)}</b><small>{escape(said)}</small></p>" for big, said in pairs)
    return f'<div class="lab-figures" role="status">{"".join(cells)}</div>'


def _box(box: Box, scale: Scale) -> str:
    values = finite(box.values)
    if not values.size:
        return _strip(box.name, box.style.colour, "", "", "not measured")
    lowest, lower, median, upper, highest = geometry.five_numbers(values)
    spans = {"whisker": (lowest, highest), "box": (lower, upper), "median": (median, median)}
    marks = [f'<s class="lab-{kind}" style="{scale.between(*spans[kind])}"></s>' for kind in spans]
    marks += [f'<i style="{scale.left(value)}"></i>' for value in values]
    mean = number(float(values.mean()), percent=scale.percent)
    return _strip(box.name, box.style.colour, mean, "".join(marks), box.note, box.strong)


def _dumbbell(scale: Scale, hollow: float, filled: float) -> str:
    """Two dots and the distance between them, as the marks of a strip."""
    return (
        f'<s class="lab-span" style="{scale.between(hollow, filled)}"></s>'
        f'<s class="lab-dot hollow" style="{scale.left(hollow)}"></s>'
        f'<s class="lab-dot" style="{scale.left(filled)}"></s>'
    )
