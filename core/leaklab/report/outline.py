"""The one outline of a result, which the terminal, the pages and the HTML report all render.

It has the answer, the main table, and then sections of sentences, figures and tables.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart, label_parts, relabelled
from leaklab.report import methods, sentences, sweeps, tables
from leaklab.report.answer import Answer, answer
from leaklab.report.arms import Chosen, arm_groups, arms_of, main_group
from leaklab.report.charts import audit, compare, synthetic
from leaklab.report.figures import View, charts_of
from leaklab.report.selection import Selection, attack_title, module_for_kind, select
from leaklab.report.sentences import result_names, table_title
from leaklab.report.sweeps import sweep_axes
from leaklab.report.tables import ResultsTable, results_table
from leaklab.report.words import paragraph, slugs
from leaklab.utils.messages import InputError, raise_if_errors, unknown

_VERDICT_SECTIONS = ["evidence", "detection", "risks", "carriers", "fidelity", "columns"]
_SCORE_SECTIONS = ["compare", "attacks", "synthetic", "untested", "files"]
_MAX_GROUPS = 2  # With more values of N and M than this, only the main one is shown in detail.


@dataclass(frozen=True, eq=False)
class TextTable:
    """A table of text with its caption. `name` is the stem of its file in an export."""

    name: str
    caption: str
    cells: pd.DataFrame

    def frame(self) -> pd.DataFrame:
        return self.cells


@dataclass(frozen=True, eq=False)
class Section:
    """One section of a report. It is falsy if it has no sentences, charts or tables."""

    key: str
    title: str
    sentences: Sequence[str]
    charts: Sequence[Chart]
    tables: Sequence[TextTable]

    @classmethod
    def of(cls, key: str, title: str, items: Iterable[str | Chart | TextTable | None]) -> "Section":
        """A section of these sentences, charts and tables, less those that are empty."""
        kept = [item for item in items if item]
        texts = [item for item in kept if isinstance(item, str)]
        charts = [item for item in kept if isinstance(item, Chart) and not item.blank]
        filled = [item for item in kept if isinstance(item, TextTable) and not item.cells.empty]
        return cls(key, title, texts, charts, filled)

    def __bool__(self) -> bool:
        return bool(self.sentences or self.charts or self.tables)


def build_section(key: str, view: View) -> Section:
    """Build the section with this key in `SECTIONS`."""
    title, content = SECTIONS[key]
    return Section.of(key, title, [*content(view), *([] if view.brief else charts_of(key, view))])


Content = Iterator[str | TextTable]
"""A section's sentences and tables, in order. A brief view leaves out the tables of detail."""


def _findings(view: View) -> Content:
    if not view.brief:
        cells = tables.leaks_table(view.result, view.arms)
        yield TextTable("leaks", "What all the attacks found together.", cells)


def _original(view: View) -> Content:
    result, arms = view.result, view.arms
    yield from methods.beside_original(result, arms)
    yield TextTable("original", "How the set-ups differ.", methods.setups_table(result, arms))


def _sweep(view: View) -> Content:
    result, arms, axes = view.result, view.arms, sweep_axes(view.result, view.arms)
    if "n" in axes:
        for one in sweeps.sweep_answers(result, arms=arms):
            yield paragraph(one.question, one.text, one.caveat)
    if axes and not view.brief:
        floor = sweeps.default_floor(result)
        cells = sweeps.floors_table(result, floor, floor, arms)
        yield TextTable("floors", "Which settings are useful, and which leak.", cells)


def _comparison(view: View) -> Content:
    result, arms = view.result, view.arms
    for metric in view.metrics:
        yield f"{describe(metric).title}. {sentences.verdict(result, metric, arms)}"
    caption = f"Differences, tested by {sentences.comparison_phrase(result)}."
    if view.brief:
        yield TextTable("tests", caption, tables.tests_table(result, arms, view.metrics))
        return
    summary, overall = tables.summary_table(result, arms), tables.overall_table(result, arms)
    yield TextTable("summary", "Means, and tests against chance.", summary)
    yield TextTable("tests", caption, tables.tests_table(result, arms))
    yield TextTable("overall", "One ANOVA across all generators.", overall)


def _attacks(view: View) -> Content:
    result, arms = view.result, view.arms
    if any("copies_members" in arm.summary for arm in arms_of(result, arms)):
        yield sentences.copies_verdict(result, arms)
    yield from sentences.copied_columns(result, arms)
    caption = (
        "The membership attacks. An AUC is the chance that the attack ranks a member above a "
        "non-member, so 0.5 is guessing."
    )
    yield TextTable("attacks", caption, tables.attacks_table(result, arms))
    if view.brief:
        return
    caption = (
        "The members whom each attack picks out while mistaking few non-members (false positives). "
        "Counts are summed over any folds."
    )
    yield TextTable("rates", caption, tables.rates_table(result, arms))
    if attack := view.ranking_attack:
        caption = f"Members picked out in each group ({attack_title(attack)})."
        yield TextTable("exposure", caption, tables.exposure_table(result, attack, arms))


