"""Compare: four boxplots of each generator against real data."""

import streamlit as st
from leaklab.figures.text.measures import ALPHA, PANELS, describe

from leaklab.figures.arms import measures
from leaklab.figures.charts.compare import compare_chart
from leaklab.figures.text import tables
from leaklab.figures.text.verdicts import verdict
from pages.widgets import charts, frame, opened, study_form, text

shown = opened.open_result("Compare", study_form.FIRST_LOOK, opened.STUDIES)
mismatch = st.empty()
if result := shown.result:
    for warning in result.manifest.warnings:
        text.notice(warning, "warning")
    arms = opened.choose_group(result, shown.status.id)
    chart = compare_chart(result, arms)
    sentences = [verdict(result, metric, arms) for metric in PANELS]
    charts.show(chart, sentences, height=None if chart.panels[0].horizontal else 262)
    opened.remarks(result, warnings=False)
    with st.container(horizontal=True):
        for page in ("attacks", "synthetic", "sweep"):
            st.page_link(
                frame.path(page),
                icon=":material/arrow_forward:",
                query_params={"study": shown.status.id},
            )

    st.header("The numbers", anchor=False)
    means, tests, meanings = st.tabs(["Means and leaks", "Against real data", "What they mean"])
    with means:
        text.table(tables.summary_table(result, arms))
    with tests:
        text.table(tables.tests_table(result, arms))
        if not (overall := tables.overall_table(result, arms)).empty:
            text.say("One ANOVA across all the arms:")
            text.table(overall)
        text.small(
            f"A difference is significant below p = {ALPHA}. An attack's 25 values come from five "
            "models, so the ANOVA can be overconfident; the paired test uses the five fold means. "
            "Holm's adjustment allows for comparing several generators."
        )
    with meanings:
        for metric in tables.HEADLINE:
            if metric in measures(result):
                text.say(f"{describe(metric).title}. {describe(metric).explanation}")
else:
    opened.nothing_yet(shown.status)
study_form.controls(shown, mismatch, lists=False)
