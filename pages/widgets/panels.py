"""What a result says at a glance: the answer in one sentence, above its panels."""

import streamlit as st

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart
from leaklab.report.answer import Answer, answer
from leaklab.report.arms import Chosen, arms_of
from leaklab.report.charts.compare import compare_chart
from leaklab.report.measures import panel_metrics
from pages.widgets import strips, text
from pages.widgets.frame import once


def show_answer(result: Result, arms: Chosen = None) -> Answer:
    found = once(answer, result, arms)
    text.headline(found.text, found.tone)
    return found


def chart_of(result: Result, arms: Chosen, attack: str | None) -> Chart | None:
    return once(compare_chart, result, arms, attack=attack)


def show_panels(result: Result, arms: Chosen, attack: str | None) -> None:
    st.html(once(_panels, result, arms, attack))


def _panels(result: Result, arms: Chosen, attack: str | None) -> str:
    """What is kept in one row, and what leaks in the next, beside the gap that feeds it."""
    rows: dict[bool, list[str]] = {False: [], True: []}
    shown = arms_of(result, arms)
    if any("gap" in arm.summary for arm in shown):
        rows[True].append(strips.gap(shown))
    for metric in panel_metrics(result, attack):
        rows[bool(describe(metric).threat)].append(strips.measure(result, arms, metric))
    grids = (f'<div class="lab-panels">{"".join(row)}</div>' for row in rows.values() if row)
    return f'<div class="lab-picture lab-stack">{"".join(grids)}</div>'
