"""Grouping a sweep's arms into lines and grids, and recommending a setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, ShownArm, arms_of, choice_text, grouped, values_of
from leaklab.report.selection import leakage_metric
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


def sweep_axes(result: Result, arms: Chosen = None) -> list[str]:
    """The names of the swept settings, starting with the one that has the most values."""
    shown = [arm for arm in arms_of(result, arms) if not arm.audited]
    varying = dict.fromkeys(key for arm in shown for key in arm.details)
    longest = {key: max(map(len, lines_along(shown, key).values())) for key in varying}
    return sorted((key for key in varying if longest[key] > 1), key=lambda key: -longest[key])


def heat_axes(result: Result, arms: Chosen = None) -> list[tuple[str, str]]:
    """The pairs of settings over which some generator's arms form a grid."""
    shown = arms_of(result, arms)
    return [pair for pair in combinations(sweep_axes(result, arms), 2) if grids(shown, *pair)]


def lines_along(arms: Sequence[ShownArm], axis: str) -> dict[str, list[ShownArm]]:
    """Group arms that differ only in the setting `axis`, and sort each group by its value.

    Each group is one line of a chart. Its key names the generator and its other settings.
    """
    # If each N has only one M, arms with different values of M still belong on one line along N.
    sizes = {(arm.settings.get("n"), arm.settings.get("m")) for arm in arms}
    m_follows_n = axis == "n" and len(sizes) == len({n for n, _ in sizes})
    lines = _differing_only_in(arms, {axis, "m"} if m_follows_n else {axis})
    return {name: sorted_along(line, axis, values_of(arms, axis)) for name, line in lines.items()}


def sorted_along(arms: Sequence[ShownArm], axis: str, values: list[Any]) -> list[ShownArm]:
    """The arms in the order of these values of a setting. Arms that lack it come first."""
    return sorted(arms, key=lambda arm: [None, *values].index(arm.settings.get(axis)))


def with_real_baselines(arms: Sequence[ShownArm], axis: str) -> list[ShownArm]:
    """The arms that have the setting `axis`, and the real-data arms that are their baselines."""
    swept = [arm for arm in arms if axis in arm.settings]
    shared = [arm.shared for arm in swept]
    return [arm for arm in arms if arm in swept or (arm.real and arm.shared in shared)]


def grids(arms: Sequence[ShownArm], across: str, down: str) -> dict[str, list[ShownArm]]:
    """Group arms that differ only in these two settings, keeping the groups that form a grid.

    Each key names the generator and its other settings. Real data and controls come last.
    """
    swept = [arm for arm in arms if across in arm.settings and down in arm.settings]
    swept.sort(key=lambda arm: not arm.contender)
    return {
        name: grid
        for name, grid in _differing_only_in(swept, {across, down}).items()
        if len(grid) > max(len(values_of(grid, axis)) for axis in (across, down))
    }


def main_setting(arms: Sequence[ShownArm]) -> str:
    """The swept setting with the most values. A generator's own beats N, M and the target."""
    counts = {key: len(values_of(arms, key)) for arm in arms for key in arm.details}
    varying = [key for key in counts if counts[key] > 1]
    return max(varying, key=lambda key: (key not in arms[0].shared, counts[key]), default="")


def _differing_only_in(arms: Sequence[ShownArm], axes: set[str]) -> dict[str, list[ShownArm]]:
    """Group the arms by their labels without these settings."""
    by_purpose = all(arm.purpose for arm in arms)

    def name(arm: ShownArm) -> str:
        details = {key: text for key, text in arm.details.items() if key not in axes}
        if "m" in details and not by_purpose:
            details["m"] = choice_text("m", arm.settings["m"])
        return ", ".join([arm.family, *details.values()])

    return grouped(arms, name)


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
