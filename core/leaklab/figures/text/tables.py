"""A result's numbers as tables of plain text, for the terminal, the pages and print."""

from collections.abc import Sequence

import pandas as pd

from leaklab.figures.arms import Arm, Chosen, arm_groups, arms_of, measures, rows_of
from leaklab.figures.text.measures import PANELS, describe, is_attack
from leaklab.figures.text.verdicts import finds_leak
from leaklab.figures.text.words import ABSENT, interval, number, p_number
from leaklab.runs.results import Result

HEADLINE = ("utility", "quality", "label_fidelity", "mia", "aia_strong", "aia")
SHORT_NAMES = {"mia": "MIA", "aia_strong": "AIA", "aia": "AIA, original"}


def headline(result: Result) -> list[str]:
    """The main measures that the result holds."""
    return [metric for metric in HEADLINE if metric in measures(result)]


def short_name(metric: str) -> str:
    return SHORT_NAMES.get(metric, describe(metric).title)


def estimate(arm: Arm, metric: str) -> str:
    """A mean with its 95% interval, such as "0.788 (0.781 to 0.795)"."""
    score, percent = arm.score(metric), describe(metric).percent
    mean = number(score["mean"], percent=percent)
    reach = interval(score["ci_low"], score["ci_high"], percent=percent)
    return mean if reach in (ABSENT, mean) else f"{mean} ({reach})"


def leak_answer(arm: Arm, metric: str) -> str:
    if metric not in arm.summary:
        return ABSENT
    if not arm.judged(metric):
        return "too few folds"
    return "leak found" if finds_leak(arm, metric) else "none found"


def means_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """One row per arm, and each measure's mean. A star marks an attack that finds a leak."""
    metrics = metrics or headline(result)
    rows = [
        [arm.marked(metrics[0]), *(_starred(arm, metric) for metric in metrics)]
        for arm in arms_of(result, arms)
    ]
    return pd.DataFrame(rows, columns=["Arm", *map(short_name, metrics)])


def paper_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """The four measures across. Under each arm's means come, indented, its intervals and tests."""
    metrics = [metric for metric in PANELS if metric in measures(result)]
    rows = []
    for arm in arms_of(result, arms):
        rows.append([arm.marked("utility"), *(_starred(arm, metric) for metric in metrics)])
        rows.append([" 95% interval", *(interval(*arm.drawn(metric)[1:]) for metric in metrics)])
        for name, key in {" ANOVA p": "anova_p", " paired p": "paired_p"}.items():
            values = [arm.tests.get(metric, {}).get(key, float("nan")) for metric in metrics]
            rows += [[name, *map(p_number, values)]] if pd.notna(values).any() else []
    return pd.DataFrame(rows, columns=["Arm", *map(short_name, metrics)])


def summary_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """One row per measure and arm: the mean, its interval and, for attacks, the test of chance."""
    shown = arms_of(result, arms)
    rows = []
    for metric in metrics or headline(result):
        percent, attack = describe(metric).percent, is_attack(metric)
        for arm in (arm for arm in shown if metric in arm.summary):
            score = arm.score(metric)
            rows.append(
                (
                    short_name(metric),
                    arm.marked(metric),
                    number(score["mean"], percent=percent),
                    interval(score["ci_low"], score["ci_high"], percent=percent),
                    p_number(score["leak_p"]) if attack else "",
                    leak_answer(arm, metric) if attack else "",
                )
            )
    columns = ["Measure", "Arm", "Mean", "95% interval", "p against chance", "Leak"]
    return pd.DataFrame(rows, columns=columns)


def tests_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """Each arm against real data. Columns that would be empty or repeat another are left out."""
    shown = arms_of(result, arms)
    tests = {"ANOVA p": "anova_p", "ANOVA p (Holm)": "anova_p_holm"}
    tests |= {"Paired p": "paired_p", "Paired p (Holm)": "paired_p_holm"}
    rows = []
    for metric in metrics or headline(result):
        style = {"percent": describe(metric).percent, "signed": True}
        for arm in (arm for arm in shown if metric in arm.tests):
            test = arm.tests[metric]
            rows.append(
                (
                    short_name(metric),
                    arm.marked(metric),
                    number(test["difference"], **style),
                    interval(test["ci_low"], test["ci_high"], **style),
                    *(p_number(test.get(key, float("nan"))) for key in tests.values()),
                    test["note"] if isinstance(test.get("note"), str) else "",
                )
            )
    columns = ["Measure", "Arm", "Difference", "95% interval", *tests, "Note"]
    table = pd.DataFrame(rows, columns=columns)
    needless = [name for name in columns[4:] if table[name].isin(["", ABSENT]).all()]
    if all(table[name].equals(table[f"{name} (Holm)"]) for name in ("ANOVA p", "Paired p")):
        needless += ["ANOVA p (Holm)", "Paired p (Holm)"]
    return table.drop(columns=needless)


def overall_table(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """One ANOVA across all arms of the same N, M and target. Empty with fewer than three arms."""
    baselines = {test["baseline"] for arm in arms_of(result, arms) for test in arm.tests.values()}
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


def _starred(arm: Arm, metric: str) -> str:
    mean = number(arm.score(metric)["mean"], percent=describe(metric).percent)
    return mean + "*" * (is_attack(metric) and finds_leak(arm, metric))
