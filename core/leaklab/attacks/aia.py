"""Attribute inference from the target's prediction.

The attacker sees only the prediction that the target makes for a non-member. Its judge has learnt
how that relates to the sensitive attribute from the other four fifths of the non-members.
"""

from dataclasses import replace

from leaklab.attacks.base import Attack, AttackInput
from leaklab.attacks.evaluators import attribute
from leaklab.metrics.registry import ACCURACY, Metric
from leaklab.models.forest import LIBRARIES
from leaklab.utils.arrays import Output, Progress


def score(evidence: AttackInput, progress: Progress) -> Output:
    return {"scores": evidence.prediction}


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

ENTRY = Attack(
    name="aia",
    title="Attribute inference",
    phrase="attribute inference",
    explanation="Guesses a person's sensitive attribute from the target's prediction for them.",
    score=score,
    needs=("target",),
    evaluation_seconds=lambda work: 0.03 + 1e-5 * work.candidates,
    evaluate=attribute.evaluate,
    evaluator_options=("forest",),
    threat="attribute",
    own_metrics=(_TUNED, _ORIGINAL),
    libraries=LIBRARIES,
)
