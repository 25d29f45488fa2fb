"""The original study's two attacks, both on the target model.

Membership inference (MIA): the attacker knows a person's record and label, and sees the target's
loss on it. The evaluator picks the threshold on the other four fifths of the candidates.

Attribute inference (AIA): the attacker sees only the target's prediction for a non-member. The
evaluator learns how that relates to the sensitive attribute from the other four fifths of them.
"""

from dataclasses import replace

from leaklab.attacks.base import Attack
from leaklab.attacks.evaluators import attribute, threshold
from leaklab.metrics.base import Metric
from leaklab.metrics.registry import ACCURACY
from leaklab.models.forest import LIBRARIES

MIA = Attack(
    name="mia",
    title="Loss attack",
    phrase="the loss attack",
    explanation="Guesses that a person was a member when the target's loss on them is low.",
    score=lambda given, progress: {"scores": -given.label.loss(given.truth, given.prediction)},
    needs=("target",),
    evaluate=threshold.evaluate,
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
    evaluate=attribute.evaluate,
    evaluator_options=("forest",),
    threat="attribute",
    own_metrics=(_TUNED, _ORIGINAL),
    libraries=LIBRARIES,
)