def _synthetic(view: View) -> Content:
    if not view.brief:
        cells = tables.groups_table(view.result, view.arms)
        yield TextTable("groups", "The sensitive attribute's groups.", cells)


def _evidence(view: View) -> Content:
    if not view.brief:
        yield TextTable("findings", "All the findings.", audit.findings_table(view.result))


def _detection(view: View) -> Content:
    caption = "Leaks that were planted in this release, and how often they were caught."
    yield TextTable("detection", caption, audit.detection_table(view.result))


def _risks(view: View) -> Content:
    yield from audit.risks_sentences(view.result)
    yield audit.attribute_sentence(view.result)
    if not view.brief:
        yield TextTable("risks", "Risks to members and others.", audit.risks_table(view.result))


def _attribution(view: View) -> Content:
    yield audit.attribution_sentence(view.result)
    if not view.brief:
        yield TextTable("carriers", "What linking relies on.", audit.attribution_table(view.result))


def _columns(view: View) -> Content:
    cells = audit.columns_table(view.result)
    yield TextTable("columns", "Whether each column was examined.", cells)


def _files(view: View) -> Content:
    if not view.brief:
        yield TextTable("files", "What was audited.", audit.files_table(view.result))


SECTIONS: dict[str, tuple[str, Callable[[View], Iterable[str | TextTable]]]] = {
    "findings": ("Findings", _findings),
    "original": ("Beside the original study", _original),
    "sweep": ("Sweep", _sweep),
    "compare": ("Comparison", _comparison),
    "tradeoff": ("Utility against leakage", lambda view: ()),
    "attacks": ("Attacks", _attacks),
    "synthetic": ("Synthetic data", _synthetic),
    "design": ("How the study works", lambda view: ()),
    "evidence": ("Findings", _evidence),
    "detection": ("What this audit would have caught", _detection),
    "risks": ("The three risks", _risks),
    "carriers": ("What carries the leak", _attribution),
    "fidelity": ("Fidelity", lambda view: audit.fidelity_sentences(view.result)),
    "columns": ("Columns", _columns),
    "untested": ("Not tested", lambda view: (view.result.verdict or {}).get("not_tested", ())),
    "files": ("Files", _files),
}
"""Each section's title, and what yields its sentences and tables. `FIGURES` has its figures."""


@dataclass(frozen=True, eq=False)
class Outline:
    """Everything that is shown of one result or several, in order.

    `answers` has one headline per result. `table` and the first chart are the main table and
    figure.
    """

    name: str
    answers: Sequence[Answer]
    table: ResultsTable | TextTable
    sections: Sequence[Section]
    methods: str

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]


def outline(shown: Result | Selection, *, brief: bool = False) -> Outline:
    """Everything there is to show of one result of any kind, or of a selection of several.

    A `brief` outline has no figures, tables of detail or methods paragraph.

    >>> [section.key for section in outline(load("first-look"), brief=True).sections]
    ['compare', 'attacks']
    """
    shown = select(shown) if isinstance(shown, Result) else shown
    sections = list(filter(None, _sections(shown, brief)))
    _check_labels(shown, sections)
    return Outline(
        name_of(shown),
        answers(shown),
        main_table(shown),
        [_relabelled(part, shown.labels) for part in sections],
        "" if brief else "\n\n".join(map(_methods, shown.results)),
    )


def section(result: Result, key: str, arms: Chosen = None, attack: str | None = None) -> Section:
    """One section of a study or an audit, by its key in `SECTIONS`."""
    return build_section(key, View(result, [arm.name for arm in arms_of(result, arms)], attack))


def name_of(shown: Selection) -> str:
    if len(shown.results) == 1:
        return shown.results[0].manifest.name
    return f"Results: {'; '.join(result_names(shown.results))}"


def answers(shown: Selection) -> list[Answer]:
    return [answer(*pair) for pair in zip(shown.results, shown.arms, strict=True)]


def main_table(shown: Selection) -> ResultsTable | TextTable:
    first = shown.results[0]
    if module := module_for_kind(first):
        return TextTable("results", f"{first.manifest.name}.", module.table(first))
    return results_table(shown.results, shown.arms, labels=shown.labels)


def check_labels(shown: Selection) -> Selection:
    """Return the selection, or raise `InputError` if it relabels a text that appears nowhere."""
    _check_labels(shown, list(_sections(shown)) if shown.labels else [])
    return shown


