"""Distances between candidates and a table, a block at a time so that memory stays small."""

from collections.abc import Iterator

import numpy as np

from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Array
from leaklab.data.features import vectors
from leaklab.data.rows import row_numbers

_BLOCK = 2_000_000


class Space:
    """The distinct candidate rows as `points`; `number` maps each of `trial.rows` to its point.

    Squared distances are halved, so that one differing category counts 1. Numbers are scaled on
    the whole table, which treats members and non-members alike.
    """

    def __init__(self, trial: Trial) -> None:
        self._table = trial.fold.table
        rows = self._table.values[trial.rows]
        first, self.number = row_numbers(rows)
        self.points = self.place(rows[first])

    def place(self, rows: Array) -> Array:
        return vectors(self._table.schema.columns, rows, self._table.values)

    def blocks(self, others: Array) -> Iterator[Array]:
        """For a few points at a time, their distances to all of `others`."""
        right = np.column_stack([-others, (others**2).sum(axis=1) / 2, np.ones(len(others), "f4")])
        size = max(64, _BLOCK // len(others))
        for start in range(0, len(self.points), size):
            points = self.points[start : start + size]
            left = np.column_stack(
                [points, np.ones(len(points), "f4"), (points**2).sum(axis=1) / 2]
            )
            yield left @ right.T
