"""The Sweep page: how the scores change with one or two settings, and which values to use."""

from typing import Any

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report import sweeps
from leaklab.report.charts import sweep
from leaklab.report.charts.compare import tradeoff_chart
from leaklab.report.selection import strongest_attack
from leaklab.storage.jobs import Status
from leaklab.study.arms import describe_choice
from pages.widgets import (
    answers,
    charts,
    controls,
    opened,
    run_forms,
    running,
    selection,
    state,
    text,
)
from pages.widgets.backend import cached

_TREES, _CTGAN = "tree-sweep", "original-sweep"
_MAX_BOXES = 24
page = state.current()


def short(axis: str) -> str:
    """A setting's name as a button shows it, such as "N", "Epochs" or "cart.leaf"."""
    said = axis if "." in axis else describe_choice(axis).short or describe_choice(axis).title
    return said.capitalize() if said.isalpha() and said.isascii() else said


def other_example() -> None:
    """Draw a button that switches between the two shipped sweeps."""
    on_ctgan = page.get("study") == _CTGAN
    label, name = ("The trees' sweep", _TREES) if on_ctgan else ("The CTGAN sweep", _CTGAN)
    st.button(label, icon=":material/swap_horiz:", on_click=page.go, kwargs={"study": name})


def along(result: Result, arms: list[str], floor: float, bar: Any) -> str | None:
    """Draw lines or boxplots along one setting, or a heat map of two, with the controls in `bar`.

    Returns the name of the setting on the x-axis, or None for a heat map.
    """
    maps = {",".join(pair): pair for pair in cached(sweeps.heat_axes, result, arms)}
    views = {axis: (axis,) for axis in cached(sweeps.sweep_axes, result, arms)} | maps
    titles = {name: " × ".join(map(short, axes)) for name, axes in views.items()}
    across = next(iter(views))
    with bar:
        if len(titles) > 1:
            across = controls.pick(
                "Across", "across", titles, kind="buttons", label_visibility="collapsed"
            )
        metrics = selection.choose_panels(result, [cached(strongest_attack, result) or ""])
    if across in maps:
        lines = {one: one for one in cached(sweep.heat_lines, result, *maps[across], arms)}
        with bar:
            line = controls.pick("Of", "line", lines, **selection.compact("manufacturing", 260))
        charts.show(cached(sweep.heat_chart, result, *maps[across], arms, metrics, line=line))
        return None
    with bar:
        boxes = len(arms) <= _MAX_BOXES and controls.toggle("Boxplots and p-values", "boxes")
    chart = cached(sweep.sweep_chart, result, across, arms, metrics, floor=floor, boxes=boxes)
    charts.show(chart, height=None if boxes else 250)
    return across


def floors(result: Result, arms: list[str]) -> tuple[float, float]:
    """Draw sliders for the minimum utility and label fidelity, and a table of what reaches them.

    Returns the two minimums.
    """
    st.header("What counts as useful", anchor=False)
    left, right = controls.grid("floors", 2)
    ends, default = cached(sweeps.floor_range, result), cached(sweeps.default_floor, result)
    why = (
        "Label fidelity is used here instead of quality, because even shuffled columns get a high "
        "SDMetrics quality score."
    )
    with left:
        utility = controls.slider("Utility floor", "utility_floor", *ends, default, step=0.01)
    with right:
        label = "Label fidelity floor"
        fidelity = controls.slider(label, "fidelity_floor", *ends, default, step=0.01, help=why)
    text.table(cached(sweeps.floors_table, result, utility, fidelity, arms))
    return utility, fidelity


def show(result: Result, status: Status) -> None:
    with (top := st.container()):
        opened.alerts(result)
    with (bar := selection.bar()):
        arms = selection.filter_arms(result)
    if not cached(sweeps.sweep_axes, result, arms):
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
            both = cached(sweeps.sweep_answers, result, utility, arms, fidelity)
            for cell, one in zip(controls.grid("answers", 2), both, strict=True):
                with cell:
                    answers.show_choice(result, status, one, confirm=one is both[-1])
    with figures:
        axis = along(result, arms, utility, bar)
        answers.original_card(result, arms)
    if chart := cached(sweep.epochs_chart, result, arms):
        st.header("When to stop training", anchor=False)
        charts.show(chart)
    if chart := cached(tradeoff_chart, result, arms, axis=axis):
        st.header("The trade-off", anchor=False)
        charts.show(chart, height=380)
    text.footnotes(result.manifest.notes)


opened.keep_latest_open(running.is_sweep)
if run_forms.is_new_study():
    with opened.heading("Sweep", ("study",)):
        other_example()
    run_forms.new_study(lists=True)
else:
    shown = opened.open_result("Sweep", _TREES, ("study",), other_example)
    if shown.result:
        show(shown.result, shown.status)
    run_forms.study_sidebar(shown, lists=True)
