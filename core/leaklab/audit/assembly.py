"""Assemble an audit's result: a study's result, plus the three risks, controls and verdict.

The verdict only summarises what `study.findings` concludes from the result. It decides nothing.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import COLUMNS
from leaklab.audit import copies, detection_limit, leak_attribution, risks
from leaklab.audit.blind_control import blind_score
from leaklab.data.matching.tables import AuditTables
from leaklab.execution.results import Result
from leaklab.generators import AUDITED
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import NAN, Estimate
from leaklab.study.assembly import assemble
from leaklab.study.findings import findings, kinds
from leaklab.study.findings.inputs import ArmScores, AuditChecks, BlindScore, CopyCounts, Matches
from leaklab.study.findings.kinds import Figure, Finding, worded
from leaklab.study.findings.rules import HOLDOUT_DIFFERS, copy_words, merge_targets
from leaklab.study.plan import StudyPlan
from leaklab.study.scores import (
    HISTORIES,
    LINKING,
    Goals,
    LeakTest,
    leaks_frame,
    linking_attack,
    score_in,
)
from leaklab.utils.arrays import Output
from leaklab.utils.messages import listed, share

NOT_A_GUARANTEE = (
    "Attackers who hold other data, the generator's code or its weights, or who have methods not "
    "tried here; and what several releases give away together."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditPlan(StudyPlan):
    """An audit's tasks, with the matched tables that they were planned for."""

    tables: AuditTables


def assemble_audit(
    plan: AuditPlan, outputs: Mapping[str, Output], failures: Mapping[str, str]
) -> Result | None:
    """Build the result from the tasks that have ended. Tests and verdict wait until all have."""
    result = assemble(plan, outputs, failures)
    if result is None:
        return None
    manifest, frames, schema = result.manifest, dict(result.frames), plan.table.schema
    if not all(goal.key in outputs or goal.key in failures for goal in plan.goals):
        return replace(result, frames=frames | {"leaks": frames["leaks"][:0]})
    done = {arm_fold.arm.name: arm_fold.finished(outputs) for arm_fold in plan.arm_folds}
    audited = [one.arm.name for one in plan.arm_folds if one.arm.generator is AUDITED]
    goals = done[audited[0]]  # The audit's own steps are the same for every target model.
    checks = _checks(goals, plan.tables)
    result = result.amend(data=manifest.data | {"checks": checks.model_dump(mode="json")})
    frames["risks"] = risks.risks_frame(goals, schema)
    if "detection" in goals:
        frames["detection"] = detection_limit.frame(goals["detection"])
    if "carriers" in goals:
        frames["carriers"] = leak_attribution.frame(goals["carriers"], schema)

    rows = frames["leaks"][list(LeakTest._fields)].itertuples(index=False)
    tests = [*map(LeakTest._make, rows), *_top_tests(done)]
    floor = _column_search_p(tests, audited[0], goals)
    for test in risks.risk_tests(frames["risks"]):
        tests += [test._replace(arm=arm, p=max(test.p, floor)) for arm in audited]
    if checks.blind:
        tests = list(_beyond_blind(tests, result, checks.blind))
        # The other p-values assume that the holdout is from the members' population.
        summary = frames["summary"]
        void = summary["metric"].map(lambda name: describe(name).threat == "membership")
        frames["summary"] = summary.assign(leak_p=summary["leak_p"].mask(void))
        frames |= {name: frames[name].assign(p=NAN) for name in ("copies", "risks")}
        result = result.amend(
            warnings=[*manifest.warnings, HOLDOUT_DIFFERS],
            voiding=[*manifest.voiding, HOLDOUT_DIFFERS],
        )
    result = replace(result, frames=frames | {"leaks": leaks_frame(tests, audit=True)})
    if "copies" not in goals:  # The synthetic table could not even be read.
        return result
    return result.amend(verdict=verdict(result))


