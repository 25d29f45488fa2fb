"""A result in brief, as the terminal shows it: tables, and the sentences that go with them."""

from collections.abc import Iterator
from importlib import import_module

import pandas as pd

from leaklab.figures.arms import arm_groups, measures
from leaklab.figures.charts.attacks import scored_attacks
from leaklab.figures.charts.sweep import floors_verdict
from leaklab.figures.text import attack_text, tables
from leaklab.figures.text.measures import ALPHA, PANELS, describe
from leaklab.figures.text.verdicts import verdict
from leaklab.runs.results import Result

_MOST_GROUPS = 2  # A longer sweep gets its means alone.


def digest(result: Result) -> Iterator[str | pd.DataFrame]:
    if (kind := result.manifest.kind) in ("release", "wiretap"):
        own = import_module(f"leaklab.figures.charts.{kind}")
        yield from (own.table(result), own.verdict(result))
        return
    yield tables.means_table(result)
    yield f"* The attack beats chance (one-sided p < {ALPHA})."
    groups = arm_groups(result)
    if len(groups) > _MOST_GROUPS:
        yield floors_verdict(result)
        return
    shown = [metric for metric in PANELS if metric in measures(result)]
    for title, arms in groups.items():
        yield f"\n{title}, against real data:"
        yield tables.tests_table(result, arms, shown)
        yield from (
            f"{describe(metric).title}. {verdict(result, metric, arms)}" for metric in shown
        )
        if set(scored_attacks(result, arms)) - {"mia"}:
            yield attack_text.attacks_table(result, arms)
            yield attack_text.rates_table(result, arms)
            yield from attack_text.attacks_verdict(result, arms)
            yield attack_text.copies_verdict(result, arms)
