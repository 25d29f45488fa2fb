"""Membership inference from the target's loss.

The attacker knows a person's record and label, and can ask the target for its prediction. Its judge
also knows who is a member among the other four fifths of the candidates.
"""

from leaklab.attacks.base import Attack, AttackInput
from leaklab.attacks.evaluators import threshold
from leaklab.metrics.registry import ACCURACY, Metric
from leaklab.utils.arrays import Output, Progress


def score(evidence: AttackInput, progress: Progress) -> Output:
    return {"scores": -evidence.label.loss(evidence.truth, evidence.prediction)}


ENTRY = Attack(
    name="mia",
    title="Loss attack",
    phrase="the loss attack",
    explanation="Guesses that a person was a member when the target's loss on them is low.",
    score=score,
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
