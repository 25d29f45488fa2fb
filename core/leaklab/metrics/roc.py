"""ROC curves, and the lower bound on epsilon that they give. A higher score means "member"."""

from typing import NamedTuple

import numpy as np

from leaklab.metrics.statistics import share_interval
from leaklab.utils.arrays import Array
from leaklab.utils.seeds import derive_seed

GRID = np.unique(np.concatenate([np.logspace(-4, 0, 49), np.linspace(0.1, 1, 19)]).round(8))
"""The false-positive rates at which a ROC curve is kept."""
LIMITS = {"tpr_1pct": 0.01, "tpr_01pct": 0.001}
"""The false-positive rates at which a true-positive rate is reported, by metric name suffix."""


def false_positives_allowed(limit: Array | float, non_members: float) -> Array:
    return np.floor(limit * non_members + 1e-9)


class Curve(NamedTuple):
    """A ROC curve as counts of members and non-members at or above each threshold, high to low."""

    true_positives: Array
    false_positives: Array

    @property
    def members(self) -> float:
        return float(self.true_positives[-1])

    @property
    def non_members(self) -> float:
        return float(self.false_positives[-1])

    def auc(self) -> float:
        pairs = self.members * self.non_members
        return float(np.trapezoid(*self) / pairs) if pairs else float("nan")

    def within(self, limit: Array | float) -> Array:
        """The index of the lowest threshold whose false-positive rate is within each `limit`."""
        allowed = false_positives_allowed(limit, self.non_members)
        return np.searchsorted(self.false_positives, allowed, "right") - 1

    def rate(self, limit: float) -> float:
        """The true-positive rate within a limit on the false-positive rate."""
        if not self.members:
            return float("nan")
        return float(self.true_positives[self.within(limit)] / self.members)


class Ranking:
    """Candidates from the most to the least suspected, in groups of equal score."""

    def __init__(self, scores: Array, is_member: Array) -> None:
        levels, rank = np.unique(-scores, return_inverse=True)
        # Two cells for each threshold, the members' first. The infinite threshold's stay empty.
        self._cell = 2 * (rank + 1) + (is_member == 0)
        self.thresholds = np.append(np.inf, -levels)

    def curve(self, weights: Array | None = None) -> Curve:
        """The ROC curve, in which each candidate counts as often as `weights` says."""
        counts = np.bincount(self._cell, weights, 2 * len(self.thresholds))
        return Curve(counts[::2].cumsum(dtype=float), counts[1::2].cumsum(dtype=float))

    def threshold_at(self, limit: float) -> float:
        """The lowest threshold whose false-positive rate is within the limit."""
        return float(self.thresholds[self.curve().within(limit)])


def tail_shares(values: Array) -> Array:
    """For each value, the fraction of its column that is higher. Ties count half."""
    # `scipy.stats.rankdata` would do, but is slow to import (see `statistics`).
    shares = np.zeros(values.shape)
    for j, column in enumerate(values.T):
        _, level, counts = np.unique(-column, return_inverse=True, return_counts=True)
        shares[:, j] = (np.cumsum(counts) - counts / 2)[level] / len(column)
    return shares


def percentile_ranks(scores: Array) -> Array:
    """Each score's rank from 0 to 1. Equal scores share their middle rank."""
    return 1 - tail_shares(scores[:, None])[:, 0]


def held_out_counts(scores: Array, is_member: Array, seed: int) -> Array:
    """True positives, positives, false positives and negatives at a held-out threshold.

    One half of the candidates chooses the threshold, and whether to pick members above it or
    non-members below it. The other half alone is counted.
    """
    choosing = np.random.default_rng(derive_seed(seed, "halves")).random(len(scores)) < 0.5
    best, found = -np.inf, np.zeros(4)
    for signed, wanted in ((scores, is_member), (-scores, 1 - is_member)):
        ranking = Ranking(signed, wanted)
        curve = ranking.curve(choosing)
        tried = np.unique(curve.within(np.append(0, GRID)))
        bounds = _log_ratio(_counts(curve, tried), 0.95)
        if bounds.max() > best:
            best, found = bounds.max(), _counts(ranking.curve(~choosing), tried[bounds.argmax()])
    return found


def epsilon_bound(counts: Array) -> float:
    """A lower bound on epsilon at 95% confidence, from `held_out_counts` of one or more folds.

    It is the highest of the folds' bounds, with the 5% error rate divided among them. The mean of
    several bounds would not be a valid bound.
    """
    folds = np.atleast_2d(counts)
    return max(0.0, float(_log_ratio(folds.T, 1 - 0.05 / len(folds)).max()))


def _counts(curve: Curve, at: Array) -> Array:
    right, wrong = curve.true_positives[at], curve.false_positives[at]
    return np.array(np.broadcast_arrays(right, curve.members, wrong, curve.non_members))


def _log_ratio(counts: Array, confidence: float) -> Array:
    """A lower confidence bound on ln(true-positive rate / false-positive rate)."""
    lowest = share_interval(counts[0], counts[1], confidence)[0]
    highest = share_interval(counts[2], counts[3], confidence)[1]
    return np.log(np.maximum(lowest, 1e-300) / highest)
