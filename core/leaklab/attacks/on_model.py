"""The attacks on the target model. None of them sees the synthetic table.

Membership inference (MIA), from the original study: the attacker knows a person's record and label,
and sees the target's loss on it. The evaluator picks the threshold on the other four fifths of the
candidates.

LiRA and RMIA: the attacker also has other people's rows, on which to repeat the whole pipeline and
train reference models. Both are the offline versions: no reference model has seen the person.

Attribute inference (AIA), from the original study: the attacker sees only the target's prediction
for a non-member. The evaluator learns how that relates to the sensitive attribute from the other
four fifths of them.
"""

from dataclasses import replace

import numpy as np

from leaklab.attacks import evaluators
from leaklab.attacks.base import Attack, AttackInput
from leaklab.attacks.evaluators import evaluate_attribute
from leaklab.metrics.base import Metric
from leaklab.metrics.registry import ACCURACY
from leaklab.models.forest import LIBRARIES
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


MIA = Attack(
    name="mia",
    title="Loss attack",
    phrase="the loss attack",
    explanation="Guesses that a person was a member when the target's loss on them is low.",
    score=lambda given, progress: {"scores": -given.label.loss(given.truth, given.prediction)},
    needs=("target",),
    evaluate=evaluators.evaluate_loss,
    evaluator_options=("mia_model", "forest"),
    own_metrics=(
        Metric(
            name="mia",
            title="Membership inference (MIA)",
            short="MIA",
            explanation="How well an attacker who sees the model's loss on a person tells whether "
            "the generator learnt from that person. Lower is safer; 0.5 is guessing.",
            unit=ACCURACY,
            better="lower",
            chance=lambda conditions: 0.5,
            threat="membership",
            attack="mia",
        ),
    ),
)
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

_TUNED = Metric(
    name="aia_strong",
    title="Attribute inference (AIA)",
    short="AIA",
    explanation="How well an attacker who sees the model's prediction for a person guesses their "
    "sensitive attribute. This attacker tunes its leaf size, so a little noise does not fool it. "
    "Lower is safer.",
    unit=ACCURACY,
    better="lower",
    chance=lambda conditions: conditions.attribute,
    threat="attribute",
    attack="aia",
)
_ORIGINAL = replace(
    _TUNED,
    name="aia",
    title="AIA, original attack",
    short="AIA, original",
    explanation="Attribute inference with fully grown trees, as in the original study. It can miss "
    "a leak in continuous scores, so verdicts use the tuned attack.",
    in_verdict=False,
)

AIA = Attack(
    name="aia",
    title="Attribute inference",
    phrase="attribute inference",
    explanation="Guesses a person's sensitive attribute from the target's prediction for them.",
    score=lambda given, progress: {"scores": given.prediction},
    needs=("target",),
    evaluation_seconds=lambda work: 0.03 + 1e-5 * work.candidates,
    evaluate=evaluate_attribute,
    evaluator_options=("forest",),
    threat="attribute",
    own_metrics=(_TUNED, _ORIGINAL),
    libraries=LIBRARIES,
)
