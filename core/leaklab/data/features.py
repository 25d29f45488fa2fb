"""Turning coded rows into model features: one-hot and standardised vectors, or ranks."""

from collections.abc import Sequence

import numpy as np

from leaklab.data.schema import Column
from leaklab.utils.arrays import Array

_FARTHEST = 1e6
"""Standardised values are clipped to this, so that their squares fit in single precision."""


class Scaling:
    """Turns rows into vectors: categories are one-hot encoded, and numbers standardised on `rows`.

    A missing number is replaced by the mean and marked in an indicator feature. Two different
    categories add 2 to the squared distance between rows, as a typical pair of numbers does.
    """

    def __init__(self, columns: Sequence[Column], rows: Array) -> None:
        self.columns = columns
        self.centres, self.spreads = np.zeros(len(columns)), np.ones(len(columns))
        for i, column in enumerate(columns):
            if not column.categorical and len(known := rows[~np.isnan(rows[:, i]), i]):
                self.centres[i], self.spreads[i] = known.mean(dtype=float), known.std() or 1

    def vectors(self, rows: Array) -> Array:
        blocks = []
        for i, column in enumerate(self.columns):
            values = rows[:, i]
            if column.categorical:
                blocks.append(column.folded(values)[:, None] == np.arange(column.width))
                continue
            standard = (values - self.centres[i]) / self.spreads[i]
            blocks.append(np.nan_to_num(standard).clip(-_FARTHEST, _FARTHEST)[:, None])
            if column.has_missing:
                blocks.append(np.isnan(values)[:, None] * 2**0.5)
        return np.concatenate(blocks, axis=1, dtype=np.float32)


class Ranks:
    """Replaces each number by its rank among its column's distinct values in `rows`, for trees.

    scikit-learn's trees work in float32 and treat gaps under 1e-7 as ties, so they lose a column
    with a tiny unit or a large offset. Ranks keep the order, which is all that a tree needs. A
    value that is not in `rows` is interpolated, and NaN stays NaN.
    """

    def __init__(self, rows: Array) -> None:
        self._values = [np.unique(values[~np.isnan(values)]) for values in rows.astype(float).T]

    def of(self, rows: Array) -> Array:
        ranks = rows.astype(float)
        for values, known in zip(ranks.T, self._values, strict=True):
            found = np.interp(values, known, np.arange(len(known))) if len(known) else 0
            values[:] = np.where(np.isnan(values), np.nan, found)
        return ranks

    def where_needed(self, rows: Array) -> Array:
        """Replace values by ranks only in the columns that float32 cannot represent well."""
        return np.where(list(map(_fits_single_precision, self._values)), rows, self.of(rows))


def _fits_single_precision(values: Array) -> bool:
    """Whether the typical gap between sorted values is far above float32's rounding."""
    if len(values) < 2:
        return True
    size = np.abs(values)
    return bool(size.max() < 1e30 and np.median(np.diff(values)) > 1e-6 * max(10, np.median(size)))


def one_hot_width(columns: Sequence[Column]) -> int:
    """Estimate a row's encoded width in a neural generator, where a number has up to ten modes."""
    return sum(len(column.categories) if column.categorical else 11 for column in columns)


def vector_width(columns: Sequence[Column]) -> int:
    """The number of features that `Scaling.vectors` produces for each row."""
    return sum(c.width if c.categorical else 1 + c.has_missing for c in columns)
