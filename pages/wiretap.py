"""Wiretap: a code that carries an image to Bob and hides its label from Eve."""

import pandas as pd
import streamlit as st

from leaklab.adversarial.settings import Wiretap
from leaklab.execution.results import Result
from leaklab.report.arms import rows_of
from leaklab.report.charts import wiretap
from leaklab.report.charts.release import guesses
from pages.widgets import charts, controls, opened, running, text, training_form
from pages.widgets.fields import Form

_WORKED_CASE = pd.DataFrame(
    {
        "Alice sent": ["a thin 1", "a bold 1", "a thin 7", "a bold 7"],
        "Eve decodes": ["a thin 1", "a thin 1", "a bold 7", "a bold 1"],
        "Image right": ["yes", "no", "no", "no"],
        "Label right": ["yes", "yes", "yes", "no"],
    }
)


_LOSSES = {"cross-entropy": "Cross-entropy", "equalise": "Equalise"}


def ask(form: Form) -> list[str]:
    names = ["bob_snr_db", "eve_snr_db", "uses", "weights"]
    form.ask(*names)
    form.several("losses", _LOSSES, kind="buttons")
    return [*names, "losses", "digits"]


def codes(result: Result) -> None:
    losses = {name: _LOSSES[name] for name in result.frames["tradeoff"]["loss"]}
    left, right = charts.grid("choice", 2)
    with left:
        loss = controls.pick("Privacy loss", "loss", losses, kind="buttons")
    rows = rows_of(result, "tradeoff", loss=loss)
    points = dict(zip(rows["weight"].tolist(), rows["point"].tolist(), strict=True))
    with right:
        weights, middle = {w: f"{w:g}" for w in points}, list(points)[len(points) // 2]
        point = points[controls.pick("Privacy weight", "weight", weights, middle, kind="slider")]
    text.say(wiretap.point_verdict(result, point))
    drawn = [*wiretap.point_charts(result, point), wiretap.tradeoff_chart(result)]
    drawn.append(wiretap.channels_chart(result, loss))
    for place, cell in enumerate(charts.grid("point", 4)):
        with cell:
            charts.show(drawn[place], width=charts.WIDTH // 2, height=270 if place < 2 else 330)
            if place == 0:
                names = [f"Eve guesses {k}" for k in range(1, len(guesses(result, point)) + 1)]
                heard = pd.DataFrame(guesses(result, point), names)
                text.table(heard.reset_index(names="Alice sent"))
    text.notice(wiretap.verdict(result))


shown = opened.open_result("Wiretap", "wiretap", ("wiretap",))
mismatch = st.empty()
text.say(
    "Alice encodes a digit into a few channel symbols. Bob hears them through noise and rebuilds "
    "the image. Eve hears them through noise of her own, and only wants to know which digit it was."
)
if result := shown.result:
    codes(result)
    opened.alerts(result)
    text.footnotes(result.manifest.notes)
    text.table(wiretap.table(result))
    text.small(wiretap.methods(result))
else:
    opened.nothing_yet(shown.status)
st.header("Why a label is easier to steal than an image", anchor=False)
text.say(
    "The label is a function of the image. Whoever gets the image right gets the label right too, "
    "and many wrong images still carry the right label. Suppose there are only four images:"
)
text.table(_WORKED_CASE)
text.say(
    "Eve recovers one image in four, but three labels in four. So a channel that is too poor for "
    "pictures can still give the secret away, and the code has to hide it on purpose."
)
if training_form.sidebar(Wiretap, shown, ask):
    running.differs(mismatch)
