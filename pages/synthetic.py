"""Synthetic data: a generator's output beside the real members."""

from leaklab.execution.results import Result
from leaklab.report.arms import ShownArm
from leaklab.report.charts import synthetic
from leaklab.report.charts.sweep import epochs_chart, training_chart
from leaklab.report.words import number
from pages.widgets import charts, controls, opened, records, selection, text
from pages.widgets.frame import once


def columns(result: Result, arm: ShownArm) -> None:
    names = list(once(synthetic.column_scores, result, arm.name).index)
    options = text.column_titles(names, result.manifest.data.get("descriptions", {}))
    default = names[: synthetic.MAX_COLUMNS]
    if chosen := controls.several("Columns, the least similar first", "columns", options, default):
        charts.show(once(synthetic.columns_chart, result, arm, chosen))


def pairs(result: Result, arm: ShownArm) -> None:
    charts.show(once(synthetic.pairs_chart, result, arm))
    if scores := once(synthetic.pair_scores, result, arm.name):
        meanings = result.manifest.data.get("descriptions", {})
        ids = {" and ".join(pair): pair for pair in scores}
        options = {
            name: f"{' and '.join(meanings.get(one, one) for one in pair)} ({number(scores[pair])})"
            for name, pair in ids.items()
        }
        pair = ids[controls.pick("One pair, the least similar first", "pair", options, width=520)]
        charts.show(once(synthetic.pair_chart, result, arm, *pair))


def rows(result: Result, arm: ShownArm) -> None:
    records.synthetic_rows(result, shown.status, arm.name)


opened.follow()
shown = opened.open_result("Synthetic data", "census-generators", opened.STUDIES)
if result := shown.result:
    opened.alerts(result)
    with (bar := selection.bar()):
        view = controls.tabs(["Columns", "Pairs", "Protected group", "Training", "The rows"])
        group = selection.choose_group(result, kind="menu", **selection.compact("groups", 300))
    made = {arm.name: arm for arm in once(synthetic.synthetic_arms, result, group)}
    if view == "Protected group":
        chart = once(synthetic.groups_chart, result, group)
        charts.show(chart) if chart else text.notice("There is no sensitive attribute here.")
    elif view == "Training":
        chart = once(training_chart, result, group)
        charts.show(chart) if chart else text.notice("No generator here trains in epochs.")
        charts.show(once(epochs_chart, result, group))
    elif not made:
        text.notice("This study has no synthetic table. Add a generator on the Compare page.")
    else:
        with bar:
            looks = selection.compact("manufacturing", 300)
            name = selection.choose_arm(result, list(made), **looks)
        {"Columns": columns, "Pairs": pairs, "The rows": rows}[view](result, made[name])
    text.footnotes(result.manifest.notes)
