"""A result's numbers as tables of plain text: the main table, and those of detail."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.metrics.statistics import ALPHA
from leaklab.plots.chart import relabelled
from leaklab.report.arms import (
    Chosen,
    ShownArm,
    arm_groups,
    arms_of,
    baselines,
    grouped,
    lost_arms,
    records_of,
    rows_of,
)
from leaklab.report.selection import (
    attack_title,
    held_metrics,
    leakage_metric,
    leakage_title,
    scored_attacks,
    short_name,
    strongest_attack,
    unit_of,
)
from leaklab.report.sentences import (
    LABELS,
    STAR,
    TESTED,
    attack_state,
    cautions,
    comparison_phrase,
    explain,
    label,
    result_names,
    setup_phrase,
)
from leaklab.report.words import (
    ABSENT,
    in_sentence,
    interval,
    number,
    out_of,
    p_number,
    paragraph,
    score_text,
)
from leaklab.study.comparisons import deciding_test
from leaklab.study.findings import can_arise
from leaklab.study.scores import Row
from leaklab.utils.messages import listing, share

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
    def caption_with_bold(self) -> str:
        """The caption for formats that print the best scores in bold."""
        return self.caption + " Bold marks the best generator." * self.marks_best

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


def leaks_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """The table of findings: each generator's verdict on each threat, and what it rests on."""
    shown = arms_of(result, arms)
    parts = [(arm, arm.findings.membership) for arm in shown]
    parts += [(arm, arm.findings.attribute) for arm in shown if can_arise(result, "attribute")]
    rows = [(part.topic.capitalize(), arm.label, label(part), explain(part)) for arm, part in parts]
    return pd.DataFrame(rows, columns=["Threat", "Generator", "Verdict", "Why"])


def summary_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """One row per measure and arm: the mean, its interval, chance and, for attacks, their test."""
    shown, rows = arms_of(result, arms), []
    for metric in _main_metrics(result):
        for arm in (arm for arm in shown if metric in arm.summary):
            score, tested = arm.score(metric), ("", "")
            if describe(metric).threat:
                state = arm.state(metric)
                tested = p_number(score["leak_p"]) if state in TESTED else ABSENT, LABELS[state]
            mean = arm.mean_text(metric), arm.interval_text(metric)
            chance = score_text(score["chance"], metric)
            rows.append((short_name(metric), arm.status_label(metric), *mean, chance, *tested))
    columns = ["Measure", "Generator", "Mean", "95% interval", "Chance", "p against chance", "Leak"]
    return pd.DataFrame(rows, columns=columns)


def tests_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """Each arm against its baseline. Columns that would be empty or repeat another are left out."""
    paired = "Bootstrap p" if deciding_test(result) == "bootstrap" else "Paired p"
    tests = {"ANOVA p": "anova_p", "ANOVA p (Holm)": "anova_p_holm"}
    tests |= {paired: "paired_p", f"{paired} (Holm)": "paired_p_holm"}
    rows = []
    for metric, arm in product(metrics or _main_metrics(result), arms_of(result, arms)):
        if difference := arm.difference(metric):
            row, percent = difference.row, describe(metric).percent
            size = score_text(difference.size, metric, signed=True)
            ends = interval(row["ci_low"], row["ci_high"], percent=percent, signed=True)
            p_values = (p_number(row[key]) for key in tests.values())
            note = row["note"] if isinstance(row["note"], str) else ""
            rows.append((short_name(metric), arm.status_label(metric), size, ends, *p_values, note))
    columns = ["Measure", "Generator", "Difference", "95% interval", *tests, "Note"]
    table = pd.DataFrame(rows, columns=columns)
    needless = {name for name in columns[4:] if table[name].isin(["", ABSENT]).all()}
    if all(table[name].equals(table[f"{name} (Holm)"]) for name in ("ANOVA p", paired)):
        needless |= {"ANOVA p (Holm)", f"{paired} (Holm)"}
    return table.drop(columns=list(needless))


def overall_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """One ANOVA across all arms of the same N, M and target. Empty with fewer than three arms."""
    baselines = {arm.findings.baseline for arm in arms_of(result, arms)}
    groups = {name: group for group, names in arm_groups(result).items() for name in names}
    rows = [
        (
            short_name(metric),
            groups[row["baseline"]],
            str(row["arms"]),
            ABSENT if pd.isna(row["anova_f"]) else f"{row['anova_f']:,.1f}",
            p_number(row["anova_p"]),
        )
        for metric in _main_metrics(result)
        for row in records_of(result, "overall", metric=metric)
        if row["baseline"] in baselines
    ]
    return pd.DataFrame(rows, columns=["Measure", "Setting", "Generators", "F", "ANOVA p"])


