"""Distance to the closest record.

The attacker has the synthetic table and a person's full record, and nothing else. Common people are
close to any table, so a low score here is no proof of privacy.
"""

import numpy as np

from leaklab.attacks import distances
from leaklab.attacks.base import Attack, AttackInput
from leaklab.utils.arrays import Output, Progress


def score(evidence: AttackInput, progress: Progress) -> Output:
    found = distances.Space(evidence).nearness(evidence.synthetic, evidence.counts)
    return {"scores": -np.sqrt(found.closest).round(5)}


ENTRY = Attack(
    name="dcr",
    title="Closest record (DCR)",
    phrase="DCR",
    explanation="Reads the synthetic table itself, and guesses member when a row in it is close.",
    score=score,
    needs=("synthetic",),
    seconds=distances.seconds,
    memory=distances.memory,
    version=2,
    caveat=distances.CAVEAT,
)
