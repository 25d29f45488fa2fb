"""The Sweep page: how the scores change with one or two settings, and which values to use."""

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report import choice, sweeps
from leaklab.report.charts import sweep
from leaklab.report.charts.tradeoff import tradeoff_chart
from leaklab.report.measures import strongest_attack
from leaklab.storage.jobs import Status
from leaklab.study.arms import describe_choice
from pages.widgets import (
    answers,
    charts,
    controls,
    frame,
    opened,
    running,
    selection,
    state,
    study_form,
    text,
)
from pages.widgets.frame import once

_TREES, _CTGAN = "tree-sweep", "original-sweep"
_MAX_BOXES = 24
page = state.current()


def short(axis: str) -> str:
    said = axis if "." in axis else describe_choice(axis).short or describe_choice(axis).title
    return said.capitalize() if said.isalpha() and said.isascii() else said


def other_example() -> None:
    """Draw a button that switches between the two shipped sweeps."""
    on_ctgan = page.get("study") == _CTGAN
    label, name = ("The trees' sweep", _TREES) if on_ctgan else ("The CTGAN sweep", _CTGAN)
    st.button(label, icon=":material/swap_horiz:", on_click=page.go, kwargs={"study": name})


def along(result: Result, arms: list[str], floor: float) -> str | None:
    """Draw lines or boxplots along one setting, or a heat map of two.

    Returns the name of the setting on the x-axis, or None for a heat map.
    """
    maps = {",".join(pair): pair for pair in once(sweeps.heat_axes, result, arms)}
    views = {axis: (axis,) for axis in once(sweeps.sweep_axes, result, arms)} | maps
    titles = {name: " × ".join(map(short, axes)) for name, axes in views.items()}
    hidden, across = {"kind": "buttons", "label_visibility": "collapsed"}, next(iter(views))
    with bar:
        if len(titles) > 1:
            across = controls.pick("Across", "across", titles, **hidden)  # type: ignore[arg-type]
        metrics = selection.choose_panels(result, [once(strongest_attack, result) or ""])
    if across in maps:
        lines = {one: one for one in once(sweep.heat_lines, result, *maps[across], arms)}
        with bar:
            line = controls.pick("Of", "line", lines, **selection.compact("manufacturing", 260))
        charts.show(once(sweep.heat_chart, result, *maps[across], arms, metrics, line=line))
        return None
    with bar:
        boxes = len(arms) <= _MAX_BOXES and controls.toggle("Boxplots and p-values", "boxes")
    chart = once(sweep.sweep_chart, result, across, arms, metrics, floor=floor, boxes=boxes)
    charts.show(chart, height=None if boxes else 250)
    return across


def floors(result: Result, arms: list[str]) -> tuple[float, float]:
    """Draw sliders for the minimum utility and label fidelity, and a table of what reaches them.

    Returns the two minimums.
    """
    st.header("What counts as useful", anchor=False)
    left, right = charts.grid("floors", 2)
    ends, default = once(choice.floor_range, result), once(choice.default_floor, result)
    why = (
        "Label fidelity is used here instead of quality, because even shuffled columns get a high "
        "SDMetrics quality score."
    )
    with left:
        utility = controls.slider("Utility floor", "utility_floor", *ends, default, step=0.01)
    with right:
        label = "Label fidelity floor"
        fidelity = controls.slider(label, "fidelity_floor", *ends, default, step=0.01, help=why)
    text.table(once(choice.floors_table, result, utility, fidelity, arms))
    return utility, fidelity


def show(result: Result, status: Status) -> None:
    with top:
        opened.alerts(result)
    with bar:
        arms = selection.narrow(result)
    if not once(sweeps.sweep_axes, result, arms):
        text.notice(
            "A sweep needs several values of one setting, and there is only one of each here. In "
            "the sidebar, add values of N (people), M (rows) or a generator's setting, and press "
            "Run."
        )
        return
    figures = st.container()
    utility, fidelity = floors(result, arms)
    with top:
        if result.manifest.complete:
            both = once(choice.sweep_answers, result, utility, arms, fidelity)
            for cell, one in zip(charts.grid("answers", 2), both, strict=True):
                with cell:
                    answers.show_choice(result, status, one, confirm=one is both[-1])
    with figures:
        axis = along(result, arms, utility)
        answers.original_card(result, arms)
    if chart := once(sweep.epochs_chart, result, arms):
        st.header("When to stop training", anchor=False)
        charts.show(chart)
    if chart := once(tradeoff_chart, result, arms, axis=axis):
        st.header("Utility against leakage", anchor=False)
        charts.show(chart, height=380)
    text.footnotes(result.manifest.notes)


opened.follow(frame.is_sweep)
if study_form.is_new():
    with opened.head("Sweep", opened.NOTHING, ("study",)):
        other_example()
    study_form.welcome(lists=True)
else:
    shown = opened.open_result("Sweep", _TREES, ("study",), other_example)
    mismatch, top, bar = st.empty(), st.container(), selection.bar()
    if shown.result:
        show(shown.result, shown.status)
    if study_form.sidebar(shown, lists=True):
        running.differs(mismatch)
