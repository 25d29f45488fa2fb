"""A 100-tree random forest on a single input, which is all that the learned attacks need.

On one input, rows with the same value always share a leaf, so each tree is grown on the distinct
values of its bootstrap. The tests compare the result with scikit-learn's forest.
"""

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeRegressor

from leaklab.base.arrays import Array

TREES = 100


def forest_probability(
    values: Array, truth: Array, queries: Array, seed: int, leaf: int = 1, balanced: bool = False
) -> Array:
    """Fit a forest from `values` to the 0/1 `truth`, and return its probability at `queries`.

    leaf: the fewest distinct training rows in a leaf, on average.
    balanced: weigh the two classes equally.
    """
    rng = np.random.default_rng(seed)
    known, place = np.unique(values.astype(np.float32), return_inverse=True)
    asked, answer = np.unique(queries.astype(np.float32), return_inverse=True)
    cell = 2 * place + truth
    class_weight = 1 / np.bincount(truth, minlength=2).clip(1) if balanced else np.ones(2)
    # A bootstrap holds 63.2% of the rows, and scikit-learn's leaf size counts those.
    share = leaf / (0.632 * len(values))
    tree = DecisionTreeRegressor(
        min_weight_fraction_leaf=share, random_state=np.random.RandomState(0)
    )
    total = np.zeros(len(asked))
    with sklearn.config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            drawn = np.bincount(
                cell[rng.integers(len(cell), size=len(cell))], minlength=2 * len(known)
            )
            zeros, ones = drawn[::2] * class_weight[0], drawn[1::2] * class_weight[1]
            seen = np.flatnonzero(zeros + ones)
            weight = zeros[seen] + ones[seen]
            at, mean = known[seen], ones[seen] / weight
            if leaf == 1:  # A fully grown tree answers with the nearest value that it saw.
                total += mean[np.searchsorted((at[:-1].astype(float) + at[1:]) / 2, asked)]
            elif share > 0.5:
                total += np.average(mean, weights=weight)
            else:  # On 0/1 outcomes, squared error chooses the same splits as Gini impurity.
                tree.fit(at[:, None], mean, weight, check_input=False)
                total += tree.predict(asked[:, None], check_input=False)
    return (total / TREES)[answer]
