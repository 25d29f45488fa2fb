"""The target: the model that is trained on a generator's output and then attacked."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leaklab.data.features import Scaling
from leaklab.data.schema import Column, Table, distinct, row_numbers
from leaklab.metrics.labels import Classes, Label, label_of
from leaklab.models.forest import LIBRARIES, SCIKIT_LEARN
from leaklab.utils.arrays import Array
from leaklab.utils.registry import Entry, Registry


@dataclass(frozen=True, eq=False)
class Examples:
    """Distinct training rows, and how often each occurs."""

    columns: Sequence[Column]
    label: Label
    inputs: Array
    labels: Array
    counts: Array

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(self.columns, self.inputs)

    @property
    def has_classes(self) -> bool:
        return isinstance(self.label, Classes)

    def repeated(self, inputs: Array) -> tuple[Array, Array]:
        return np.repeat(inputs, self.counts, axis=0), np.repeat(self.labels, self.counts)

    def prediction(self, model: Any, queries: Array) -> Array:
        """A fitted scikit-learn model's. A class that it never saw has probability 0."""
        if not isinstance(self.label, Classes):
            return model.predict(queries)[:, None]
        probabilities = np.zeros((len(queries), self.label.count))
        probabilities[:, model.classes_.astype(np.intp)] = model.predict_proba(queries)
        return self.label.from_probabilities(probabilities)


def _forest(examples: Examples, queries: Array, seed: int, forest: str) -> Array:
    if forest == SCIKIT_LEARN:
        from leaklab.models.forest.scikit import predict
    else:
        from leaklab.models.forest.histogram import predict
    classes = examples.label.count if isinstance(examples.label, Classes) else 0
    return predict(examples.inputs, examples.labels, examples.counts, queries, seed, classes)


def _logistic(examples: Examples, queries: Array, seed: int) -> Array:
    from sklearn.linear_model import LogisticRegression, Ridge

    model = LogisticRegression(max_iter=500) if examples.has_classes else Ridge()
    model.fit(examples.scaling.vectors(examples.inputs), examples.labels, examples.counts)
    return examples.prediction(model, examples.scaling.vectors(queries))


def _boosting(examples: Examples, queries: Array, seed: int) -> Array:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if examples.has_classes else HistGradientBoostingRegressor
    seen = ~np.isnan(examples.inputs).all(axis=0)  # It cannot bin a column with no value at all.
    model = kind(early_stopping=False, random_state=seed)
    model.fit(*examples.repeated(np.where(seen, examples.inputs, 0)))
    return examples.prediction(model, queries)


def _network(examples: Examples, queries: Array, seed: int) -> Array:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.preprocessing import StandardScaler

    passes = int(np.clip(1_000_000 // examples.counts.sum(), 10, 200))
    if examples.has_classes:
        model = MLPClassifier((64,), max_iter=passes, random_state=seed)
    else:
        network = MLPRegressor(hidden_layer_sizes=(64,), max_iter=passes, random_state=seed)
        model = TransformedTargetRegressor(network, transformer=StandardScaler())
    model.fit(*examples.repeated(examples.scaling.vectors(examples.inputs)))
    return examples.prediction(model, examples.scaling.vectors(queries))


@dataclass(frozen=True, kw_only=True, eq=False)
class Target(Entry):
    """A registry entry. `predict(examples, queries, seed, **options)` fits it and predicts.

    phrase: what it is, for a methods paragraph.
    seconds: its reference time, from the distinct and the total number of rows.
    options: the settings of the study that it reads.
    reads_vectors: whether it needs the table one-hot encoded, which takes memory.
    """

    predict: Callable[..., Array]
    phrase: str
    seconds: Callable[[int, int], float]
    options: tuple[str, ...] = ()
    reads_vectors: bool = False
    libraries: tuple[str, ...] = ("scikit-learn",)


FOREST = Target(
    name="forest",
    title="Random forest",
    explanation="The original study's target. Its fully grown trees memorise readily.",
    phrase="a random forest of 100 trees",
    predict=_forest,
    seconds=lambda rows, total: 0.05 + 1.1e-5 * rows + 3e-7 * total,
    options=("forest",),
    libraries=LIBRARIES,
)
TARGETS = Registry(
    "target",
    [
        FOREST,
        Target(
            name="logistic",
            title="Logistic regression",
            explanation="A linear model, which can hardly memorise. Ridge, for a number.",
            phrase="a linear model (logistic regression for classes)",
            predict=_logistic,
            seconds=lambda rows, total: 0.1 + 2e-5 * rows,
            reads_vectors=True,
        ),
        Target(
            name="boosting",
            title="Gradient boosting",
            explanation="A hundred small trees, each correcting those before it.",
            phrase="gradient-boosted trees",
            predict=_boosting,
            seconds=lambda rows, total: 0.4 + 1.5e-5 * total,
        ),
        Target(
            name="mlp",
            title="Small neural network",
            explanation="One hidden layer of 64 units.",
            phrase="a neural network with one hidden layer of 64 units",
            predict=_network,
            seconds=lambda rows, total: 1 + 4e-5 * total,
            reads_vectors=True,
        ),
    ],
)


@dataclass(frozen=True, eq=False)
class Model:
    """A target, with all that decides its fit but the rows."""

    target: Target
    seed: int
    with_sensitive: bool
    options: dict[str, Any]

    @property
    def fingerprint(self) -> list[Any]:
        return [self.target, self.seed, self.with_sensitive, self.options]

    def predict(self, table: Table, rows: Array, counts: Array, queries: Array) -> Array:
        """Fit on these rows, each as often as `counts` says, and predict the label of `queries`."""
        label, used = label_of(table), table.schema.inputs(self.with_sensitive)
        labelled = ~np.isnan(rows[:, -1])
        rows, counts = distinct(rows[labelled][:, [*used, -1]], counts[labelled])
        labels = rows[:, -1].astype(float)
        if labels.min() == labels.max():
            return label.certain(np.full(len(queries), labels[0]))
        columns = [table.schema.columns[i] for i in used]
        examples = Examples(columns, label, rows[:, :-1].astype(float), labels, counts)
        first, number = row_numbers(queries[:, used])
        asked = queries[first][:, used].astype(float)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of convergence.
            return self.target.predict(examples, asked, self.seed, **self.options)[number]
