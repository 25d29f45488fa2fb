"""A result as tables of plain text, for the terminal, the pages and print."""

from collections.abc import Sequence

import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.metrics.registry import Threat, describe
from leaklab.metrics.statistics import ALPHA, NAN
from leaklab.report import sentences
from leaklab.report.answer import failures
from leaklab.report.arms import (
    Chosen,
    ShownArm,
    arm_groups,
    arms_of,
    can_arise,
    deciding_test,
    lost_arms,
    measures,
    planned_folds,
    rows_of,
)
from leaklab.report.differences import Row, finds, largest
from leaklab.report.measures import attack_said, attack_title, scored_attacks, strongest_attack
from leaklab.report.sentences import Reading, grouped, reading
from leaklab.report.words import (
    ABSENT,
    figure,
    interval,
    number,
    out_of,
    p_number,
    paragraph,
    sentence,
    share,
)
from leaklab.utils.phrases import listing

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
            *(mean_text(arm, m) + ("*" if sentences.finds_leak(arm, m) else "") for m in metrics),
            sentences.label(arm.finding("membership")),
        ]
        for arm in arms_of(result, arms)
    ]
    if arms is None:
        rows += [
            [name, *[ABSENT] * len(metrics), sentences.LABELS["failed"]]
            for name in lost_arms(result)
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
                least, why = finding.trigger["p_corrected"], sentences.trigger(arm, threat)
            tested = str(len(finding.tests)), ABSENT if finding.state == "void" else p_number(least)
            rows.append(
                (threat.capitalize(), arm.label, sentences.label(finding), *tested, sentence(why))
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
                reading = sentences.reading(arm, metric)
                p = (
                    NAN
                    if reading in ("void", "unmeasured") or not arm.evaluated(metric)
                    else score["leak_p"]
                )
                tested = p_number(p), sentences.LABELS[reading]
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


_MAX_NAMED = 4  # Attacks in one sentence.


def attacks_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each attack's AUC with its 95% interval, whether any of its tests finds a leak, and its ε."""
    rows = [
        (
            attack_title(attack),
            arm.marked(f"{attack}_auc"),
            estimate(arm, f"{attack}_auc"),
            sentences.LABELS[_attack_reading(arm, attack)],
            ABSENT if result.manifest.voiding else number(arm.mean(f"{attack}_epsilon")),
        )
        for attack, arm in _pairs(result, arms)
    ]
    columns = ["Attack", "Arm", "AUC (95% interval)", "Leak", "Lower bound on ε"]
    return pd.DataFrame(rows, columns=columns)


def rates_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each attack's true-positive rate at each limit, with the counts behind it.

    A limit that there are too few non-members for anywhere gets one line that says so.
    """
    rates = rows_of(result, "rates")
    limits = {} if rates.empty else rates.groupby("limit", sort=False)["enough"].any().to_dict()
    rows = [
        (attack_title(attack), arm.marked(f"{attack}_auc"), *_rate_cells(rate))
        for attack, arm in _pairs(result, arms)
        for rate in rows_of(result, "rates", arm=arm.name, attack=attack).to_dict("records")
        if limits[rate["limit"]]
    ]
    rows += [
        ("All", "All", *_rate_cells({"limit": limit, "enough": False}))
        for limit, enough in limits.items()
        if not enough
    ]
    columns = ["Attack", "Arm", "False-positive limit", "True-positive rate", "95% interval"]
    return pd.DataFrame(rows, columns=[*columns, "Members found", "False positives"])


def exposure_table(result: Result, attack: str, arms: Chosen = None) -> pd.DataFrame:
    """One attack's reach in each group, with counts summed over the folds."""
    rows = [
        (arm.label, group["name"], out_of(group["exposed"], group["members"]), number(group["auc"]))
        for arm in arms_of(result, arms)
        for group in rows_of(result, "exposure", arm=arm.name, attack=attack).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Arm", "Group", "Members picked out", "AUC in the group"])


def attacks_verdict(result: Result, arms: Chosen = None) -> list[str]:
    """For each arm, a sentence on whether any membership attack finds a leak, and how far."""
    shown = arms_of(result, arms)
    findings = {arm: arm.finding("membership") for arm in shown}
    said = [_leak(arm) for arm in shown if findings[arm].found]
    quiet = [arm for arm in shown if findings[arm].state == "none"]
    said += map(_no_leak, quiet)
    rest = (arm for arm in shown if findings[arm].state not in ("found", "none", "failed"))
    for why, group in grouped(rest, lambda a: (findings[a].state, findings[a].reason)).items():
        said.append(sentences.no_verdict(group, *why, what="Membership"))
    said += failures(result)
    if quiet:
        ran = (ATTACKS.get(name) for arm in quiet for name in findings[arm].attacks)
        said += [sentences.detection_limit(result), "Another attack may do better."]
        said += dict.fromkeys(attack.caveat for attack in ran if attack)
    if any(len(finding.tests) > 1 for finding in findings.values()):
        said.append(
            f"Each arm's tests are corrected for their number, so that they give {share(ALPHA)} "
            "false alarms in all."
        )
    return list(filter(None, said))


def copies_verdict(result: Result, arms: Chosen = None) -> str:
    """Whether members are copied more often than non-members match by coincidence."""
    made = [arm for arm in arms_of(result, arms) if arm.synthetic]
    made = [arm for arm in made if not arm.defended] or made
    if not made:
        return "There is no synthetic table to look for copies in."
    counted = [arm for arm in made if not rows_of(result, "copies", arm=arm.name).empty]
    said = [f"With {arm.said()}, {_copies(arm)}" for arm in counted]
    if absent := [arm for arm in made if arm not in counted]:
        said.append(f"Copies were not counted for {sentences.names_of(absent)}.")
    if counted and planned_folds(result) > 1:
        said.append("Counts are summed over the folds.")
    return paragraph(*said)


def _copies(arm: ShownArm) -> str:
    counts, finding = sentences.copies(arm, counts=True), arm.finding("membership")
    row = rows_of(arm.result, "copies", arm=arm.name).to_dict("records")[0]
    if not row["non_members"]:
        return f"{counts}. Without a holdout, how many would match by coincidence is not known."
    if reading(arm, "copies_members") == "found":
        return f"{counts}: more than coincidence gives."
    if finding.state == "void" or pd.isna(row["p"]):
        return f"{counts}, but the two cannot be compared. {finding.reason}".strip()
    if arm.progress("copies_members") or finding.state in ("unfinished", "failed"):
        return f"{counts} so far, which is no verdict."
    if row["p"] < ALPHA:
        return f"{counts}: an excess that is borderline once all the arm's tests are allowed for."
    if not row["members_copied"]:
        return f"{counts}."
    return f"{counts}: no significant excess over coincidence."


def _pairs(result: Result, arms: Chosen) -> list[tuple[str, ShownArm]]:
    shown, attacks = arms_of(result, arms), scored_attacks(result, arms)
    return [(attack, arm) for attack in attacks for arm in shown if f"{attack}_auc" in arm.summary]


def _attack_reading(arm: ShownArm, attack: str) -> Reading:
    finding = arm.finding("membership")
    if attack in finding.finders:
        return "found"
    if finding.state == "none" and any(
        t["p"] < ALPHA for t in finding.tests if t["attack"] == attack
    ):
        return "borderline"
    return reading(arm, f"{attack}_auc")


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


def _leak(arm: ShownArm) -> str:
    finding = arm.finding("membership")
    finders = [attack_said(name) for name in finding.finders if name]
    if len(finders) > _MAX_NAMED:
        finders = [f"{len(finders)} of {len(finding.attacks)} attacks"]
    quoted = [finding.trigger] if finding.trigger else []
    for ending in ("auc", "tpr_1pct"):
        if tests := [t for t in finding.tests if finds(t) and t["metric"].endswith(f"_{ending}")]:
            quoted.append(largest(tests))
    evidence = dict.fromkeys(sentences.evidence(arm, test) for test in quoted)
    by = f" by {listing(finders)}" if finders else ""
    so_far = "" if arm.finished else " already"
    return f"With {arm.said()}, a leak is{so_far} found{by}: {'; '.join(evidence)}."


def _no_leak(arm: ShownArm) -> str:
    finding = arm.finding("membership")
    ran = finding.attacks
    tried = attack_said(ran[0]) if len(ran) == 1 else f"any of {len(ran)} attacks"
    text = f"With {arm.said()}, no leak is found by {tried}."
    if not finding.borderline:
        return text
    nearest = min(finding.tests, key=lambda test: test["p"])
    return f"{text} One test is borderline: {sentences.evidence(arm, nearest)}."