def chart_named(shown: Selection, name: str | None, columns: Sequence[str] = ()) -> Chart:
    """The figure with this name or prefix ("sweep" finds "sweep-n"), by default the main one.

    `columns` names the table's columns to draw in the figure "columns", or the two for "pair".
    """
    if name == "pair" or columns:
        if name not in ("columns", "pair") or len(shown.results) > 1:
            raise InputError("Only the figures 'columns' and 'pair' of one result take columns.")
        chart = synthetic.chosen_columns_chart(shown.results[0], shown.arms[0], name, columns)
        return chart.edit(labels=shown.labels)
    seen: dict[str, Chart] = {}
    for part in _sections(check_labels(shown)):
        seen |= {chart.name: chart for chart in part.charts}
        starting = (key for key in seen if name is None or key.startswith(f"{name}-"))
        if found := name if name in seen else next(starting, None):
            return seen[found].edit(labels=shown.labels)
    if not seen:
        raise InputError("Nothing has been measured that could be drawn.")
    raise InputError(unknown("figure", str(name), seen))


def _methods(result: Result) -> str:
    module = module_for_kind(result)
    return module.methods(result) if module else methods.methods(result)


def _sections(shown: Selection, brief: bool = False) -> Iterator[Section]:
    first = shown.results[0]
    if module := module_for_kind(first):
        yield Section("results", "Results", [], [] if brief else module.charts(first), [])
    elif len(shown.results) > 1:
        yield _side_by_side(shown)
    else:
        names = [arm.name for arm in arms_of(first, shown.arms[0])]
        view = View(first, names, shown.attack, shown.attribute, brief)
        if first.manifest.kind == "study":
            yield from _study_sections(view)
        else:
            keys = _VERDICT_SECTIONS + _SCORE_SECTIONS if first.verdict else _SCORE_SECTIONS
            yield from (build_section(key, view) for key in keys)


def _study_sections(view: View) -> Iterator[Section]:
    """A study's sections. Generators are compared within groups that share N, M and the target."""
    main = main_group(view.result, view.arms)
    every = sorted(arm_groups(view.result).items(), key=lambda pair: pair[0] != main)
    groups = {title: kept for title, own in every if (kept := [a for a in view.arms if a in own])}
    suffixes = dict(zip(groups, slugs(re.sub(r" \(.*?\)", "", t) for t in groups), strict=True))
    detailed = list(groups) if len(groups) <= _MAX_GROUPS else [main]

    def within(key: str, group: str) -> Section:
        part = build_section(key, replace(view, arms=groups[group]))
        if len(groups) == 1:
            return part
        return replace(
            part,
            title=f"{part.title}: {group}",
            charts=[replace(one, name=f"{one.name}-{suffixes[group]}") for one in part.charts],
            tables=[replace(one, name=f"{one.name}-{suffixes[group]}") for one in part.tables],
        )

    yield from (build_section(key, view) for key in ("original", "findings", "sweep"))
    yield from (within("compare", group) for group in (detailed if view.brief else groups))
    yield build_section("tradeoff", view)
    yield from (within(key, group) for group in detailed for key in ("attacks", "synthetic"))
    yield build_section("design", replace(view, arms=groups[main]))


def _side_by_side(shown: Selection) -> Section:
    results, cells = shown.results, compare.differences_table(shown.results)
    items = (
        compare.combined_chart(results, shown.arms, attack=shown.attack),
        compare.side_by_side_chart(
            results, shown.arms, attack=shown.attack, attribute=shown.attribute
        ),
        TextTable("differences", "The settings that differ.", cells),
    )
    return Section.of("side-by-side", "Side by side", items)


def _check_labels(shown: Selection, sections: Sequence[Section]) -> None:
    if not shown.labels:
        return
    texts = [text for part in sections for chart in part.charts for text in chart.labels()]
    table = main_table(replace(shown, labels={}))
    if isinstance(table, ResultsTable):
        texts = [*(row.label for row in table.rows), *(c.title for c in table.columns), *texts]
        texts += [*map(table_title, shown.results), *result_names(shown.results)]
    known = dict.fromkeys([*texts, *(part for text in texts for part in label_parts(text))])
    raise_if_errors(unknown("label", text, known) for text in shown.labels if text not in known)


def _relabelled(part: Section, labels: Mapping[str, str]) -> Section:
    if not labels:
        return part
    tables = [
        replace(table, cells=table.cells.map(lambda cell: relabelled(cell, labels)))
        for table in part.tables
    ]
    return replace(part, charts=[c.edit(labels=labels) for c in part.charts], tables=tables)
