"""The Wiretap page: a learnt code sends an image to Bob, and hides its label from Eve."""

import streamlit as st

from leaklab.adversarial.settings import Wiretap
from leaklab.execution.results import Result
from leaklab.report.arms import rows_of
from leaklab.report.charts import wiretap
from leaklab.report.charts.diagrams import wiretap_chart
from pages.widgets import charts, controls, opened, run_forms, text
from pages.widgets.backend import cached
from pages.widgets.controls import Form

_LOSSES = {"cross-entropy": "Cross-entropy", "equalise": "Equalise"}


def ask(form: Form) -> list[str]:
    names = ["bob_snr_db", "eve_snr_db", "uses", "weights"]
    form.ask(*names)
    form.choose("losses", _LOSSES, kind="buttons")
    return [*names, "losses", "digits"]


def codes(result: Result) -> None:
    losses = {name: _LOSSES[name] for name in result.frames["tradeoff"]["loss"]}
    left, right = controls.grid("choice", 2)
    with left:
        loss = controls.pick("Privacy loss", "loss", losses, kind="buttons")
    rows = rows_of(result, "tradeoff", loss=loss)
    points = dict(zip(rows["weight"].tolist(), rows["point"].tolist(), strict=True))
    with right:
        weights, middle = {w: f"{w:g}" for w in points}, list(points)[len(points) // 2]
        point = points[controls.pick("Privacy weight", "weight", weights, middle, kind="slider")]
    text.say(cached(wiretap.point_verdict, result, point))
    charts.show_digits(*cached(wiretap.point_charts, result, point))
    st.header("What privacy costs Bob", anchor=False)
    text.say(cached(wiretap.verdict, result))
    drawn = [cached(wiretap.tradeoff_chart, result), cached(wiretap.channels_chart, result, loss)]
    for cell, chart in zip(controls.grid("point", 2), drawn, strict=True):
        with cell:
            charts.show(chart, width=charts.WIDTH // 2, height=360)
    st.header("Why a label is easier to steal than an image", anchor=False)
    text.say(
        f"{wiretap.PROPOSITION} Many wrong images have the right label as well. So a channel that "
        "is too poor for pictures can still give the secret away."
    )
    if measured := cached(wiretap.proposition_chart, result, loss):
        text.say(cached(wiretap.proposition_verdict, result, point))
        charts.show(measured, height=300)


shown = opened.open_result("Wiretap", "wiretap", ("wiretap",))
text.say(
    "Alice encodes a digit into a few channel symbols. Bob hears them through noise and rebuilds "
    "the image. Eve hears them through noise of her own, and only wants to know which digit it was."
)
if result := shown.result:
    charts.show(cached(wiretap_chart, result))
    codes(result)
    opened.details(result, "Every code, and the method")
run_forms.training_sidebar(Wiretap, shown, ask)
