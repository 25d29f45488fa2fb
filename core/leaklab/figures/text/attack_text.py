"""The membership attacks' results as tables and sentences."""

import pandas as pd

from leaklab.base.phrases import listing
from leaklab.figures.arms import Arm, Chosen, Row, arms_of, rows_of
from leaklab.figures.charts.attacks import scored_attacks
from leaklab.figures.drawing.geometry import short_number
from leaklab.figures.text.measures import ALPHA, ATTACKS
from leaklab.figures.text.tables import estimate, leak_answer
from leaklab.figures.text.verdicts import finds_leak, names_of
from leaklab.figures.text.words import ABSENT, interval, number
from leaklab.runs.results import Result
from leaklab.scoring.roc import LIMITS

_ON_THE_TABLE = ("dcr", "domias")


def attacks_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each attack's AUC and lower bound on ε, with 95% intervals."""
    rows = [
        (
            ATTACKS[attack],
            arm.marked(f"{attack}_auc"),
            estimate(arm, f"{attack}_auc"),
            leak_answer(arm, f"{attack}_auc"),
            number(arm.score(f"{attack}_epsilon")["mean"]),
        )
        for attack, arm in _pairs(result, arms)
    ]
    columns = ["Attack", "Arm", "AUC (95% interval)", "Leak by AUC", "Lower bound on ε"]
    return pd.DataFrame(rows, columns=columns)


def rates_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """Each attack's true-positive rate at each limit, with the counts behind it."""
    rows = [
        (ATTACKS[attack], arm.marked(f"{attack}_auc"), *_rate_cells(rate))
        for attack, arm in _pairs(result, arms)
        for rate in rows_of(result, "rates", arm=arm.name, attack=attack).to_dict("records")
    ]
    columns = ["Attack", "Arm", "False-positive limit", "True-positive rate", "95% interval"]
    return pd.DataFrame(rows, columns=[*columns, "Members found", "Non-members accused"])


def exposure_table(result: Result, attack: str, arms: Chosen = None) -> pd.DataFrame:
    """One attack's reach in each group, with counts summed over the folds."""
    rows = [
        (arm.label, group["name"], _of(group["exposed"], group["members"]), number(group["auc"]))
        for arm in arms_of(result, arms)
        for group in rows_of(result, "exposure", arm=arm.name, attack=attack).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Arm", "Group", "Members picked out", "AUC in the group"])


def attacks_verdict(result: Result, arms: Chosen = None) -> list[str]:
    """For each arm, a sentence on whether any membership attack finds a leak, and how far."""
    attacks = scored_attacks(result, arms)
    shown = [a for a in arms_of(result, arms) if any(f"{k}_auc" in a.summary for k in attacks)]
    sentences = [_arm_verdict(arm, attacks) for arm in shown]
    if len(attacks) > 1:
        sentences.append(
            f"Each attack and rate is tested on its own at p < {ALPHA}, so among this many tests "
            "a barely significant one may be chance."
        )
    if any(attack in attacks for attack in _ON_THE_TABLE):
        sentences.append(
            "A good distance or density score is no proof of privacy: a table can sit far from "
            "every member and still give them away to a model-based attack."
        )
    return sentences


def copies_verdict(result: Result, arms: Chosen = None) -> str:
    """Whether members are copied more often than non-members match by coincidence."""
    shown = [arm for arm in arms_of(result, arms) if arm.judged("copies_members")]
    made = [arm for arm in shown if arm.generator != "identity" and arm.defence == "none"]
    copying = [
        arm
        for arm in made
        if arm.score("copies_members")["ci_low"] > arm.score("copies_non_members")["ci_high"]
    ]
    sentences = ["A match alone proves nothing: people share values by coincidence."]
    for arm in copying:
        members, others = (
            number(arm.score(f"copies_{who}")["mean"], percent=True)
            for who in ("members", "non_members")
        )
        sentences.append(
            f"With {arm.said()}, {members} of members have a copy, against {others} of non-members."
        )
    if rest := [arm for arm in made if arm not in copying]:
        sentences.append(f"With {names_of(rest)}, members are not clearly copied more often.")
    return " ".join(sentences)


def _pairs(result: Result, arms: Chosen) -> list[tuple[str, Arm]]:
    shown, attacks = arms_of(result, arms), scored_attacks(result, arms)
    return [(attack, arm) for attack in attacks for arm in shown if f"{attack}_auc" in arm.summary]


def _rate_cells(rate: Row) -> tuple[str, ...]:
    limit = short_number(rate["limit"], percent=True)
    if not rate["enough"]:
        return limit, "too few non-members", ABSENT, ABSENT, ABSENT
    return (
        limit,
        number(rate["tpr"], percent=True),
        interval(rate["ci_low"], rate["ci_high"], percent=True),
        _of(rate["true_positives"], rate["members"]),
        _of(rate["false_positives"], rate["non_members"]),
    )


def _of(part: float, whole: float) -> str:
    return ABSENT if pd.isna(part) or pd.isna(whole) else f"{int(part):,} of {int(whole):,}"


def _arm_verdict(arm: Arm, attacks: list[str]) -> str:
    judged = [attack for attack in attacks if arm.judged(f"{attack}_auc")]
    if not judged:
        return f"With {arm.said()}, too few folds have finished for a verdict."
    opening = f"With {arm.said(arm.progress(f'{judged[0]}_auc'))}"
    leaking = [a for a in judged if any(finds_leak(arm, f"{a}_{m}") for m in ("auc", *LIMITS))]
    if not leaking:
        tried = "this attack" if len(judged) == 1 else f"any of {len(judged)} attacks"
        top = max(arm.score(f"{attack}_auc")["ci_high"] for attack in judged)
        return (
            f"{opening}, no leak is found by {tried}: an AUC above {number(top)} is ruled out at "
            "95%. Another attack may do better."
        )
    best = max(leaking, key=lambda attack: arm.score(f"{attack}_auc")["mean"])
    text = f"{opening}, a leak is found by {listing(_said(attack) for attack in leaking)}"
    text += f" (AUC {'up to ' * (len(leaking) > 1)}{number(arm.score(f'{best}_auc')['mean'])})."
    if sharp := [attack for attack in leaking if finds_leak(arm, f"{attack}_tpr_1pct")]:
        best = max(sharp, key=lambda attack: arm.score(f"{attack}_tpr_1pct")["mean"])
        rate = number(arm.score(f"{best}_tpr_1pct")["mean"], percent=True)
        text += f" Accusing only 1% of non-members, {_said(best)} picks out {rate} of members."
    return text


def _said(attack: str) -> str:
    return {"mia": "the loss attack", "dcr": "DCR"}.get(attack, ATTACKS[attack])
