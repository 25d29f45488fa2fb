"""Finds a numeric column's very common values, such as a debt of zero, and codes them separately.

Scaling or interpolating the column would blur these values, so generators treat them as categories.
"""

import numpy as np

from leaklab.data.schema import Schema
from leaklab.utils.arrays import Array

MIN_SHARE, MIN_COUNT = 0.1, 10
"""A value is common if it has at least this share of the rows, and at least this many."""
MAX_DISTINCT, MIN_MEAN_COUNT = 10, 5
"""A column with at most this many values, each this frequent on average, has only common values."""


def common_values(column: Array) -> Array:
    """The column's values that are common enough to be treated as categories, sorted.

    >>> common_values(np.array([0.0] * 96 + list(range(1, 15))))
    array([0.])
    """
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) <= MAX_DISTINCT and counts.sum() >= MIN_MEAN_COUNT * len(values):
        return values
    return values[counts >= max(MIN_COUNT, MIN_SHARE * counts.sum())]


class CommonValueCodes:
    """Adds a categorical column for each numeric column that has common values among `members`.

    Its code is 0 for an ordinary value, and otherwise says which common value the row has. A
    missing value also gets a code: in columns that have common values, or with `all_missing` in
    every numeric column.
    """

    def __init__(self, schema: Schema, members: Array, *, all_missing: bool = False) -> None:
        self.values: dict[int, Array] = {}
        for i, column in enumerate(schema.columns):
            if not column.categorical:
                found = common_values(members[:, i])
                if np.isnan(members[:, i]).any() and (all_missing or len(found)):
                    found = np.append(found, np.nan)
                if len(found):
                    self.values[i] = found

    def encode(self, rows: Array) -> Array:
        """The codes for `rows`, with one column for each numeric column that has common values."""
        codes = np.zeros((len(rows), len(self.values)))
        for k, (i, values) in enumerate(self.values.items()):
            for code, value in enumerate(values, start=1):
                codes[np.isnan(rows[:, i]) if np.isnan(value) else rows[:, i] == value, k] = code
        return codes

    def restore(self, rows: Array, codes: Array) -> Array:
        """A copy of `rows` with the common values put back wherever `codes` name one."""
        rows = rows.copy()
        for (i, values), code in zip(self.values.items(), codes.T.astype(int), strict=True):
            rows[:, i] = np.where(code, values[code - 1], rows[:, i])
        return rows
