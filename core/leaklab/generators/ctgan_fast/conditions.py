"""Training by sampling: draw a category to condition on, and a real row that has it."""

import numpy as np

from leaklab.base.arrays import Array


class Conditions:
    """Numbers every category of every categorical column, and draws them in bulk.

    For each condition, `column` is its column and `position` its place in that column's segment.
    """

    def __init__(self, choices: Array, columns: list[int], log_frequency: bool) -> None:
        counts = [np.bincount(choices[:, i]) for i in columns]
        self.column = np.repeat(columns, [len(c) for c in counts])
        self.position = np.concatenate([np.arange(len(c)) for c in counts])
        self._counts = np.concatenate(counts)
        self._starts = np.cumsum(self._counts) - self._counts
        self._rows = np.concatenate([np.argsort(choices[:, i], kind="stable") for i in columns])
        self._natural = _evenly_by_column(counts)
        self._trained = _evenly_by_column([np.log1p(c) if log_frequency else c for c in counts])

    def __len__(self) -> int:
        return len(self._counts)

    def for_training(self, rng: np.random.Generator, size: int | tuple[int, ...]) -> Array:
        return rng.choice(len(self), size, p=self._trained)

    def as_real(self, rng: np.random.Generator, size: int) -> Array:
        """Conditions at their real frequencies, so that the output keeps the table's marginals."""
        return rng.choice(len(self), size, p=self._natural)

    def matching_rows(self, rng: np.random.Generator, conditions: Array) -> Array:
        return self._rows[self._starts[conditions] + rng.integers(self._counts[conditions])]


def _evenly_by_column(weights: list[Array]) -> Array:
    return np.concatenate([w / w.sum() for w in weights]) / len(weights)
