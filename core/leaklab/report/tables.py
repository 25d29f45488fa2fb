"""A result's numbers as tables of plain text, for the terminal, the pages and print."""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.report.arms import Chosen, ShownArm, arm_groups, arms_of
from leaklab.report.frames import records_of, rows_of
from leaklab.report.measures import (
    attack_title,
    held_metrics,
    scored_attacks,
    short_name,
    strongest_attack,
)
from leaklab.report.sentences import LABELS, TESTED, attack_state, explain, label
from leaklab.report.words import ABSENT, interval, number, out_of, p_number, score_text
from leaklab.study.comparisons import deciding_test
from leaklab.study.findings import can_arise
from leaklab.study.scores import Row
from leaklab.utils.phrases import share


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
