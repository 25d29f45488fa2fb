"""What an audit's result has beyond a study's: the three risks, its controls and its verdict."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.audit import blind_control, detection_limit, leak_attribution, risks
from leaklab.audit.facts import Copies, Figure, Findings, Novelty, Shift
from leaklab.audit.risks import risk_tests, risks_frame
from leaklab.audit.rules import verdict
from leaklab.audit.settings import Audit
from leaklab.data.matching.tables import AuditTables
from leaklab.execution.results import Result
from leaklab.generators import AUDITED
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.study.assembly import assemble
from leaklab.study.plan import Goals, StudyPlan
from leaklab.study.scores import Row, leaks_frame
from leaklab.utils.arrays import Output

HOLDOUT_DIFFERS = (
    "The holdout differs from the training table, so the attacks' scores do not measure leakage."
)


def assemble_audit(
    layout: StudyPlan,
    tables: AuditTables,
    outputs: Mapping[str, Output],
    failures: Mapping[str, str],
) -> Result | None:
    """There is no verdict until every task has ended."""
    result = assemble(layout, outputs, failures)
    goals = [goal for cell in layout.cells for goal in cell.goals.values()]
    if result is None or any(
        goal.key not in outputs and goal.key not in failures for goal in goals
    ):
        return result and _without_tests(result, result.frames["leaks"]["kind"].notna())
    done = {
        cell.arm.name: {name: outputs[t.key] for name, t in cell.goals.items() if t.key in outputs}
        for cell in layout.cells
    }
    arms = [cell.arm.name for cell in layout.cells if cell.arm.generator is AUDITED]
    own, schema = done[arms[0]], layout.table.schema
    frames = {**result.frames, "risks": risks_frame(own, schema)}
    tests = [*frames["leaks"].to_dict("records"), *_top_tests(done)]
    tests += [test | {"arm": arm} for arm in arms for test in risk_tests(frames["risks"])]
    frames["leaks"] = leaks_frame(tests, audit=True)
    if "detection" in own:
        frames["detection"] = detection_limit.frame(own["detection"])
    if "carriers" in own:
        frames["carriers"] = leak_attribution.frame(own["carriers"], schema)
    result, shift = Result(result.manifest, frames), _shift(own, layout)
    if shift:
        result = _void(result)
    if "copies" not in own:  # The synthetic table could not even be read.
        return result
    assert isinstance(layout.settings, Audit)
    findings = _findings(result, arms, own, tables, shift)
    return result.amend(verdict=verdict(findings, layout.settings))


def _top_tests(done: Mapping[str, Goals]) -> Iterator[Row]:
    for arm, goals in done.items():
        for attack, output in goals.items():
            if attack in ATTACKS and "top" in output:
                (hits, size, p), counts = output["top"], output["rates"][0]
                chance = counts[1] / (counts[1] + counts[3])
                key = {
                    "arm": arm,
                    "kind": "membership",
                    "attack": attack,
                    "metric": f"{attack}_top",
                }
                yield key | {
                    "value": hits / size,
                    "chance": chance,
                    "hits": hits,
                    "total": size,
                    "p": p,
                }


def _shift(own: Goals, layout: StudyPlan) -> Shift | None:
    if (
        "blind" not in own
        or not (found := blind_control.finding(own["blind"], layout.table.schema)).fires
    ):
        return None
    return Shift(found.auc, found.columns)


def _void(result: Result) -> Result:
    """No test that compares members with the holdout stands."""
    summary, manifest = result.summary, result.manifest
    about_members = summary["metric"].map(lambda name: describe(name).threat == "membership")
    frames = {
        "summary": summary.assign(leak_p=summary["leak_p"].mask(about_members)),
        **{name: result.frames[name].assign(p=np.nan) for name in ("copies", "risks")},
    }
    result = Result(manifest, {**result.frames, **frames})
    return _without_tests(result, result.frames["leaks"]["kind"] == "membership").amend(
        warnings=[*manifest.warnings, HOLDOUT_DIFFERS], voiding=[*manifest.voiding, HOLDOUT_DIFFERS]
    )


def _without_tests(result: Result, dropped: pd.Series) -> Result:
    return Result(result.manifest, {**result.frames, "leaks": result.frames["leaks"][~dropped]})


def _findings(
    result: Result, arms: list[str], own: Goals, tables: AuditTables, shift: Shift | None
) -> Findings:
    summary = result.summary[result.summary["arm"].isin(arms)]
    counts = result.frames["copies"].set_index("arm").loc[arms[0]].drop("p")
    planted, near = own.get("detection"), own.get("near copies", {}).get("counts", np.zeros(0))
    return Findings(
        copies=Copies(**{str(name): int(count) for name, count in counts.items()}),
        aucs=_figures(summary, "auc"),
        rates=_figures(summary, "tpr_1pct"),
        trigger=_trigger(result.frames["leaks"], summary, arms),
        novelty=[Novelty(*map(int, line)) for line in own["copies"]["novelty"]],
        near=next((Novelty(*map(int, line)) for line in near), None),
        identifiers=tables.identifiers,
        shift=shift,
        limit=None if planted is None else detection_limit.limit(planted, changed=True),
        exact_limit=None if planted is None else detection_limit.limit(planted, changed=False),
        doubts=_doubts(result, tables),
        not_tested=list(_not_tested(result, tables)),
        fidelity=_fidelity(result.summary, arms[0]),
    )


def _figures(summary: pd.DataFrame, ending: str) -> list[Figure]:
    """The strongest attack's first, and the rest from the highest down."""
    figures = [
        Figure(attack, row.mean, row.ci_low, row.ci_high)
        for row in summary.itertuples()
        if row.metric == f"{(attack := describe(row.metric).attack)}_{ending}"
    ]
    strongest = strongest_of(figure.attack for figure in figures)
    return sorted(figures, key=lambda one: (ATTACKS[one.attack] is not strongest, -one.value))


