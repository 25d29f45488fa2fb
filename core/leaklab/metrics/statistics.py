"""Confidence intervals, significance tests and the bootstrap.

A fold's mean counts as one observation. An audit has one table, so it resamples people instead.

The tests are built on `scipy.special`, and the test suite checks them against `scipy.stats`, whose
import would cost each process a quarter of a second or more.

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
from typing import NamedTuple

import numpy as np
import scipy

from leaklab.data.folds import FOLDS
from leaklab.utils.arrays import Array, Output

ALPHA = 0.01
"""A test is significant when its p-value is below this."""
NAN = float("nan")
_TINY = 1e-12
_MAX_KEPT = 50_000


class Estimate(NamedTuple):
    """A mean, its standard error and degrees of freedom (infinite for z-tests)."""

    mean: float
    error: float
    freedom: float

    @classmethod
    def from_folds(cls, means: Array) -> "Estimate":
        """The mean of the folds' means, with its standard error.

        More than five folds come from repeating a study on the same people, and are not
        independent. They get the corrected resampled t-test of Nadeau and Bengio (2003): the ratio
        of test to training rows is added to 1 / folds.
        """
        overlap = 1 / (FOLDS - 1) if len(means) > FOLDS else 0
        error = means.std(ddof=1) * (1 / len(means) + overlap) ** 0.5 if len(means) > 1 else NAN
        return cls(float(means.mean()), float(error), len(means) - 1)

    @classmethod
    def from_resamples(cls, mean: float, resampled: Array) -> "Estimate":
        known = resampled[~np.isnan(resampled)]
        return cls(mean, float(known.std(ddof=1)) if len(known) > 1 else NAN, np.inf)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        reach = scipy.special.stdtrit(self.freedom, (1 + confidence) / 2) * self.error
        return self.mean - reach, self.mean + reach

    def p_above(self, level: float) -> float:
        """The one-sided p-value for the hypothesis that the true mean is above `level`."""
        if self.error < _TINY:
            return float(self.mean <= level + _TINY)
        return float(scipy.special.stdtr(self.freedom, (level - self.mean) / self.error))

    def p_not_zero(self) -> float:
        """The two-sided p-value against 0; NaN if nothing varies."""
        if not self.error >= _TINY:
            return NAN
        return float(2 * scipy.special.stdtr(self.freedom, -abs(self.mean) / self.error))


def anova(groups: Sequence[Array]) -> tuple[float, float]:
    """One-way ANOVA's F statistic and p-value. Both are NaN if nothing varies within the groups."""
    if all(np.ptp(group) < _TINY for group in groups):
        return NAN, NAN
    values = np.concatenate(groups)
    between = sum(len(group) * (group.mean() - values.mean()) ** 2 for group in groups)
    within = sum(len(group) * group.var() for group in groups)
    freedom = len(groups) - 1, len(values) - len(groups)
    f = between / freedom[0] / (within / freedom[1])
    return float(f), float(scipy.special.fdtrc(*freedom, f))


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment. NaN stays NaN, and does not count as a test."""
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted


def share_interval(
    hits: Array | float, total: Array | float, confidence: float = 0.95
) -> tuple[Array, Array]:
    """The Clopper-Pearson interval of a share. It has a width even where the share is 0."""
    tail = (1 - confidence) / 2
    low = np.where(np.greater(hits, 0), scipy.special.betaincinv(hits, total - hits + 1, tail), 0.0)
    high = np.where(
        np.less(hits, total), scipy.special.betaincinv(hits + 1, total - hits, 1 - tail), 1.0
    )
    return low, high


@lru_cache(maxsize=10_000)
def excess_p(hits: float, total: float, other_hits: float, other_total: float) -> float:
    """Fisher's exact one-sided p-value that hits / total is above other_hits / other_total."""
    drawn = hits + other_hits
    if hits <= max(0, drawn - other_total):
        return 1.0
    k = np.arange(hits, min(total, drawn) + 1)
    ways = log_choose(total, k) + log_choose(other_total, drawn - k)
    return min(1.0, float(np.exp(ways - log_choose(total + other_total, drawn)).sum()))


def log_choose(n: float, k: Array | float) -> Array:
    """The log of the binomial coefficient."""
    factorial = scipy.special.gammaln
    return factorial(n + 1) - factorial(k + 1) - factorial(n - k + 1)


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
