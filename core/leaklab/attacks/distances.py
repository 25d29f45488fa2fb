"""Distances between candidates and a table, a block at a time so that memory stays small."""

from collections.abc import Iterator

import numpy as np

from leaklab.attacks.base import Evidence, Workload
from leaklab.base.arrays import Array
from leaklab.data.rows import row_numbers

CAVEAT = (
    "A good distance or density score is no proof of privacy: a table can sit far from every "
    "member and still give them away to another attack."
)
_BLOCK = 2_000_000


def seconds(work: Workload) -> float:
    return 0.2 + work.candidates * work.synthetic * (1e-9 + 2e-11 * work.width)


def memory(work: Workload) -> float:
    return 12 * work.width * work.synthetic


class Space:
    """The distinct candidate rows as `points`; `number` maps each candidate to its point.

    Squared distances are halved, so that one differing category counts 1. Numbers are scaled on
    the whole table, which treats members and non-members alike.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.place = evidence.scaling.vectors
        first, self.number = row_numbers(evidence.candidates)
        self.points = self.place(evidence.candidates[first])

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
