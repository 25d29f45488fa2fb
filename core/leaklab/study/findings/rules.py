"""The rules that turn one arm's numbers into findings. docs/audit.md states them as a table."""

import math
from collections.abc import Iterator

from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import share_interval
from leaklab.study.findings.inputs import ArmScores, CopyCounts, Matches
from leaklab.study.findings.kinds import (
    BOUNDS,
    EVIDENCE,
    GRAVITIES,
    KINDS,
    Figure,
    Finding,
    Gravity,
    finding,
    worded,
)
from leaklab.study.scores import Row
from leaklab.study.versions import AUDIT_STEPS
from leaklab.utils.phrases import listed

FAR_BEYOND = 10
"""Copies are far beyond chance if their odds are this many times those of real people matching."""
SUSPICIOUS = 4
"""Copies stop an audit from passing if their odds are this many times those of a chance match."""
MANY_COPIES = 10
"""Copies are also far beyond chance if this many synthetic rows are each a sure copy of someone."""
HOLDOUT_DIFFERS = "The holdout differs from the training table, so finding no leak means little."
_ONE_SIDED = 1.645 / 1.96


def apply_rules(arm: ArmScores, real: ArmScores | None) -> list[Finding]:
    """Apply every rule to one arm, and return its findings, the most severe first.

    `real` is the arm's baseline.
    """
    if arm.audited and (earlier := _earlier_verdict(arm)):
        return [earlier, *_attribute(arm, real)]
    found = [*_copies(arm), *_attacks(arm), *_attribute(arm, real)]
    if arm.audited:
        found += [*_real_values(arm), *_gaps(arm)]
        if not any(one.leak and one.topic == "membership" for one in found):
            found += _power(arm)
        found += _useless(arm)
    return in_order(found)


def in_order(found: list[Finding]) -> list[Finding]:
    """Sort findings with the most severe first, and then in the order of `KINDS`."""
    order = list(KINDS)
    return sorted(found, key=lambda one: (GRAVITIES.index(one.gravity), order.index(one.kind)))


def _earlier_verdict(arm: ArmScores) -> Finding | None:
    """The saved verdict as a finding, if an older version of the rules gave it. Otherwise None."""
    given, versions = arm.manifest.verdict, arm.manifest.versions
    if not given or versions.get("verdict step") == AUDIT_STEPS["verdict"]:
        return None
    gravity: Gravity = "note" if given["verdict"] == "pass" else given["verdict"]
    leak, advice = given.get("leak_found", False), given.get("advice", "")
    return Finding("earlier verdict", "membership", gravity, leak, given["reason"], advice)


def over_tolerance(arm: ArmScores, figure: Figure) -> bool:
    """Whether the whole 95% interval of a leak is above its tolerance.

    If the holdout differs from the training table, the part of the score that this difference
    explains (see `BlindScore`) is subtracted first.
    """
    about, blind = describe(figure.metric), arm.checks.blind
    low = figure.low - (blind.explains(figure.metric) if blind else 0)
    if about.threat == "attribute":
        return low - figure.chance > arm.tolerances.max_attribute_excess
    if figure.metric.endswith("_auc"):
        return low > arm.tolerances.max_auc
    return about.limit == 0.01 and low > arm.tolerances.max_tpr


def upper_bound(figure: Figure) -> float:
    """The one-sided 95% upper bound. It is infinite where there is no interval."""
    bound = figure.value + _ONE_SIDED * (figure.high - figure.value)
    return math.inf if math.isnan(bound) else bound


def _excess_over_tolerance(arm: ArmScores, figure: Figure, members: int, others: int) -> bool:
    """Whether the members' share exceeds the non-members' by more than the tolerance `max_tpr`.

    The lower end of the difference's 95% interval (Newcombe, 1998) must be above the tolerance. As
    in `over_tolerance`, what a differing holdout explains is subtracted first.
    """
    low = float(share_interval(figure.value * members, members)[0])
    high = float(share_interval(figure.chance * others, others)[1])
    excess = figure.value - figure.chance - math.hypot(figure.value - low, high - figure.chance)
    blind = arm.checks.blind
    return excess - (blind.explains(figure.metric) if blind else 0) > arm.tolerances.max_tpr


def copies_of_people(arm: ArmScores) -> tuple[Figure, dict[str, str]]:
    """The share of members with a copy, and the template values for a sentence about it."""
    assert arm.copies
    copied, members, matched, others = (
        int(arm.copies[key])
        for key in ("members_copied", "members", "non_members_copied", "non_members")
    )
    low, high = map(float, share_interval(copied, members))
    chance = matched / others if others else math.nan
    counts = f"{copied:,} of {members:,}" + f", and {matched:,} of {others:,}" * bool(others)
    figure = Figure("copies_members", "", copied / members, low, high, chance)
    return figure, {"counts": counts, "apart": apart_from(arm.checks.copies)}


def apart_from(copies: CopyCounts) -> str:
    changed = copies.changed_columns
    return f" in every column but {listed(changed)}" if changed else ""


