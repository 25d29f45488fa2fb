"""Build an audit's `verdict.json`. It summarises the findings, and decides nothing itself."""

import math
from collections.abc import Iterator
from typing import Any

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.study.findings import ArmFindings, Finding, findings, kinds
from leaklab.study.findings.inputs import ArmScores
from leaklab.study.findings.kinds import worded
from leaklab.study.findings.rules import apart_from, copies_of_people, detection_limit, in_order
from leaklab.utils.phrases import listed, share

NOT_A_GUARANTEE = (
    "Attackers who hold other data, the generator's code or its weights, or who have methods not "
    "tried here; and what several releases give away together."
)


def verdict(result: Result) -> dict[str, Any]:
    """Build the verdict, with the reason and advice of the gravest finding. See docs/audit.md."""
    arms = [one for one in findings(result).values() if one.scores.audited]
    found = _merged(arms)
    first, leak = found[0], any(one.leak for one in found)
    arm = next(one for one in arms if first in one.findings)
    scores, best = arm.scores, arm.scores.strongest
    rate = scores.figure(f"{best.attack}_tpr_1pct") if best else None
    has_limit = not any(one.membership.found for one in arms) and not scores.checks.blind
    stated = [first, *(one for one in found if one.kind == "useless" and first.gravity == "note")]
    return {
        "verdict": "pass" if first.gravity == "note" else first.gravity,
        "reason": " ".join(one.sentence for one in stated),
        "advice": first.advice if first.gravity == "note" else _advice(first, scores),
        "leak_found": leak,
        "strongest_attack": best.attack if best else None,
        "strongest_auc": best.value if best else None,
        "strongest_tpr_1pct": rate.value if rate else None,
        "detection_limit": detection_limit(scores) if has_limit else None,
        "detection_limit_exact": detection_limit(scores, exact=True) if has_limit else None,
        "holdout_differs": scores.checks.blind is not None,
        "also": [one.sentence for one in found if one not in stated],
        "evidence": list(_evidence(scores, has_limit and not result.manifest.voiding)),
        "not_tested": [*_not_tested(scores), NOT_A_GUARANTEE],
        "fidelity": _fidelity(arm),
        "tolerances": scores.tolerances._asdict(),
        "findings": list(map(_as_json, found)),
    }


def _merged(arms: list[ArmFindings]) -> list[Finding]:
    """The findings for all targets together. "No leak" is dropped if any other contradicts it."""
    found = in_order([one for arm in arms for one in arm.findings])
    found = list({one.sentence: one for one in reversed(found)}.values())[::-1]
    against = any(one.leak or one.gravity != "note" for one in found)
    return in_order([one for one in found if not (against and one.kind == "no leak")])


def _advice(first: Finding, scores: ArmScores) -> str:
    columns = scores.checks.copied_columns
    if first.leak and columns:
        return f"{first.advice} {worded(kinds.COPIED_COLUMNS, columns=columns)}"
    return first.advice


def _as_json(found: Finding) -> dict[str, Any]:
    figure = found.figure or kinds.Figure("")
    numbers = {"size": figure.value, "low": figure.low, "high": figure.high}
    return {
        "kind": found.kind,
        "gravity": found.gravity,
        "leak": found.leak,
        "sentence": found.sentence,
        **{key: None if math.isnan(value) else value for key, value in numbers.items()},
    }


def _evidence(arm: ArmScores, with_limit: bool) -> Iterator[str]:
    """Yield a sentence for each of the main figures, whether or not it shows a leak."""
    for clause in _figures(arm):
        yield f"{clause[0].upper()}{clause[1:]}."
    if with_limit and (limit := detection_limit(arm)) is not None:
        yield worded(kinds.LIMIT, limit=limit)
    if with_limit and (limit := detection_limit(arm, exact=True)) is not None:
        yield f"For exact copies, that limit is {share(limit)} of the members."


def _figures(arm: ArmScores) -> Iterator[str]:
    checks = arm.checks
    if best := arm.strongest:
        yield worded(kinds.AUC, best)
        if rate := arm.figure(f"{best.attack}_tpr_1pct"):
            yield worded(kinds.RATE, rate)
    if checks.blind:
        yield f"with no synthetic table the AUC is {checks.blind.auc:.3f}, which is taken off"
    if arm.copies and arm.copies["non_members"]:
        copies, words = copies_of_people(arm)
        yield worded(kinds.COPIES, copies, **words)
    wordings = (checks.copies, kinds.ROW_COPIES), (checks.history_copies, kinds.HISTORY_COPIES)
    for counts, template in wordings:
        if counts and counts.matches:
            yield worded(template, counts.matches[0].figure, apart=apart_from(counts))
    if checks.near_copies:
        yield worded(kinds.NEAR_COPIES, checks.near_copies.figure)


def _not_tested(arm: ArmScores) -> Iterator[str]:
    data, checks = arm.manifest.data, arm.checks
    if not data["test_rows"]:
        yield "Membership attacks, linking and inference, which need a holdout."
    elif data["label"] is None:
        yield "Utility, and attacks on a model trained on the table, which need a label."
    elif data["sensitive"] is None:
        yield "Inference of a sensitive attribute from that model, because none was named."
    if left_out := [ATTACKS[name].title for name in data.get("attacks_left_out", ())]:
        yield f"These attacks, which were not chosen: {', '.join(left_out)}."
    if checks.histories_untested:
        yield f"Attacks on whole histories, because {checks.histories_untested}."
    if names := [one["column"] for one in checks.columns if one["status"] == "unexamined"]:
        yield f"These released columns: {listed(names)}."


def _fidelity(arm: ArmFindings) -> dict[str, float | None]:
    figures = {
        "quality": arm.quality.own,
        "quality_shuffled": arm.scores.figure("quality_shuffled"),
        "utility": arm.utility.own,
        "utility_real": arm.utility.real,
    }
    return {name: figure.value if figure else None for name, figure in figures.items()}
