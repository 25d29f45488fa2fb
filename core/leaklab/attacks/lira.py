"""The offline likelihood-ratio attack (Carlini, Chien, Nasr, Song, Terzis and Tramèr, 2022).

The attacker knows a person's record and label, can ask the target for its probability, and has
other people's rows on which to repeat the whole pipeline as reference models.
"""

from collections.abc import Sequence

import numpy as np

from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Array, Output, Progress
from leaklab.scoring.roc import judge


def attack(
    trial: Trial, target: Output, references: Sequence[Output], progress: Progress
) -> Output:
    seen = _logit(trial.confidence(target["probability"]))
    usual = _logit(trial.reference_confidence(references))
    return judge("lira", trial, (seen - usual.mean(axis=0)) / (usual.std(axis=0) + 0.01))


def _logit(confidence: Array) -> Array:
    """Half a vote of padding keeps a unanimous forest finite."""
    return np.log((confidence + 0.005) / (1.005 - confidence))