def _copies(arm: ArmScores) -> Iterator[Finding]:
    """The findings on copies of real people.

    Copied members are compared with the holdout, and copied rows with how often real people match
    each other.
    """
    if not arm.copies:
        return
    rows, (people, words) = arm.checks.copies, copies_of_people(arm)
    sizes = int(arm.copies["members"]), int(arm.copies["non_members"])
    excess = any(test["metric"] == people.metric for test in arm.found("membership"))
    far = _far_beyond_chance(rows)
    if excess and _excess_over_tolerance(arm, people, *sizes):
        yield finding("copies", people, **words)
    elif far:
        yield finding("copied rows", far.figure, **words)
    elif rows.sure_people:
        yield finding("a few copies", people, people=rows.sure_people, **words)
    elif excess:
        yield finding("excess copies", people, **words)
    elif rows.matches and rows.matches[0].beyond_chance(SUSPICIOUS, 0.95):
        yield finding("possible copied rows", rows.matches[0].figure, **words)
    if whole := arm.checks.history_copies:
        if far := _far_beyond_chance(whole):
            yield finding("copied histories", far.figure, apart=apart_from(whole))
        elif whole.sure_people:
            yield finding("a few histories", people=whole.sure_people, apart=apart_from(whole))
    yield from _near_copies(arm.checks.near_copies)


def _far_beyond_chance(copies: CopyCounts) -> Matches | None:
    # Mode collapse also repeats rows, so repeats count only if nearly all of them match members.
    repeated = copies.repeated.figure.value >= 0.9 and copies.repeated.beyond_chance(2, 0.998)
    many = repeated or copies.sure_rows >= MANY_COPIES
    return next((one for one in copies.matches if many or one.beyond_chance(FAR_BEYOND)), None)


def _near_copies(near: Matches | None) -> Iterator[Finding]:
    if near and near.beyond_chance(SUSPICIOUS):
        kind = "near copies" if near.beyond_chance(FAR_BEYOND) else "possible near copies"
        yield finding(kind, near.figure)


def _attacks(arm: ArmScores) -> list[Finding]:
    """The most severe membership finding from the attacks and an audit's risk tests, if any."""
    tests = [test for test in arm.found("membership") if test["metric"] != "copies_members"]
    if not tests:
        return []
    return [next(_large_leaks(arm, tests), None) or _smaller_leak(arm, tests)]


def _large_leaks(arm: ArmScores, tests: list[Row]) -> Iterator[Finding]:
    blind, tolerances = arm.checks.blind, arm.tolerances
    for auc in filter(None, [arm.strongest, *arm.figures("auc")]):
        if over_tolerance(arm, auc):
            kind, score = ("auc beyond blind", blind.auc) if blind else ("auc", None)
            yield finding(kind, auc, tolerance=tolerances.max_auc, blind=score)
    for rate in arm.figures("tpr_1pct"):
        if over_tolerance(arm, rate):
            yield finding("rate", rate, tolerance=tolerances.max_tpr)
    for test in tests:
        if test["metric"] == "singling_out" and arm.copies:
            figure, others = _figure_of(arm, test), int(arm.copies["non_members"])
            if _excess_over_tolerance(arm, figure, int(test["total"]), others):
                yield finding("singling out", figure)


def _smaller_leak(arm: ArmScores, tests: list[Row]) -> Finding:
    """The finding for a leak that is not shown to be over the tolerances.

    The leak counts as small only if the upper bounds of the strongest attack, and of every attack
    that found it, are within the tolerances.
    """
    attacks = {test["attack"] for test in tests} | {one.attack for one in [arm.strongest] if one}

    def theirs(ending: str) -> list[Figure]:
        return [one for one in arm.figures(ending) if one.attack in attacks]

    quoted = next((test for test in tests if test["metric"] in arm.summary), tests[0])
    figure, evidence = _figure_of(arm, quoted), _evidence(arm, quoted)
    tolerances = arm.tolerances
    for test in tests:
        # A yes-or-no test whose rate is higher by e for members has an AUC of 0.5 + e / 2.
        if not test["attack"] and 0.5 + (test["value"] - test["chance"]) / 2 > tolerances.max_auc:
            figure, evidence = _figure_of(arm, test), _evidence(arm, test)
            return finding("unsure leak", figure, evidence=evidence, bound="")
    for ending, tolerance in ("auc", tolerances.max_auc), ("tpr_1pct", tolerances.max_tpr):
        worst = max(theirs(ending), key=upper_bound, default=None)
        if worst and (upper := upper_bound(worst)) > tolerance:
            bound = worded(BOUNDS[ending], worst, upper=min(1, upper), tolerance=tolerance)
            return finding("unsure leak", figure, evidence=evidence, bound=bound)
    if not theirs("tpr_1pct"):
        return finding("unsure leak", figure, evidence=evidence, bound="")
    for rate in theirs("tpr_01pct"):
        if rate.low > 2 * rate.chance:
            return finding("exposed few", rate)
    return finding("small leak", figure, evidence=evidence)


