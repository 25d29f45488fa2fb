"""The table for a paper, as data: one row per arm and one column per measure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.metrics.statistics import ALPHA
from leaklab.plots.chart import relabelled
from leaklab.report.arms import Chosen, ShownArm, arms_of, baselines, grouped, lost_arms
from leaklab.report.measures import (
    attack_title,
    held_metrics,
    leakage_metric,
    leakage_title,
    scored_attacks,
    short_name,
    unit_of,
)
from leaklab.report.sentences import (
    LABELS,
    STAR,
    cautions,
    comparison_phrase,
    label,
    result_names,
    setup_phrase,
)
from leaklab.report.words import ABSENT, in_sentence, paragraph, score_text
from leaklab.utils.phrases import listing

_ARROWS = {"higher": "↑", "lower": "↓", None: ""}
_STRONGEST = ""
"""A placeholder, in a list of metrics, for the AUC of each arm's own strongest attack."""


@dataclass(frozen=True)
class Column:
    """A column's title, and an arrow: ↑ if higher scores are better, and ↓ if lower ones are."""

    title: str
    arrow: str = ""


@dataclass(frozen=True)
class Cell:
    """One score with its interval.

    best: whether it is the best among the generators that saw the same people.
    leak: whether it is an attack's score that beats chance.
    differs: whether it differs significantly from a baseline chosen in place of real data.
    """

    mean: str
    interval: str = ""
    best: bool = False
    leak: bool = False
    differs: bool = False

    @property
    def marks(self) -> str:
        return "*" * self.leak + "‡" * self.differs

    def text(self, with_interval: bool = True) -> str:
        ends = f" ({self.interval})" if self.interval and with_interval else ""
        return self.mean + self.marks + "†" * self.best + ends


@dataclass(frozen=True)
class ResultRow:
    """One arm's row. In a table of several results, `group` names its result."""

    group: str
    label: str
    cells: Sequence[Cell]


@dataclass(frozen=True)
class ResultsTable:
    """The main table of scores.

    `caption` does not say how the best score is marked, because each output format has its own
    mark.
    """

    caption: str
    columns: Sequence[Column]
    rows: Sequence[ResultRow]

    @property
    def marks_best(self) -> bool:
        return any(cell.best for row in self.rows for cell in row.cells)

    def frame(self, intervals: bool = True) -> pd.DataFrame:
        """The table as a data frame of text, in which a dagger (†) marks the best score."""
        heads = [f"{column.title} {column.arrow}".strip() for column in self.columns]
        lines = [
            [row.group, row.label, *(cell.text(intervals) for cell in row.cells)]
            for row in self.rows
        ]
        frame = pd.DataFrame(lines, columns=["Result", "Generator", *heads])
        return frame if frame["Result"].any() else frame.drop(columns="Result")


def results_table(
    results: Result | Sequence[Result],
    arms: Chosen | Sequence[Chosen] = None,
    *,
    labels: Mapping[str, str] | None = None,
) -> ResultsTable:
    """The table for a paper, with a row for each arm and a column for each measure.

    With several results, `arms` holds one selection of arms for each.
    `labels` renames columns, results and arms.
    """
    several = [results] if isinstance(results, Result) else list(results)
    choices: Sequence[Chosen] = [arms] if isinstance(results, Result) else arms  # type: ignore[assignment,list-item]
    choices = choices or [None] * len(several)
    shown = [arms_of(*pair) for pair in zip(several, choices, strict=True)]
    labels, metrics = labels or {}, _metrics(several)
    every = [arm for group in shown for arm in group]
    names_attack = _STRONGEST in metrics and len({arm.strongest for arm in every} - {None}) > 1
    columns = [_column(metric, every) for metric in metrics]
    columns += [Column("Attack")] if names_attack else []
    columns.append(Column("Membership leak"))
    rows = []
    for place, (name, group) in enumerate(zip(result_names(several), shown, strict=True)):
        heading = labels.get(name, name) if len(several) > 1 else ""
        best = {metric: _best(group, metric) for metric in metrics}
        for arm in group:
            cells = [_cell(arm, metric, arm in best[metric]) for metric in metrics]
            if names_attack:
                cells.append(Cell(attack_title(arm.strongest) if arm.strongest else ABSENT))
            cells.append(Cell(label(arm.findings.membership)))
            rows.append(ResultRow(heading, relabelled(arm.status_label("utility"), labels), cells))
        if choices[place] is None:
            failed = [Cell(ABSENT)] * (len(columns) - 1) + [Cell(LABELS["failed"])]
            rows += [ResultRow(heading, arm, failed) for arm in lost_arms(several[place])]
    columns = [Column(labels.get(column.title, column.title), column.arrow) for column in columns]
    return ResultsTable(paragraph(*_caption(several, shown, metrics)), columns, rows)


