"""What a result says at a glance: the answer in one sentence, above its panels."""

from leaklab.figures.arms import Chosen
from leaklab.figures.charts.compare import compare_chart
from leaklab.figures.drawing.chart import Chart
from leaklab.figures.measures import panel_metrics
from leaklab.figures.text.answer import Answer, answer
from leaklab.figures.text.verdicts import brief
from leaklab.runs.results import Result
from pages.widgets import charts, text
from pages.widgets.shared import once

_HEIGHT = 216  # Two rows of panels, with the answer above them, fit a screen 768 pixels high.


def show_answer(result: Result, arms: Chosen = None) -> Answer:
    found = once(answer, result, arms)
    text.headline(found.text, found.tone)
    return found


def chart_of(result: Result, arms: Chosen, attack: str | None) -> Chart | None:
    return once(compare_chart, result, arms, attack=attack)


def show_panels(result: Result, arms: Chosen, attack: str | None) -> None:
    if (chart := chart_of(result, arms, attack)) and chart.panels:
        metrics = once(panel_metrics, result, attack)
        lines = [once(brief, result, metric, arms) for metric in metrics]
        charts.draw(chart, lines, height=None if chart.panels[0].horizontal else _HEIGHT)
