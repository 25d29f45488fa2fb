"""Which setting to use: the best trade-offs, the most useful with no leak found, and the floors."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from leaklab.execution.results import Result
from leaklab.report import sentences
from leaklab.report.answer import failures
from leaklab.report.arms import Chosen, ShownArm, arms_of
from leaklab.report.differences import excess
from leaklab.report.measures import leakage_metric
from leaklab.report.sentences import grouped, names_of
from leaklab.report.words import ABSENT, figure, number, paragraph

FLOOR = 0.7
"""The original study's floor for utility and quality."""
FLATTERY = (
    "Choosing on these folds flatters the choice, since the best of several was also lucky. "
    "Confirm it with a new seed."
)


@dataclass(frozen=True)
class BestSetting:
    """`arm` is the name of the most useful arm with no leak found, if there is one."""

    text: str
    caveat: str = ""
    arm: str | None = None


def best_setting(result: Result, arms: Chosen = None) -> BestSetting:
    """It speaks of membership. An arm whose utility does not beat chance is of no use."""
    shown = arms_of(result, arms)
    contenders = [arm for arm in shown if arm.contender and "utility" in arm.summary]
    states = grouped(contenders, lambda arm: arm.finding("membership").state)
    quiet, leaking = states.pop("none", []), states.pop("found", [])
    open_ended = paragraph(*_without_verdict(contenders), *failures(result))
    useful = [arm for arm in quiet if _beats_chance(arm)]
    if not contenders:
        return BestSetting(
            "No generator's utility was measured, so none can be chosen.", open_ended
        )
    if not useful:
        settled = not states and not result.manifest.failures
        return BestSetting(_none_to_choose(quiet, leaking, settled), open_ended)
    best = max(useful, key=lambda arm: arm.mean("utility"))
    real = next((arm for arm in arms_of(result) if arm.real and arm.people == best.people), None)
    against = f", against {figure(real.mean('utility'), 'utility')} for real data" if real else ""
    text = (
        f"The most useful setting with no leak found is {best.said()}: its utility is "
        f"{figure(best.mean('utility'), 'utility')}{against}."
    )
    chosen = FLATTERY if len(contenders) > 1 else ""
    return BestSetting(text, paragraph(*_doubts(best), chosen, open_ended), best.name)


def best_tradeoffs(arms: Sequence[ShownArm], attack: str | None = None) -> list[ShownArm]:
    """The finished arms that no other beats on both utility and leakage.

    A score below chance is noise, and counts as chance.
    """
    places = {}
    for arm in arms:
        leakage = arm.score(leakage_metric(arm, attack))
        void = arm.finding("membership").state == "void"
        if arm.contender and arm.finished and leakage["folds"] and _beats_chance(arm) and not void:
            places[arm] = (arm.mean("utility"), -max(leakage["mean"], leakage["chance"]))
    return [
        arm
        for arm, own in places.items()
        if not any(
            other != own and other[0] >= own[0] and other[1] >= own[1] for other in places.values()
        )
    ]


def floor_range(result: Result) -> tuple[float, float]:
    """From chance to perfection."""
    levels = result.summary.loc[result.summary["metric"] == "utility", "chance"].dropna()
    return (round(float(levels.min()), 2) if len(levels) else 0.0), 1.0


def default_floor(result: Result) -> float:
    """The original study's floor, as far above this label's chance as it was above 0.5."""
    chance, best = floor_range(result)
    return round(chance + (best - chance) * (FLOOR - 0.5) / 0.5, 2)


