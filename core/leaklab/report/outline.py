"""The one outline of a result, which the terminal, the pages and the HTML report all render.

It has the answer, the main table, and then sections of sentences, figures and tables.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from leaklab.execution.results import Result
from leaklab.plots.chart import Chart, label_parts, relabelled
from leaklab.report.answer import Answer, answer
from leaklab.report.arms import Chosen, arm_groups, arms_of, main_group
from leaklab.report.charts import module_for_kind, side_by_side, synthetic
from leaklab.report.figures import View
from leaklab.report.methods import methods
from leaklab.report.results_table import ResultsTable, results_table
from leaklab.report.sections import Section, TextTable, build
from leaklab.report.selection import Selection, select
from leaklab.report.sentences import result_names, table_title
from leaklab.report.words import slugs
from leaklab.utils.errors import InputError, raise_if_errors, unknown

_VERDICT_SECTIONS = ["evidence", "detection", "risks", "carriers", "fidelity", "columns"]
_SCORE_SECTIONS = ["compare", "attacks", "synthetic", "untested", "files"]
_MAX_GROUPS = 2  # With more values of N and M than this, only the main one is shown in detail.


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
    return build(key, View(result, [arm.name for arm in arms_of(result, arms)], attack))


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
    return module.methods(result) if module else methods(result)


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
            yield from (build(key, view) for key in keys)


def _study_sections(view: View) -> Iterator[Section]:
    """A study's sections. Generators are compared within groups that share N, M and the target."""
    main = main_group(view.result, view.arms)
    every = sorted(arm_groups(view.result).items(), key=lambda pair: pair[0] != main)
    groups = {title: kept for title, own in every if (kept := [a for a in view.arms if a in own])}
    suffixes = dict(zip(groups, slugs(re.sub(r" \(.*?\)", "", t) for t in groups), strict=True))
    detailed = list(groups) if len(groups) <= _MAX_GROUPS else [main]

    def within(key: str, group: str) -> Section:
        part = build(key, replace(view, arms=groups[group]))
        if len(groups) == 1:
            return part
        return replace(
            part,
            title=f"{part.title}: {group}",
            charts=[replace(one, name=f"{one.name}-{suffixes[group]}") for one in part.charts],
            tables=[replace(one, name=f"{one.name}-{suffixes[group]}") for one in part.tables],
        )

    yield from (build(key, view) for key in ("original", "findings", "sweep"))
    yield from (within("compare", group) for group in (detailed if view.brief else groups))
    yield build("tradeoff", view)
    yield from (within(key, group) for group in detailed for key in ("attacks", "synthetic"))
    yield build("design", replace(view, arms=groups[main]))


def _side_by_side(shown: Selection) -> Section:
    results, cells = shown.results, side_by_side.differences_table(shown.results)
    items = (
        side_by_side.combined_chart(results, shown.arms, attack=shown.attack),
        side_by_side.side_by_side_chart(results, shown.arms, attack=shown.attack),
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
