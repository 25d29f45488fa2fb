"""Everything there is to show of one result or of several, in the order of the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from leaklab.execution.results import Result
from leaklab.plots.chart import Chart, label_parts, relabelled
from leaklab.report.arms import arms_of
from leaklab.report.captions import result_names, table_title
from leaklab.report.charts import side_by_side
from leaklab.report.export.sections import (
    Section,
    TextTable,
    audit_sections,
    section,
    study_sections,
)
from leaklab.report.export.selection import Selection, select
from leaklab.report.headline import Headline, headline, own_module
from leaklab.report.methods import methods
from leaklab.report.results_table import ResultsTable, results_table
from leaklab.utils.errors import raise_if_errors, unknown


@dataclass(frozen=True, eq=False)
class Contents:
    """`table` and the first chart are the ones for a paper."""

    name: str
    headlines: Sequence[Headline]
    table: ResultsTable | TextTable
    sections: Sequence[Section]
    methods: str

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]


def contents(shown: Result | Selection) -> Contents:
    """The charts, tables and sentences of any kind of result."""
    shown = select(shown) if isinstance(shown, Result) else shown
    sections = list(filter(None, _sections(shown)))
    _check_labels(shown, sections)
    return Contents(
        name_of(shown),
        headlines(shown),
        main_table(shown),
        [_relabelled(part, shown.labels) for part in sections],
        "\n\n".join(map(_methods, shown.results)),
    )


def check_labels(shown: Selection) -> Selection:
    """Refuse new labels for texts that are nowhere in the figures or the table."""
    _check_labels(shown, list(_sections(shown)) if shown.labels else [])
    return shown


def name_of(shown: Selection) -> str:
    if len(shown.results) == 1:
        return shown.results[0].manifest.name
    return f"Results: {'; '.join(result_names(shown.results))}"


def headlines(shown: Selection) -> list[Headline]:
    return [headline(*pair) for pair in zip(shown.results, shown.arms, strict=True)]


def main_table(shown: Selection) -> ResultsTable | TextTable:
    first = shown.results[0]
    if own := own_module(first):
        return TextTable("results", f"{first.manifest.name}.", own.table(first))
    return results_table(shown.results, shown.arms, labels=shown.labels)


def _methods(result: Result) -> str:
    own = own_module(result)
    return own.methods(result) if own else methods(result)


def _sections(shown: Selection) -> Iterator[Section]:
    first = shown.results[0]
    if own := own_module(first):
        yield section("Results", charts=own.charts(first))
    elif len(shown.results) > 1:
        asked = shown.results, shown.arms
        charts = [
            side_by_side.combined_chart(*asked, attack=shown.attack),
            side_by_side.side_by_side_chart(*asked, attack=shown.attack),
        ]
        cells = side_by_side.differences_table(shown.results)
        differences = TextTable("differences", "The settings that differ.", cells)
        yield section("Side by side", [], charts, [differences])
    else:
        sections = audit_sections if first.manifest.kind == "audit" else study_sections
        yield from sections(
            first, [arm.name for arm in arms_of(first, shown.arms[0])], shown.attack
        )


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
    tables = [
        replace(table, cells=table.cells.map(lambda cell: relabelled(cell, labels)))
        for table in part.tables
    ]
    charts = [chart.edit(labels=labels) for chart in part.charts]
    return replace(part, charts=charts, tables=tables) if labels else part
