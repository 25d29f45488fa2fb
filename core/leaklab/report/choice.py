"""Which setting to use: for publishing a table, and for demonstrating a leak."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, ShownArm, arms_of, grouped
from leaklab.report.measures import leakage_metric
from leaklab.report.sentences import BORDERLINE, WEAK, explain, label, names_of
from leaklab.report.words import number, paragraph

FLOOR = 0.7
"""The lowest utility and quality that the original study accepted as useful (its "floor")."""
SELECTION_BIAS = (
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
    return _to_publish(_useful(arms_of(result, arms)), "beats chance")


def sweep_answers(
    result: Result, floor: float | None = None, arms: Chosen = None, fidelity: float | None = None
) -> list[Choice]:
    """Recommend two settings: the useful one that leaks most, and the best one to publish.

    A setting counts as useful if its utility reaches `floor` (by default `default_floor`), and its
    label fidelity reaches `fidelity` (by default the same value).
    """
    floor = default_floor(result) if floor is None else floor
    floors = floor, floor if fidelity is None else fidelity
    useful = [arm for arm in _useful(arms_of(result, arms)) if _passes(arm, *floors)]
    condition = f"reaches the floor of {floor:g}"
    return [_to_demonstrate(useful, condition), _to_publish(useful, condition)]


def best_tradeoffs(arms: Sequence[ShownArm], attack: str | None = None) -> list[ShownArm]:
    """The useful arms on the Pareto front of utility and leakage.

    Leakage below chance counts as chance.
    """
    points = {}
    for arm in _useful(arms):
        leakage = arm.score(leakage_metric(arm, attack))
        if _state(arm) in _DECIDED and leakage["folds"] and not arm.failure:
            points[arm] = arm.mean("utility"), max(leakage["mean"], leakage["chance"])

    def beaten(utility: float, leakage: float) -> bool:
        others = (point for point in points.values() if point != (utility, leakage))
        return any(theirs >= utility and leaked <= leakage for theirs, leaked in others)

    return [arm for arm, point in points.items() if not beaten(*point)]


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
            arm.status_label("utility"),
            *(number(arm.mean(m)) for m in ("utility", "label_fidelity", leakage_metric(arm))),
            {True: "yes", False: "no", None: "not measured"}[_passes(arm, utility, fidelity)],
            label(arm.findings.membership),
        )
        for arm in arms_of(result, arms)
    ]
    columns = ["Generator", "Utility", "Label fidelity", "Strongest attack's AUC"]
    return pd.DataFrame(rows, columns=[*columns, "Reaches the floors", "Membership leak"])


def _to_demonstrate(useful: Sequence[ShownArm], condition: str) -> Choice:
    if not (leaking := [arm for arm in useful if _state(arm) == "leak"]):
        text = f"No setting that {condition} shows a leak."
        return Choice(_TO_DEMONSTRATE, text, _undecided(useful))
    most = max(leaking, key=lambda arm: arm.mean(leakage_metric(arm)))
    text = f"The largest leak among the useful settings is with {_with_scores(most)}."
    if others := [arm for arm in leaking if arm is not most]:
        text += f" Also useful and leaking: {names_of(others)}."
    return Choice(_TO_DEMONSTRATE, text, arm=most.name)


def _to_publish(useful: Sequence[ShownArm], condition: str) -> Choice:
    if not useful:
        return Choice(_TO_PUBLISH, f"No setting {condition}.")
    states = grouped(useful, _state)
    if not (passing := states.get("none found") or states.get("trace")):
        text = f"No setting that {condition} passed the membership attacks."
        return Choice(_TO_PUBLISH, text, _undecided(useful))
    best = max(passing, key=lambda arm: arm.mean("utility"))
    part = best.findings.membership
    leak = "no more than a trace" if part.state == "trace" else "no leak found"
    caveats = {
        explain(part): part.trigger and part.trigger.gravity != "note",
        WEAK: part.weak,
        f"The result is borderline: {BORDERLINE}.": part.borderline,
        "It still leaks the sensitive attribute.": best.findings.attribute.state == "leak",
        SELECTION_BIAS: len(useful) > 1,
    }
    caveat = paragraph(*(text for text, applies in caveats.items() if applies), _undecided(useful))
    text = f"The most useful setting with {leak} is {_with_scores(best)}."
    return Choice(_TO_PUBLISH, text, caveat, best.name)


def _useful(arms: Sequence[ShownArm]) -> list[ShownArm]:
    """The generators and defences whose utility beats chance."""
    return [arm for arm in arms if arm.contender and arm.findings.utility.state == "useful"]


def _state(arm: ShownArm) -> str:
    return arm.findings.membership.state


def _with_scores(arm: ShownArm) -> str:
    utility, auc = arm.mean_text("utility"), number(arm.mean(leakage_metric(arm)))
    return f"{arm.prose_name()}: utility {utility}, attack AUC {auc}"


def _undecided(arms: Sequence[ShownArm]) -> str:
    waiting = [arm for arm in arms if _state(arm) not in _DECIDED]
    return f"There is no verdict on membership for {names_of(waiting)}." if waiting else ""


def _passes(arm: ShownArm, utility: float, fidelity: float) -> bool | None:
    """Whether utility and label fidelity reach their floors. None if that needs a missing score."""
    means = arm.mean("utility"), arm.mean("label_fidelity")
    if means[0] < utility or means[1] < fidelity:
        return False
    return None if pd.isna(means[0]) or pd.isna(means[1]) else True
