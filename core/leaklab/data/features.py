"""Coded rows as vectors, for models that measure distances or weigh inputs."""

from collections.abc import Sequence

import numpy as np

from leaklab.base.arrays import Array
from leaklab.data.schema import Column


def vectors(columns: Sequence[Column], rows: Array, scale_from: Array) -> Array:
    """Categories one-hot by the schema; numbers standardised as in `scale_from`.

    A missing number is the mean, with a flag. So a differing category and the typical difference
    in a number both add 2 to the squared distance between two rows.
    """
    blocks = []
    for i, column in enumerate(columns):
        values = rows[:, i]
        if column.categorical:
            blocks.append(values[:, None] == np.arange(len(column.categories)))
            continue
        known = scale_from[~np.isnan(scale_from[:, i]), i].astype(float)
        centre, spread = (known.mean(), known.std() or 1) if len(known) else (0, 1)
        blocks.append(np.nan_to_num((values - centre) / spread)[:, None])
        if column.has_missing:
            blocks.append(np.isnan(values)[:, None] * 2**0.5)
    return np.concatenate(blocks, axis=1, dtype=np.float32)


def one_hot_width(columns: Sequence[Column]) -> int:
    """About how wide a row is for a neural generator, which gives a number up to ten modes."""
    return sum(len(column.categories) if column.categorical else 11 for column in columns)


def vector_width(columns: Sequence[Column]) -> int:
    """How wide `vectors` makes a row."""
    return sum(len(c.categories) if c.categorical else 1 + c.has_missing for c in columns)
