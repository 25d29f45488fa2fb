"""Synthetic data: a generator's output beside the real members."""

import streamlit as st

from leaklab.figures.arms import Arm
from leaklab.figures.charts import synthetic
from leaklab.figures.text.words import number
from leaklab.runs.results import Result
from pages.widgets import charts, frame, opened, text


def columns(result: Result, arm: Arm) -> None:
    names = list(synthetic.column_scores(result, arm.name).index)
    meanings = result.manifest.data.get("descriptions", {})
    chosen = st.multiselect(
        "Columns, the least similar first",
        names,
        names[: synthetic.MOST_COLUMNS],
        lambda name: f"{name}: {meanings[name]}" if name in meanings else name,
        wrap=True,
    )
    if chosen:
        charts.show(synthetic.columns_chart(result, arm, chosen))


def pairs(result: Result, arm: Arm) -> None:
    charts.show(synthetic.pairs_chart(result, arm))
    if scores := synthetic.pair_scores(result, arm.name):
        first, second = st.selectbox(
            "One pair, the least similar first",
            list(scores),
            format_func=lambda pair: f"{pair[0]} and {pair[1]} ({number(scores[pair])})",
            width=420,
        )
        charts.show(synthetic.pair_chart(result, arm, first, second))


def rows(result: Result, arm: Arm) -> None:
    from leaklab.figures.export.sheets import to_csv
    from leaklab.store.records import synthetic_table

    if (table := synthetic_table(result, frame.store().home, arm.name)) is None:
        return opened.recompute(shown.status)
    text.notice("Synthetic rows can be copies of real people. See Attacks before sharing them.")
    st.download_button(
        f"Download all {len(table):,} rows",
        lambda: to_csv(table),
        f"synthetic-{arm.generator}.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
    )
    return text.table(table.head(15))


shown = opened.open_result("Synthetic data", "every-generator", opened.STUDIES, follow=True)
if result := shown.result:
    arms = opened.choose_group(result, shown.status.id)
    view = opened.choose_view(["Columns", "Pairs", "Protected group", "Training", "The rows"])
    made = {arm.name: arm for arm in synthetic.synthetic_arms(result, arms)}
    if view == "Protected group":
        charts.show(synthetic.groups_chart(result, arms))
    elif view == "Training":
        chart = synthetic.training_chart(result, arms)
        charts.show(chart) if chart else text.notice("No generator here trains in epochs.")
    elif not made:
        text.notice("This study has no synthetic table to show. Choose a generator on Compare.")
    else:
        name = st.selectbox("Generator", made, format_func=lambda name: made[name].label, width=420)
        {"Columns": columns, "Pairs": pairs, "The rows": rows}[view](result, made[name])
    opened.remarks(result)
else:
    opened.nothing_yet(shown.status)
