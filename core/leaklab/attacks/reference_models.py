"""LiRA and RMIA: membership attacks that calibrate each person against reference models.

The attacker knows a person's record and label, can ask the target for its prediction, and has
other people's rows on which to repeat the whole pipeline. Both are the offline versions: no
reference model has seen the person.
"""

import numpy as np

from leaklab.attacks.base import Attack, AttackInput
from leaklab.utils.arrays import Output, Progress


def lira(given: AttackInput, progress: Progress) -> Output:
    """Score each candidate by LiRA (Carlini et al., 2022).

    The score is the target model's logit, as a z-score among the reference models' logits.
    """
    seen = given.label.logit(given.truth, given.prediction)
    unseen = given.label.logit(given.truth, given.reference_predictions)
    mean, spread = unseen.mean(axis=0), unseen.std(axis=0)
    return {
        "scores": (seen - mean) / (spread + 0.01),
        "signals": np.column_stack([seen - mean, mean, spread]),
    }


def rmia(given: AttackInput, progress: Progress) -> Output:
    """Score each candidate by RMIA's likelihood ratio (Zarifzadeh, Liu and Shokri, 2024).

    The paper counts the population records whose ratio the person's own exceeds. That count rises
    with the ratio, so the ratio gives the same ROC curve without the ties of a finite population.
    """
    label, truth = given.label, given.truth
    unseen = label.confidence(truth, given.reference_predictions).mean(axis=0)
    expected = (unseen + label.if_seen(unseen)) / 2
    return {"scores": label.confidence(truth, given.prediction) / expected}


LIRA = Attack(
    name="lira",
    title="LiRA",
    explanation="Compares the target's confidence in each person with that of reference models "
    "that never saw them. It finds the most exposed people.",
    score=lira,
    needs=("target", "references"),
)
RMIA = Attack(
    name="rmia",
    title="RMIA",
    explanation="A likelihood ratio between the target and reference models that never saw the "
    "person.",
    score=rmia,
    needs=("target", "references"),
)
