"""The density-ratio attack (van Breugel, Sun, Qian and van der Schaar, 2023).

The attacker has the synthetic table, a person's full record, and real rows of other people. They
suspect those around whom the synthetic table is denser than the population.
"""

import numpy as np

from leaklab.attacks.distances import Space
from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.rows import distinct
from leaklab.scoring.roc import judge

POPULATION = 20_000
BANDWIDTH = 0.1
"""The Gaussian kernel falls by a factor of e for each tenth of a differing category."""


def attack(trial: Trial, synthetic: Output, progress: Progress) -> Output:
    space, fold = Space(trial), trial.fold
    population = distinct(fold.table.values[fold.spare[-POPULATION:]])
    made = _log_density(space, synthetic["rows"], synthetic["counts"])
    progress(0.7, "")
    return judge("domias", trial, (made - _log_density(space, *population))[space.number])


def _log_density(space: Space, rows: Array, counts: Array) -> Array:
    shares = (counts / counts.sum()).astype(np.float32)
    found = []
    for block in space.blocks(space.place(rows)):
        nearest = block.min(axis=1, keepdims=True)
        np.subtract(nearest, block, out=block)
        block *= 1 / BANDWIDTH
        np.exp(np.maximum(block, -40, out=block), out=block)
        found.append(np.log(block @ shares) - nearest[:, 0] / BANDWIDTH)
    return np.concatenate(found)