def _metrics(results: Sequence[Result]) -> list[str]:
    """The metrics for the table: the original study's, then the strongest attack if others ran."""
    held = {metric for result in results for metric in held_metrics(result)}
    metrics = [metric for metric in PANELS if metric in held]
    ran = {attack for result in results for attack in scored_attacks(result)}
    return [*metrics, _STRONGEST] if ran - {describe(m).attack for m in metrics} else metrics


def _column(metric: str, arms: Sequence[ShownArm]) -> Column:
    if metric != _STRONGEST:
        return Column(short_name(metric), _ARROWS[describe(metric).better])
    return Column(leakage_title(arms), _ARROWS["lower"])


def _cell(arm: ShownArm, metric: str, best: bool) -> Cell:
    metric = metric or leakage_metric(arm)
    ends = arm.interval_text(metric).replace(ABSENT, "")
    found = arm.difference(metric)
    differs = bool(found and found.chosen and found.outcome in ("lower", "higher"))
    leak = bool(describe(metric).threat) and arm.state(metric) in ("leak", "trace")
    return Cell(arm.mean_text(metric), ends, best, leak, differs)


def _best(arms: Sequence[ShownArm], metric: str) -> set[ShownArm]:
    """The best arms of each group that shares a baseline: all that tie, unless every arm does."""
    best: set[ShownArm] = set()
    for group in grouped(arms, lambda arm: tuple(arm.shared.items())).values():
        found = {arm: _merit(arm, metric or leakage_metric(arm)) for arm in group}
        merits = {arm: merit for arm, merit in found.items() if merit is not None}
        best |= {a for a in merits if merits[a] == max(merits.values()) > min(merits.values())}
    return best


def _merit(arm: ShownArm, metric: str) -> float | None:
    """A score as printed, signed so that higher is better. None if the arm cannot be the best.

    Leakage below chance counts as chance.
    """
    about, score, found = describe(metric), arm.score(metric), arm.findings
    if not arm.contender or metric not in arm.summary or found.running or arm.failure:
        return None
    if about.threat and (arm.state(metric) == "inconclusive" or found.learnt_nothing):
        return None
    merit = score["mean"] if about.better == "higher" else -max(score["mean"], score["chance"])
    return float(round(merit, 3))


def _caption(
    results: Sequence[Result], shown: Sequence[Sequence[ShownArm]], metrics: Sequence[str]
) -> Iterator[str]:
    lines = dict.fromkeys(setup_phrase(*pair) for pair in zip(results, shown, strict=True))
    yield f"Scores on {'; and on '.join(lines)}."
    sources = {"study": "from the fold means", "audit": "from a bootstrap over people"}
    kinds = dict.fromkeys(sources[result.manifest.kind] for result in results)
    yield f"Brackets give 95% intervals, {listing(kinds, 'or')}. ↑: higher is better; ↓: lower."
    if "utility" in metrics:
        units = dict.fromkeys(unit_of(result, "utility") for result in results)
        levels = (arm.score("utility")["chance"] for group in shown for arm in group)
        chances = dict.fromkeys(score_text(level, "utility") for level in levels if pd.notna(level))
        names = map(in_sentence, units)
        yield f"Utility is {listing(names, 'or')}, with chance at {listing(chances, 'or')}."
    if _STRONGEST in metrics:
        yield "The AUC is that of the strongest membership attack that ran against each generator."
    yield STAR
    rebased = (result for result in results if not all(arm.real for arm in baselines(result)))
    for line in dict.fromkeys(map(comparison_phrase, rebased)):
        yield f"‡ marks a significant difference (p < {ALPHA}) in {line}."
    yield "The last column combines every attack that ran. Other attacks may find more."
    yield from cautions(*results)
