"""Sweep: the four measures as one setting changes."""

import streamlit as st

from leaklab.figures.arms import measures
from leaklab.figures.charts import sweep
from pages.widgets import charts, opened, study_form, text

_SHORT = {"n": "N", "m": "M", "epochs": "Epochs", "epsilon": "ε"}

shown = opened.open_result("Sweep", "tree-sweep", ("study",))
mismatch = st.empty()
if not (result := shown.result):
    opened.nothing_yet(shown.status)
elif not (axes := sweep.sweep_axes(result)):
    text.notice("This study has one value of each setting so far. Add values of N or M and run it.")
else:
    axis = axes[0]
    if len(axes) > 1:
        axis = st.segmented_control(
            "Across", axes, default=axis, required=True, format_func=_SHORT.__getitem__
        )
    charts.show(sweep.sweep_chart(result, axis), height=310)
    opened.remarks(result)
    if "mia" in measures(result):
        st.header("Good enough to use, and still leaking?", anchor=False)
        left, right = charts.grid("floors", 2)
        utility = left.slider("Utility floor", 0.5, 1.0, sweep.FLOOR, 0.01)
        quality = right.slider(
            "Label fidelity floor",
            0.5,
            1.0,
            sweep.FLOOR,
            0.01,
            help="It stands in for quality, since even shuffled columns pass SDMetrics' score.",
        )
        text.say(sweep.floors_verdict(result, utility, quality))
        charts.show(sweep.tradeoff_chart(result, axis, utility_floor=utility), height=360)
        text.table(sweep.floors_table(result, utility, quality))
study_form.controls(shown, mismatch, lists=True)
