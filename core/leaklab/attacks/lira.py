"""The offline likelihood-ratio attack (Carlini, Chien, Nasr, Song, Terzis and Tramèr, 2022).

The attacker knows a person's record and label, can ask the target for its probability, and has
other people's rows on which to repeat the whole pipeline as reference models.
"""

import numpy as np

from leaklab.attacks.base import Attack, AttackInput
from leaklab.utils.arrays import Output, Progress


def score(evidence: AttackInput, progress: Progress) -> Output:
    seen = evidence.label.sureness(evidence.truth, evidence.prediction)
    default = evidence.label.sureness(evidence.truth, evidence.reference_predictions)
    mean, spread = default.mean(axis=0), default.std(axis=0)
    return {
        "scores": (seen - mean) / (spread + 0.01),
        "signals": np.column_stack([seen - mean, mean, spread]),
    }


ENTRY = Attack(
    name="lira",
    title="LiRA",
    explanation="Compares the target's confidence in each person with that of reference models "
    "that never saw them. It finds the most exposed people.",
    score=score,
    needs=("target", "references"),
)