def _checks(goals: Goals, tables: AuditTables) -> AuditChecks:
    """Collect what matching the tables and the audit's own steps found, for the rules to read."""
    schema, planted, counted = tables.table.schema, goals.get("detection"), goals.get("copies", {})
    near = goals.get("near copies", {}).get("counts", np.zeros(0))
    rows, histories = (copies.copy_counts(counted, unit, schema) for unit in ("rows", "histories"))
    for counts in filter(None, (rows, histories)):
        counts.changed_columns = list(dict.fromkeys([*tables.changed, *counts.changed_columns]))
    return AuditChecks(
        columns=[one._asdict() for one in tables.ledger],
        identifiers=[
            {
                "column": one.column,
                "found_in": one.found_in or one.column,
                "count": one.released,
                "certain": one.certain,
                "partial": one.partial,
            }
            for one in tables.identifiers
        ],
        in_order=tables.in_order,
        copies=rows or CopyCounts(),
        history_copies=histories,
        near_copies=next((Matches(*line) for line in near.tolist()), None),
        copied_columns=[schema.names[j] for j in _copied_columns(goals, len(tables.compared))],
        blind=blind_score(goals["blind"], schema) if "blind" in goals else None,
        histories_untested=_why_no_histories(goals, tables),
        limit=detection_limit.limit(planted, changed=True) if planted else None,
        exact_limit=detection_limit.limit(planted, changed=False) if planted else None,
        holdout_quality=float(goals["holdout"]["quality"]) if "holdout" in goals else None,
    )


def _copied_columns(goals: Goals, width: int) -> list[int]:
    """The columns that the column search found to be copied, if the finding is credible.

    The list is empty if the search's AUC is 0.01 or more below record linkage's, or if it found
    every column.
    """
    attacks = [ATTACKS[name] for name in goals if name in ATTACKS]
    aucs = {one: score_in(goals, one.name, f"{one.name}_auc", default=0) for one in attacks}
    whole_rows = max((auc for one, auc in aucs.items() if one.risk == LINKING), default=0)
    for search in (one for one in attacks if one.names_columns and aucs[one] > whole_rows - 0.01):
        if len(found := goals[search.name][COLUMNS]) < width:
            return list(map(int, found))
    return []


def _why_no_histories(goals: Goals, tables: AuditTables) -> str:
    attacked = any(ATTACKS[name].risk == HISTORIES for name in goals if name in ATTACKS)
    if attacked or tables.independent_rows or not copies.has_histories(tables.table):
        return ""
    return "the release does not say which of its rows belong together"


def _top_tests(done: Mapping[str, Goals]) -> Iterator[LeakTest]:
    """Yield, for each arm and attack, the test for too many members among its highest scores."""
    for arm, goals in done.items():
        tops = {name: out["top"] for name, out in goals.items() if name in ATTACKS and "top" in out}
        if "detection" in goals and (name := linking_attack(goals)):
            tops[name] = goals["detection"]["top"]  # The test that set the detection limit.
        for attack, (hits, size, p) in tops.items():
            _, members, _, non_members, _ = goals[attack]["rates"][0]
            figures = hits / size, members / (members + non_members), hits, size, p
            yield LeakTest(arm, "membership", attack, f"{attack}_top", *figures)


def _column_search_p(tests: list[LeakTest], arm: str, goals: Goals) -> float:
    """The smallest p-value of the column search in this arm, or 0 if it found no columns.

    The search learns from membership, and the risks then use the columns that it found. So their
    tests may not be more significant than the search's own test on held-out people.
    """
    if not any(len(output.get(COLUMNS, ())) for output in goals.values()):
        return 0
    searches = {name for name, attack in ATTACKS.items() if attack.names_columns}
    return min((test.p for test in tests if test.arm == arm and test.attack in searches), default=0)


