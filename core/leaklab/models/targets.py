"""The target: the model that is trained on a generator's output and then attacked."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from leaklab.data.features import Scaling
from leaklab.data.schema import Column, Table, distinct, row_numbers
from leaklab.metrics.labels import Classes, Label, label_of
from leaklab.models.forest import LIBRARIES, SCIKIT_LEARN, TREES
from leaklab.utils.arrays import Array
from leaklab.utils.settings import Entry, Registry, Settings


@dataclass(frozen=True, eq=False)
class Examples:
    """Distinct training rows, and how often each occurs.

    columns, label_column: how `inputs` and `labels` are coded.
    """

    columns: Sequence[Column]
    label_column: Column
    label: Label
    inputs: Array
    labels: Array
    counts: Array

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(self.columns, self.inputs)

    @cached_property
    def label_unit(self) -> tuple[float, float]:
        """The (offset, scale) that bring a numeric label near 1, as the trees' tolerances assume.

        The scale is a power of two, so that dividing by it is exact. Classes are left as they are.
        """
        if self.has_classes:
            return 0.0, 1.0
        return float(self.labels.min()), float(np.ldexp(1.0, np.frexp(self.labels.std())[1]))

    @property
    def has_classes(self) -> bool:
        return isinstance(self.label, Classes)

    def repeated(self, inputs: Array) -> tuple[Array, Array]:
        """`inputs`, which has a row for each example, and the labels, repeated by `counts`."""
        return np.repeat(inputs, self.counts, axis=0), np.repeat(self.labels, self.counts)

    def prediction(self, model: Any, queries: Array) -> Array:
        """A fitted scikit-learn model's prediction. A class that it never saw has probability 0."""
        if not isinstance(self.label, Classes):
            return model.predict(queries)[:, None].astype(float)
        probabilities = np.zeros((len(queries), self.label.count))
        probabilities[:, model.classes_.astype(np.intp)] = model.predict_proba(queries)
        return self.label.from_probabilities(probabilities)


class ForestSettings(Settings):
    trees: int = Field(
        default=TREES, ge=1, le=5_000, title="Trees", description="How many trees vote."
    )
    max_depth: int | None = Field(
        default=None,
        ge=1,
        le=10_000,
        title="Depth",
        description="The most splits from the root to a leaf. By default there is no limit.",
    )
    leaf: int = Field(
        default=1,
        ge=1,
        title="Smallest leaf",
        description="The fewest rows of the generator's output that a leaf may hold.",
    )


def _forest(examples: Examples, queries: Array, seed: int, forest: str, **chosen: Any) -> Array:
    if forest == SCIKIT_LEARN:
        from leaklab.models.forest.scikit import predict
    else:
        from leaklab.models.forest.histogram import predict
    classes = examples.label.count if isinstance(examples.label, Classes) else 0
    offset, scale = examples.label_unit
    training = examples.inputs, (examples.labels - offset) / scale, examples.counts
    found = predict(*training, queries, seed, classes, **dict(ForestSettings(**chosen)))
    return offset + scale * found


class LogisticSettings(Settings):
    C: float = Field(
        default=1.0, gt=0, title="C", description="The inverse of the penalty on the weights."
    )


def _logistic(examples: Examples, queries: Array, seed: int, **chosen: Any) -> Array:
    from sklearn.linear_model import LogisticRegression, Ridge

    c = LogisticSettings(**chosen).C
    model = LogisticRegression(C=c, max_iter=500) if examples.has_classes else Ridge(1 / c)
    offset, scale = examples.label_unit
    labels = (examples.labels - offset) / scale
    model.fit(examples.scaling.vectors(examples.inputs), labels, examples.counts)
    return offset + scale * examples.prediction(model, examples.scaling.vectors(queries))


class BoostingSettings(Settings):
    trees: int = Field(
        default=100, ge=1, le=5_000, title="Trees", description="The rounds of boosting."
    )
    max_depth: int | None = Field(
        default=None,
        ge=1,
        title="Depth",
        description="The most splits from the root to a leaf. A tree has at most 31 leaves.",
    )
    learning_rate: float = Field(
        default=0.1, gt=0, le=1, title="Learning rate", description="How much each tree counts."
    )


