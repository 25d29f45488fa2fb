"""Release: a mechanism that keeps the useful data and hides a secret (PPAN)."""

import streamlit as st

from leaklab.adversarial.settings import Release
from leaklab.execution.results import Result
from leaklab.report.charts import release
from leaklab.report.words import number
from pages.widgets import charts, controls, opened, running, text, training_form
from pages.widgets.fields import Form

_SOURCES = {"digits": "Digits", "gaussian": "Correlated Gaussians", "pair": "A symmetric pair"}
_OWN = {"digits": ("wiring", "loss"), "gaussian": ("correlation",), "pair": ("symbols", "mismatch")}


def ask(form: Form) -> list[str]:
    source = form.pick("source", _SOURCES)
    form.several("sees", {"useful": "The useful data", "both": "The secret too"}, kind="buttons")
    form.ask("weights", "budgets")
    text.small("Each weight or budget is one point. With none, a usual curve is trained.")
    form.ask(*_OWN[source])
    names = ["source", "sees", "weights", "budgets", *_OWN[source]]
    return [*names, "digits"] if source == "digits" else names


def digits(result: Result) -> None:
    mechanisms = {
        one: release.mechanism_title(one) for one in result.frames["tradeoff"]["mechanism"]
    }
    left, right = charts.grid("choice", 2)
    with left:
        mechanism = controls.pick("Mechanism", "mechanism", mechanisms, kind="buttons")
    rows = release.points(result, mechanism)
    places = dict(zip(rows["point"].tolist(), map(number, rows["distortion"]), strict=True))
    with right:
        middle = list(places)[len(places) // 2]
        point = controls.pick("Distortion", f"point.{mechanism}", places, middle, kind="slider")
    text.say(release.point_verdict(result, point))
    pictures, confusion = release.point_charts(result, point)
    left, right = charts.grid("point", 2)
    with left:
        charts.show(pictures, width=charts.WIDTH // 2, height=270)
    with right:
        charts.show(confusion, width=charts.WIDTH // 2, height=270)
    text.notice(release.verdict(result))
    charts.show(release.tradeoff_chart(result, point), height=380)


shown = opened.open_result("Release", "release-digits", ("release",))
mismatch = st.empty()
text.say(
    "A mechanism turns useful data into a release that stays close to it, while an adversary tries "
    "to guess a secret from the release. They train against each other. For digits the useful data "
    "is the image and the secret is which digit it shows. Open the Gaussian and pair examples to "
    "see the same training reach a known optimum."
)
if result := shown.result:
    if release.has_digits(result):
        digits(result)
    else:
        text.notice(release.verdict(result))
        charts.show(release.tradeoff_chart(result), height=420)
    opened.alerts(result)
    text.footnotes(result.manifest.notes)
    text.table(release.table(result))
    text.small(release.methods(result))
else:
    opened.nothing_yet(shown.status)
if training_form.sidebar(Release, shown, ask):
    running.differs(mismatch)
