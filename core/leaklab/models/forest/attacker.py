"""The forest that a learned attack fits to the target's predictions or losses."""

import numpy as np

from leaklab.models.forest import DRAWN, SCIKIT_LEARN, TREES
from leaklab.utils.arrays import Array

TRIAL_TREES = 20


def class_probabilities(
    forest: str,
    values: Array,
    truth: Array,
    queries: Array,
    seed: int,
    leaf: int = 1,
    balanced: bool = False,
    trial: bool = False,
) -> Array:
    """Fit a forest from the lines of `values` to the classes in `truth`, which all occur.

    Gives each class's probability for each query.

    forest: whose implementation.
    leaf: the fewest distinct training rows in a leaf, on average.
    balanced: weigh the classes equally, for a single input.
    trial: it only compares settings, for which LeakLab's forest grows fewer trees.
    """
    sizes = np.bincount(truth)
    if forest == SCIKIT_LEARN:
        from leaklab.models.forest import scikit

        return scikit.class_probabilities(values, truth, queries, seed, leaf, balanced)
    from leaklab.models.forest import histogram, line

    draws, trees = leaf / DRAWN if leaf > 1 else 0, TRIAL_TREES if trial else TREES
    if values.shape[1] == 1:
        weights = sizes.mean() / sizes if balanced else np.ones(len(sizes))
        return line.predict(values[:, 0], truth, queries[:, 0], seed, draws, weights, trees)
    once = np.ones(len(truth))
    found = histogram.predict(values, truth, once, queries, seed, len(sizes), draws, trees)
    return found if len(sizes) > 2 else np.column_stack([1 - found, found])
