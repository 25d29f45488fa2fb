"""Release: a mechanism that keeps the useful data and hides a secret (PPAN)."""

import streamlit as st

from leaklab.figures.charts import release
from leaklab.figures.text.words import number
from leaklab.release.settings import Release
from leaklab.runs.results import Result
from pages.widgets import charts, fields, opened, text, training_form

_SOURCES = {"digits": "Digits", "gaussian": "Correlated Gaussians", "pair": "A symmetric pair"}
_OWN = {"digits": ("wiring", "loss"), "gaussian": ("correlation",), "pair": ("symbols", "mismatch")}


def ask(form: fields.Form) -> bool:
    source = form.choose("source", _SOURCES)
    form.pills("sees", {"useful": "The useful data", "both": "The secret too"})
    form.numbers("weights")
    form.numbers("budgets")
    text.small("Each weight or budget is one point. With none, a usual curve is trained.")
    form.ask(*_OWN[source])
    return bool(source == "digits")


def digits(result: Result) -> None:
    mechanisms = list(dict.fromkeys(result.frames["tradeoff"]["mechanism"]))
    left, right = charts.grid("choice", 2)
    mechanism = left.segmented_control(
        "Mechanism", mechanisms, default=mechanisms[0], required=True
    )
    rows = release.points(result, mechanism)
    places = dict(zip(rows["point"], map(number, rows["distortion"]), strict=True))
    point = list(places)[len(places) // 2]
    if len(places) > 1:
        point = right.select_slider("Distortion", places, point, places.__getitem__)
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
    opened.remarks(result)
    text.table(release.table(result))
    text.small(release.methods(result))
else:
    opened.nothing_yet(shown.status)
training_form.controls(Release, shown, mismatch, ask)
