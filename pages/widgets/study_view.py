"""Draws a study's result on the Compare page: the answer, the boxplots and the other tabs."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

import numpy as np
import streamlit as st

from leaklab import attacks
from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart, Panel, finite
from leaklab.report.answer import answer
from leaklab.report.arms import Chosen
from leaklab.report.charts.compare import compare_chart, gap_chart
from leaklab.report.charts.sweep import epochs_chart
from leaklab.report.charts.tradeoff import tradeoff_chart
from leaklab.report.choice import best_setting
from leaklab.report.measures import panel_metrics, strongest_attack
from leaklab.report.results_table import Cell, ResultsTable, results_table
from leaklab.report.sentences import brief, verdict
from leaklab.storage.jobs import Status
from pages.widgets import answers, charts, controls, downloads, frame, selection, text
from pages.widgets.frame import once

VIEWS = ["Panels", "Trade-off", "Overfitting", "Numbers", "Explained"]
_PANEL_MARGIN, _BOX_WIDTH = 70, 60  # The pixels that a panel's axis and each upright box need.


def show(result: Result, status: Status) -> None:
    top = st.container(key="answer")
    with (bar := selection.bar()):
        view = controls.tabs(VIEWS)
        group = selection.choose_group(result, kind="menu", **selection.compact("groups", 262))
        arms = selection.narrow(result, group)
        if view == "Panels":
            metrics = selection.choose_panels(result, added_attacks(result, status))
        elif view == "Numbers":
            selection.choose_baseline(result, arms, **selection.compact("balance", 230))
    result = selection.against_baseline(result)
    with top:
        answers.show(result, status, arms)
    if view == "Panels":
        with bar:
            chart = once(boxplots, result, arms, metrics, selection.choose_fit())
            downloads.figure_button(chart)
        show_panels(result, arms, metrics, chart)
        answers.original_card(result, arms)
        text.footnotes(result.manifest.notes)
    detail(view, result, status, arms)


def added_attacks(result: Result, status: Status) -> list[str]:
    """The attacks that get a panel at first: the strongest that ran, and any the user chose."""
    if status.example:
        return []
    asked = [name for name in result.manifest.settings["attacks"] if name not in attacks.DEFAULT]
    return list(dict.fromkeys(filter(None, [*asked, once(strongest_attack, result)])))


def boxplots(result: Result, arms: Chosen, metrics: Sequence[str], fit: bool) -> Chart:
    chart = compare_chart(result, arms, metrics)
    panels = map(fitted, chart.panels, metrics) if fit else chart.panels
    return replace(chart, panels=list(panels))


def fitted(panel: Panel, metric: str) -> Panel:
    """The panel with its axis zoomed to its boxes. An attack's panel keeps its chance line."""
    if panel.blank:
        return panel
    values = np.concatenate([finite(box.values) for box in panel.boxes])
    reach = np.inf if describe(metric).threat else max(np.ptp(values), 0.05)
    near = [rule for rule in panel.rules if np.abs(values - rule.value).min() <= reach]
    far = [f"{r.label.capitalize()}: {r.value:.2f}" for r in panel.rules if r not in near]
    note = ". ".join(filter(None, [panel.note, *far]))
    return replace(panel, rules=near, note=note, y=replace(panel.y, include=()))


def show_panels(result: Result, arms: Chosen, metrics: Sequence[str], chart: Chart) -> None:
    """Draw the boxplot panels, each with a summary. Vertical ones go as many to a row as fit."""
    across, height = 2, None
    if chart.panels and not any(panel.horizontal for panel in chart.panels):
        needed = _PANEL_MARGIN + _BOX_WIDTH * max(2, *(len(one.boxes) for one in chart.panels))
        rows = -(-len(chart.panels) // (charts.WIDTH // needed))
        across, height = -(-len(chart.panels) // rows), 360 if rows == 1 else 280
    lines = [once(brief, result, metric, arms) for metric in metrics]
    charts.panels(chart, across, height, lines=lines)


def detail(view: str, result: Result, status: Status, arms: list[str]) -> None:
    """Draw any view other than the boxplots. `status` gives the settings for follow-up runs."""
    if view == "Trade-off":
        _tradeoff(result, status, arms)
    elif view == "Overfitting":
        _overfitting(result, arms)
    elif view == "Numbers":
        numbers(result, arms)
    elif view == "Explained":
        text.points("What the answer rests on", once(answer, result, arms).evidence)
        explain(result, arms)
        answers.show_section(answers.section(result, "design", arms))
        links(status.id)


def _tradeoff(result: Result, status: Status, arms: list[str]) -> None:
    if chart := once(tradeoff_chart, result, arms):
        charts.show(chart, height=330)
        answers.show_choice(result, status, once(best_setting, result, arms))
    else:
        text.notice("The trade-off needs a generator, a label and a membership attack.")


def _overfitting(result: Result, arms: list[str]) -> None:
    text.say(
        "A model that memorises does better on the people it learnt from than on others. That gap "
        "is overfitting, and it is what the loss attack detects."
    )
    if chart := once(gap_chart, result, arms):
        charts.show(chart)
    else:
        text.notice("The gap was not measured in this result. Recompute the result to see it.")
    if chart := once(epochs_chart, result, arms):
        st.subheader("When to stop training", anchor=False)
        charts.show(chart)


def numbers(result: Result, arms: Chosen) -> None:
    """Draw the Numbers tab: the main results table, the findings and the statistical tests."""
    main_table(once(results_table, result, arms))
    if result.manifest.kind == "study":
        answers.show_section(answers.section(result, "findings", arms))
    answers.show_tables(answers.section(result, "compare", arms), "tests")


def main_table(table: ResultsTable) -> None:
    """Draw the results table, with a row for each generator, and its LaTeX in an expander."""
    from leaklab.report.export.latex import results_latex

    head = "".join(f"<th>{escape(f'{one.title} {one.arrow}')}</th>" for one in table.columns)
    lines, group = [f"<tr><th>Generator</th>{head}</tr>"], ""
    for row in table.rows:
        if row.group != group:
            group = row.group
            lines.append(f'<tr><th colspan="{len(table.columns) + 1}">{escape(group)}</th></tr>')
        lines.append(f"<tr><td>{escape(row.label)}</td>{''.join(map(_cell, row.cells))}</tr>")
    st.html(f'<div class="lab-table" tabindex="0"><table>{"".join(lines)}</table></div>')
    text.small(table.caption + " Bold marks the best generator." * table.marks_best)
    if (drawer := controls.drawer("This table in LaTeX", "latex")).open:
        drawer.code(results_latex(table), "latex")


def _cell(cell: Cell) -> str:
    mean = f"<b>{escape(cell.mean)}</b>" if cell.best else escape(cell.mean)
    interval = f"({escape(cell.interval)})" if cell.interval else ""
    return f"<td>{mean}{cell.marks}<small>{interval}</small></td>"


def explain(result: Result, arms: Chosen) -> None:
    """Write out each panel's finding, what its metric means, and how to read the panels."""
    for metric in once(panel_metrics, result):
        about = describe(metric)
        with st.container(gap="xxsmall"):
            text.strong(about.title)
            text.say(once(verdict, result, metric, arms))
            text.small(about.explanation)
    text.points("How to read the panels", [once(compare_chart, result, arms).caption])
    text.footnotes(result.manifest.notes)


def links(name: str) -> None:
    """Draw links to the same result on the other pages."""
    with st.container(horizontal=True):
        for page in ("attacks", "synthetic", "sweep"):
            st.page_link(
                frame.path(page), icon=":material/arrow_forward:", query_params={"study": name}
            )
