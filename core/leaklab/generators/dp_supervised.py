"""A differentially private table for one label: the budget goes mostly to a model of that label.

1. Noisy counts give each column's shares, and the strongest relations between the other columns.
2. A logistic or linear regression of the label is trained by gradient descent with clipped, noisy
   gradients (Abadi et al. 2016). It learns the label's relation to all columns at once, with far
   less noise than counts would need.
3. The other columns are sampled from their counts, and the model gives the label.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from pydantic import Field

from leaklab.generators import mst
from leaklab.generators.base import Generator, GeneratorUse, Training
from leaklab.generators.private import (
    MIN_SAMPLE,
    BinnedTable,
    PrivateSettings,
    cached_for_rows,
    privacy_notes,
)
from leaklab.generators.private.graphical_model import GraphicalModel
from leaklab.utils.arrays import Array, Output, Progress

KNOTS = 5
"""A numeric column becomes a linear spline of its quantile, with this many hat functions."""
MIN_DEVIATIONS = 2
"""A value gets a feature only if its count exceeds this many standard deviations of the noise."""
ROW_NORM = 5.0
"""Features are scaled so that a typical row has this L2 norm. Gradients are clipped to norm 1."""
MAX_RATE, MOMENTUM = 2.0, 0.8
MAX_STEP_NOISE = 0.025
"""The learning rate is lowered until a step's noise moves a weight by no more than this."""
FIT_SHARE = 0.95
"""The share of a linear regression's budget for its weights. The rest measures its error."""
ROWS_AT_ONCE = 10_000
COLUMNS_SHARE, PAIRS_SHARE = 0.2, 0.25
"""The shares of the privacy budget for measuring single columns and pairs of columns.

They are shares of what is left after choosing the bins. The rest trains the label's model.
"""
MAX_PAIR_NOISE = 0.01
"""Limits the number of pairs, so that each count's noise stays below this share of the people."""


class Features:
    """Turns rows into centred feature vectors for the label's regression.

    The encoding depends on the members only through the noisy `model`, so it spends no budget.
    """

    def __init__(self, table: BinnedTable, model: GraphicalModel) -> None:
        self._bins = table.bins[:-1]
        self._shares = [model.shares((i,)) for i in range(len(self._bins))]
        self._min_share = MIN_DEVIATIONS * table.marginals[0].deviation
        sample = self._unscaled(table.sample(model, MIN_SAMPLE))
        self._centre = sample.mean(axis=0)
        self.width = len(self._centre)
        self._scale = ROW_NORM / (np.sqrt(sample.var(axis=0).sum()) or 1)

    def transform(self, rows: Array) -> Array:
        """The feature vectors of `rows`. The last feature is a constant, for the intercept."""
        vectors = (self._unscaled(rows) - self._centre) * self._scale
        return np.column_stack([vectors, np.full(len(rows), ROW_NORM / 3)])

    def predict(self, rows: Array, weights: Array) -> Array:
        batches = np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1)
        return np.concatenate([self.transform(batch) @ weights for batch in batches])

    def _unscaled(self, rows: Array) -> Array:
        """An indicator for each frequent single value, and a spline for each column's ranges."""
        blocks = []
        for bins, shares, values in zip(self._bins, self._shares, rows.T, strict=False):
            found, singles = bins.encode(values), len(bins.values)
            blocks.append(found[:, None] == np.flatnonzero(shares[:singles] > self._min_share))
            if (ranges := shares[singles : bins.known]).sum() > self._min_share:
                quantiles = (
                    np.interp(values, bins.edges, np.append(0, ranges.cumsum())) / ranges.sum()
                )
                hats = 1 - np.abs((KNOTS - 1) * quantiles[:, None] - np.arange(KNOTS))
                in_range = (found >= singles) & (found < bins.known)
                blocks.append(np.where(in_range[:, None], hats.clip(min=0), 0))
        return np.concatenate(blocks, axis=1, dtype=float)


def draw_classes(table: BinnedTable, features: Features, rows: Array, steps: int) -> Array:
    """Fit a private multinomial regression, and draw a new label from it for each of `rows`.

    The classes keep the shares that they have in `rows`. Clipped gradients make the model
    overconfident. It is left uncalibrated, because calibrating it cost a forest trained on the
    output 0.02 to 0.07 of balanced accuracy.
    """
    classes, counts = np.unique(rows[:, -1], return_counts=True)
    shares = counts / len(rows)

    def errors(logits: Array, labels: Array) -> Array:
        return _softmax(logits) - (labels[:, None] == classes)

    budget = table.accountant.left
    weights, rate = _noisy_descent(table, features, errors, len(classes), steps, budget)
    # A lower rate leaves smaller weights, which would blur the labels for no reason.
    logits = features.predict(rows, weights) * (MAX_RATE / rate)
    sample, intercepts = logits[:MIN_SAMPLE], np.zeros(len(classes))
    for _ in range(100):  # Shift the intercepts until the classes have their shares.
        intercepts += np.log(shares / _softmax(sample + intercepts).mean(axis=0))
    return classes[(logits + intercepts + table.rng.gumbel(size=logits.shape)).argmax(axis=1)]


