"""Every membership attack at once.

The attacker has all that any of them needs, and knows who is a member among the other four fifths
of the candidates.
"""

from leaklab.attacks import combining
from leaklab.attacks.base import Attack
from leaklab.attacks.evaluators import combination

ENTRY = Attack(
    name="strongest",
    title="Strongest attack",
    phrase="the strongest attack",
    explanation="Combines every membership attack, on the synthetic table and on the model. It is "
    "what a well-informed attacker could do if the table were published.",
    score=combining.score,
    combines=lambda attack: True,
    evaluate=combination.evaluate,
    evaluation_seconds=combining.seconds,
    libraries=("scikit-learn",),
    caveat=combining.CAVEAT,
)
