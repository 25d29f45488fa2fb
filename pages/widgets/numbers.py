"""A result's tables, and its panels in words."""

from html import escape

import streamlit as st

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.report import tables
from leaklab.report.arms import Chosen, baseline_name
from leaklab.report.measures import panel_metrics
from leaklab.report.results_table import Cell, ResultsTable, results_table
from leaklab.report.sentences import verdict
from pages.widgets import controls, frame, panels, text
from pages.widgets.frame import once


def show(result: Result, arms: Chosen) -> None:
    results(once(results_table, result, arms))
    st.subheader("Does it leak?", anchor=False)
    text.table(once(tables.leaks_table, result, arms))
    if not (tests := once(tables.tests_table, result, arms)).empty:
        st.subheader("Tests", anchor=False)
        text.small(
            f"Each arm against {baseline_name(result)}. A difference is significant below "
            f"p = {ALPHA}. An attack's values share models, so the ANOVA can be overconfident; the "
            "paired test uses the folds' means. Holm's adjustment allows for several comparisons."
        )
        text.table(tests)
    further = {
        "Every mean and interval": tables.summary_table,
        "One ANOVA across all the arms": tables.overall_table,
        "Attribute inference, group by group": tables.groups_table,
    }
    for title, make in further.items():
        if not (table := once(make, result, arms)).empty:
            with st.expander(title):
                text.table(table)


def results(table: ResultsTable) -> None:
    """The table for a paper: a row for each arm and a column for each measure."""
    from leaklab.report.export.latex import results_latex

    head = "".join(f"<th>{escape(f'{one.title} {one.arrow}')}</th>" for one in table.columns)
    lines, group = [f"<tr><th>Arm</th>{head}</tr>"], ""
    for row in table.rows:
        if row.group != group:
            group = row.group
            lines.append(f'<tr><th colspan="{len(table.columns) + 1}">{escape(group)}</th></tr>')
        lines.append(f"<tr><td>{escape(row.label)}</td>{''.join(map(_cell, row.cells))}</tr>")
    st.html(f'<div class="lab-table" tabindex="0"><table>{"".join(lines)}</table></div>')
    text.small(table.caption)
    if (drawer := controls.drawer("This table in LaTeX", "latex")).open:
        drawer.code(results_latex(table), "latex")


def explain(result: Result, arms: Chosen, attack: str | None) -> None:
    for metric in once(panel_metrics, result, attack):
        about = describe(metric)
        with st.container(gap="xxsmall"):
            text.strong(about.title)
            text.say(once(verdict, result, metric, arms))
            text.small(about.explanation)
    chart = panels.chart_of(result, arms, attack)
    text.points("How to read the panels", [chart.caption] if chart else [])
    text.points("Notes", result.manifest.notes)


def links(name: str) -> None:
    with st.container(horizontal=True):
        for page in ("attacks", "synthetic", "sweep"):
            st.page_link(
                frame.path(page), icon=":material/arrow_forward:", query_params={"study": name}
            )


def _cell(cell: Cell) -> str:
    mean = f"<b>{escape(cell.mean)}</b>" if cell.best else escape(cell.mean)
    return f"<td>{mean}{'*' if cell.leak else ''}<small>{escape(cell.interval)}</small></td>"