def draw_numbers(table: BinnedTable, features: Features, rows: Array, steps: int) -> Array:
    """Fit a private linear regression, and return the labels of `rows` reordered to follow it.

    Rows are ranked by their prediction plus random error, and each gets the label of the same rank.
    """
    accountant, ordered = table.accountant, np.sort(rows[:, -1])

    def standard(labels: Array) -> Array:
        return (labels.clip(ordered[0], ordered[-1]) - ordered.mean()) / ordered.std()

    def errors(predicted: Array, labels: Array) -> Array:
        return (predicted - standard(labels)[:, None]) / 2

    weights, _ = _noisy_descent(table, features, errors, 1, steps, FIT_SHARE * accountant.left)

    def squared_error(members: Array) -> Array:
        squares = (2 * errors(features.predict(members, weights), members[:, -1])) ** 2
        return squares.clip(max=4).sum(axis=0)

    [total] = accountant.vector(squared_error, 1, 4, accountant.left)
    deviation = np.sqrt(np.clip(total / accountant.people, 0, 1))
    drawn = table.rng.normal(features.predict(rows, weights)[:, 0], deviation)
    return ordered[drawn.argsort().argsort()]


def _noisy_descent(
    table: BinnedTable,
    features: Features,
    errors: Callable[[Array, Array], Array],
    outputs: int,
    steps: int,
    share: float,
) -> tuple[Array, float]:
    """Full-batch gradient descent with momentum, on clipped and noisy gradients.

    `errors(predictions, labels)` is each person's loss gradient with respect to their predictions.
    Returns the mean weights of the last half of the steps, and the learning rate.
    """
    accountant, vectors = table.accountant, cached_for_rows(features.transform)
    norms = cached_for_rows(lambda members: np.linalg.norm(vectors(members), axis=1))

    def gradient(weights: Array, members: Array) -> Array:
        error = errors(vectors(members) @ weights, members[:, -1])
        error /= np.maximum(1, norms(members) * np.linalg.norm(error, axis=1))[:, None]
        return (vectors(members).T @ error).ravel()

    # A gradient's sensitivity, 2, is that of two histograms.
    noise = accountant.deviation(2, share / steps) / accountant.people
    rate = min(MAX_RATE, MAX_STEP_NOISE / noise)
    velocity = np.zeros((features.width + 1, outputs))
    iterates = [velocity]
    for _ in range(steps):
        # Replacing a person takes one gradient of length 1 out of the sum, and puts another in.
        noisy = accountant.vector(partial(gradient, iterates[-1]), velocity.size, 2, share / steps)
        velocity = MOMENTUM * velocity + noisy.reshape(-1, outputs) / accountant.people
        iterates.append(iterates[-1] - rate * velocity)
    return np.mean(iterates[steps // 2 + 1 :], axis=0), rate


def _softmax(logits: Array) -> Array:
    """Unlike SciPy's, it never gives 0, which `draw_classes` would divide by."""
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -50))
    return odds / odds.sum(axis=1, keepdims=True)


class SupervisedSettings(PrivateSettings):
    steps: int = Field(
        default=30,
        ge=2,
        le=300,
        title="Gradient steps",
        description="The steps of gradient descent. They share one privacy budget, so with more "
        "steps each is noisier.",
    )


def generate(
    training: Training, settings: SupervisedSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    table = BinnedTable(training, settings, seed, epsilon)
    accountant, label, budget = table.accountant, len(table.sizes) - 1, table.accountant.left
    table.measure_columns(COLUMNS_SHARE * budget)
    inputs = [i for i in range(label) if table.sizes[i] > 1]
    noise = accountant.deviation(1, PAIRS_SHARE * budget) / accountant.people
    pairs = min(len(inputs) - 1, int((MAX_PAIR_NOISE / noise) ** 2))
    table.measure_forest(inputs, pairs, PAIRS_SHARE * budget)
    model = table.fit()
    rows = table.sample(model, table.output_size)

    progress(0.5, "training the model of the label")
    features = Features(table, model)
    if features.width and len(np.unique(rows[:, label])) > 1:
        draw = draw_classes if training.schema.columns[label].categorical else draw_numbers
        rows[:, label] = draw(table, features, rows, settings.steps)
    return {"rows": rows}


def _notes(uses: Sequence[GeneratorUse]) -> Iterator[str]:
    yield (
        f"The table of dp-supervised is made for one label, '{uses[0].schema.names[-1]}'. It keeps "
        "at most the strongest relations between the other columns, so it serves other analyses "
        "badly. Its classes are easier to predict than the real ones: test a model on real rows."
    )
    yield from privacy_notes("dp-supervised", uses)


ENTRY = Generator(
    name="dp-supervised",
    title="Private regression",
    explanation="Spends its privacy budget on how the label depends on the other columns, with "
    "(ε, δ)-differential privacy. Its table is made for predicting that one label.",
    phrase="noisy marginals and a private regression of the label, with (ε, δ)-differential "
    "privacy through OpenDP",
    colour="lime",
    generate=generate,
    seconds=lambda work: (
        mst.ENTRY.seconds(work) + 3e-8 * (work.rows + 9 * work.members) * work.width
    ),
    memory=lambda work: mst.ENTRY.memory(work) + 16 * work.members * work.width,
    settings=SupervisedSettings,
    axes=("epsilon",),
    private=True,
    needs_label=True,
    notes=_notes,
    libraries=("opendp",),
)