def _beyond_blind(tests: list[LeakTest], result: Result, blind: BlindScore) -> Iterator[LeakTest]:
    """Redo the membership tests against chance plus what the blind control explains.

    The control has no score for the top of a ranking, so the true-positive rate at 1% false
    positives is tested in its place.
    """
    summary = {(row["arm"], row["metric"]): row for row in result.summary.to_dict("records")}
    for test in tests:
        if test.kind != "membership":
            yield test
            continue
        metric = test.metric.replace(f"{test.attack}_top", f"{test.attack}_tpr_1pct")
        if row := summary.get((test.arm, metric)):
            test = test._replace(metric=metric, value=row["mean"], chance=row["chance"])
            test = test._replace(hits=NAN, total=NAN) if test.attack else test
            error = (row["ci_high"] - row["ci_low"]) / (2 * 1.96)
        elif not test.attack:
            error = math.sqrt(test.value * (1 - test.value) / test.total)
        else:
            continue
        chance = test.chance + blind.explains(metric)
        # The control's score is about as uncertain as the attack's.
        p = Estimate(test.value, math.sqrt(2) * error, math.inf).p_above(chance)
        yield test._replace(chance=chance, p=p)


def verdict(result: Result) -> dict[str, Any]:
    """Build `verdict.json`, with the most severe finding's reason and advice. See docs/audit.md."""
    arms = [one for one in findings(result).values() if one.scores.audited]
    found = merge_targets(one for arm in arms for one in arm.findings)
    first, passes = found[0], found[0].gravity == "note"
    arm = next(one for one in arms if first in one.findings)
    scores, best = arm.scores, arm.scores.strongest
    has_limit = not any(one.membership.found for one in arms) and not scores.checks.blind
    stated = [first, *(one for one in found if passes and one.kind == "useless")]
    advice = first.advice
    if not passes and first.leak and (columns := scores.checks.copied_columns):
        advice += f" {worded(kinds.COPIED_COLUMNS, columns=columns)}"
    return {
        "verdict": "pass" if passes else first.gravity,
        "reason": " ".join(one.sentence for one in stated),
        "advice": advice,
        "leak_found": any(one.leak for one in found),
        "strongest_attack": best.attack if best else None,
        "strongest_auc": _value(best),
        "strongest_tpr_1pct": _value(best and scores.figure(f"{best.attack}_tpr_1pct")),
        "detection_limit": scores.detection_limit() if has_limit else None,
        "detection_limit_exact": scores.detection_limit(exact=True) if has_limit else None,
        "holdout_differs": scores.checks.blind is not None,
        "also": [one.sentence for one in found if one not in stated],
        "evidence": list(_evidence(scores, has_limit and not result.manifest.voiding)),
        "not_tested": [*_not_tested(scores), NOT_A_GUARANTEE],
        "fidelity": {
            "quality": _value(arm.quality.own),
            "quality_shuffled": _value(scores.figure("quality_shuffled")),
            "utility": _value(arm.utility.own),
            "utility_real": _value(arm.utility.real),
        },
        "tolerances": scores.tolerances._asdict(),
        "findings": list(map(_as_json, found)),
    }


def _value(figure: Figure | None) -> float | None:
    return figure.value if figure else None


def _as_json(found: Finding) -> dict[str, Any]:
    figure = found.figure or Figure("")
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
    for clause in _figure_clauses(arm):
        yield f"{clause[0].upper()}{clause[1:]}."
    if with_limit and (limit := arm.detection_limit()) is not None:
        yield worded(kinds.LIMIT, limit=limit)
    if with_limit and (limit := arm.detection_limit(exact=True)) is not None:
        yield f"For exact copies, that limit is {share(limit)} of the members."


def _figure_clauses(arm: ArmScores) -> Iterator[str]:
    checks = arm.checks
    if best := arm.strongest:
        yield worded(kinds.AUC, best)
        if rate := arm.figure(f"{best.attack}_tpr_1pct"):
            yield worded(kinds.RATE, rate)
    if checks.blind:
        yield f"with no synthetic table the AUC is {checks.blind.auc:.3f}, which is taken off"
    if arm.copies and arm.copies["non_members"]:
        yield worded(kinds.COPIES, arm.copied_members, **copy_words(arm))
    wordings = (checks.copies, kinds.ROW_COPIES), (checks.history_copies, kinds.HISTORY_COPIES)
    for counts, template in wordings:
        if counts and counts.matches:
            yield worded(template, counts.matches[0].figure, apart=counts.apart)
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
