"""The two kinds of label, classes and numbers, each with its loss, utility and chance level.

A prediction has a row for each input row. It holds the probability of each class (only the second's
if there are two), or the predicted number. Predictions of several models may be stacked.
"""

from dataclasses import dataclass

import numpy as np

from leaklab.data.schema import Table
from leaklab.metrics.statistics import balanced_accuracy
from leaklab.utils.arrays import Array

CLIP = 1e-6
"""Probabilities stay this far from 0 and 1 in a loss."""
ERROR_FLOOR = 0.01
"""A constant added to absolute errors, in label standard deviations, to keep their logs finite."""


@dataclass(frozen=True)
class Classes:
    count: int

    @property
    def chance(self) -> float:
        return 1 / self.count

    @property
    def width(self) -> int:
        """How many columns a prediction has."""
        return 1 if self.count == 2 else self.count

    def certain(self, values: Array) -> Array:
        """A prediction that gives probability 1 to each class in `values`."""
        return self.from_probabilities(np.eye(self.count)[values.astype(np.intp)])

    def from_probabilities(self, probabilities: Array) -> Array:
        """Convert class probabilities to a prediction. With two classes, keep only the second's."""
        return probabilities[:, -self.width :]

    def decide(self, prediction: Array) -> Array:
        if self.count == 2:
            return (prediction[:, 0] > 0.5).astype(np.intp)
        return prediction.argmax(axis=1)

    def utility(self, truth: Array, prediction: Array, weights: Array | None = None) -> float:
        """Balanced accuracy."""
        return balanced_accuracy(truth.astype(np.intp), self.decide(prediction), weights)

    def confidence(self, truth: Array, prediction: Array) -> Array:
        """The probability given to the true class."""
        if self.count == 2:
            return np.where(truth == 1, prediction[..., 0], 1 - prediction[..., 0]).round(12)
        return prediction[..., np.arange(len(truth)), truth.astype(np.intp)].round(12)

    def loss(self, truth: Array, prediction: Array) -> Array:
        """Cross-entropy."""
        return -np.log(self.confidence(truth, prediction).clip(CLIP, 1 - CLIP))

    def logit(self, truth: Array, prediction: Array) -> Array:
        """The logit of the confidence, which is roughly normal across models.

        Padding by 0.005 keeps it finite where all the trees of a forest agree.
        """
        confidence = self.confidence(truth, prediction)
        return np.log((confidence + 0.005) / (1.005 - confidence))

    def if_seen(self, confidence: Array) -> Array:
        """Estimate the confidence of a model trained on a row, from that of models that were not.

        The slope is the `a` of Zarifzadeh, Liu and Shokri (2024).
        """
        return 0.3 * confidence + 1 - 0.3


@dataclass(frozen=True)
class Number:
    """A numeric label, whose standard deviation is `spread`."""

    spread: float
    chance = 0.0
    width = 1

    def certain(self, values: Array) -> Array:
        return values[:, None].astype(float)

    def utility(self, truth: Array, prediction: Array, weights: Array | None = None) -> float:
        """R squared, or NaN if the true values do not vary."""
        weights = np.ones(len(truth)) if weights is None else weights
        counted = truth[weights > 0]
        if not len(counted) or counted.min() == counted.max():
            return float("nan")
        variation = weights @ (truth - np.average(truth, weights=weights)) ** 2
        return float(1 - weights @ (truth - prediction[:, 0]) ** 2 / variation)

    def confidence(self, truth: Array, prediction: Array) -> Array:
        """1 for an exact prediction, and falling in proportion to the absolute error."""
        return (ERROR_FLOOR / (self._error(truth, prediction) + ERROR_FLOOR)).round(12)

    def loss(self, truth: Array, prediction: Array) -> Array:
        """Squared error, as a share of the label's variance."""
        return self._error(truth, prediction) ** 2

    def logit(self, truth: Array, prediction: Array) -> Array:
        """Minus the log of the absolute error."""
        return -np.log(self._error(truth, prediction) + ERROR_FLOOR)

    def if_seen(self, confidence: Array) -> Array:
        """Return the confidence unchanged, as shrinking all errors alike would change no rank."""
        return confidence

    def _error(self, truth: Array, prediction: Array) -> Array:
        return np.abs(prediction[..., 0] - truth) / self.spread


Label = Classes | Number


def label_of(table: Table) -> Label:
    """The kind of label that a table has."""
    column = table.schema.label
    if column.categorical:
        return Classes(len(column.categories))
    return Number(float(np.nanstd(table.labels)) or 1.0)