def _trigger(leaks: pd.DataFrame, summary: pd.DataFrame, arms: list[str]) -> Row | None:
    """Each further target is a further try, and is corrected for."""
    tests = leaks[leaks["arm"].isin(arms) & (leaks["kind"] == "membership")]
    found = tests[tests["p_corrected"] * len(arms) < ALPHA]
    if found.empty:
        return None
    ends = summary[["arm", "metric", "ci_low", "ci_high"]].set_axis(
        ["arm", "metric", "low", "high"], axis=1
    )
    return found.merge(ends, how="left").nsmallest(1, "p_corrected").to_dict("records")[0]


def _doubts(result: Result, tables: AuditTables) -> list[str]:
    manifest = result.manifest
    doubts = [text for text in manifest.voiding if text != HOLDOUT_DIFFERS]
    doubts += [
        f"The column '{name}' could not be compared."
        for name in tables.unusable
        if not any(f"'{name}'" in text for text in doubts)
    ]
    return doubts + [f"Part of it failed: {reason}" for reason in set(manifest.failures.values())]


def _not_tested(result: Result, tables: AuditTables) -> Iterator[str]:
    schema, measured = tables.table.schema, {describe(m).attack for m in result.summary["metric"]}
    if tables.training_size == len(tables.table.values):
        yield "Membership attacks, linking and inference, which need a holdout."
    elif not schema.labelled:
        yield "Utility, and attacks on a model trained on the table, which need a label."
    elif left_out := [one.title for name, one in ATTACKS.items() if name not in measured]:
        yield f"These attacks: {', '.join(left_out)}."
    for name in tables.unusable:
        yield f"The column '{name}', which could not be compared."
    if len(schema.columns) - len(tables.unusable) > risks.MAX_COLUMNS:
        yield f"Inference of any column after the first {risks.MAX_COLUMNS}."
    if tables.identifiers:
        yield "Identifiers and free text that were copied in part or with changes."


def _fidelity(summary: pd.DataFrame, arm: str) -> dict[str, Any]:
    means = summary.set_index(["arm", "metric"])["mean"]
    real = summary["arm"].iloc[0]
    keys = {
        "quality": (arm, "quality"),
        "quality_shuffled": (arm, "quality_shuffled"),
        "utility": (arm, "utility"),
        "utility_real": (real, "utility"),
    }
    return {name: float(means[key]) if key in means else None for name, key in keys.items()}
