"""Draws a study or an audit on the Compare page: the answer, and then the open tab."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import streamlit as st

from leaklab import attacks
from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart, Panel, finite
from leaklab.report.answer import answer
from leaklab.report.arms import Chosen, arms_of
from leaklab.report.charts.compare import compare_chart, gap_chart, tradeoff_chart
from leaklab.report.charts.sweep import epochs_chart
from leaklab.report.selection import panel_metrics, strongest_attack
from leaklab.report.sentences import brief, verdict
from leaklab.report.sweeps import best_setting
from leaklab.report.tables import ResultsTable, results_table
from leaklab.storage import records
from leaklab.storage.jobs import Status
from pages.widgets import answers, backend, charts, controls, files, running, selection, state, text
from pages.widgets.backend import cached

STUDY_TABS = ["Panels", "Trade-off", "Overfitting", "Numbers", "Explained"]
_AUDIT_SECTIONS = {
    "Evidence": ("evidence", "detection", "fidelity", "untested"),
    "Columns": ("columns",),
    "Three risks": ("risks",),
    "What leaks": ("carriers",),
}
"""The report sections that each of these tabs of an audit shows."""
_PANEL_MARGIN, _BOX_WIDTH = 70, 60  # The pixels that a panel's axis and each upright box need.


def show_study(result: Result, status: Status) -> None:
    top = st.container(key="answer")
    with (bar := selection.bar()):
        view = controls.tabs(STUDY_TABS)
        group = selection.choose_group(result, kind="menu", **selection.compact("groups", 262))
        arms = selection.filter_arms(result, group)
        if view == "Numbers":
            selection.choose_baseline(result, arms, 230)
    result = selection.against_baseline(result)
    with top:
        answers.show(result, status, arms)
    if view == "Panels":
        _panels(result, status, arms, bar)
        answers.original_card(result, arms)
        text.footnotes(result.manifest.notes)
    show_tab(view, result, status, arms)


def show_audit(result: Result, status: Status) -> None:
    answers.show(result, status)
    of_verdict = [*_tabs_with_content(result), "Most exposed"] if result.verdict else []
    with (bar := selection.bar()):
        view = controls.tabs([*of_verdict, "Panels", "Numbers", "Files"])
        if result.verdict and view != "Panels":
            _ethics_button(result)
    if view in _AUDIT_SECTIONS:
        answers.show_sections(result, _AUDIT_SECTIONS[view], first_title=False)
        if view == "Evidence":
            text.points("What was measured", cached(answer, result, None).evidence)
    elif view == "Most exposed":
        exposed_records(result, status, [arm.name for arm in arms_of(result) if not arm.real])
    elif view == "Panels":
        _panels(result, status, None, bar)
        _explain(result, None)
    elif view == "Numbers":
        _numbers(result, None)
        _links(status.id, "attacks", "synthetic")
    else:
        answers.show_sections(result, ["files"], first_title=False)
        text.small(files.where_kept())
        text.points("Notes", result.manifest.notes)


def show_tab(view: str, result: Result, status: Status, arms: list[str]) -> None:
    """Draw a study's tab, unless it is "Panels". `status` has the settings for follow-up runs."""
    if view == "Trade-off":
        chart = cached(tradeoff_chart, result, arms)
        lack = "The trade-off needs a generator, a label and a membership attack."
        charts.show(chart, height=330, otherwise=lack)
        if chart:
            answers.show_choice(result, status, cached(best_setting, result, arms))
    elif view == "Overfitting":
        text.say(
            "A model that memorises does better on the people it learnt from than on others. That "
            "gap is overfitting, and it is what the loss attack detects."
        )
        lack = "The gap was not measured in this result. Recompute the result to see it."
        charts.show(cached(gap_chart, result, arms), otherwise=lack)
        if chart := cached(epochs_chart, result, arms):
            st.subheader("When to stop training", anchor=False)
            charts.show(chart)
    elif view == "Numbers":
        _numbers(result, arms)
    elif view == "Explained":
        text.points("What the answer rests on", cached(answer, result, arms).evidence)
        _explain(result, arms)
        answers.show_sections(result, ["design"], arms)
        _links(status.id, "attacks", "synthetic", "sweep")


def boxplots(result: Result, arms: Chosen, metrics: Sequence[str], fit: bool) -> Chart:
    """A panel of boxplots for each metric. With `fit`, each axis is zoomed to its boxes."""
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


