"""Everything there is to show of a result, in the order of its report."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import pandas as pd

from leaklab.base.errors import InputError, unknown
from leaklab.figures.arms import Chosen, arm_groups, arms_of, main_group, measures
from leaklab.figures.charts import attacks, sweep, synthetic
from leaklab.figures.charts.compare import compare_chart
from leaklab.figures.charts.tradeoff import tradeoff_chart
from leaklab.figures.charts.training import training_chart
from leaklab.figures.drawing.chart import Chart
from leaklab.figures.measures import attack_title, sharpest_attack
from leaklab.figures.text import attack_text, choice, tables
from leaklab.figures.text.methods import methods
from leaklab.figures.text.results_table import results_table
from leaklab.figures.text.verdicts import verdict
from leaklab.runs.results import Result
from leaklab.scoring.metrics import PANELS, describe

_KINDS = ("study", "audit", "release", "wiretap")
_MOST_GROUPS = 2  # With more sizes than this, only the main one is shown in detail.


@dataclass(frozen=True, eq=False)
class TextTable:
    name: str
    caption: str
    cells: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    sentences: Sequence[str]
    charts: Sequence[Chart]
    tables: Sequence[TextTable] = ()


@dataclass(frozen=True, eq=False)
class Contents:
    """`table` and the first chart are the ones for a paper."""

    sections: Sequence[Section]
    table: TextTable
    methods: str

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]


def contents(result: Result, arms: Chosen = None) -> Contents:
    """The charts, tables and sentences of any kind of result. `arms` narrows a study's."""
    kind = result.manifest.kind
    if kind not in _KINDS:
        raise InputError(unknown("kind of result", kind, _KINDS))
    if kind in ("release", "wiretap"):
        own = import_module(f"leaklab.figures.charts.{kind}")
        table = TextTable("results", f"{result.manifest.name}.", own.table(result))
        section = Section("Results", [own.verdict(result)], own.charts(result), [table])
        return Contents([section], table, own.methods(result))
    chosen = [arm.name for arm in arms_of(result, arms)]
    if not chosen:
        raise InputError(f"'{result.manifest.name}' has no finished fold to show.")
    groups = {
        title: kept
        for title, names in arm_groups(result).items()
        if (kept := [name for name in names if name in chosen])
    }
    detailed = groups if len(groups) <= _MOST_GROUPS else [main_group(result, chosen)]
    sections = [_sweep(result, chosen)]
    for title, names in groups.items():
        parts = [_comparison(result, names)]
        parts += [_attacks(result, names), _tables(result, names)] if title in detailed else []
        sections += [_within(part, title) if len(groups) > 1 else part for part in parts]
    sections.sort(key=lambda section: not section.title.startswith(("Sweep", "Comparison")))
    paper = results_table(result, chosen)
    table = TextTable("results", paper.caption, paper.frame())
    return Contents([section for section in sections if section.charts], table, methods(result))


def slug(text: str) -> str:
    """`text` as part of a file's name."""
    return "-".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=\d),(?=\d)", "", text.lower())))[:80]


def _section(
    title: str, said: Iterable[str], charts: Iterable[Chart | None], tabled: Iterable[TextTable]
) -> Section:
    filled = [table for table in tabled if not table.cells.empty]
    return Section(title, list(said), [chart for chart in charts if chart], filled)


def _within(section: Section, group: str) -> Section:
    ending = slug(re.sub(r" \(.*?\)", "", group))
    return Section(
        f"{section.title}: {group}",
        section.sentences,
        [replace(chart, name=f"{chart.name}-{ending}") for chart in section.charts],
        [replace(table, name=f"{table.name}-{ending}") for table in section.tables],
    )


def _sweep(result: Result, arms: list[str]) -> Section:
    axes = sweep.sweep_axes(result, arms)
    charts = [sweep.sweep_chart(result, axis, arms) for axis in axes]
    if not axes or "mia" not in measures(result):
        return Section("Sweep", [], charts)
    charts += filter(None, [tradeoff_chart(result, arms)])
    caption = f"Arms with utility and label fidelity of at least {choice.FLOOR}, and their leaks."
    floors = TextTable("floors", caption, choice.floors_table(result, arms=arms))
    return Section("Sweep", [choice.floors_verdict(result, arms=arms)], charts, [floors])


def _comparison(result: Result, arms: list[str]) -> Section:
    held = [metric for metric in PANELS if metric in measures(result)] or PANELS
    said = (f"{describe(metric).title}. {verdict(result, metric, arms)}" for metric in held)
    tabled = [
        TextTable("summary", "Means and tests against chance.", tables.summary_table(result, arms)),
        TextTable("tests", "Each arm against real data.", tables.tests_table(result, arms)),
        TextTable("overall", "One ANOVA across all arms.", tables.overall_table(result, arms)),
    ]
    return _section("Comparison", said, [compare_chart(result, arms, held)], tabled)


def _attacks(result: Result, arms: list[str]) -> Section:
    charts = [draw(result, arms) for draw in (attacks.loss_chart, attacks.roc_chart)]
    charts += [attacks.rates_chart(result, arms)]
    tabled = [
        TextTable("attacks", "The membership attacks.", attack_text.attacks_table(result, arms)),
        TextTable(
            "rates",
            "True-positive rates at few false positives, with counts summed over the folds.",
            attack_text.rates_table(result, arms),
        ),
    ]
    if attack := sharpest_attack(result, arms):
        charts.append(attacks.exposure_chart(result, attack, arms))
        caption = (
            f"Members picked out in each group ({attack_title(attack)}), summed over the folds."
        )
        groups = attack_text.exposure_table(result, attack, arms)
        tabled.append(TextTable("exposure", caption, groups))
    said = attack_text.attacks_verdict(result, arms)
    if copies := attacks.copies_chart(result, arms):
        said.append(f"Exact copies. {attack_text.copies_verdict(result, arms)}")
    charts += [copies, attacks.guesses_chart(result, arms)]
    return _section("Attacks", said, charts, tabled)


def _tables(result: Result, arms: list[str]) -> Section:
    charts = [synthetic.groups_chart(result, arms), training_chart(result, arms)]
    for arm in synthetic.synthetic_arms(result, arms):
        own = [synthetic.columns_chart(result, arm), synthetic.pairs_chart(result, arm)]
        charts += [replace(chart, name=f"{chart.name}-{slug(arm.label)}") for chart in own if chart]
    return _section("Synthetic data", [], charts, [])
