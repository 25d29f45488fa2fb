"""The density-ratio attack (van Breugel, Sun, Qian and van der Schaar, 2023).

The attacker has the synthetic table, a person's full record, and real rows of other people. They
suspect those around whom the synthetic table is denser than the population.
"""

import numpy as np

from leaklab.attacks import distances
from leaklab.attacks.base import Attack, AttackInput
from leaklab.attacks.distances import Space
from leaklab.data.schema import distinct
from leaklab.utils.arrays import Output, Progress

POPULATION = 20_000
BANDWIDTH = 0.1
"""The Gaussian kernel falls by a factor of e for each tenth of a differing category."""


def score(evidence: AttackInput, progress: Progress) -> Output:
    space = Space(evidence)
    made = space.nearness(evidence.synthetic, evidence.counts, BANDWIDTH)
    progress(0.7, "")
    default = space.nearness(*distinct(evidence.population[-POPULATION:]), BANDWIDTH)
    closer = np.sqrt(default.closest) - np.sqrt(made.closest)
    return {
        "scores": made.log_density - default.log_density,
        "signals": np.column_stack([closer, default.closest]).astype(np.float32),
    }


ENTRY = Attack(
    name="domias",
    title="DOMIAS",
    explanation="Reads the synthetic table itself, and guesses member where it is denser than the "
    "population.",
    score=score,
    needs=("synthetic", "population"),
    seconds=lambda work: 2.5 * distances.seconds(work),
    memory=distances.memory,
    version=2,
    caveat=distances.CAVEAT,
)
