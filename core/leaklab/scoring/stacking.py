"""The model that is stacked on attacks' scores."""

import numpy as np
from scipy import special

from leaklab.base.arrays import Array

RIDGE = 30
FEWEST_FOR_TREES = 300
"""Members, and non-members, to learn from. With fewer, trees would mostly fit noise."""
MOST_PER_RIVAL, ENOUGH = 3, 1_500
"""The larger side is cut to this many times the smaller, but never to fewer than are enough."""
MOST_PEOPLE = 15_000
"""That the trees learn from. More would add time and next to no accuracy."""


def stack(tails: Array, is_member: Array, known: Array, seed: int) -> Array:
    """Everyone's log odds of being a member, learnt from the `known` people alone.

    `tails` holds, for each score, the share of people who score higher. A logistic regression reads
    each as a normal score and as a log, which stretches the top. Boosted trees then see its verdict
    beside the rest, and the two are averaged.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    known = _evened(known, is_member, seed)
    truth, features = is_member[known], np.column_stack([special.ndtri(tails), np.log(tails) + 1])
    linear = LogisticRegression(C=1 / RIDGE, solver="newton-cholesky", tol=1e-3)
    odds = linear.fit(features[known], truth).decision_function(features)
    if np.bincount(truth, minlength=2).min() < FEWEST_FOR_TREES:
        return odds
    trees = HistGradientBoostingClassifier(
        learning_rate=0.12,
        max_iter=40,
        max_leaf_nodes=12,
        min_samples_leaf=40,
        l2_regularization=10,
        max_features=0.5,
        max_bins=127,
        early_stopping=False,
        random_state=seed,
    )
    seen = np.column_stack([tails, odds])
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(known))[:MOST_PEOPLE]
    return (odds + trees.fit(seen[chosen], is_member[chosen]).decision_function(seen)) / 2


def _evened(known: Array, is_member: Array, seed: int) -> Array:
    """Past a few non-members for each member, or the reverse, more teach next to nothing."""
    smaller, larger = sorted((np.flatnonzero(known & (is_member == k)) for k in (0, 1)), key=len)
    spare = np.random.default_rng(seed).permutation(larger)
    kept = known.copy()
    kept[spare[max(MOST_PER_RIVAL * len(smaller), ENOUGH) :]] = False
    return kept
