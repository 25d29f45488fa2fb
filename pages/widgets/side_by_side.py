"""Several results, even of different tables, in one figure and one table."""

from string import ascii_uppercase

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.arms import arms_of
from leaklab.report.charts.side_by_side import combined_chart, differences_table, side_by_side_chart
from leaklab.report.measures import attack_title, scored_attacks
from leaklab.report.results_table import results_table
from leaklab.study.comparisons import with_baseline
from pages.widgets import arms, charts, controls, downloads, frame, numbers, opened, text
from pages.widgets.frame import once

_MOST = 6


def show() -> None:
    store = frame.store()
    listed = [one for one in (*store.entries(), *store.examples()) if one.kind in opened.STUDIES]
    titles = opened.titles(listed)
    with (bar := st.container(horizontal=True, vertical_alignment="bottom")):
        chosen = controls.several("Studies", "studies", titles, placeholder="Choose two or more")
        found = {name: one for name in chosen[:_MOST] if (one := store.shared_result(name))}
        results = list(found.values())
    for status in (one for one in listed if one.id in found):
        frame.depends_on_result(status)
    if len(chosen) > _MOST:
        text.notice(f"Only the first {_MOST} fit in one figure.", "warning")
    for name in chosen[:_MOST]:
        warnings = found[name].manifest.voiding if name in found else ["It has no result yet."]
        text.remarks((f"{titles[name]}: {warning}" for warning in warnings), ())
    if len(results) < 2:
        text.small("Choose two or more, of one table or of several, to see them together.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = [
            arms.choose_group(result, f"setting.{name}", label=f"Setting of {letter}")
            for letter, (name, result) in zip(ascii_uppercase, found.items(), strict=False)
        ]
        attack = _choose_attack(results)
        results = _choose_baseline(results, shown)
    with bar:
        downloads.export_button(list(found), results, shown)
    charts.show(once(side_by_side_chart, results, shown, attack=attack))
    st.subheader("Utility against leakage", anchor=False)
    charts.show(once(combined_chart, results, shown), height=360)
    numbers.results(once(results_table, results, shown))
    st.subheader("Where their settings differ", anchor=False)
    text.table(once(differences_table, results))


def _choose_attack(results: list[Result]) -> str | None:
    """One of the membership attacks that ran in all of them."""
    lists = [once(scored_attacks, result) for result in results]
    common = {name: attack_title(name) for name in lists[0] if all(name in one for one in lists)}
    return controls.pick("Attack", "attack", common, width=240) if len(common) > 1 else None


def _choose_baseline(results: list[Result], shown: list[list[str]]) -> list[Result]:
    """The studies, each with its tests against a generator that all of them have."""
    if any(result.manifest.kind != "study" for result in results):
        return results
    lists = [
        {arm.label: arm for arm in once(arms_of, result, group)}
        for result, group in zip(results, shown, strict=True)
    ]
    common = {arm.name: label for label, arm in lists[0].items() if all(label in o for o in lists)}
    if len(common) < 2:
        return results
    label = common[
        controls.pick("Baseline", "baseline", common, help=arms.BASELINE_HELP, width=240)
    ]
    return [
        result if own[label].real else once(with_baseline, result, own[label].name)
        for result, own in zip(results, lists, strict=True)
    ]
