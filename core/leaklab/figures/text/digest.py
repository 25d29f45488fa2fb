"""A result in brief, as the terminal shows it: the answer, then tables and their sentences."""

from collections.abc import Iterator

import pandas as pd

from leaklab.figures.arms import arm_groups, arms_of, baseline_name, can_arise
from leaklab.figures.charts import release, wiretap
from leaklab.figures.measures import panel_metrics, scored_attacks
from leaklab.figures.text import attack_text, audit_text, tables
from leaklab.figures.text.answer import answer
from leaklab.figures.text.choice import best_setting, floors_verdict
from leaklab.figures.text.leaks import STAR
from leaklab.figures.text.verdicts import verdict
from leaklab.figures.text.words import paragraph
from leaklab.runs.results import Result
from leaklab.scoring.metrics import describe

Part = str | pd.DataFrame
_MOST_GROUPS = 2  # A longer sweep gets its means alone.


def digest(result: Result) -> Iterator[Part]:
    if own := {"release": release, "wiretap": wiretap}.get(result.manifest.kind):
        yield from (own.table(result), own.verdict(result))
    elif result.verdict:
        yield from _audit(result)
    else:
        yield from _study(result)


def _audit(result: Result) -> Iterator[Part]:
    """The verdict, what to do about it, and then the evidence."""
    found = result.verdict or {}
    yield f"{found['verdict'].upper()}. {found['reason']}"
    yield from (found["advice"], *answer(result).caveats)
    yield "\nEvidence:"
    yield from (*found["evidence"], *audit_text.risks_sentences(result))
    if found["leak_found"] and not audit_text.carriers_table(result).empty:
        yield audit_text.carriers_sentence(result)
    if can_arise(result, "attribute"):
        yield f"The sensitive attribute. {audit_text.attribute_sentence(result)}"
    yield from audit_text.fidelity_sentences(result)
    made = [arm.name for arm in arms_of(result) if arm.synthetic]
    yield attack_text.attacks_table(result, made)
    yield f"Not tested: {paragraph(*found['not_tested'])}"


def _study(result: Result) -> Iterator[Part]:
    whole = answer(result)
    yield from (whole.text, *whole.caveats, tables.means_table(result), STAR)
    groups = arm_groups(result)
    if len(groups) > _MOST_GROUPS:
        yield floors_verdict(result)
    else:
        for title, arms in groups.items():
            yield f"\n{title}, against {baseline_name(result)}:"
            yield from _group(result, arms)
    if sum(arm.contender for arm in arms_of(result)) > 1:
        best = best_setting(result)
        yield paragraph(f"\n{best.text}", best.caveat)


def _group(result: Result, arms: list[str]) -> Iterator[Part]:
    shown = panel_metrics(result)
    yield tables.tests_table(result, arms, shown)
    yield from (f"{describe(metric).title}. {verdict(result, metric, arms)}" for metric in shown)
    if len(scored_attacks(result, arms)) > 1:
        yield attack_text.attacks_table(result, arms)
        yield attack_text.rates_table(result, arms)
        yield from attack_text.attacks_verdict(result, arms)
    yield f"Exact copies. {attack_text.copies_verdict(result, arms)}"
