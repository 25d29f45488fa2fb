"""How a step reports a score, and how an audit gets an interval for it from one table.

A step's output holds arrays named `<part>:<metric>`:

    score       a value for each of the attack's cross-validation splits, or just one
    resampled   in an audit, the same measure on each bootstrap of people
    counts      for a proportion, its numerator and denominator in people
    p           the p-value against chance, from this fold alone
    unmeasured  why there is no score
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from leaklab.utils.arrays import Array, Output

_MAX_KEPT = 50_000


def score(metric: str, values: float | list[float] | Array) -> Output:
    return {f"score:{metric}": np.atleast_1d(np.asarray(values, dtype=float))}


def counts(metric: str, *numbers: float) -> Output:
    return {f"counts:{metric}": np.array(numbers, dtype=np.int64)}


def p_value(metric: str, p: float) -> Output:
    return {f"p:{metric}": np.array(p, dtype=float)}


def unmeasured(metric: str, reason: str) -> Output:
    return {f"unmeasured:{metric}": np.array(reason)}


def balanced_accuracy(truth: Array, guess: Array, weights: Array | None = None) -> float:
    """The mean recall of the classes that occur, or NaN if only one does."""
    sizes = np.bincount(truth, weights)
    right = truth == guess
    hits = np.bincount(truth, right if weights is None else right * weights)
    present = sizes > 0
    return float(np.mean(hits[present] / sizes[present])) if present.sum() > 1 else float("nan")


@dataclass(frozen=True)
class Bootstrap:
    """A bootstrap over people, which gives an audit its intervals.

    Every arm gets the same resamples, so that differences between arms are paired.
    """

    resamples: int = 0
    seed: int = 0

    @property
    def fingerprint(self) -> str:
        return f"{self.resamples}/{self.seed}"

    def draws(self, size: int) -> Iterator[Array]:
        """For each resample, how often each of this many people is drawn."""
        rng = np.random.default_rng(self.seed)
        for _ in range(self.resamples):
            yield np.bincount(rng.integers(size, size=size), minlength=size).astype(np.uint8)

    def of(
        self, metrics: Sequence[str], people: Array, measure: Callable[[Array], Sequence[float]]
    ) -> Output:
        """Compute each metric on each bootstrap resample of the people.

        `measure` takes a weight for each row, and returns a value for each of `metrics`. `people`
        gives each row's person.
        """
        if not self.resamples:
            return {}
        person = np.unique(people, return_inverse=True)[1]
        size = int(person.max()) + 1
        draws = _kept_draws(self, size) if size <= _MAX_KEPT else self.draws(size)
        values = np.array([measure(draw[person].astype(float)) for draw in draws])
        return {f"resampled:{metric}": values[:, i] for i, metric in enumerate(metrics)}

    def accuracy(
        self, metric: str, truth: Array, guess: Array, people: Array, parts: Array
    ) -> Output:
        """Report balanced accuracy in each cross-validation split (`parts`) and each resample."""
        splits = [parts == k for k in range(parts.max() + 1)]
        values = [balanced_accuracy(truth[rows], guess[rows]) for rows in splits]
        return score(metric, values) | self.of(
            [metric], people, lambda weights: [balanced_accuracy(truth, guess, weights)]
        )


@lru_cache(maxsize=3)
def _kept_draws(bootstrap: Bootstrap, size: int) -> list[Array]:
    """Cache the resamples, which an audit's attacks share because they score the same people."""
    return list(bootstrap.draws(size))


NO_BOOTSTRAP = Bootstrap()