def groups_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """A table of each sensitive group's share of rows, utility and attribute attack recall."""
    rows = [
        (
            arm.label,
            group["group"],
            f"{group['people']:,}",
            *(number(group[key], percent=True) for key in ("real_share", "synthetic_share")),
            number(group["utility"]),
            number(group["recall"], percent=True),
        )
        for arm in arms_of(result, arms)
        for group in records_of(result, "groups", arm=arm.name)
    ]
    columns = ["Generator", "Group", "People", "Real share", "Share of the output", "Utility"]
    return pd.DataFrame(rows, columns=[*columns, "Guessed rightly"])


def attacks_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each attack's AUC with its 95% interval, whether any of its tests finds a leak, and its ε."""
    rows = [
        (
            attack_title(attack),
            arm.status_label(f"{attack}_auc"),
            _with_interval(arm, f"{attack}_auc"),
            LABELS[attack_state(arm, attack)],
            ABSENT if result.manifest.voiding else number(arm.mean(f"{attack}_epsilon")),
        )
        for attack, arm in _attacks_and_arms(result, arms)
    ]
    columns = ["Attack", "Generator", "AUC (95% interval)", "Leak", "Lower bound on ε"]
    return pd.DataFrame(rows, columns=columns)


def rates_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """A table of each attack's true-positive rate at each false-positive limit, with counts.

    A limit for which no arm has enough non-members gets a single row that says so.
    """
    rates = rows_of(result, "rates")
    limits = {} if rates.empty else rates.groupby("limit", sort=False)["enough"].any().to_dict()
    rows = [
        (attack_title(attack), arm.status_label(f"{attack}_auc"), *_rate_cells(rate))
        for attack, arm in _attacks_and_arms(result, arms)
        for rate in records_of(result, "rates", arm=arm.name, attack=attack)
        if limits[rate["limit"]]
    ]
    rows += [
        ("All", "All", *_rate_cells({"limit": limit, "enough": False}))
        for limit, enough in limits.items()
        if not enough
    ]
    columns = ["Attack", "Generator", "False-positive limit", "True-positive rate", "95% interval"]
    return pd.DataFrame(rows, columns=[*columns, "Members found", "False positives"])


def exposure_table(result: Result, attack: str, arms: Chosen = None) -> pd.DataFrame:
    """A table of how many members of each group an attack picks out, summed over the folds."""
    rows = [
        (arm.label, group["name"], out_of(group["exposed"], group["members"]), number(group["auc"]))
        for arm in arms_of(result, arms)
        for group in records_of(result, "exposure", arm=arm.name, attack=attack)
    ]
    columns = ["Generator", "Group", "Members picked out", "AUC in the group"]
    return pd.DataFrame(rows, columns=columns)


def _main_metrics(result: Result) -> list[str]:
    """The main measures that the result holds, with the strongest attack that ran."""
    own = [metric for attack in ATTACKS.values() for metric in attack.own_metrics]
    membership = [metric.name for metric in own if metric.threat == "membership"]
    strongest = strongest_attack(result)
    if strongest and strongest not in {metric.attack for metric in own}:
        membership.append(f"{strongest}_auc")
    attribute = [metric.name for metric in own if metric.threat == "attribute"]
    held = held_metrics(result)
    fidelity = ["utility", "quality", "label_fidelity", *(m for m in held if describe(m).measure)]
    return [metric for metric in (*fidelity, *membership, *attribute) if metric in held]


def _with_interval(arm: ShownArm, metric: str) -> str:
    """A mean with its 95% interval, such as "0.788 (0.781 to 0.795)"."""
    mean, ends = arm.mean_text(metric), arm.interval_text(metric)
    return mean if ends == ABSENT else f"{mean} ({ends})"


def _attacks_and_arms(result: Result, arms: Chosen) -> list[tuple[str, ShownArm]]:
    shown, attacks = arms_of(result, arms), scored_attacks(result, arms)
    return [(attack, arm) for attack in attacks for arm in shown if f"{attack}_auc" in arm.summary]


def _rate_cells(rate: Row) -> tuple[str, ...]:
    if not rate["enough"]:
        return share(rate["limit"]), "too few non-members", ABSENT, ABSENT, ABSENT
    return (
        share(rate["limit"]),
        number(rate["tpr"], percent=True),
        interval(rate["ci_low"], rate["ci_high"], percent=True),
        out_of(rate["true_positives"], rate["members"]),
        out_of(rate["false_positives"], rate["non_members"]),
    )
