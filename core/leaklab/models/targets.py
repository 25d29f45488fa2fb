"""The target: the classifier that is trained on a generator's output and then attacked."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.features import vectors
from leaklab.data.folds import Fold
from leaklab.data.rows import distinct, row_numbers
from leaklab.data.schema import Column

TREES = 100
_TREES_AT_ONCE = 20


@dataclass(frozen=True, eq=False)
class Examples:
    """Distinct training rows, and how often each occurs."""

    columns: Sequence[Column]
    inputs: Array
    labels: Array
    counts: Array

    def repeated(self, inputs: Array) -> tuple[Array, Array]:
        return np.repeat(inputs, self.counts, axis=0), np.repeat(self.labels, self.counts)

    def as_vectors(self, inputs: Array) -> Array:
        return vectors(self.columns, inputs, self.inputs)


def _forest(examples: Examples, queries: Array, seed: int) -> Array:
    """Counts as weights, with bootstraps of the full size, give the repeated table's forest.

    It is grown a few trees at a time, so that memory holds only those.
    """
    from sklearn.ensemble import RandomForestClassifier

    rng, total = np.random.RandomState(seed), int(examples.counts.sum())
    forest = RandomForestClassifier(_TREES_AT_ONCE, max_samples=total, random_state=rng)
    parts = [
        forest.fit(examples.inputs, examples.labels, examples.counts).predict_proba(queries)[:, 1]
        for _ in range(TREES // _TREES_AT_ONCE)
    ]
    return np.mean(parts, axis=0).round(12)  # Equal votes must stay equal, whatever their order.


def _logistic(examples: Examples, queries: Array, seed: int) -> Array:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=500)
    model.fit(examples.as_vectors(examples.inputs), examples.labels, examples.counts)
    return model.predict_proba(examples.as_vectors(queries))[:, 1]


def _boosting(examples: Examples, queries: Array, seed: int) -> Array:
    from sklearn.ensemble import HistGradientBoostingClassifier

    seen = ~np.isnan(examples.inputs).all(axis=0)  # It cannot bin a column with no value at all.
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
    model.fit(*examples.repeated(np.where(seen, examples.inputs, 0)))
    return model.predict_proba(queries)[:, 1]


def _network(examples: Examples, queries: Array, seed: int) -> Array:
    from sklearn.neural_network import MLPClassifier

    passes = int(np.clip(1_000_000 // examples.counts.sum(), 10, 200))
    model = MLPClassifier((64,), max_iter=passes, random_state=seed)
    model.fit(*examples.repeated(examples.as_vectors(examples.inputs)))
    return model.predict_proba(examples.as_vectors(queries))[:, 1]


@dataclass(frozen=True)
class Target:
    """`seconds` is its reference time, from the distinct and the total number of rows."""

    title: str
    predict: Callable[[Examples, Array, int], Array]
    seconds: Callable[[int, int], float]


TARGETS = {
    "forest": Target(
        "Random forest", _forest, lambda rows, total: 0.3 + 5e-5 * rows + 8e-6 * total
    ),
    "logistic": Target("Logistic regression", _logistic, lambda rows, total: 0.1 + 2e-5 * rows),
    "boosting": Target("Gradient boosting", _boosting, lambda rows, total: 0.4 + 1.5e-5 * total),
    "mlp": Target("Small neural network", _network, lambda rows, total: 1 + 4e-5 * total),
}


def predict(
    fold: Fold, target: str, with_sensitive: bool, made: Output, queries: Array, seed: int
) -> Array:
    """Fit a target on the rows and counts in `made`; its probability of the label on `queries`."""
    from sklearn.exceptions import ConvergenceWarning

    schema = fold.table.schema
    used = schema.inputs(with_sensitive)
    rows, counts = distinct(made["rows"][:, [*used, -1]], made["counts"])
    labels = rows[:, -1].astype(np.int8)
    if labels.min() == labels.max():
        return np.full(len(queries), float(labels[0]))
    examples = Examples(
        [schema.columns[i] for i in used], rows[:, :-1].astype(float), labels, counts
    )
    first, number = row_numbers(queries[:, used])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return TARGETS[target].predict(examples, queries[first][:, used].astype(float), seed)[
            number
        ]


def fit_target(
    fold: Fold, everyone: bool, synthetic: Output, progress: Progress, **how: Any
) -> Output:
    """The stage. `probability` is by table row: members and non-members, or else `everyone`."""
    values = fold.table.values
    rows = np.arange(len(values)) if everyone else np.concatenate([fold.members, fold.test])
    probability = np.full(len(values), np.nan)
    probability[rows] = predict(fold, made=synthetic, queries=values[rows], **how)
    return {"probability": probability}
