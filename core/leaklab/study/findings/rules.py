"""The rules that turn one arm's numbers into findings. docs/audit.md states them as a table."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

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
    share_figure,
    worded,
)
from leaklab.study.scores import Row
from leaklab.study.versions import AUDIT_STEPS
from leaklab.utils.messages import listed

FAR_BEYOND = 10
"""Copies are far beyond chance if their odds are this many times those of real people matching."""
SUSPICIOUS = 4
"""Copies stop an audit from passing if their odds are this many times those of a chance match."""
MANY_COPIES = 10
"""Copies are also far beyond chance if this many synthetic rows are each a sure copy of someone."""
HOLDOUT_DIFFERS = "The holdout differs from the training table, so finding no leak means little."


def apply_rules(arm: ArmScores) -> list[Finding]:
    """Apply every rule to one arm, and return its findings, the most severe first."""
    if arm.audited and (earlier := _earlier_verdict(arm)):
        return [earlier, *_attribute(arm)]
    found = [*_copies(arm), *_attacks(arm), *_attribute(arm)]
    if arm.audited:
        found += [*_real_values(arm), *_gaps(arm)]
        if not any(one.leak and one.topic == "membership" for one in found):
            found += _power(arm)
        found += _useless(arm)
    return _by_severity(found)


def merge_targets(found: Iterable[Finding]) -> list[Finding]:
    """Merge the findings of an audit's target models into one list, the most severe first.

    Each is listed once, and "no leak" is dropped if any other contradicts it.
    """
    unique = {one.sentence: one for one in reversed(_by_severity(found))}.values()
    contradicted = any(one.leak or one.gravity != "note" for one in unique)
    return [one for one in reversed(unique) if not (contradicted and one.kind == "no leak")]


def _by_severity(found: Iterable[Finding]) -> list[Finding]:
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
    about, low = describe(figure.metric), figure.low - _explained_by_holdout(arm, figure)
    if about.threat == "attribute":
        return low - figure.chance > arm.tolerances.max_attribute_excess
    if figure.metric.endswith("_auc"):
        return low > arm.tolerances.max_auc
    return about.limit == 0.01 and low > arm.tolerances.max_tpr


def _excess_over_tolerance(arm: ArmScores, figure: Figure, members: int, others: int) -> bool:
    """Whether the members' share exceeds the non-members' by more than the tolerance `max_tpr`.

    The lower end of the difference's 95% interval (Newcombe, 1998) must be above the tolerance. As
    in `over_tolerance`, what a differing holdout explains is subtracted first.
    """
    low = float(share_interval(figure.value * members, members)[0])
    high = float(share_interval(figure.chance * others, others)[1])
    excess = figure.value - figure.chance - math.hypot(figure.value - low, high - figure.chance)
    return excess - _explained_by_holdout(arm, figure) > arm.tolerances.max_tpr


def _explained_by_holdout(arm: ArmScores, figure: Figure) -> float:
    return arm.checks.blind.explains(figure.metric) if arm.checks.blind else 0


def copy_words(arm: ArmScores) -> dict[str, str]:
    """The template values for a sentence about `arm.copied_members`."""
    assert arm.copies
    counts = "{members_copied:,.0f} of {members:,.0f}"
    if arm.copies["non_members"]:
        counts += ", and {non_members_copied:,.0f} of {non_members:,.0f}"
    return {"counts": counts.format(**arm.copies), "apart": arm.checks.copies.apart}


def _copies(arm: ArmScores) -> Iterator[Finding]:
    """The findings on copies of real people.

    Copied members are compared with the holdout, and copied rows with how often real people match
    each other.
    """
    if not arm.copies or not (people := arm.copied_members):
        return
    rows, words = arm.checks.copies, copy_words(arm)
    sizes = int(arm.copies["members"]), int(arm.copies["non_members"])
    excess = any(test["metric"] == people.metric for test in arm.significant_tests("membership"))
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
            yield finding("copied histories", far.figure, apart=whole.apart)
        elif whole.sure_people:
            yield finding("a few histories", people=whole.sure_people, apart=whole.apart)
    if (near := arm.checks.near_copies) and near.beyond_chance(SUSPICIOUS):
        kind = "near copies" if near.beyond_chance(FAR_BEYOND) else "possible near copies"
        yield finding(kind, near.figure)


def _far_beyond_chance(copies: CopyCounts) -> Matches | None:
    # Mode collapse also repeats rows, so repeats count only if nearly all of them match members.
    repeated = copies.repeated.figure.value >= 0.9 and copies.repeated.beyond_chance(2, 0.998)
    many = repeated or copies.sure_rows >= MANY_COPIES
    return next((one for one in copies.matches if many or one.beyond_chance(FAR_BEYOND)), None)


def _attacks(arm: ArmScores) -> Iterator[Finding]:
    """The most severe membership finding from the attacks and an audit's risk tests, if any."""
    if tests := [t for t in arm.significant_tests("membership") if t["metric"] != "copies_members"]:
        yield next(_large_leaks(arm, tests), None) or _smaller_leak(arm, tests)


