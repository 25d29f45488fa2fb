"""Confidence intervals and significance tests. A fold's mean counts as one observation.

They are built on `scipy.special`, and the test suite checks them against `scipy.stats`. Importing
`scipy.stats` takes half a second in each process, which is a seventh of a small study's run time.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from leaklab.data.folds import FOLDS
from leaklab.utils.arrays import Array

ALPHA = 0.01
"""A test is significant when its p-value is below this."""
NAN = float("nan")
_TINY = 1e-12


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
