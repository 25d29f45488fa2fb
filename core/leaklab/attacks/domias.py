"""The density-ratio attack (van Breugel, Sun, Qian and van der Schaar, 2023).

The attacker has the synthetic table, a person's full record, and real rows of other people. They
suspect those around whom the synthetic table is denser than the population.
"""

import numpy as np

from leaklab.attacks import distances
from leaklab.attacks.base import Attack, Evidence
from leaklab.attacks.distances import Space
from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.rows import distinct

POPULATION = 20_000
BANDWIDTH = 0.1
"""The Gaussian kernel falls by a factor of e for each tenth of a differing category."""


def score(evidence: Evidence, progress: Progress) -> Output:
    space = Space(evidence)
    made = _log_density(space, evidence.synthetic, evidence.counts)
    progress(0.7, "")
    usual = _log_density(space, *distinct(evidence.population[-POPULATION:]))
    return {"scores": (made - usual)[space.number]}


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


ENTRY = Attack(
    name="domias",
    title="DOMIAS",
    explanation="Reads the synthetic table itself, and guesses member where it is denser than the "
    "population.",
    score=score,
    needs=("synthetic", "population"),
    seconds=lambda work: 2.5 * distances.seconds(work),
    memory=distances.memory,
    caveat=distances.CAVEAT,
)
