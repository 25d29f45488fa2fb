"""Coded rows as vectors, for models that measure distances or weigh inputs."""

from collections.abc import Sequence

import numpy as np

from leaklab.data.schema import Column
from leaklab.utils.arrays import Array

_FARTHEST = 1e6
"""In standard deviations. The square of a wilder value would overflow single precision."""


class Scaling:
    """Categories one-hot by the schema; numbers standardised as in `rows`.

    A missing number is the mean, with a flag. So a differing category and the typical difference
    in a number both add 2 to the squared distance between two rows.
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


def one_hot_width(columns: Sequence[Column]) -> int:
    """About how wide a row is for a neural generator, which gives a number up to ten modes."""
    return sum(len(column.categories) if column.categorical else 11 for column in columns)


def vector_width(columns: Sequence[Column]) -> int:
    """How wide `Scaling.vectors` makes a row."""
    return sum(c.width if c.categorical else 1 + c.has_missing for c in columns)
