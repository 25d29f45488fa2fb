"""scikit-learn's forests, which repeat the figures of earlier studies to the last digit."""

import numpy as np
import sklearn
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from leaklab.data.features import Ranks
from leaklab.models.forest import DRAWN, TREES, round_votes
from leaklab.utils.arrays import Array

_TREES_AT_ONCE = 20


def predict(
    inputs: Array,
    labels: Array,
    counts: Array,
    queries: Array,
    seed: int,
    classes: int,
    leaf: float = 1,
    trees: int = TREES,
    max_depth: int | None = None,
) -> Array:
    """Fit scikit-learn's forest and predict, with the arguments of `histogram.predict`.

    The forest is grown a few trees at a time, to save memory. Using `counts` as sample weights,
    with bootstraps of the full size, stands in for training on the repeated rows.
    """
    kind = RandomForestClassifier if classes else RandomForestRegressor
    rng, total = np.random.RandomState(seed), int(counts.sum())
    model = kind(max_samples=total, max_depth=max_depth, random_state=rng)
    if leaf > 1:  # `min_samples_leaf` would count distinct rows, and ignore their repeats.
        model.set_params(min_weight_fraction_leaf=min(0.5, leaf / total))
    inputs, queries = _for_single_precision(inputs, queries)
    sizes = np.diff([*range(0, trees, _TREES_AT_ONCE), trees])
    parts = np.zeros((len(sizes), len(queries), classes or 1))
    for part, size in zip(parts, sizes, strict=True):
        model.set_params(n_estimators=size).fit(inputs, labels, counts)
        if classes:  # A class that it never saw has probability 0.
            part[:, model.classes_.astype(np.intp)] = model.predict_proba(queries)
        else:
            part[:, 0] = model.predict(queries)
    mean = np.average(parts, axis=0, weights=sizes)
    return round_votes(mean[:, 1:] if classes == 2 else mean, classes)


def class_probabilities(
    values: Array, truth: Array, queries: Array, seed: int, leaf: int, balanced: bool
) -> Array:
    """Fit scikit-learn's forest for an attacker. See `attacker.class_probabilities`."""
    values, queries = _for_single_precision(values, queries)
    if values.shape[1] == 1 and truth.max() == 1:
        second = _on_one_feature(values[:, 0], truth, queries[:, 0], seed, leaf, balanced)
        return np.column_stack([1 - second, second])
    forest = RandomForestClassifier(TREES, min_samples_leaf=leaf, random_state=seed)
    return forest.fit(values, truth).predict_proba(queries)


def _for_single_precision(inputs: Array, queries: Array) -> list[Array]:
    """Both tables in a form that float32 can hold, since scikit-learn's trees refuse any other."""
    ranks = Ranks(inputs)
    return [ranks.where_needed(rows).clip(-1e30, 1e30) for rows in (inputs, queries)]


def _on_one_feature(
    values: Array, truth: Array, queries: Array, seed: int, leaf: int, balanced: bool
) -> Array:
    """Fit a two-class forest on one feature, and return each query's probability of class 1.

    Each tree is grown on its bootstrap's distinct values.
    """
    rng = np.random.default_rng(seed)
    known, place = np.unique(values.astype(np.float32), return_inverse=True)
    asked, answer = np.unique(queries.astype(np.float32), return_inverse=True)
    cell = 2 * place + truth
    class_weight = 1 / np.bincount(truth, minlength=2).clip(1) if balanced else np.ones(2)
    share = leaf / (DRAWN * len(values))
    tree = DecisionTreeRegressor(
        min_weight_fraction_leaf=share, random_state=np.random.RandomState(0)
    )
    total = np.zeros(len(asked))
    with sklearn.config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            resample = cell[rng.integers(len(cell), size=len(cell))]
            drawn = np.bincount(resample, minlength=2 * len(known))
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
