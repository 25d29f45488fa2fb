"""Synthetic data: a generator's output beside the real members."""

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.arms import ShownArm
from leaklab.report.charts import synthetic
from leaklab.report.charts.sweep import epochs_chart, training_chart
from leaklab.report.sentences import about_table
from leaklab.report.words import number
from leaklab.storage import records
from pages.widgets import backend, charts, controls, files, opened, running, selection, text
from pages.widgets.backend import cached

_PREVIEW = 15
_NOTICES: dict[str, text.Severity] = {
    "leak": "error",
    "trace": "info",
    "none found": "info",
}
"""The kind of notice above a table's download, by its membership finding. Others get a warning."""


def columns(result: Result, arm: ShownArm) -> None:
    names = list(cached(synthetic.column_scores, result, arm.name).index)
    options = text.column_titles(names, result.manifest.data.get("descriptions", {}))
    default = names[: synthetic.MAX_COLUMNS]
    if chosen := controls.several("Columns, the least similar first", "columns", options, default):
        charts.show(cached(synthetic.columns_chart, result, arm, chosen))


def pairs(result: Result, arm: ShownArm) -> None:
    charts.show(cached(synthetic.pairs_chart, result, arm))
    if scores := cached(synthetic.pair_scores, result, arm.name):
        meanings = result.manifest.data.get("descriptions", {})
        ids = {" and ".join(pair): pair for pair in scores}
        options = {
            name: f"{' and '.join(meanings.get(one, one) for one in pair)} ({number(scores[pair])})"
            for name, pair in ids.items()
        }
        pair = ids[controls.pick("One pair, the least similar first", "pair", options, width=520)]
        charts.show(cached(synthetic.pair_chart, result, arm, *pair))


def rows(result: Result, arm: ShownArm) -> None:
    from leaklab.report.export import people

    if (table := records.synthetic_table(result, backend.store().paths, arm.name)) is None:
        running.offer_records(shown.status)
        return
    kind = _NOTICES.get(arm.findings.membership.state, "warning")
    text.notice(cached(about_table, result, arm.name), kind)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(f"Download all {table.size:,} rows:", width="content")
        for form in people.formats_for(table):
            title, media = people.TABLE_FORMATS[form]
            if st.button(title, icon=files.ICON):
                name = f"synthetic-{arm.generator}.{form}"
                files.download(people.table_file(table, form), name, media)
    text.points("How it differs from the source", people.table_remarks(table))
    label = "Show the first rows, which can be copies of real people"
    if controls.reveal(label, shown.status.id + arm.name):
        text.table(table.text(_PREVIEW))


opened.keep_latest_open()
shown = opened.open_result("Synthetic data", "census-generators", opened.STUDIES)
if result := shown.result:
    opened.alerts(result)
    with (bar := selection.bar()):
        view = controls.tabs(["Columns", "Pairs", "Protected group", "Training", "The rows"])
        group = selection.choose_group(result, kind="menu", **selection.compact("groups", 300))
    made = {arm.name: arm for arm in cached(synthetic.synthetic_arms, result, group)}
    if view == "Protected group":
        chart = cached(synthetic.groups_chart, result, group)
        charts.show(chart, otherwise="There is no sensitive attribute here.")
    elif view == "Training":
        chart = cached(training_chart, result, group)
        charts.show(chart, otherwise="No generator here trains in epochs.")
        charts.show(cached(epochs_chart, result, group))
    elif not made:
        text.notice("This study has no synthetic table. Add a generator on the Compare page.")
    else:
        with bar:
            name = selection.choose_arm(
                result, list(made), **selection.compact("manufacturing", 300)
            )
        {"Columns": columns, "Pairs": pairs, "The rows": rows}[view](result, made[name])
    text.footnotes(result.manifest.notes)