def _large_leaks(arm: ArmScores, tests: list[Row]) -> Iterator[Finding]:
    """The findings on leaks that are shown to be over the tolerances."""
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
    tolerances = arm.tolerances

    def figures(ending: str) -> list[Figure]:
        return [one for one in arm.figures(ending) if one.attack in attacks]

    for test in tests:
        # A yes-or-no test whose rate is higher by e for members has an AUC of 0.5 + e / 2.
        if not test["attack"] and 0.5 + (test["value"] - test["chance"]) / 2 > tolerances.max_auc:
            return _quoting("unsure leak", arm, test)
    quoted = next((test for test in tests if test["metric"] in arm.summary), tests[0])
    for ending, tolerance in ("auc", tolerances.max_auc), ("tpr_1pct", tolerances.max_tpr):
        worst = max(figures(ending), key=lambda one: one.upper_bound, default=None)
        if worst and (upper := worst.upper_bound) > tolerance:
            bound = worded(BOUNDS[ending], worst, upper=min(1, upper), tolerance=tolerance)
            return _quoting("unsure leak", arm, quoted, bound)
    if not figures("tpr_1pct"):
        return _quoting("unsure leak", arm, quoted)
    for rate in figures("tpr_01pct"):
        if rate.low > 2 * rate.chance:
            return finding("exposed few", rate)
    return _quoting("small leak", arm, quoted)


def _figure_of(arm: ArmScores, test: Row) -> Figure:
    """A test's figure: from the summary, or else from the test's own counts."""
    if figure := arm.figure(test["metric"]):
        return figure
    counted = share_figure(test["hits"], test["total"], test["chance"], test["metric"])
    return replace(counted, attack=test["attack"])


def _quoting(kind: str, arm: ArmScores, test: Row, bound: str = "") -> Finding:
    """A finding whose sentence quotes one test as its evidence."""
    figure, attack = _figure_of(arm, test), test["attack"]
    ending = test["metric"].removeprefix(f"{attack}_") if attack else ""
    evidence = worded(
        EVIDENCE.get(ending, EVIDENCE["score"]),
        figure,
        title=describe(test["metric"]).title.lower(),
        hits=test["hits"],
        total=test["total"],
        expected=test["chance"] * test["total"],
    )
    return finding(kind, figure, evidence=evidence, bound=bound)


def _attribute(arm: ArmScores) -> Iterator[Finding]:
    """The finding on attribute inference, if there is a leak.

    A study compares the attack with guessing, and an audit with a model of other people's real
    rows.
    """
    for test in arm.significant_tests("attribute")[:1]:
        figure, column = _figure_of(arm, test), arm.manifest.data.get("sensitive")
        control = arm.baseline.figure(figure.metric) if arm.baseline and arm.audited else None
        reaches = [one.upper_bound - one.value for one in (figure, control) if one]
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


def _power(arm: ArmScores) -> Iterator[Finding]:
    """For an audit that found no leak, the findings on whether it had the power to find one."""
    manifest, tolerances, strongest = arm.manifest, arm.tolerances, arm.strongest
    has_holdout = "checks" in manifest.data and manifest.data["test_rows"]
    if manifest.voiding or manifest.failures or not has_holdout:
        return
    upper = strongest.upper_bound if strongest else math.inf
    if strongest and upper > tolerances.max_auc:
        yield finding("wide interval", strongest, upper=min(1, upper), tolerance=tolerances.max_auc)
    if not strongest or (limit := arm.detection_limit()) is None:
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
