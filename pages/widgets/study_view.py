"""A study's result on Compare: the answer, the panels, and the rest on demand."""

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.charts.compare import gap_chart
from leaklab.report.charts.sweep import epochs_chart
from leaklab.storage.jobs import Status
from pages.widgets import arms, charts, controls, downloads, follow_up, numbers, panels, text
from pages.widgets.frame import once

VIEWS = ["Panels", "Trade-off", "Overfitting", "Numbers", "Explained"]


def show(result: Result, status: Status) -> None:
    top = st.container(key="answer")
    bar = st.container(horizontal=True, vertical_alignment="center", key="views")
    with bar:
        view = controls.tabs(VIEWS)
        group = arms.choose_group(result, kind="menu", **arms.compact("groups", 270))
        default = arms.asked_for(result, status)
        attack = None
        if view in ("Panels", "Overfitting", "Explained"):
            attack = arms.choose_attack(result, group, default, **arms.compact("target"))
        result = arms.choose_baseline(result, group, **arms.compact("balance"))
    with top:
        follow_up.caveats(result, panels.show_answer(result, group), status)
    if view == "Panels":
        panels.show_panels(result, group, attack)
        if chart := panels.chart_of(result, group, attack):
            with bar:
                downloads.figure_button(chart)
        text.footnotes(result.manifest.notes)
    detail(view, result, status, group, attack)


def detail(view: str, result: Result, status: Status, group: list[str], attack: str | None) -> None:
    """Each view but the panels. `status` gives the settings for the runs that follow it."""
    if view == "Trade-off":
        follow_up.tradeoff(result, status)
    elif view == "Overfitting":
        _overfitting(result, group, attack)
    elif view == "Numbers":
        numbers.show(result, group)
    elif view == "Explained":
        numbers.explain(result, group, attack)
        numbers.links(status.id)


def _overfitting(result: Result, group: list[str], attack: str | None) -> None:
    text.say(
        "A model that memorises does better on the people it learnt from than on others. That gap "
        "is overfitting, and it is what the loss attack feeds on."
    )
    if chart := once(gap_chart, result, group, attack=attack):
        charts.show(chart, height=None if chart.panels[0].horizontal else 300)
    else:
        text.notice("The gap was not measured in this result. Recomputing it adds the gap.")
    if chart := once(epochs_chart, result, group):
        st.subheader("When to stop training", anchor=False)
        charts.show(chart)
