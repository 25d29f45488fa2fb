"""The sections of a result: each one's sentences, figures and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart
from leaklab.report import audit_text, choice, methods, tables
from leaklab.report.arms import arms_of
from leaklab.report.captions import comparison_line
from leaklab.report.figures import View, charts_of
from leaklab.report.measures import attack_title
from leaklab.report.sentences import copied_columns, copies_verdict, verdict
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
    sentences: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[TextTable] = ()

    def __bool__(self) -> bool:
        return bool(self.sentences or self.charts or self.tables)


@dataclass(frozen=True)
class _Table:
    """A table that a section may have. The terminal shows only those that are `brief`."""

    name: str
    caption: str
    make: Callable[[View], pd.DataFrame]
    brief: bool = False


@dataclass(frozen=True)
class _Plan:
    title: str
    sentences: Callable[[View], Sequence[str]] = lambda view: ()
    tables: Sequence[_Table] = ()


def build(key: str, view: View) -> Section:
    """Build the section with this key in `SECTIONS`, without empty sentences, figures or tables."""
    plan, result = SECTIONS[key], view.result
    filled = []
    for table in plan.tables:
        if (table.brief or not view.brief) and not (cells := table.make(view)).empty:
            attack = attack_title(view.ranking_attack or "") if "{attack}" in table.caption else ""
            caption = table.caption.format(test=comparison_line(result), attack=attack)
            filled.append(TextTable(table.name, caption, cells))
    charts = [] if view.brief else list(charts_of(key, view))
    return Section(key, plan.title, list(filter(None, plan.sentences(view))), charts, filled)


def _sweep(view: View) -> list[str]:
    if "n" not in sweep_axes(view.result, view.arms):
        return []
    answers = choice.sweep_answers(view.result, arms=view.arms)
    return [paragraph(one.question, one.text, one.caveat) for one in answers]


def _floors(view: View) -> pd.DataFrame:
    if not sweep_axes(view.result, view.arms):
        return pd.DataFrame()
    floor = choice.default_floor(view.result)
    return choice.floors_table(view.result, floor, floor, view.arms)


def _comparison(view: View) -> list[str]:
    return [f"{describe(m).title}. {verdict(view.result, m, view.arms)}" for m in view.metrics]


def _tests(view: View) -> pd.DataFrame:
    return tables.tests_table(view.result, view.arms, view.metrics if view.brief else None)


def _attacks(view: View) -> list[str]:
    copied = any("copies_members" in arm.summary for arm in arms_of(view.result, view.arms))
    copies = copies_verdict(view.result, view.arms) if copied else ""
    return [copies, *copied_columns(view.result, view.arms)]


def _exposure(view: View) -> pd.DataFrame:
    attack = view.ranking_attack
    return tables.exposure_table(view.result, attack, view.arms) if attack else pd.DataFrame()


def _risks(view: View) -> list[str]:
    return [*audit_text.risks_sentences(view.result), audit_text.attribute_sentence(view.result)]


def _attribution(view: View) -> list[str]:
    named = not audit_text.attribution_rows(view.result).empty
    return [audit_text.attribution_sentence(view.result)] if named else []


def _of_arms(make: Callable[..., pd.DataFrame]) -> Callable[[View], pd.DataFrame]:
    return lambda view: make(view.result, view.arms)


def _of_result(make: Callable[..., pd.DataFrame]) -> Callable[[View], pd.DataFrame]:
    return lambda view: make(view.result)


SECTIONS = {
    "findings": _Plan(
        "Findings",
        tables=[
            _Table("leaks", "What all the attacks found together.", _of_arms(tables.leaks_table))
        ],
    ),
    "original": _Plan(
        "Beside the original study",
        lambda view: methods.beside_original(view.result, view.arms),
        [_Table("original", "How the set-ups differ.", _of_arms(methods.setups_table), True)],
    ),
    "sweep": _Plan(
        "Sweep", _sweep, [_Table("floors", "Which settings are useful, and which leak.", _floors)]
    ),
    "compare": _Plan(
        "Comparison",
        _comparison,
        [
            _Table("summary", "Means, and tests against chance.", _of_arms(tables.summary_table)),
            _Table("tests", "Differences, tested by {test}.", _tests, True),
            _Table("overall", "One ANOVA across all generators.", _of_arms(tables.overall_table)),
        ],
    ),
    "tradeoff": _Plan("Utility against leakage"),
    "attacks": _Plan(
        "Attacks",
        _attacks,
        [
            _Table(
                "attacks",
                "The membership attacks. An AUC is the chance that the attack ranks a member above "
                "a non-member, so 0.5 is guessing.",
                _of_arms(tables.attacks_table),
                True,
            ),
            _Table(
                "rates",
                "The members whom each attack picks out while mistaking few non-members (false "
                "positives). Counts are summed over any folds.",
                _of_arms(tables.rates_table),
            ),
            _Table("exposure", "Members picked out in each group ({attack}).", _exposure),
        ],
    ),
    "synthetic": _Plan(
        "Synthetic data",
        tables=[
            _Table("groups", "The sensitive attribute's groups.", _of_arms(tables.groups_table))
        ],
    ),
    "design": _Plan("How the study works"),
    "evidence": _Plan(
        "Findings",
        tables=[_Table("findings", "All the findings.", _of_result(audit_text.findings_table))],
    ),
    "detection": _Plan(
        "What this audit would have caught",
        tables=[
            _Table(
                "detection",
                "Leaks that were planted in this release, and how often they were caught.",
                _of_result(audit_text.detection_table),
                True,
            )
        ],
    ),
    "risks": _Plan(
        "The three risks",
        _risks,
        [_Table("risks", "Risks to members and others.", _of_result(audit_text.risks_table))],
    ),
    "carriers": _Plan(
        "What carries the leak",
        _attribution,
        [_Table("carriers", "What linking relies on.", _of_result(audit_text.attribution_table))],
    ),
    "fidelity": _Plan("Fidelity", lambda view: audit_text.fidelity_sentences(view.result)),
    "columns": _Plan(
        "Columns",
        tables=[
            _Table(
                "columns",
                "Whether each column was examined.",
                _of_result(audit_text.columns_table),
                True,
            )
        ],
    ),
    "untested": _Plan("Not tested", lambda view: (view.result.verdict or {}).get("not_tested", ())),
    "files": _Plan(
        "Files", tables=[_Table("files", "What was audited.", _of_result(audit_text.files_table))]
    ),
}
"""Each section's title, sentences and tables, by key. Its figures are in `figures.FIGURES`."""
