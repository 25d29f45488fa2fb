"""What a result says at a glance: the answer in one sentence, above its panels."""

from collections.abc import Mapping

from leaklab.figures.measures import panel_metrics
from leaklab.figures.text.answer import Answer, answer

from leaklab.attacks import ORIGINAL
from leaklab.figures.arms import Chosen, arm_groups, main_group
from leaklab.figures.charts.compare import compare_chart
from leaklab.figures.drawing.chart import Chart
from leaklab.figures.text.verdicts import brief
from leaklab.runs.results import Result
from pages.widgets import charts, text
from pages.widgets.shared import once

Limits = Mapping[str, tuple[float, float]] | None
_HEIGHT = 226  # Two rows of panels, with the answer above them, fit a screen 768 pixels high.


def show(
    result: Result, arms: Chosen = None, attack: str | None = None, limits: Limits = None
) -> None:
    """The answer and the panels of any result. `limits` hold each measure's axis still."""
    show_answer(result, arms)
    show_panels(result, arms, attack, limits)


def show_answer(result: Result, arms: Chosen = None) -> Answer:
    found = once(answer, result, arms)
    text.headline(found.text, found.tone)
    return found


def chart_of(
    result: Result, arms: Chosen, attack: str | None, limits: Limits = None
) -> Chart | None:
    return once(compare_chart, result, arms, attack=attack, limits=limits and dict(limits))


def show_panels(
    result: Result, arms: Chosen = None, attack: str | None = None, limits: Limits = None
) -> None:
    if chart := chart_of(result, arms, attack, limits):
        metrics = once(panel_metrics, result, attack)
        lines = [once(brief, result, metric, arms) for metric in metrics]
        charts.draw(chart, lines, height=_height(chart))


def prepare(result: Result) -> None:
    """Work out the first view of a result ahead of its first visitor."""
    arms = once(arm_groups, result)[once(main_group, result)]
    attack = next(iter(ORIGINAL))
    once(answer, result, arms)
    for metric in once(panel_metrics, result, attack):
        once(brief, result, metric, arms)
    if chart := chart_of(result, arms, attack):
        for dark in (False, True):
            charts.figures(chart, dark, _height(chart), charts.WIDTH)


def _height(chart: Chart) -> int | None:
    return None if chart.panels[0].horizontal else _HEIGHT
