"""Distance to the closest record.

The attacker has the synthetic table and a person's full record, and nothing else. Common people are
close to any table, so a low score here is no proof of privacy.
"""

import numpy as np

from leaklab.attacks.distances import Space
from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Output, Progress
from leaklab.scoring.roc import judge


def attack(trial: Trial, synthetic: Output, progress: Progress) -> Output:
    space = Space(trial)
    others = space.place(synthetic["rows"])
    closest = np.concatenate([block.argmin(axis=1) for block in space.blocks(others)])
    # Measured again directly, so that an exact copy is at 0 and equal distances tie.
    distance = np.sqrt(((space.points - others[closest]) ** 2).sum(axis=1, dtype=float) / 2)
    return judge("dcr", trial, -distance.round(5)[space.number])
