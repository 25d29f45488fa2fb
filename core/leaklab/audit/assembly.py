"""Assemble an audit's result: a study's result plus the three risks, controls and verdict."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.audit import copies, detection_limit, leak_attribution, risks
from leaklab.audit.blind_control import blind_score
from leaklab.audit.people import has_histories
from leaklab.audit.verdict import verdict
from leaklab.data.matching.tables import AuditTables
from leaklab.execution.results import Result
from leaklab.generators import AUDITED
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import Estimate
from leaklab.study.assembly import assemble
from leaklab.study.findings.inputs import AuditChecks, BlindScore, CopyCounts, Matches
from leaklab.study.findings.rules import HOLDOUT_DIFFERS
from leaklab.study.plan import Goals, StudyPlan
from leaklab.study.scores import Row, leaks_frame
from leaklab.utils.arrays import Output


def assemble_audit(
    plan: StudyPlan, tables: AuditTables, outputs: Mapping[str, Output], failures: Mapping[str, str]
) -> Result | None:
    """Build the result from the tasks that have ended. Tests and verdict wait until all have."""
    result = assemble(plan, outputs, failures)
    if result is None:
        return None
    keys = {goal.key for goal in plan.goals}
    if keys - outputs.keys() - failures.keys():
        return replace(result, frames={**result.frames, "leaks": result.frames["leaks"][:0]})
    done = {arm_fold.arm.name: arm_fold.finished(outputs) for arm_fold in plan.arm_folds}
    arms = [arm_fold.arm.name for arm_fold in plan.arm_folds if arm_fold.arm.generator is AUDITED]
    own, schema = done[arms[0]], plan.table.schema
    checks = _checks(own, tables)
    frames = {**result.frames, "risks": risks.risks_frame(own, schema)}
    if "detection" in own:
        frames["detection"] = detection_limit.frame(own["detection"])
    if "carriers" in own:
        frames["carriers"] = leak_attribution.frame(own["carriers"], schema)
    tests = [*frames["leaks"].to_dict("records"), *_top_tests(done)]
    searched = any(len(output.get("found:columns", ())) for output in own.values())
    lowest = _search_p(tests, arms[0]) if searched else 0
    for test in risks.risk_tests(frames["risks"]):
        tests += [test | {"arm": arm, "p": max(test["p"], lowest)} for arm in arms]
    manifest = result.manifest
    result = result.amend(data=manifest.data | {"checks": checks.model_dump(mode="json")})
    if checks.blind:
        tests = list(_beyond_blind(tests, result, checks.blind))
        frames |= _without_plain_tests(frames)
        result = result.amend(
            warnings=[*manifest.warnings, HOLDOUT_DIFFERS],
            voiding=[*manifest.voiding, HOLDOUT_DIFFERS],
        )
    result = replace(result, frames=frames | {"leaks": leaks_frame(tests, audit=True)})
    if "copies" not in own:  # The synthetic table could not even be read.
        return result
    return result.amend(verdict=verdict(result))


def _checks(own: Goals, tables: AuditTables) -> AuditChecks:
    schema, planted, counted = tables.table.schema, own.get("detection"), own.get("copies", {})
    near = own.get("near copies", {}).get("counts", np.zeros(0))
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
        copied_columns=[schema.names[j] for j in _copied_columns(own, len(tables.compared))],
        blind=blind_score(own["blind"], schema) if "blind" in own else None,
        histories_untested=_why_no_histories(own, tables),
        limit=detection_limit.limit(planted, changed=True) if planted else None,
        exact_limit=detection_limit.limit(planted, changed=False) if planted else None,
        holdout_quality=float(own["holdout"]["quality"]) if "holdout" in own else None,
    )


def _copied_columns(own: Goals, width: int) -> list[int]:
    """The columns that the column search found to be copied, if the finding is credible.

    The list is empty if the search's AUC is 0.01 or more below record linkage's, or if it found
    every column.
    """
    attacks = [ATTACKS[name] for name in own if name in ATTACKS]
    aucs = {one: own[one.name].get(f"score:{one.name}_auc", np.zeros(1))[0] for one in attacks}
    whole_rows = max((auc for one, auc in aucs.items() if one.risk == risks.LINKING), default=0)
    for search in (one for one in attacks if one.names_columns and aucs[one] > whole_rows - 0.01):
        if len(found := own[search.name]["found:columns"]) < width:
            return list(map(int, found))
    return []


def _why_no_histories(own: Goals, tables: AuditTables) -> str:
    attacked = any(ATTACKS[name].risk == risks.HISTORIES for name in own if name in ATTACKS)
    if attacked or tables.independent_rows or not has_histories(tables.table):
        return ""
    return "the release does not say which of its rows belong together"


def _top_tests(done: Mapping[str, Goals]) -> Iterator[Row]:
    """Yield, for each attack, the test for too many members among its highest scores."""
    for arm, goals in done.items():
        if "detection" in goals:  # Use the same test that the detection limit was measured with.
            by_risk = {ATTACKS[name].risk: name for name in goals if name in ATTACKS}
            if name := by_risk.get(risks.HISTORIES, by_risk.get(risks.LINKING)):
                goals = {**goals, name: goals[name] | {"top": goals["detection"]["top"]}}
        for attack, output in goals.items():
            if attack in ATTACKS and "top" in output:
                (hits, size, p), (_, members, _, others, _) = output["top"], output["rates"][0]
                yield {
                    "arm": arm,
                    "kind": "membership",
                    "attack": attack,
                    "metric": f"{attack}_top",
                    "value": hits / size,
                    "chance": members / (members + others),
                    "hits": hits,
                    "total": size,
                    "p": p,
                }


def _search_p(tests: list[Row], arm: str) -> float:
    """The smallest p-value of the column search in this arm, or 0 if it did not run.

    The search learns from membership, and the risks then use the columns that it found. So their
    tests may not be more significant than the search's own test on held-out people.
    """
    searches = {name for name, attack in ATTACKS.items() if attack.names_columns}
    return min((t["p"] for t in tests if t["arm"] == arm and t["attack"] in searches), default=0)


def _beyond_blind(tests: list[Row], result: Result, blind: BlindScore) -> Iterator[Row]:
    """Redo the membership tests against chance plus what the blind control explains.

    The control has no score for the top of a ranking, so the true-positive rate at 1% false
    positives is tested in its place.
    """
    summary = {(row["arm"], row["metric"]): row for row in result.summary.to_dict("records")}
    for test in tests:
        if test["kind"] != "membership":
            yield test
            continue
        metric = test["metric"].replace(f"{test['attack']}_top", f"{test['attack']}_tpr_1pct")
        if row := summary.get((test["arm"], metric)):
            test = test | {"metric": metric, "value": row["mean"], "chance": row["chance"]}
            test |= {"hits": math.nan, "total": math.nan} if test["attack"] else {}
            error = (row["ci_high"] - row["ci_low"]) / (2 * 1.96)
        elif not test["attack"]:
            error = math.sqrt(test["value"] * (1 - test["value"]) / test["total"])
        else:
            continue
        chance = test["chance"] + blind.explains(metric)
        # The control's score is about as uncertain as the attack's.
        p = Estimate(test["value"], math.sqrt(2) * error, math.inf).p_above(chance)
        yield test | {"chance": chance, "p": p}


def _without_plain_tests(frames: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Blank the p-values that assume the holdout is from the members' population."""
    summary = frames["summary"]
    about_members = summary["metric"].map(lambda name: describe(name).threat == "membership")
    return {
        "summary": summary.assign(leak_p=summary["leak_p"].mask(about_members)),
        **{name: frames[name].assign(p=np.nan) for name in ("copies", "risks")},
    }
