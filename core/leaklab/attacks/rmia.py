"""The offline robust membership inference attack (Zarifzadeh, Liu and Shokri, 2024).

The attacker knows what LiRA's does. The paper counts the population records whose likelihood ratio
the person's own exceeds. That count rises with the person's ratio, so the ratio gives the same ROC
curve without the ties of a finite population.
"""

from leaklab.attacks.base import Attack, AttackInput
from leaklab.utils.arrays import Output, Progress


def score(evidence: AttackInput, progress: Progress) -> Output:
    label, truth = evidence.label, evidence.truth
    unseen = label.confidence(truth, evidence.reference_predictions).mean(axis=0)
    expected = (unseen + label.if_seen(unseen)) / 2
    return {"scores": label.confidence(truth, evidence.prediction) / expected}


ENTRY = Attack(
    name="rmia",
    title="RMIA",
    explanation="A likelihood ratio between the target and reference models that never saw the "
    "person.",
    score=score,
    needs=("target", "references"),
)
