"""Sweep: the measures as one setting changes, or two."""

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report import choice
from leaklab.report.charts import sweep
from leaklab.report.charts.sweep import epochs_chart
from leaklab.storage.jobs import Status
from leaklab.study.arms import describe_choice
from pages.widgets import arms, charts, controls, follow_up, opened, running, study_form, text
from pages.widgets.frame import once


def short(axis: str) -> str:
    said = axis if "." in axis else describe_choice(axis).short or describe_choice(axis).title
    return said.capitalize() if said.isalpha() and said.isascii() else said


def along(result: Result, axes: list[str]) -> str | None:
    """Lines along one setting, or a heat map of two. It gives the setting of the lines."""
    views = {axis: (axis,) for axis in axes}
    maps = {f"{across},{down}": (across, down) for across, down in once(sweep.heat_axes, result)}
    titles = {name: " × ".join(map(short, pair)) for name, pair in {**views, **maps}.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        across = next(iter(titles))
        if len(titles) > 1:
            across = controls.pick("Across", "across", titles, kind="buttons")
        attack = arms.choose_attack(result, None, arms.asked_for(result, shown.status))
        lines = once(sweep.heat_lines, result, *maps[across]) if across in maps else []
        line = (
            controls.pick("Of", "line", {one: one for one in lines}, width=260) if lines else None
        )
    if across in maps:
        charts.show(once(sweep.heat_chart, result, *maps[across], attack=attack, line=line))
        return None
    charts.show(once(sweep.sweep_chart, result, across, attack=attack), height=290)
    return across


def floors(result: Result) -> None:
    st.header("Good enough to use, and still leaking?", anchor=False)
    left, right = charts.grid("floors", 2)
    low, high = once(choice.floor_range, result)
    why = "It stands in for quality, since even shuffled columns pass SDMetrics' score."
    with left:
        default = once(choice.default_floor, result)
        utility = controls.slider("Utility floor", "utility_floor", low, high, default, step=0.01)
    with right:
        quality = controls.slider(
            "Label fidelity floor", "fidelity_floor", low, high, default, step=0.01, help=why
        )
    for one in once(choice.sweep_answers, result, utility, None, quality):
        text.say(f"{one.question} {one.text}")
    text.table(once(choice.floors_table, result, utility, quality))


def show(result: Result, status: Status) -> None:
    opened.alerts(result)
    axis = None
    if axes := once(sweep.sweep_axes, result):
        axis = along(result, axes)
    else:
        text.notice(
            "This study has one value of each setting so far. Add values of N, of M or of a "
            "generator's setting, and run it."
        )
    if chart := once(epochs_chart, result):
        st.header("When to stop training", anchor=False)
        charts.show(chart)
    st.header("Which setting to use", anchor=False)
    follow_up.tradeoff(result, status, axis=axis)
    if axes:
        floors(result)
    text.footnotes(result.manifest.notes)


if study_form.is_new():
    opened.head("Sweep", opened.NOTHING, ("study",))
    study_form.welcome(lists=True)
else:
    shown = opened.open_result("Sweep", "tree-sweep", ("study",))
    mismatch = st.empty()
    show(shown.result, shown.status) if shown.result else opened.nothing_yet(shown.status)
    if study_form.sidebar(shown, lists=True):
        running.differs(mismatch)