def main_table(table: ResultsTable) -> None:
    """Draw the results table, with a row for each generator, and its LaTeX in an expander."""
    from leaklab.report.export.html import table_rows
    from leaklab.report.export.latex import results_latex

    st.html(f'<div class="lab-table" tabindex="0"><table>{table_rows(table)}</table></div>')
    text.small(table.caption_with_bold)
    if (drawer := controls.drawer("This table in LaTeX", "latex")).open:
        drawer.code(results_latex(table), "latex")


def exposed_records(
    result: Result, status: Status, among: list[str], attack: str | None = None
) -> None:
    """Show, on request, the members an attack is surest of, and their closest synthetic rows."""
    st.subheader("The most exposed records", anchor=False)
    if not controls.reveal("Show these real people's records", status.id):
        text.small(
            "These records are left out of saved results and exports, and are hidden here until "
            "you ask for them."
        )
        return
    paths, arm = backend.store().paths, next(iter(among), None)
    with st.container(horizontal=True):
        if len(among) > 1:
            arm = selection.choose_arm(result, among, width=320)
        attack = attack or selection.choose_attack(result, among, width=240)
    if not (arm and attack):
        text.notice("Nobody can be ranked, as no membership attack was scored.")
    elif (members := records.most_exposed(result, paths, arm, attack)) is None:
        running.offer_records(status)
    else:
        pairs = records.twins(result, paths, arm, attack)
        if pairs is not None and not arms_of(result, [arm])[0].real:
            text.small(
                "The people whom the attack most confidently identifies as members. Below each is "
                "the synthetic row that is most like them."
            )
            text.table(pairs, shaded=list(pairs.iloc[:, 0] != records.MEMBER))
        text.small(
            "This is the attack's ranking in the first fold. Where 'Non-members as high' is 0, the "
            "attack picks out that person without accusing any non-member."
        )
        text.table(members.round(3))


def _tabs_with_content(audit: Result) -> list[str]:
    """The tabs that have a section to show. An empty "What leaks" would read as an all-clear."""
    return [tab for tab, keys in _AUDIT_SECTIONS.items() if answers.sections(audit, keys)]


def _explain(result: Result, arms: Chosen) -> None:
    """Write out each panel's finding, what its metric means, and how to read the panels."""
    for metric in cached(panel_metrics, result):
        about = describe(metric)
        with st.container(gap="xxsmall"):
            text.strong(about.title)
            text.say(cached(verdict, result, metric, arms))
            text.small(about.explanation)
    text.points("How to read the panels", [cached(compare_chart, result, arms).caption])
    text.footnotes(result.manifest.notes)


def _links(name: str, *pages: str) -> None:
    """Draw links to the same result on other pages."""
    with st.container(horizontal=True):
        for page in pages:
            st.page_link(
                state.path(page), icon=":material/arrow_forward:", query_params={"study": name}
            )


def _numbers(result: Result, arms: Chosen) -> None:
    """Draw the Numbers tab: the main results table, the findings and the statistical tests."""
    main_table(cached(results_table, result, arms))
    if result.manifest.kind == "study":
        answers.show_sections(result, ["findings"], arms)
    answers.show_tables(result, "compare", arms, opened="tests")


def _panels(result: Result, status: Status, arms: Chosen, bar: Any) -> None:
    """Draw the Panels tab, with its controls in `bar`. Upright panels fill each row."""
    with bar:
        metrics = selection.choose_panels(result, _added_attacks(result, status))
        fit = status.kind == "study" and selection.choose_fit()
        charts.figure_button(chart := cached(boxplots, result, arms, metrics, fit))
    across, height, count = 2, None, len(chart.panels)
    if count and not any(panel.horizontal for panel in chart.panels):
        needed = _PANEL_MARGIN + _BOX_WIDTH * max(2, *(len(one.boxes) for one in chart.panels))
        rows = ceil(count / (charts.WIDTH // needed))
        across, height = ceil(count / rows), 360 if rows == 1 else 280
    charts.panels(chart, across, height, lines=[cached(brief, result, m, arms) for m in metrics])


def _added_attacks(result: Result, status: Status) -> list[str]:
    """The attacks that get a panel at first: the strongest that ran, and any the user chose."""
    if status.example:
        return []
    asked = [name for name in result.manifest.settings["attacks"] if name not in attacks.DEFAULT]
    return list(dict.fromkeys(filter(None, [*asked, cached(strongest_attack, result)])))


def _ethics_button(result: Result) -> None:
    from leaklab.report.export.html import ETHICS_PAGE, ethics_page

    why = "Download one page with the verdict, the three risks, the files and what was not tested."
    if st.button("Page for an ethics board", icon=files.ICON, help=why):
        files.download(ethics_page(result).encode(), ETHICS_PAGE, "text/html")
