"""Which setting to use: for publishing a table, and for demonstrating a leak."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, ShownArm, arms_of, grouped
from leaklab.report.measures import leakage_metric
from leaklab.report.sentences import WEAK, label, names_of, why
from leaklab.report.words import figure, number, paragraph

FLOOR = 0.7
"""The lowest utility and quality that the original study accepted as useful (its "floor")."""
FLATTERY = (
    "The best of several settings may owe part of its score to luck. Confirm it with a new seed."
)
_TO_PUBLISH = "To publish: which setting is useful and does not leak?"
_TO_DEMONSTRATE = "To demonstrate a leak: which setting is useful and leaks?"
_DECIDED = ("leak", "trace", "none found")


@dataclass(frozen=True)
class Choice:
    """A recommendation that answers `question`. `arm` names the chosen arm, if any qualifies."""

    question: str
    text: str
    caveat: str = ""
    arm: str | None = None


def best_setting(result: Result, arms: Chosen = None) -> Choice:
    """The most useful generator and setting with no membership leak found, or else with a trace."""
    return _to_publish(
        [arm for arm in _contenders(result, arms) if _is_useful(arm)], "beats chance"
    )


def sweep_answers(
    result: Result, floor: float | None = None, arms: Chosen = None, fidelity: float | None = None
) -> list[Choice]:
    """Recommend two settings: the useful one that leaks most, and the best one to publish.

    A setting counts as useful if its utility reaches `floor` (by default `default_floor`), and its
    label fidelity reaches `fidelity` (by default the same value).
    """
    floor = default_floor(result) if floor is None else floor
    floors = floor, floor if fidelity is None else fidelity
    useful = [arm for arm in _contenders(result, arms) if _is_useful(arm) and _passes(arm, *floors)]
    bar = f"reaches the floor of {floor:g}"
    return [_to_demonstrate(useful, bar), _to_publish(useful, bar)]


def best_tradeoffs(arms: Sequence[ShownArm], attack: str | None = None) -> list[ShownArm]:
    """The useful arms on the Pareto front of utility and leakage.

    Leakage below chance counts as chance.
    """
    places = {}
    for arm in arms:
        leakage, decided = arm.score(leakage_metric(arm, attack)), _state(arm) in _DECIDED
        if arm.contender and decided and not arm.failure and leakage["folds"] and _is_useful(arm):
            places[arm] = (arm.mean("utility"), -max(leakage["mean"], leakage["chance"]))
    return [
        arm
        for arm, own in places.items()
        if not any(
            other != own and other[0] >= own[0] and other[1] >= own[1] for other in places.values()
        )
    ]


def floor_range(result: Result) -> tuple[float, float]:
    """The range that a minimum utility can be chosen from: this label's chance level to 1."""
    levels = result.summary.loc[result.summary["metric"] == "utility", "chance"].dropna()
    return (round(float(levels.min()), 2) if len(levels) else 0.0), 1.0


def default_floor(result: Result) -> float:
    """The default minimum utility: `FLOOR`, rescaled from a chance level of 0.5 to this label's."""
    chance, best = floor_range(result)
    return round(chance + (best - chance) * (FLOOR - 0.5) / 0.5, 2)


def floors_table(
    result: Result, utility: float = FLOOR, fidelity: float = FLOOR, arms: Chosen = None
) -> pd.DataFrame:
    """A table of which arms reach the minimum utility and label fidelity, and which leak."""
    rows = [
        (
            arm.marked("utility"),
            *(number(arm.mean(m)) for m in ("utility", "label_fidelity", leakage_metric(arm))),
            {True: "yes", False: "no", None: "not measured"}[_passes(arm, utility, fidelity)],
            label(arm.findings.membership),
        )
        for arm in arms_of(result, arms)
    ]
    columns = ["Generator", "Utility", "Label fidelity", "Strongest attack's AUC"]
    return pd.DataFrame(rows, columns=[*columns, "Reaches the floors", "Membership leak"])


def _to_demonstrate(useful: Sequence[ShownArm], bar: str) -> Choice:
    if not (leaking := [arm for arm in useful if _state(arm) == "leak"]):
        return Choice(_TO_DEMONSTRATE, f"No setting that {bar} shows a leak.", _undecided(useful))
    most = max(leaking, key=lambda arm: arm.mean(leakage_metric(arm)))
    others = [arm for arm in leaking if arm is not most]
    text = (
        f"The largest leak among the useful settings is with {most.prose_name()}: {_figures(most)}."
    )
    also = f"Also useful and leaking: {names_of(others)}." if others else ""
    return Choice(_TO_DEMONSTRATE, paragraph(text, also), arm=most.name)


def _to_publish(useful: Sequence[ShownArm], bar: str) -> Choice:
    states = grouped(useful, _state)
    if not (quiet := states.get("none found") or states.get("trace")):
        text = (
            f"No setting that {bar} passed the membership attacks."
            if useful
            else f"No setting {bar}."
        )
        return Choice(_TO_PUBLISH, text, _undecided(useful))
    best = max(quiet, key=lambda arm: arm.mean("utility"))
    found, part = best.findings, best.findings.membership
    leak = "no more than a trace" if part.state == "trace" else "no leak found"
    caveats = {
        why(part): part.trigger and part.trigger.gravity != "note",
        WEAK: part.weak,
        "The result is borderline: one test suggests a leak, but with so many tests that could be "
        "chance.": part.borderline,
        "It still leaks the sensitive attribute.": found.attribute.state == "leak",
        FLATTERY: len(useful) > 1,
    }
    return Choice(
        _TO_PUBLISH,
        f"The most useful setting with {leak} is {best.prose_name()}: {_figures(best)}.",
        paragraph(*(text for text, applies in caveats.items() if applies), _undecided(useful)),
        best.name,
    )


def _contenders(result: Result, arms: Chosen) -> list[ShownArm]:
    return [arm for arm in arms_of(result, arms) if arm.contender]


def _state(arm: ShownArm) -> str:
    return arm.findings.membership.state


def _is_useful(arm: ShownArm) -> bool:
    return arm.findings.utility.state == "useful"


def _figures(arm: ShownArm) -> str:
    auc = number(arm.mean(leakage_metric(arm)))
    return f"utility {figure(arm.mean('utility'), 'utility')}, attack AUC {auc}"


def _undecided(arms: Sequence[ShownArm]) -> str:
    waiting = [arm for arm in arms if _state(arm) not in _DECIDED]
    return f"There is no verdict on membership for {names_of(waiting)}." if waiting else ""


def _passes(arm: ShownArm, utility: float, fidelity: float) -> bool | None:
    """Whether utility and label fidelity reach their floors. None if that needs a missing score."""
    means = arm.mean("utility"), arm.mean("label_fidelity")
    if means[0] < utility or means[1] < fidelity:
        return False
    return None if pd.isna(means[0]) or pd.isna(means[1]) else True
