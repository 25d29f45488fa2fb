"""The offline robust membership inference attack (Zarifzadeh, Liu and Shokri, 2024).

The attacker knows what LiRA's does. The paper counts the population records whose likelihood ratio
the person's own exceeds. That count rises with the person's ratio, so the ratio gives the same ROC
curve without the ties of a finite population.
"""

from collections.abc import Sequence

from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Output, Progress
from leaklab.scoring.roc import judge

SLOPE = 0.3
"""The paper's `a`: a model that saw a record is taken to give it a * p + (1 - a)."""


def attack(
    trial: Trial, target: Output, references: Sequence[Output], progress: Progress
) -> Output:
    unseen = trial.reference_confidence(references).mean(axis=0)
    expected = (unseen + (SLOPE * unseen + 1 - SLOPE)) / 2
    return judge("rmia", trial, trial.confidence(target["probability"]) / expected)
