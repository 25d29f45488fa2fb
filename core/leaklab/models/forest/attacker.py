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
    """Fit a forest to predict `truth` from `values`, and return the queries' class probabilities.

    Every class must occur in `truth`.

    forest: which implementation to use, "leaklab" or "scikit-learn".
    leaf: the fewest distinct training rows in a leaf, on average.
    balanced: weigh the classes equally. It applies only where there is a single input feature.
    trial: the fit is only for comparing settings, so LeakLab's forest grows fewer trees.
    """
    if forest == SCIKIT_LEARN:
        from leaklab.models.forest import scikit

        return scikit.class_probabilities(values, truth, queries, seed, leaf, balanced)
    from leaklab.models.forest import histogram, one_feature

    sizes, trees = np.bincount(truth), TRIAL_TREES if trial else TREES
    draws = leaf / DRAWN if leaf > 1 else 0
    if values.shape[1] == 1:
        weights = sizes.mean() / sizes if balanced else np.ones(len(sizes))
        return one_feature.predict(values[:, 0], truth, queries[:, 0], seed, draws, weights, trees)
    once = np.ones(len(truth))
    found = histogram.predict(values, truth, once, queries, seed, len(sizes), draws, trees)
    return found if len(sizes) > 2 else np.column_stack([1 - found, found])