def floors_table(
    result: Result, utility: float = FLOOR, quality: float = FLOOR, arms: Chosen = None
) -> pd.DataFrame:
    """Which arms pass the floors on utility and label fidelity, and whether membership leaks."""
    rows = []
    for arm in arms_of(result, arms):
        passes, finding = _passes(arm, utility, quality), arm.finding("membership")
        leaking = {"found": "yes", "none": "none found"}.get(finding.state, ABSENT)
        scores = [arm.mean(m) for m in ("utility", "label_fidelity", leakage_metric(arm))]
        passing = {True: "yes", False: "no", None: "not measured"}[passes]
        both = {True: leaking, False: "no", None: ABSENT}[passes]
        rows.append(
            (arm.marked("utility"), *map(number, scores), passing, sentences.label(finding), both)
        )
    columns = ["Arm", "Utility", "Label fidelity", "Strongest attack's AUC", "Passes floors"]
    return pd.DataFrame(rows, columns=[*columns, "Leak", "Passes and leaks"])


def floors_verdict(
    result: Result, utility: float = FLOOR, quality: float = FLOOR, arms: Chosen = None
) -> str:
    """Which synthetic arms are good enough to use and still leak membership."""
    made = [arm for arm in arms_of(result, arms) if arm.contender]
    sides = grouped(made, lambda arm: _passes(arm, utility, quality))
    passing, floors = sides.get(True, []), f"utility {utility:g}, label fidelity {quality:g}"
    if not sides.keys() - {None}:
        return paragraph("No synthetic arm was measured against the floors.", *failures(result))
    said = [f"Synthetic arms that pass the floors ({floors}): {len(passing)} of {len(made)}."]
    if None in sides:
        said.append(sentences.no_verdict(sides[None], "unmeasured"))
    states = grouped(passing, lambda arm: arm.finding("membership").state)
    if leaking := states.get("found"):
        example = "" if len(leaking) == 1 else f"with {leaking[0].said()}, for one, "
        said.append(
            f"Among them, a leak is found with {names_of(leaking)}: "
            f"{example}{sentences.trigger(leaking[0], 'membership')}."
        )
    if quiet := states.get("none"):
        said.append(f"The attacks that ran find none with {names_of(quiet)}. Others may do better.")
    return paragraph(*said, *_without_verdict(passing), *failures(result))


def _none_to_choose(quiet: Sequence[ShownArm], leaking: Sequence[ShownArm], settled: bool) -> str:
    if quiet:
        return (
            f"No leak is found with {names_of(quiet)}, but utility there does not clearly beat "
            "chance. That is useless, not private."
        )
    if not leaking:
        return "No setting has a verdict on membership, so none can be chosen."
    sizes = {arm: excess(test) for arm in leaking if (test := arm.finding("membership").trigger)}
    mildest = min(sizes, key=sizes.__getitem__)
    text = f"A leak is found with every setting{'' if settled else ' that has a verdict'}."
    which = "With" if len(leaking) == 1 else "It is smallest with"
    joint = "," if len(leaking) == 1 else ":"
    return f"{text} {which} {mildest.said()}{joint} {sentences.trigger(mildest, 'membership')}."


def _doubts(arm: ShownArm) -> list[str]:
    finding = arm.finding("membership")
    doubts = {
        "Only weaker attacks ran, and the strongest may find a leak.": finding.weak,
        "It is borderline: one test alone would find a leak.": finding.borderline,
        "It still leaks the sensitive attribute.": arm.finding("attribute").found,
    }
    return [text for text, applies in doubts.items() if applies]


def _without_verdict(arms: Sequence[ShownArm]) -> list[str]:
    """Failures are said apart, since a failed arm may be absent altogether."""
    findings = {arm: arm.finding("membership") for arm in arms}
    waiting = (arm for arm in arms if findings[arm].state not in ("found", "none", "failed"))
    groups = grouped(waiting, lambda arm: (findings[arm].state, findings[arm].reason))
    return [sentences.no_verdict(group, *why, what="Membership") for why, group in groups.items()]


def _beats_chance(arm: ShownArm) -> bool:
    score = arm.score("utility")
    return bool(score["ci_low"] > score["chance"])


def _passes(arm: ShownArm, utility: float, quality: float) -> bool | None:
    """None if that was not measured."""
    means = arm.mean("utility"), arm.mean("label_fidelity")
    if means[0] < utility or means[1] < quality:
        return False
    return None if pd.isna(means[0]) or pd.isna(means[1]) else True
