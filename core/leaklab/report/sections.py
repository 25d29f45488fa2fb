"""The sections of a result: each one's sentences, figures and tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart
from leaklab.report import choice, methods, sentences, tables
from leaklab.report.arms import arms_of
from leaklab.report.charts import audit
from leaklab.report.figures import View, charts_of
from leaklab.report.measures import attack_title
from leaklab.report.sweeps import sweep_axes
from leaklab.report.words import paragraph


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


def build(key: str, view: View) -> Section:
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
        for one in choice.sweep_answers(result, arms=arms):
            yield paragraph(one.question, one.text, one.caveat)
    if axes and not view.brief:
        floor = choice.default_floor(result)
        cells = choice.floors_table(result, floor, floor, arms)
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
