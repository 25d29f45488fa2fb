"""The Learn page's second chapter: five misleading results, each beside the honest figure."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

import pandas as pd
import streamlit as st

from leaklab.attacks import ORIGINAL
from leaklab.generators import FLOOR
from leaklab.metrics.statistics import ALPHA
from leaklab.models.targets import TARGETS
from leaklab.plots.chart import Box, Panel, Rule
from leaklab.plots.palette import FOCUS, REST
from leaklab.report.arms import ShownArm, arms_of
from leaklab.report.charts.compare import box_panel
from leaklab.report.words import in_sentence, number, p_value
from leaklab.storage import precomputed_grid
from leaklab.utils.messages import share
from pages.widgets import controls, live_html, text
from pages.widgets.learn import Link, Step, arms, ask, lesson, repeats
from pages.widgets.live_html import Scale

_LOSS = ORIGINAL[0]
_ORIGINAL_MIA = 0.54  # The original study's membership attack score, with CTGAN on Alabama.


class Side(NamedTuple):
    """One side of a comparison: a number, its meaning, its conclusion, and a picture as HTML."""

    figure: str
    meaning: str
    conclusion: str
    picture: str


def weak_attacker() -> Link:
    metric = f"{_LOSS}_auc"
    quiet = [
        arm
        for arm in _synthetic_arms()
        if not {arm.state(metric), arm.state(_LOSS)} & {"leak", "trace"}
    ]
    arm = max(quiet, key=lambda one: one.mean(f"{one.strongest}_auc"))
    best, scale = f"{arm.strongest}_auc", Scale(0.44, 1.02)
    ask("The attack found nothing. Is the data safe to publish?", _setting(arm))
    _compare(
        "weak",
        "Send in the strongest attacker",
        Side(
            number(arm.mean(metric)),
            "The loss attack's AUC",
            "No better than guessing, so nothing leaks.",
            _boxes([arm], metric, scale),
        ),
        Side(
            number(arm.mean(best)),
            "The strongest attack's AUC",
            "It attacks the same members and the same synthetic table.",
            _boxes([arm], best, scale),
        ),
        "The model gives little away, but the table does, and the loss attack never looks at the "
        "table. When one attack finds nothing, another may still find a leak. This is the clearest "
        "such case among the lesson's studies.",
    )
    return Link("every attack on every generator", "attacks", {"study": "census-generators"})


def average() -> Link:
    modest = [arm for arm in _synthetic_arms() if arm.mean(f"{arm.strongest}_auc") < 0.8]
    arm = max(modest, key=lambda one: one.mean(f"{one.strongest}_tpr_1pct"))
    auc, rate = f"{arm.strongest}_auc", arm.score(f"{arm.strongest}_tpr_1pct")
    ask("On average the attacker is often wrong. Is everyone fairly safe?", _setting(arm))
    _compare(
        "average",
        "Look at the most exposed",
        Side(
            number(arm.mean(auc)),
            "The strongest attack's AUC, over all members",
            "A modest edge over guessing, shared among everyone.",
            _boxes([arm], auc, Scale(0.44, 1.02)),
        ),
        Side(
            share(rate["mean"]),
            "of members are picked out, while 1% of non-members are accused",
            f"That is {rate['mean'] / rate['chance']:.0f} times what guessing finds.",
            _dots(k < round(100 * rate["mean"]) for k in range(100)),
        ),
        "A leak is not shared evenly. People with rare values stand out from the rest, and an "
        "average over the crowd hides them. Each dot is 1% of the members.",
    )
    return Link(
        "who is exposed", "attacks", {"study": "census-generators", "view": "Who is exposed"}
    )


def quality() -> Link:
    result = precomputed_grid.read(precomputed_grid.SHUFFLED)
    shown = arms_of(result)
    shuffled = next(arm for arm in shown if arm.entry is FLOOR)
    ask(
        f"A generator scores {shuffled.mean('quality'):.0%} for quality. Is its table any good?",
        "SDMetrics' quality score compares each column, and each pair of columns, with the real "
        'ones. This "generator" only shuffles each column of the real table on its own.',
    )
    _compare(
        "quality",
        "Train a model on it",
        Side(
            number(shuffled.mean("quality")),
            "Quality of shuffled columns",
            "Nearly as good as real data.",
            _boxes(shown, "quality", Scale(0, 1.03), ruled=False),
        ),
        Side(
            number(shuffled.mean("utility")),
            "Utility of a model trained on them",
            "Guessing scores 0.5.",
            _boxes(shown, "utility", Scale(0.42, 1.03)),
        ),
        "Every column has the right values, and no row means anything. So LeakLab draws the score "
        "of shuffled columns as the chance line of quality, and reads utility beside it.",
    )
    return Link("quality beside its chance line", "compare", {"study": precomputed_grid.SHUFFLED})


def anova() -> Link:
    tests = lesson().frames["redrawn"]
    draws, n = tests["draws"].iloc[0], tests["n"].iloc[0]
    ask(
        "The ANOVA says that two studies differ. Do they?",
        f"Here are {draws} studies that differ only in which {n:,} real people were drawn as "
        f"members. Each dot is one of their {len(tests)} pairs, tested on the loss attack's score. "
        f"At p < {ALPHA}, about {ALPHA * len(tests):.0f} should come out as different.",
    )

    def side(column: str, meaning: str, conclusion: str) -> Side:
        alarms = (tests[column] < ALPHA).sort_values(ascending=False)
        return Side(f"{alarms.sum()} of {len(tests)}", meaning, conclusion, _dots(alarms))

    _compare(
        "anova",
        "Count each model once",
        side(
            "anova_p",
            "pairs differ, by an ANOVA on 25 values per study",
            f"The smallest p-value among them: {p_value(tests['anova_p'].min())}.",
        ),
        side("paired_p", "differ, by a paired test on 5 folds", "Each model counts once."),
        "Each study's 25 values come from only five models, scored on five splits each. An ANOVA "
        "takes them for 25 independent trials. Compare gives both tests, and says when they "
        "disagree.",
    )
    return Link("both tests, side by side", "compare", {"view": "Numbers"})


def repeated_members() -> Link:
    scores = lesson().frames["repeated"]
    listed = scores["listed"].max()
    ask(
        "Can an attack find a leak that is not there?",
        f"This model learnt from other people altogether, so it knows nothing of the "
        f'{scores["n"].iloc[0]:,} "members". The attacker trains a forest on their losses, with '
        f"each member listed {listed} times as in the repeated table, and tests it on a random "
        "fifth of that list.",
    )

    def side(times: int, name: str, conclusion: str) -> Side:
        values: pd.Series = scores.loc[scores["listed"] == times, "value"]
        box = Box(name, values, FOCUS if times > 1 else REST)
        picture = live_html.boxes(
            Panel(marks=[box], rules=[Rule(0.5, "chance")]), Scale(0.46, 0.62)
        )
        return Side(number(values.mean()), "The attack's balanced accuracy", conclusion, picture)

    _compare(
        "repeated",
        "List each member once",
        side(listed, f"Listed {listed} times", "Clearly above guessing: a leak."),
        side(1, "Listed once", "Nobody is on both sides of the split."),
        "Copies of one person fall on both sides of the attacker's own split, so it is the "
        f"attacker that memorises. The original study reports {_ORIGINAL_MIA} for CTGAN, where "
        "LeakLab finds about 0.50 on another state's table. This shows that such an effect can "
        "arise, and not that it arose there.",
    )
    return Link("the original study's settings", "compare", {"study": "original"})


STEPS: dict[str, Step] = {
    "A weak attacker": weak_attacker,
    "An average": average,
    "A quality score": quality,
    "An ANOVA": anova,
    "Repeated members": repeated_members,
}


def _synthetic_arms() -> list[ShownArm]:
    return [arm for arm in arms().values() if arm.synthetic]


def _setting(arm: ShownArm) -> str:
    n, m, target = (arm.settings[key] for key in ("n", "m", "target"))
    return (
        f"{arm.entry.title} made a synthetic table from {n:,} people, each seen "
        f"{repeats()[m // n]}. The model trained on it is a {in_sentence(TARGETS[target].title)}."
    )


def _boxes(shown: list[ShownArm], metric: str, scale: Scale, ruled: bool = True) -> str:
    result = shown[0].result
    drawn = box_panel(result, arms_of(result, [arm.name for arm in shown]), metric, False)
    boxes = [Box(box.name, box.values, box.style) for box in drawn.marks if isinstance(box, Box)]
    return live_html.boxes(Panel(marks=boxes, rules=drawn.rules if ruled else ()), scale)


def _dots(marked: Iterable[bool]) -> str:
    dots = "".join("<i class=marked></i>" if one else "<i></i>" for one in marked)
    return f'<div class="lab-dots" aria-hidden="true">{dots}</div>'


def _compare(name: str, switch: str, misleading: Side, honest: Side, moral: str) -> None:
    """Draw the misleading side, and a switch that adds the honest side and the moral."""
    shown = controls.toggle(switch, f"honest.{name}")
    hidden = '<section class="lab-side hidden"><b>?</b>Make a guess, then use the switch.</section>'
    second = _side("honest", "The honest figure", honest) if shown else hidden
    first = _side("misleading", "The misleading figure" if shown else "What you see", misleading)
    st.html(f'<div class="lab-picture lab-sides">{first}{second}</div>')
    if shown:
        text.say(moral)


def _side(kind: str, heading: str, side: Side) -> str:
    return (
        f'<section class="lab-side {kind}"><small>{heading}</small><p><b>{escape(side.figure)}</b> '
        f"{escape(side.meaning)}</p>{side.picture}<p>{escape(side.conclusion)}</p></section>"
    )
