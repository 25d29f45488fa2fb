"""The membership attacks' results as tables and sentences."""

import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.metrics.statistics import ALPHA
from leaklab.report.arms import Chosen, ShownArm, arms_of, planned_folds, rows_of
from leaklab.report.measures import attack_said, attack_title, scored_attacks
from leaklab.report.text import leaks
from leaklab.report.text.answer import failures
from leaklab.report.text.leaks import Reading, grouped, reading
from leaklab.report.text.tables import estimate
from leaklab.report.text.words import ABSENT, interval, number, out_of, paragraph, share
from leaklab.study.findings import Row, finds, largest
from leaklab.utils.phrases import listing

_MAX_NAMED = 4  # Attacks in one sentence.


def attacks_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each attack's AUC with its 95% interval, whether any of its tests finds a leak, and its ε."""
    rows = [
        (
            attack_title(attack),
            arm.marked(f"{attack}_auc"),
            estimate(arm, f"{attack}_auc"),
            leaks.LABELS[_attack_reading(arm, attack)],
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
    sentences = [_leak(arm) for arm in shown if findings[arm].found]
    quiet = [arm for arm in shown if findings[arm].state == "none"]
    sentences += map(_no_leak, quiet)
    rest = (arm for arm in shown if findings[arm].state not in ("found", "none", "failed"))
    for why, group in grouped(rest, lambda a: (findings[a].state, findings[a].reason)).items():
        sentences.append(leaks.no_verdict(group, *why, what="Membership"))
    sentences += failures(result)
    if quiet:
        ran = (ATTACKS.get(name) for arm in quiet for name in findings[arm].attacks)
        sentences += [leaks.detection_limit(result), "Another attack may do better."]
        sentences += dict.fromkeys(attack.caveat for attack in ran if attack)
    if any(len(finding.tests) > 1 for finding in findings.values()):
        sentences.append(
            f"Each arm's tests are corrected for their number, so that they give {share(ALPHA)} "
            "false alarms in all."
        )
    return list(filter(None, sentences))


def copies_verdict(result: Result, arms: Chosen = None) -> str:
    """Whether members are copied more often than non-members match by coincidence."""
    made = [arm for arm in arms_of(result, arms) if arm.synthetic]
    made = [arm for arm in made if not arm.defended] or made
    if not made:
        return "There is no synthetic table to look for copies in."
    counted = [arm for arm in made if not rows_of(result, "copies", arm=arm.name).empty]
    sentences = [f"With {arm.said()}, {_copies(arm)}" for arm in counted]
    if absent := [arm for arm in made if arm not in counted]:
        sentences.append(f"Copies were not counted for {leaks.names_of(absent)}.")
    if counted and planned_folds(result) > 1:
        sentences.append("Counts are summed over the folds.")
    return paragraph(*sentences)


def _copies(arm: ShownArm) -> str:
    counts, finding = leaks.copies(arm, counts=True), arm.finding("membership")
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
    evidence = dict.fromkeys(leaks.evidence(arm, test) for test in quoted)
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
    return f"{text} One test is borderline: {leaks.evidence(arm, nearest)}."