def _boosting(examples: Examples, queries: Array, seed: int, **chosen: Any) -> Array:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if examples.has_classes else HistGradientBoostingRegressor
    settings = dict(BoostingSettings(**chosen))
    model = kind(
        max_iter=settings.pop("trees"), early_stopping=False, random_state=seed, **settings
    )
    seen = ~np.isnan(examples.inputs).all(axis=0)  # It cannot bin a column with no value at all.
    inputs, labels = examples.repeated(np.where(seen, examples.inputs, 0))
    offset, scale = examples.label_unit
    model.fit(inputs, (labels - offset) / scale)
    return offset + scale * examples.prediction(model, queries)


class NetworkSettings(Settings):
    width: int = Field(
        default=64, ge=1, le=4_096, title="Width", description="The units in the hidden layer."
    )
    alpha: float = Field(
        default=1e-4, ge=0, title="Weight decay", description="The L2 penalty on the weights."
    )


def _network(examples: Examples, queries: Array, seed: int, **chosen: Any) -> Array:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    settings = NetworkSettings(**chosen)
    model = (MLPClassifier if examples.has_classes else MLPRegressor)(
        hidden_layer_sizes=(settings.width,),
        alpha=settings.alpha,
        max_iter=int(np.clip(1_000_000 // examples.counts.sum(), 10, 200)),
        random_state=seed,
    )
    inputs, labels = examples.repeated(examples.scaling.vectors(examples.inputs))
    mean, spread = (0, 1) if examples.has_classes else (labels.mean(), labels.std())
    model.fit(inputs, (labels - mean) / spread)
    return mean + spread * examples.prediction(model, examples.scaling.vectors(queries))


@dataclass(frozen=True, kw_only=True, eq=False)
class Target(Entry):
    """An entry in the registry of targets.

    predict: `predict(examples, queries, seed, **options, **chosen)` fits the model and gives a
        prediction for each query, in the form that `metrics.labels` describes.
    phrase: what it is, for a methods paragraph.
    seconds: estimates its run time, from the numbers of distinct rows and of all rows.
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
    phrase="a random forest of $trees trees",
    predict=_forest,
    settings=ForestSettings,
    version=2,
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
            explanation="A linear model, which can hardly memorise. If the label is a number, "
            "ridge regression is used.",
            phrase="a linear model (logistic regression for classes)",
            predict=_logistic,
            settings=LogisticSettings,
            version=2,
            seconds=lambda rows, total: 0.1 + 2e-5 * rows,
            reads_vectors=True,
        ),
        Target(
            name="boosting",
            title="Gradient boosting",
            explanation="A hundred small trees, each correcting those before it.",
            phrase="gradient-boosted trees",
            predict=_boosting,
            settings=BoostingSettings,
            version=2,
            seconds=lambda rows, total: 0.4 + 1.5e-5 * total,
        ),
        Target(
            name="mlp",
            title="Small neural network",
            explanation="One hidden layer, of 64 units by default.",
            phrase="a neural network with one hidden layer of $width units",
            predict=_network,
            settings=NetworkSettings,
            version=2,
            seconds=lambda rows, total: 1 + 4e-5 * total,
            reads_vectors=True,
        ),
    ],
)


@dataclass(frozen=True, eq=False)
class Model:
    """A target model with its seed and options: everything needed to fit it except the data."""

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
        rows = np.column_stack([rows[:, used], table.schema.labels_of(rows)])
        labelled = ~np.isnan(rows[:, -1])
        if not labelled.any():
            raise ValueError("no row has a label, so the target has nothing to learn from")
        rows, counts = distinct(rows[labelled], counts[labelled])
        labels = rows[:, -1]
        if labels.min() == labels.max():
            return label.certain(np.full(len(queries), labels[0]))
        columns = [table.schema.columns[i] for i in used]
        examples = Examples(columns, table.schema.label, label, rows[:, :-1], labels, counts)
        first, number = row_numbers(queries[:, used])
        asked = queries[first][:, used].astype(float)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Convergence warnings
            options = {**self.options, **self.target.chosen}
            return self.target.predict(examples, asked, self.seed, **options)[number]
