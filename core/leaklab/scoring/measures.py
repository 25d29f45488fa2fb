"""How a stage reports a score, and how an audit gets an interval for it from one table.

A stage's output holds `score:<metric>`, with a value for each attack split or just one. With
`resamples` it also holds `resampled:<metric>`, the same measure on each bootstrap of people.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leaklab.base.arrays import Array, Output

LIMITS = {"tpr_1pct": 0.01, "tpr_01pct": 0.001}
"""The false-positive limits at which a true-positive rate is given, by the metric's ending."""


def score(metric: str, values: float | list[float] | Array) -> Output:
    return {f"score:{metric}": np.atleast_1d(np.asarray(values, dtype=float))}


def balanced_accuracy(truth: Array, guess: Array, weights: Array | None = None) -> float:
    """The mean of the two classes' recalls, or NaN if a class is absent."""
    sizes = np.bincount(truth, weights, minlength=2)
    right = truth == guess
    hits = np.bincount(truth, right if weights is None else right * weights, minlength=2)
    return float(np.mean(hits / sizes)) if sizes.all() else float("nan")


@dataclass(frozen=True)
class Bootstrap:
    """Every arm gets the same resamples, so that differences between arms are paired."""

    resamples: int = 0
    seed: int = 0

    @property
    def fingerprint(self) -> str:
        return f"{self.resamples}/{self.seed}"

    def of(self, metric: str, people: Array, measure: Callable[[Array], float]) -> Output:
        """`measure` takes a weight for each row; `people` says whose each row is."""
        if not self.resamples:
            return {}
        rng = np.random.default_rng(self.seed)
        person = np.unique(people, return_inverse=True)[1]
        size = person.max() + 1
        draws = (
            np.bincount(rng.integers(size, size=size), minlength=size)
            for _ in range(self.resamples)
        )
        return {f"resampled:{metric}": np.array([measure(draw[person]) for draw in draws])}

    def accuracy(
        self, metric: str, truth: Array, guess: Array, people: Array, parts: Array | None = None
    ) -> Output:
        """Balanced accuracy as a score: in each of the attack's `parts`, or over all the rows."""
        chosen = (
            [parts == k for k in range(parts.max() + 1)] if parts is not None else [people >= 0]
        )
        values = [balanced_accuracy(truth[rows], guess[rows]) for rows in chosen]
        return score(metric, values) | self.of(
            metric, people, lambda weights: balanced_accuracy(truth, guess, weights)
        )


NO_BOOTSTRAP = Bootstrap()
