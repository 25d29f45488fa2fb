"""Every membership attack that needs only the trained model, at once.

The attacker never sees the synthetic table. They know who is a member among the other four fifths
of the candidates.
"""

from leaklab.attacks import combining
from leaklab.attacks.base import Attack
from leaklab.attacks.evaluators import combination

ENTRY = Attack(
    name="strongest_model",
    title="Strongest attack on the model",
    phrase="the strongest attack on the model",
    explanation="Combines the membership attacks that need only the trained model. It is what a "
    "well-informed attacker could do if the table stayed private.",
    score=combining.score,
    needs=("target",),
    combines=lambda attack: "synthetic" not in attack.needs,
    evaluate=combination.evaluate,
    evaluation_seconds=combining.seconds,
    libraries=("scikit-learn",),
    caveat=combining.CAVEAT,
)
