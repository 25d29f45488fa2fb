"""The Learn page's third chapter: the study's method, shown on the `first-look` example."""

from collections.abc import Iterable
from string import ascii_uppercase

import numpy as np
import pandas as pd
import streamlit as st

from leaklab.data.stored import shipped_table
from leaklab.execution.results import Result
from leaklab.report import tables
from leaklab.report.arms import ShownArm, arms_of
from leaklab.report.charts import attacks, diagrams
from leaklab.report.charts.compare import compare_chart
from leaklab.report.words import number
from leaklab.utils.messages import InputError
from pages.widgets import backend, charts, controls, text
from pages.widgets.backend import cached
from pages.widgets.learn import Link, Step

_EXAMPLE, _WIDTH = "first-look", 860
_DOZEN = 12


def repeating() -> Link:
    result = _example()
    text.say(
        "A model leaks when it memorises, and it memorises what it sees again and again. So the "
        "study sets the amount of overfitting: it draws N people, the members, and repeats them "
        "until there are about M rows. Here it does so with a dozen real census rows."
    )
    left, right = st.columns(2, gap="large")
    with left:
        n = controls.slider("N, distinct people", "n", 1, _DOZEN, 4)
    with right:
        m = controls.slider("M, rows after repetition", "m", _DOZEN, 48, 20)
    members, repeated, shuffled = _draw(n, m)
    _people(f"Draw {n} of the 12", range(_DOZEN), members)
    _people(
        f"Repeat them floor({m} / {n}) = {m // n} times: {len(repeated)} rows", repeated, members
    )
    _people("Shuffle. This is all that the generator sees", shuffled, members)
    table = shipped_table(result.manifest.data["name"])
    rows = table.schema.decode(table.values[:: len(table.values) // _DOZEN][:_DOZEN])
    rows = rows[["AGEP", "SEX", "SCHL", "employed"]].set_axis(
        ["Age", "Sex", "Schooling", "Label"], axis=1
    )
    copies = pd.Series(repeated).value_counts().reindex(rows.index, fill_value=0)
    rows.insert(0, "Person", list(ascii_uppercase[:_DOZEN]))
    left, right = st.columns([5, 7], gap="large")
    with left:
        text.table(rows.assign(Copies=copies))
    with right:
        charts.show(cached(diagrams.overfitting_control_chart, result))
    return Link("500 people, 200 times each", "compare", {"n": 500})


def flow() -> Link:
    text.say(
        "The attacker never sees the generator, only the classifier trained on its output: the "
        "target. With no generator at all the target learns from the real rows, which gives "
        "the baseline. This is one of five folds; each holds out a different fifth of the table."
    )
    charts.show(cached(diagrams.data_flow_chart, _example()))
    return Link(
        "add a control that never saw the members",
        "compare",
        {"generators": ["cart", "disjoint"]},
    )


def membership() -> Link:
    result = _example()
    text.say(
        "A target is surer about people it has memorised, so its loss on them is lower. The "
        'attacker says "member" when the loss is below a threshold. Drag the threshold to get the '
        "best balanced accuracy. Then pick a generator, and watch the two distributions of losses."
    )
    arm = _choose_arm(result, "membership")
    edges = attacks.loss_thresholds(result, arm.name)
    places = {place: f"{edge:.3g}" for place, edge in enumerate(edges)}
    place = controls.pick("Loss threshold", "loss", places, len(edges) * 2 // 3, kind="slider")
    threshold = edges[place]
    _score(attacks.cut_losses(result, arm.name, threshold), "Members found")
    text.say(
        f"The study's attacker chooses its threshold on other people, and scores "
        f"{number(arm.score('mia')['mean'])} here. Guessing scores 0.5. An average hides who is "
        "exposed: stronger attacks, such as LiRA, name a few members with near certainty."
    )
    return Link("see whom LiRA picks out", "attacks", {"study": "census-generators"})


def attribute() -> Link:
    result = _example()
    share, group = (result.manifest.data[key] for key in ("protected_share", "protected"))
    text.say(
        f"Now the attacker guesses whether a person is in the protected group ({group}) from the "
        f"target's prediction alone. Only {share:.0%} of people are, so the attacker is almost "
        'never more than half sure. At a threshold of 0.5 it says "no" to nearly everyone and '
        f"scores 0.5, which looks safe. Drag the threshold down to about {share:.2f}."
    )
    arm = _choose_arm(result, "attribute")
    threshold = controls.slider("Probability threshold", "probability", 0.01, 0.6, 0.5, step=0.01)
    _score(attacks.cut_guesses(result, arm.name, threshold), "Protected people found")
    text.say(
        "The leak was there all along. Synthetic data does little against it, because a good "
        "generator keeps the very correlations that the attacker uses."
    )
    return Link("two defences that do help", "compare", {"study": "defence"})


def p_values() -> Link:
    result = _example()
    text.say(
        "Each p-value asks: if the generator and real data scored the same in truth, how often "
        "would their boxes sit this far apart? Below 0.01 the study calls the difference "
        "significant."
    )
    metrics = ("mia", "aia_strong")
    charts.show(compare_chart(result, metrics=metrics), width=_WIDTH, height=280)
    text.table(tables.tests_table(result, metrics=metrics))
    st.markdown(
        "- **It does not say how large the difference is.** Read the difference and its interval.\n"
        "- **A large p-value does not show that two scores are equal.** Five folds may be too "
        "few to detect a difference.\n"
        "- **It does not say that a generator is private.** Leaking less than real data is still "
        "leaking, and another attack may do better.\n"
        "- **It can be overconfident.** The ANOVA treats an attack's 25 scores as independent, but "
        "they come from five models. A paired test uses one mean per fold, and the Compare page "
        "says when the two tests disagree."
    )
    return Link("another seed, and watch the p-values move", "compare", {"seed": 1})


STEPS: dict[str, Step] = {
    "1. N and M": repeating,
    "2. The data flow": flow,
    "3. Membership": membership,
    "4. The attribute": attribute,
    "5. The p-value": p_values,
}


def _example() -> Result:
    result = backend.result(_EXAMPLE)
    if result is None:
        raise InputError(f"The example '{_EXAMPLE}' is missing. Install LeakLab again.")
    return result


def _people(heading: str, people: Iterable[int], members: list[int]) -> None:
    chips = "".join(
        f'<span class="lab-person {"" if k in members else "out"}" style="--hue: {k * 30}">'
        f"{ascii_uppercase[k]}</span>"
        for k in people
    )
    st.html(f'<b>{heading}</b><div class="lab-people">{chips}</div>')


def _choose_arm(result: Result, step: str) -> ShownArm:
    """Let the visitor pick a generator for this step. Each step starts at real data."""
    arms = {arm.generator: arm for arm in arms_of(result)}
    titles = {name: arm.label for name, arm in arms.items()}
    return arms[controls.pick("Generator", f"{step}.generator", titles, kind="buttons")]


def _score(cut: attacks.Cut, found: str) -> None:
    with st.container(horizontal=True):
        st.metric(found, number(cut.found, percent=True))
        st.metric("False positives", number(cut.mistaken, percent=True))
        st.metric("Balanced accuracy", number(cut.accuracy))
    charts.show(cut.chart, width=_WIDTH, height=270)


def _draw(n: int, m: int) -> tuple[list[int], list[int], list[int]]:
    """Make a teaching example of overfitting control: draw `n` of 12 people, and repeat them.

    Returns the members, the members repeated `m // n` times, and those rows shuffled.
    """
    rng = np.random.default_rng(0)
    members = np.sort(rng.permutation(_DOZEN)[:n])
    repeated = np.tile(members, m // n)
    return members.tolist(), repeated.tolist(), rng.permutation(repeated).tolist()
