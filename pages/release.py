"""The Release page: a privacy-preserving adversarial network (PPAN) hides a secret in data."""

import streamlit as st

from leaklab.adversarial.settings import Release
from leaklab.execution.results import Result
from leaklab.report.charts import release
from leaklab.report.charts.diagrams import mechanism_chart
from leaklab.report.words import number
from pages.widgets import charts, controls, opened, run_forms, text
from pages.widgets.backend import cached
from pages.widgets.controls import Form

_SOURCES = {"digits": "Digits", "gaussian": "Correlated Gaussians", "pair": "A symmetric pair"}
_OWN = {"digits": ("wiring", "loss"), "gaussian": ("correlation",), "pair": ("symbols", "mismatch")}


def ask(form: Form) -> list[str]:
    source = form.choose("source", _SOURCES)
    form.choose("sees", {"useful": "The useful data", "both": "The secret too"}, kind="buttons")
    form.ask("weights", "budgets")
    text.small(
        "Each weight or budget gives one point on the curve. Leave them empty to use the defaults."
    )
    form.ask(*_OWN[source])
    names = ["source", "sees", "weights", "budgets", *_OWN[source]]
    return [*names, "digits"] if source == "digits" else names


def digits(result: Result) -> None:
    """Show the digits' trade-off curves, and then the released images at one chosen point."""
    curves = cached(release.curves, result)
    ranking = st.container()
    st.header("Look at one point", anchor=False)
    titles = {name: curve.title for name, curve in curves.items()}
    name = controls.pick("Mechanism", "mechanism", titles, kind="buttons")
    rows = cached(release.points, result, name)
    places = dict(zip(rows["point"].tolist(), map(number, rows["distortion"]), strict=True))
    middle = list(places)[len(places) // 2]
    point = controls.pick("Distortion", f"point.{name}", places, middle, kind="slider")
    with ranking:
        left, right = st.columns([3, 2], gap="large")
        with left:
            charts.show(cached(release.tradeoff_chart, result, point), height=440, width=620)
        with right:
            text.points("Whose curve is which", cached(release.whose_curves, result))
            text.points("What they show", cached(release.comparisons, result))
    text.say(cached(release.point_verdict, result, point))
    charts.show_digits(*cached(release.point_charts, result, point))
    st.header("What the noise does", anchor=False)
    digit = controls.pick("Digit", "digit", {k: str(k) for k in range(10)}, 3, kind="buttons")
    charts.show(cached(release.noise_chart, result, point, digit))


shown = opened.open_result("Release", "release-digits", ("release",))
text.say(
    "Can an image be released without giving its digit away? A mechanism changes each image as "
    "little as it can, while an adversary tries to read the digit from the result. The Gaussian "
    "and symmetric-pair examples test this training on data whose best trade-off is known."
)
if result := shown.result:
    if release.has_digits(result):
        digits(result)
    else:
        text.notice(cached(release.verdict, result))
        charts.show(cached(release.tradeoff_chart, result), height=420)
    st.header("How it works", anchor=False)
    charts.show(cached(mechanism_chart, result))
    opened.details(result, "Every point, and the method")
run_forms.training_sidebar(Release, shown, ask)
