"""What the terminal shows under a result's headline: its tables and their sentences."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.report import audit_text, tables
from leaklab.report.arms import arm_groups, arms_of, baseline_name, can_arise
from leaklab.report.choice import best_setting, default_floor, floors_verdict
from leaklab.report.headline import own_module
from leaklab.report.measures import report_metrics, scored_attacks
from leaklab.report.sentences import STAR, verdict
from leaklab.report.words import paragraph

Part: TypeAlias = str | pd.DataFrame
_MAX_GROUPS = 2  # A longer sweep gets its means alone.


def digest(result: Result) -> Iterator[Part]:
    if own := own_module(result):
        yield own.table(result)
    elif result.verdict:
        yield from _audit(result)
    else:
        yield from _study(result)


def _audit(result: Result) -> Iterator[Part]:
    found = result.verdict or {}
    yield from _listed("Evidence", found["evidence"])
    risks = audit_text.risks_sentences(result)
    if can_arise(result, "attribute"):
        risks.append(f"The sensitive attribute. {audit_text.attribute_sentence(result)}")
    yield from _listed("The three risks", risks)
    if not audit_text.carriers_of(result).empty:
        yield from _listed("What carries the leak", [audit_text.carriers_sentence(result)])
    yield from _listed("Fidelity", audit_text.fidelity_sentences(result))
    yield tables.attacks_table(result, [arm.name for arm in arms_of(result) if arm.synthetic])
    if not found["leak_found"] and not (caught := audit_text.detection_table(result)).empty:
        yield from (
            "\nLeaks that were planted in this release, and how often they were caught:",
            caught,
        )
    yield from _listed("Not tested", found["not_tested"])
    yield f"\n{result.manifest.name}"


def _listed(title: str, sentences: Iterable[str]) -> Iterator[str]:
    yield f"\n{title}"
    yield from (f"- {sentence}" for sentence in sentences)


def _study(result: Result) -> Iterator[Part]:
    yield from (tables.means_table(result), STAR)
    groups = arm_groups(result)
    if len(groups) > _MAX_GROUPS:
        yield floors_verdict(result, default_floor(result), default_floor(result))
    else:
        for title, arms in groups.items():
            yield f"\n{title}, against {baseline_name(result)}:"
            yield from _group(result, arms)
    if sum(arm.contender for arm in arms_of(result)) > 1:
        best = best_setting(result)
        yield paragraph(f"\n{best.text}", best.caveat)


def _group(result: Result, arms: list[str]) -> Iterator[Part]:
    shown = report_metrics(result)
    yield tables.tests_table(result, arms, shown)
    yield from (f"{describe(metric).title}. {verdict(result, metric, arms)}" for metric in shown)
    if len(scored_attacks(result, arms)) > 1:
        yield tables.attacks_table(result, arms)
        yield tables.rates_table(result, arms)
        yield from tables.attacks_verdict(result, arms)
    yield f"Exact copies. {tables.copies_verdict(result, arms)}"
