"""Distance to the closest record.

The attacker has the synthetic table and a person's full record, and nothing else. Common people are
close to any table, so a low score here is no proof of privacy.
"""

import numpy as np

from leaklab.attacks import distances
from leaklab.attacks.base import Attack, Evidence
from leaklab.base.arrays import Output, Progress


def score(evidence: Evidence, progress: Progress) -> Output:
    space = distances.Space(evidence)
    others = space.place(evidence.synthetic)
    closest = np.concatenate([block.argmin(axis=1) for block in space.blocks(others)])
    # Measured again directly, so that an exact copy is at 0 and equal distances tie.
    distance = np.sqrt(((space.points - others[closest]) ** 2).sum(axis=1, dtype=float) / 2)
    return {"scores": -distance.round(5)[space.number]}


ENTRY = Attack(
    name="dcr",
    title="Closest record (DCR)",
    phrase="DCR",
    explanation="Reads the synthetic table itself, and guesses member when a row in it is close.",
    score=score,
    needs=("synthetic",),
    seconds=distances.seconds,
    memory=distances.memory,
    caveat=distances.CAVEAT,
)