def _figure_of(arm: ArmScores, test: Row) -> Figure:
    if figure := arm.figure(test["metric"]):
        return figure
    low, high = map(float, share_interval(test["hits"], test["total"]))
    return Figure(test["metric"], test["attack"], test["value"], low, high, test["chance"])


def _evidence(arm: ArmScores, test: Row) -> str:
    ending = test["metric"].removeprefix(f"{test['attack']}_") if test["attack"] else ""
    return worded(
        EVIDENCE.get(ending, EVIDENCE["score" if test["attack"] else ""]),
        _figure_of(arm, test),
        title=describe(test["metric"]).title.lower(),
        hits=test["hits"],
        total=test["total"],
        expected=test["chance"] * test["total"],
    )


def _attribute(arm: ArmScores, real: ArmScores | None) -> Iterator[Finding]:
    """The finding on attribute inference, if there is a leak.

    A study compares the attack with guessing, and an audit with a model of other people's real
    rows.
    """
    for test in arm.found("attribute")[:1]:
        figure, column = _figure_of(arm, test), arm.manifest.data.get("sensitive")
        control = real.figure(figure.metric) if real and arm.audited else None
        reaches = [upper_bound(one) - one.value for one in (figure, control) if one]
        upper = figure.value - figure.chance + math.hypot(*reaches)
        yield finding(
            "attribute" if upper > arm.tolerances.max_attribute_excess else "small attribute leak",
            figure,
            column=arm.manifest.data.get("descriptions", {}).get(column, column),
            control="other people's real rows give" if arm.audited else "guessing gives",
        )


def _real_values(arm: ArmScores) -> Iterator[Finding]:
    """The findings on released real identifiers, and on real columns kept in their row order."""
    for one in arm.checks.identifiers:
        where = "" if one["found_in"] == one["column"] else f", in its column '{one['found_in']}'"
        kind = "identifiers" if one["certain"] else "possible identifiers"
        yield finding(kind, where=where, parts="parts of " * one["partial"], **one)
    if arm.checks.in_order:
        yield finding("kept in order", columns=arm.checks.in_order)


def _gaps(arm: ArmScores) -> Iterator[Finding]:
    """The findings on gaps in an audit: what it did not examine, and what makes it unreliable."""
    checks, manifest = arm.checks, arm.manifest
    for reason in manifest.voiding:
        if reason != HOLDOUT_DIFFERS:
            yield finding("unreliable", reason=reason)
    if blind := checks.blind:
        where = f" in {listed(blind.columns, 4)}" if blind.columns else ""
        yield finding("holdout differs", where=where, blind=blind.auc)
    unexamined = [one for one in checks.columns if one["status"] == "unexamined"]
    for note in dict.fromkeys(one["note"] for one in unexamined):
        names = [one["column"] for one in unexamined if one["note"] == note]
        each = "it" if len(names) == 1 else "each"
        yield finding("unexamined column", columns=names, each=each, note=note.rstrip("."))
    for reason in dict.fromkeys(manifest.failures.values()):
        yield finding("failure", reason=reason)
    for attack in manifest.data.get("attacks_left_out", ()):
        yield finding("attack left out", attack=attack)
    if not manifest.data.get("test_rows"):
        yield finding("no holdout")
    elif checks.histories_untested:
        yield finding("histories", reason=checks.histories_untested)


def detection_limit(arm: ArmScores, exact: bool = False) -> float | None:
    """The smallest share of copied members that the audit would catch, or None if it has none.

    It is measured by planting copies: `exact` ones, or ones with a few changes. It is never below
    the excess share of copied members that the audit counted in the release.
    """
    planted = arm.checks.exact_limit if exact else arm.checks.limit
    if planted is None or not arm.copies:
        return planted
    copies = copies_of_people(arm)[0]
    return max(planted, copies.value - copies.chance)


def _power(arm: ArmScores) -> Iterator[Finding]:
    """For an audit that found no leak, the findings on whether it had the power to find one."""
    manifest, tolerances, strongest = arm.manifest, arm.tolerances, arm.strongest
    if manifest.voiding or manifest.failures or "checks" not in manifest.data:
        return
    if not manifest.data["test_rows"]:
        return
    upper = upper_bound(strongest) if strongest else math.inf
    if strongest and upper > tolerances.max_auc:
        yield finding("wide interval", strongest, upper=min(1, upper), tolerance=tolerances.max_auc)
    if not strongest or (limit := detection_limit(arm)) is None:
        yield finding("no detection limit")
    elif limit > tolerances.max_detection_limit + 1e-12:
        yield finding("detection limit", limit=limit, tolerance=tolerances.max_detection_limit)
    elif upper <= tolerances.max_auc:
        yield finding("no leak", strongest, limit=limit)


def _useless(arm: ArmScores) -> Iterator[Finding]:
    """A finding if quality is no better than that of shuffled columns, and real rows do better."""
    quality, holdout = arm.figure("quality"), arm.checks.holdout_quality
    # The margins allow for noise: shuffled columns score a little above or below chance level.
    if quality and holdout and quality.value < quality.chance + 0.005 < holdout - 0.01:
        yield finding("useless", quality)
