"""Rows as the denoiser sees them: numbers as quantiles among the members, then categories."""

import numpy as np

from leaklab.base.arrays import Array
from leaklab.generators.base import Training


class Coding:
    """The categories are a flag for each number that can be missing, then the table's own.

    So a class label is the last of them. `sizes` counts the values of each.
    """

    def __init__(self, training: Training) -> None:
        self.columns = columns = training.schema.columns
        self.sorted = {
            i: np.sort(values[~np.isnan(values)])
            for i, values in enumerate(training.members.T)
            if not columns[i].categorical
        }
        self.flagged = [i for i in self.sorted if columns[i].has_missing]
        self.categorical = [i for i, column in enumerate(columns) if column.categorical]
        sizes = [2] * len(self.flagged) + [len(columns[i].categories) for i in self.categorical]
        self.sizes = np.array(sizes, dtype=int)

    def encode(self, rows: Array) -> tuple[Array, Array, Array]:
        """The lowest and highest quantile of each number, and the categories.

        Equal values share a range of quantiles, and a missing one may be any.
        """
        low, high = np.zeros((2, len(rows), len(self.sorted)))
        for k, (i, known) in enumerate(self.sorted.items()):
            missing, count = np.isnan(rows[:, i]), max(1, len(known))
            low[:, k] = np.where(missing, 0, np.searchsorted(known, rows[:, i]) / count)
            high[:, k] = np.where(missing, 1, np.searchsorted(known, rows[:, i], "right") / count)
        categories = np.column_stack([np.isnan(rows[:, self.flagged]), rows[:, self.categorical]])
        return low, high, categories.astype(int)

    def decode(self, quantiles: Array, categories: Array) -> Array:
        rows = np.full((len(quantiles), len(self.columns)), np.nan)
        rows[:, self.categorical] = categories[:, len(self.flagged) :]
        for k, (i, known) in enumerate(self.sorted.items()):
            if len(known):
                places = (np.arange(len(known)) + 0.5) / len(known)
                values = np.interp(quantiles[:, k], places, known)
                rows[:, i] = values.round() if self.columns[i].integer else values
        gaps = categories[:, : len(self.flagged)] == 1
        rows[:, self.flagged] = np.where(gaps, np.nan, rows[:, self.flagged])
        return rows
