"""Turning the outputs of a plan's tasks into a result."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from leaklab.data.schema import Table
from leaklab.execution.results import Manifest, Result
from leaklab.execution.tasks import library_versions
from leaklab.metrics.similarity import wide_table_notes
from leaklab.study.comparisons import comparison_frames
from leaklab.study.details import attack_frames, detail_frames
from leaklab.study.plan import Found, StudyPlan, gather
from leaklab.study.scores import copies_frame, leaks_frame, score_frames, summary_tests
from leaklab.utils.arrays import Output
from leaklab.utils.phrases import listed

MAX_DATE_ORDERS = 3


def assemble(
    plan: StudyPlan, outputs: Mapping[str, Output], failures: Mapping[str, str]
) -> Result | None:
    """Build a result from the tasks that have finished, or return None if there is no score yet.

    `outputs` and `failures` are keyed by task key.
    """
    found: Found = {}
    failed = {}
    for arm_fold in plan.arm_folds:
        done = arm_fold.finished(outputs)
        if done.keys() - {"chance"}:
            found.setdefault(arm_fold.arm, {})[arm_fold.seed, arm_fold.number] = done
        if reasons := [failures[t.key] for t in arm_fold.goals.values() if t.key in failures]:
            failed[arm_fold.arm.name] = reasons[0]
    if not found:
        return None
    table, audit = plan.table, plan.kind == "audit"
    measures = gather(found, table)
    by_key = {(arm.name, name): m for arm, own in measures.items() for name, m in own.items()}
    totals = {key: measure.totals for key, measure in by_key.items() if measure.counts}
    frames = score_frames(found, measures, audit=audit)
    frames |= comparison_frames(
        frames["scores"],
        {arm.name: arm.baseline.name for arm in found},
        {key: measure.resampled for key, measure in by_key.items()},
    )
    frames["copies"] = copies_frame(totals)
    frames["leaks"] = leaks_frame(summary_tests(frames["summary"], totals, audit=audit))
    libraries = {name for task in plan.tasks for name in task.libraries}
    manifest = Manifest(
        kind=plan.kind,
        name=plan.settings.name or plan.title,
        settings=plan.settings.model_dump(mode="json"),
        data=_facts(plan),
        libraries=library_versions({"leaklab", "numpy", "scipy", *libraries}),
        versions=plan.versions,
        notes=[*plan.notes, *table.notes, *wide_table_notes(len(table.schema.columns))],
        warnings=[
            *table.warnings,
            *_one_class(found),
            *_flaws(found, table, audit),
        ],
        voiding=list(table.critical_warnings),
        failures=failed,
    )
    frames |= attack_frames(found, table.schema)
    return Result(manifest, frames | detail_frames(found, plan, frames["summary"]))


def _facts(plan: StudyPlan) -> dict[str, Any]:
    table, fold = plan.table, plan.arm_folds[0].fold
    return {
        "name": table.name,
        "title": table.title,
        "fingerprint": table.fingerprint,
        "origin": table.origin,
        "rows": len(table.values),
        "people": table.headcount,
        "columns": table.schema.names,
        **_label_facts(table),
        **_attribute_facts(table),
        "descriptions": {c.name: c.description for c in table.schema.columns if c.description},
        "public_domain": table.schema.public_domain,
        "training_rows": len(fold.training),
        "test_rows": len(fold.test),
        **plan.facts,
    }


def _label_facts(table: Table) -> dict[str, Any]:
    """The label's name, kind, number of classes and positive class (None unless there are two)."""
    if not table.schema.labelled:
        return {"label": None, "label_kind": None, "classes": 0, "positive": None}
    label = table.schema.label
    return {
        "label": label.name,
        "label_kind": "classes" if label.categorical else "number",
        "classes": len(label.categories),
        "positive": label.categories[1] if len(label.categories) == 2 else None,
    }


def _attribute_facts(table: Table) -> dict[str, Any]:
    """Facts on the sensitive attribute. `protected` and its share are None unless it is binary."""
    facts: dict[str, Any] = dict.fromkeys(("sensitive", "protected", "protected_share"))
    if table.schema.sensitive is None:
        return facts | {"groups": 0}
    column = table.schema.attribute
    if len(column.categories) == 2:
        facts |= {
            "protected": column.categories[1],
            "protected_share": table.sensitive[table.sensitive >= 0].mean().item(),
        }
    return facts | {"sensitive": column.name, "groups": len(column.categories)}


def _flaws(found: Found, table: Table, audit: bool) -> Iterator[str]:
    """Yield warnings on dates in the wrong order, and on columns a private generator left blank."""
    names = np.array(table.schema.names, dtype=object)
    for arm, folds in found.items():
        quality = [goals["quality"] for goals in folds.values() if "quality" in goals]
        if not quality or arm.generator.role != "generator":
            continue
        rows = "synthetic rows" if audit else f"rows of {arm.name}"
        orders = np.mean([one["date_orders"] for one in quality], axis=0).tolist()
        for first, second, share in sorted(orders, key=lambda line: -line[2])[:MAX_DATE_ORDERS]:
            if share:
                yield (
                    f"In {float(f'{100 * share:.2g}'):g}% of the {rows}, '{names[round(second)]}' "
                    f"is before '{names[round(first)]}'. No real row has that."
                )
        blank = np.any([one["blank"] for one in quality], axis=0)
        if arm.generator.private and blank.any():
            yield (
                f"In at least one fold, {arm.name} left {listed(list(names[blank]))} blank: too "
                "few members share any one value for it to be released privately. Declare the "
                "columns' possible values (their domains), or raise N or ε."
            )


def _one_class(found: Found) -> list[str]:
    return [
        f"In at least one fold, the output of {arm.name} has a single label value, so its target "
        "predicts a constant. That is useless, not private."
        for arm, folds in found.items()
        if any(goals.get("quality", {}).get("one_class") for goals in folds.values())
    ]
