"""The quantile defence: give both groups the same distribution of scores."""

import numpy as np

from leaklab.adversarial.defences import Mechanism
from leaklab.utils.arrays import Array


def fit_quantiles(scores: Array, sensitive: Array, labels: Array, seed: int) -> Mechanism:
    """Replace a score by the pooled score of the same rank as it has within its own group.

    Ties are broken at random and the output is rounded to 0.01. Without both, each group would
    land on values of its own, and those would give the attribute away.
    """
    pooled = np.sort(scores)
    groups = [np.sort(scores[sensitive == group]) for group in (0, 1)]

    def release(scores: Array, sensitive: Array, rng: np.random.Generator) -> Array:
        ranks = np.empty(len(scores))
        for group, known in enumerate(groups):
            rows = sensitive == group
            below, up_to = (
                np.searchsorted(known, scores[rows], side) for side in ("left", "right")
            )
            # A new score could take any place among its ties, or fall anywhere in its gap.
            ranks[rows] = rng.uniform(below, up_to + 1) / (len(known) + 1)
        return np.quantile(pooled, ranks, method="inverted_cdf").round(2)

    return release
