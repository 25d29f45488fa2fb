"""A result's numbers as tables of plain text, for the terminal, the pages and print."""

from collections.abc import Sequence

import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.metrics.registry import Threat, describe
from leaklab.metrics.statistics import NAN
from leaklab.report.arm_groups import arm_groups
from leaklab.report.arms import (
    Chosen,
    ShownArm,
    arms_of,
    can_arise,
    deciding_test,
    lost_arms,
    measures,
    rows_of,
)
from leaklab.report.measures import strongest_attack
from leaklab.report.text import leaks
from leaklab.report.text.words import ABSENT, figure, interval, number, p_number, sentence

_FIDELITY = ("utility", "quality", "label_fidelity")


def headline(result: Result) -> list[str]:
    """The main measures that the result holds, with the strongest attack that ran."""
    own = [metric for attack in ATTACKS.values() for metric in attack.own_metrics]
    membership = [metric.name for metric in own if metric.threat == "membership"]
    strongest = strongest_attack(result)
    if strongest and not ATTACKS[strongest].own_metrics:
        membership.append(f"{strongest}_auc")
    attribute = [metric.name for metric in own if metric.threat == "attribute"]
    held = measures(result)
    return [metric for metric in (*_FIDELITY, *membership, *attribute) if metric in held]


def short_name(metric: str) -> str:
    return describe(metric).short or describe(metric).title


def mean_text(arm: ShownArm, metric: str) -> str:
    return figure(arm.mean(metric), metric)


def interval_text(arm: ShownArm, metric: str) -> str:
    return interval(*arm.drawn(metric)[1:], percent=describe(metric).percent)


def estimate(arm: ShownArm, metric: str) -> str:
    """A mean with its 95% interval, such as "0.788 (0.781 to 0.795)"."""
    mean, reach = mean_text(arm, metric), interval_text(arm, metric)
    return mean if reach == ABSENT else f"{mean} ({reach})"


def threats_of(result: Result) -> dict[Threat, str]:
    """The threats to give a verdict on, each with a heading."""
    attribute: dict[Threat, str] = {"attribute": "Attribute leak"}
    return {
        "membership": "Membership leak",
        **(attribute if can_arise(result, "attribute") else {}),
    }


def means_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """One row per arm: each measure's mean, with a star for a leak, and the arm's verdict."""
    metrics = metrics or headline(result)
    rows = [
        [
            arm.marked(next(iter(metrics), "")),
            *(mean_text(arm, m) + ("*" if leaks.finds_leak(arm, m) else "") for m in metrics),
            leaks.label(arm.finding("membership")),
        ]
        for arm in arms_of(result, arms)
    ]
    if arms is None:
        rows += [
            [name, *[ABSENT] * len(metrics), leaks.LABELS["failed"]] for name in lost_arms(result)
        ]
    return pd.DataFrame(rows, columns=["Arm", *map(short_name, metrics), "Membership leak"])


def leaks_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each arm's verdict on each threat, from every attack that ran, and what it rests on."""
    shown, rows = arms_of(result, arms), []
    for threat in threats_of(result):
        for arm in shown:
            finding = arm.finding(threat)
            least = min((test["p_corrected"] for test in finding.tests), default=NAN)
            why = finding.reason
            if finding.trigger:
                least, why = finding.trigger["p_corrected"], leaks.trigger(arm, threat)
            tested = str(len(finding.tests)), ABSENT if finding.state == "void" else p_number(least)
            rows.append(
                (threat.capitalize(), arm.label, leaks.label(finding), *tested, sentence(why))
            )
    return pd.DataFrame(rows, columns=["Threat", "Arm", "Verdict", "Tests", "Corrected p", "Why"])


def summary_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """One row per measure and arm: the mean, its interval, chance and, for attacks, their test."""
    shown, rows = arms_of(result, arms), []
    for metric in metrics or headline(result):
        for arm in (arm for arm in shown if metric in arm.summary):
            score, tested = arm.score(metric), ("", "")
            if describe(metric).threat:
                reading = leaks.reading(arm, metric)
                p = (
                    NAN
                    if reading in ("void", "unmeasured") or not arm.evaluated(metric)
                    else score["leak_p"]
                )
                tested = p_number(p), leaks.LABELS[reading]
            figures = mean_text(arm, metric), interval_text(arm, metric)
            chance = figure(score["chance"], metric)
            rows.append((short_name(metric), arm.marked(metric), *figures, chance, *tested))
    columns = ["Measure", "Arm", "Mean", "95% interval", "Chance", "p against chance", "Leak"]
    return pd.DataFrame(rows, columns=columns)


def tests_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """Each arm against its baseline. Columns that would be empty or repeat another are left out."""
    paired = "Bootstrap p" if deciding_test(result) == "bootstrap" else "Paired p"
    tests = {"ANOVA p": "anova_p", "ANOVA p (Holm)": "anova_p_holm"}
    tests |= {paired: "paired_p", f"{paired} (Holm)": "paired_p_holm"}
    shown, rows = arms_of(result, arms), []
    for metric in metrics or headline(result):
        for arm in shown:
            if difference := arm.difference(metric):
                row, percent = difference.row, describe(metric).percent
                rows.append(
                    (
                        short_name(metric),
                        arm.marked(metric),
                        figure(difference.size, metric, signed=True),
                        interval(row["ci_low"], row["ci_high"], percent=percent, signed=True),
                        *(p_number(row[key]) for key in tests.values()),
                        row["note"] if isinstance(row["note"], str) else "",
                    )
                )
    columns = ["Measure", "Arm", "Difference", "95% interval", *tests, "Note"]
    table = pd.DataFrame(rows, columns=columns)
    needless = {name for name in columns[4:] if table[name].isin(["", ABSENT]).all()}
    if all(table[name].equals(table[f"{name} (Holm)"]) for name in ("ANOVA p", paired)):
        needless |= {"ANOVA p (Holm)", f"{paired} (Holm)"}
    return table.drop(columns=list(needless))


def overall_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """One ANOVA across all arms of the same N, M and target. Empty with fewer than three arms."""
    baselines = {arm.baseline.name for arm in arms_of(result, arms) if arm.baseline}
    groups = {name: group for group, names in arm_groups(result).items() for name in names}
    rows = [
        (
            short_name(metric),
            groups[row["baseline"]],
            str(row["arms"]),
            ABSENT if pd.isna(row["anova_f"]) else f"{row['anova_f']:,.1f}",
            p_number(row["anova_p"]),
        )
        for metric in metrics or headline(result)
        for row in rows_of(result, "overall", metric=metric).to_dict("records")
        if row["baseline"] in baselines
    ]
    return pd.DataFrame(rows, columns=["Measure", "Setting", "Arms", "F", "ANOVA p"])


def groups_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each of the attribute's groups: its share, its utility, and how often it is guessed."""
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
        for group in rows_of(result, "groups", arm=arm.name).to_dict("records")
    ]
    columns = ["Arm", "Group", "People", "Real share", "Share of the output", "Utility"]
    return pd.DataFrame(rows, columns=[*columns, "Guessed rightly"])
