"""The sections of a report: each one's sentences, charts and tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart
from leaklab.report import audit_text, choice, tables
from leaklab.report.arms import arm_groups, can_arise, main_group
from leaklab.report.captions import comparison_line
from leaklab.report.charts import attacks, audit, sweep, synthetic
from leaklab.report.charts.compare import compare_chart, gap_chart
from leaklab.report.charts.sweep import epochs_chart, training_chart
from leaklab.report.charts.tradeoff import tradeoff_chart
from leaklab.report.export.names import file_stems, slug, unique
from leaklab.report.measures import attack_title, report_metrics, scored_attacks, sharpest_attack
from leaklab.report.sentences import verdict
from leaklab.report.words import paragraph

_MAX_GROUPS = 2  # With more sizes than this, only the main one is shown in detail.


@dataclass(frozen=True, eq=False)
class TextTable:
    name: str
    caption: str
    cells: pd.DataFrame

    def frame(self) -> pd.DataFrame:
        return self.cells


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    sentences: Sequence[str]
    charts: Sequence[Chart]
    tables: Sequence[TextTable] = ()

    def __bool__(self) -> bool:
        return bool(self.sentences or self.charts or self.tables)


def section(
    title: str,
    sentences: Iterable[str] = (),
    charts: Iterable[Chart | None] = (),
    tabled: Iterable[TextTable] = (),
) -> Section:
    """A section without the charts and tables that have nothing to show."""
    drawn = [chart for chart in charts if chart and not chart.blank]
    filled = [table for table in tabled if not table.cells.empty]
    return Section(title, list(filter(None, sentences)), drawn, filled)


def study_sections(result: Result, arms: list[str], attack: str | None) -> Iterator[Section]:
    main = main_group(result, arms)
    groups = {
        title: kept
        for title, names in sorted(arm_groups(result).items(), key=lambda pair: pair[0] != main)
        if (kept := [name for name in arms if name in names])
    }
    endings = unique(slug(re.sub(r" \(.*?\)", "", title)) for title in groups)

    def within(part: Section, group: str) -> Section:
        return _named(part, group, endings[list(groups).index(group)]) if len(groups) > 1 else part

    yield _sweep(result, arms, attack)
    yield from (within(_comparison(result, groups[title], attack), title) for title in groups)
    yield _tradeoff(result, arms, attack)
    for title in groups if len(groups) <= _MAX_GROUPS else [main]:
        yield within(_attacks(result, groups[title], attack), title)
        yield within(_synthetic_data(result, groups[title]), title)


def audit_sections(result: Result, arms: list[str], attack: str | None) -> Iterator[Section]:
    found = result.verdict or {}
    yield section("What this audit would have caught", charts=[audit.detection_chart(result)])
    if found:
        yield _risks(result)
    if not audit_text.carriers_of(result).empty:
        yield _carriers(result)
    yield _comparison(result, arms, attack)
    yield _attacks(result, arms, attack)
    yield _synthetic_data(result, arms)
    yield section("What was not tested", found.get("not_tested", ()))
    files = TextTable("files", "The files that were audited.", audit_text.files_table(result))
    yield section("The files", tabled=[files])


def _named(part: Section, group: str, ending: str) -> Section:
    return Section(
        f"{part.title}: {group}",
        part.sentences,
        [replace(chart, name=f"{chart.name}-{ending}") for chart in part.charts],
        [replace(table, name=f"{table.name}-{ending}") for table in part.tables],
    )


def _sweep(result: Result, arms: list[str], attack: str | None) -> Section:
    axes = sweep.sweep_axes(result, arms)
    if not axes:
        return section("Sweep")
    metrics = report_metrics(result, attack)
    charts: list[Chart | None] = [sweep.sweep_chart(result, axis, arms, metrics) for axis in axes]
    for across, down in sweep.heat_axes(result, arms):
        lines = sweep.heat_lines(result, across, down, arms)
        for place, line in enumerate(lines):
            if chart := sweep.heat_chart(result, across, down, arms, metrics, line=line):
                ending = f"-{place + 1}" if place else ""
                charts.append(replace(chart, name=chart.name + ending))
    charts.append(epochs_chart(result, arms, attack))
    floor = choice.default_floor(result)
    caption = f"Arms with utility and label fidelity of at least {floor:g}, and their leaks."
    floors = TextTable("floors", caption, choice.floors_table(result, floor, floor, arms))
    return section("Sweep", [choice.floors_verdict(result, floor, floor, arms)], charts, [floors])


def _tradeoff(result: Result, arms: list[str], attack: str | None) -> Section:
    chart, best = tradeoff_chart(result, arms, attack=attack), choice.best_setting(result, arms)
    said = [paragraph(best.text, best.caveat)] if chart else []
    caption = "Each arm's verdict, from every attack that ran."
    verdicts = TextTable("leaks", caption, tables.leaks_table(result, arms))
    return section("Utility against leakage", said, [chart], [verdicts])


def _comparison(result: Result, arms: list[str], attack: str | None) -> Section:
    metrics = report_metrics(result, attack)
    said = (f"{describe(metric).title}. {verdict(result, metric, arms)}" for metric in metrics)
    against = f"Each arm's difference from its baseline, and {comparison_line(result)}."
    tabled = [
        TextTable("summary", "Means and tests against chance.", tables.summary_table(result, arms)),
        TextTable("tests", against, tables.tests_table(result, arms)),
        TextTable("overall", "One ANOVA across all arms.", tables.overall_table(result, arms)),
    ]
    return section("Comparison", said, [compare_chart(result, arms, metrics)], tabled)


def _risks(result: Result) -> Section:
    said, charts = audit_text.risks_sentences(result), [audit.risks_chart(result)]
    if can_arise(result, "attribute"):
        said.append(f"The sensitive attribute. {audit_text.attribute_sentence(result)}")
        charts.append(audit.attribute_chart(result))
    caption = "Each risk among members, beside the same figure for non-members."
    risks = TextTable("risks", caption, audit_text.risks_table(result))
    return section("The three risks", said, charts, [risks])


def _carriers(result: Result) -> Section:
    caption = "The columns and rare values that the linking attack relies on."
    carriers = TextTable("carriers", caption, audit_text.carriers_table(result))
    said = [audit_text.carriers_sentence(result)]
    return section("What carries the leak", said, [audit.carriers_chart(result)], [carriers])


def _attacks(result: Result, arms: list[str], attack: str | None) -> Section:
    charts = [draw(result, arms) for draw in (attacks.loss_chart, attacks.roc_chart)]
    charts += [attacks.rates_chart(result, arms), gap_chart(result, arms, attack)]
    rates = "True-positive rates at few false positives, with counts summed over any folds."
    tabled = [
        TextTable("attacks", "The membership attacks.", tables.attacks_table(result, arms)),
        TextTable("rates", rates, tables.rates_table(result, arms)),
    ]
    if attack not in scored_attacks(result, arms):
        attack = sharpest_attack(result, arms)
    if attack:
        charts.append(attacks.exposure_chart(result, attack, arms))
        caption = f"Members picked out in each group ({attack_title(attack)})."
        groups = tables.exposure_table(result, attack, arms)
        tabled.append(TextTable("exposure", caption, groups))
    said = tables.attacks_verdict(result, arms)
    if copies := attacks.copies_chart(result, arms):
        said.append(f"Exact copies. {tables.copies_verdict(result, arms)}")
    charts += [copies, attacks.guesses_chart(result, arms)]
    return section("Attacks", said, charts, tabled)


def _synthetic_data(result: Result, arms: list[str]) -> Section:
    charts = [synthetic.groups_chart(result, arms), training_chart(result, arms)]
    made = synthetic.synthetic_arms(result, arms)
    for arm, stem in zip(made, file_stems(made), strict=True):
        own = [synthetic.columns_chart(result, arm), synthetic.pairs_chart(result, arm)]
        charts += [replace(chart, name=f"{chart.name}-{stem}") for chart in own if chart]
    caption = "Each group of the sensitive attribute, as means over any folds."
    groups = TextTable("groups", caption, tables.groups_table(result, arms))
    return section("Synthetic data", [], charts, [groups])
