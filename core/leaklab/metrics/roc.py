"""ROC curves, the tests for a membership leak, and the lower bound on epsilon.

A higher score means "member". One test is of the AUC, and one of the members at the top of a
ranking. Both are exact when scores have nothing to do with membership: every order is then as
likely.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from leaklab.metrics.statistics import excess_p, log_choose, share_interval
from leaklab.utils.arrays import Array
from leaklab.utils.seeds import derive_seed

GRID = np.unique(np.concatenate([np.logspace(-4, 0, 49), np.linspace(0.1, 1, 19)]).round(8))
"""The false-positive rates at which a ROC curve is kept."""
LIMITS = {"tpr_1pct": 0.01, "tpr_01pct": 0.001}
"""The false-positive rates at which a true-positive rate is reported, by metric name suffix."""
SIZES = (10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000)
WEIGHTED_SHARE = 0.7
"""The share of the significance level for the rank-weighted test. The `SIZES` share the rest."""
RIVALS = 10
"""The rank weights stay high down to the rank above which chance puts this many non-members."""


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


class Top(NamedTuple):
    """How many of the `size` top-scoring people are members, and the test's corrected p-value."""

    members: int
    size: int
    p: float


def top_of_ranking(scores: Array, is_member: Array, seed: int) -> Top:
    """Test for too many members among the top scores, at several sizes and weighted by rank."""
    members = int(np.count_nonzero(is_member))
    others = len(scores) - members
    sizes, weights = _sizes_to_test(members, others), _rank_weights(members, others)
    leading = is_member[_highest(scores, max(*sizes, len(weights)), seed)]
    found = np.cumsum(leading, dtype=np.int64)
    tails = [excess_p(int(found[k - 1]), members, k - int(found[k - 1]), others) for k in sizes]
    p, size = min(zip(tails, sizes, strict=True))
    non_member_weight = int(weights @ (leading[: len(weights)] == 0))
    tail = _lower_tail(members, others)
    weighted = tail[non_member_weight] if non_member_weight < len(tail) else 1.0
    corrected = min(1.0, weighted / WEIGHTED_SHARE, p * len(sizes) / (1 - WEIGHTED_SHARE))
    return Top(int(found[size - 1]), size, float(corrected))


def _highest(scores: Array, count: int, seed: int) -> Array:
    """The positions of the highest scores, in order. Ties break at random."""
    near = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    shuffled = np.random.default_rng(derive_seed(seed, "ties")).permutation(near)
    return shuffled[np.argsort(-scores[shuffled], kind="stable")[:count]]


@lru_cache(maxsize=64)
def _sizes_to_test(members: int, others: int) -> list[int]:
    """The numbers of top-ranked people to test, without any that could never be significant."""
    useful = [k for k in SIZES if k <= members / 2 and excess_p(k, members, 0, others) < 1e-3]
    return useful or [members]


@lru_cache(maxsize=64)
def _rank_weights(members: int, others: int) -> Array:
    """Whole-number weights for the top ranks, down to the last one that is not 0."""
    knee = RIVALS * (members + others) / others
    weights = np.round(5 * np.log1p((knee / np.arange(1, members + others + 1)) ** 2))
    return weights[weights > 0].astype(np.int64)


@lru_cache(maxsize=64)
def _lower_tail(members: int, others: int) -> Array:
    """The null CDF of the sum of non-members' rank weights, at 0, 1, 2 and so on up to its mean.

    Each rank is first treated as a non-member's independently of the others. The result is then
    conditioned on there being exactly `others` non-members.
    """
    weights, everyone = _rank_weights(members, others), members + others
    share = others / everyone

    def binomial(k: Array | int, n: int) -> Array:
        return np.exp(log_choose(n, k) + k * np.log(share) + (n - k) * np.log1p(-share))

    size = int(share * weights.sum()) + 1
    chance = np.zeros((size, size))  # By the number of non-members so far, and by their weight.
    chance[0, 0] = 1
    for weight, ranks in zip(*np.unique(weights, return_counts=True), strict=True):
        before, chance = chance, np.zeros_like(chance)
        taken = np.arange(min(ranks, (size - 1) // weight) + 1)
        for k, odds in enumerate(binomial(taken, ranks)):
            chance[k:, k * weight :] += odds * before[: size - k, : size - k * weight]
    rest = binomial(others - np.arange(size), everyone - len(weights))
    return np.cumsum(rest @ chance) / binomial(others, everyone)


def leak_p(scores: Array, is_member: Array, seed: int) -> float:
    """One p-value for a membership leak: the AUC and top-of-ranking tests, Bonferroni-corrected."""
    if is_member.all() or not is_member.any():
        return 1.0
    p_auc = auc_p(Ranking(scores, is_member).curve())
    return min(1.0, 2 * p_auc, 2 * top_of_ranking(scores, is_member, seed).p)


def auc_p(curve: Curve) -> float:
    """The one-sided Mann-Whitney test, corrected for ties and for continuity.

    It reads the curve that is already at hand, where `mannwhitneyu` would sort the scores again.
    """
    pairs, everyone = curve.members * curve.non_members, curve.members + curve.non_members
    ties = np.diff(curve.true_positives + curve.false_positives)
    variance = pairs / 12 * (everyone + 1 - (ties**3 - ties).sum() / (everyone * (everyone - 1)))
    if variance < 1e-9:
        return 1.0
    return float(scipy.special.ndtr(-((curve.auc() - 0.5) * pairs - 0.5) / variance**0.5))


def rate_chance(limit: float, non_members: float) -> float:
    """The true-positive rate of guessing: (k + 1) / (n + 1), with k of n non-members allowed."""
    return float((false_positives_allowed(limit, non_members) + 1) / (non_members + 1))


def rate_p(hits: float, members: float, limit: float, non_members: float, folds: int = 1) -> float:
    """The p-value that a true-positive rate is above chance, from counts summed over `folds`.

    It is Fisher's exact test, because the threshold is itself estimated from the non-members. Each
    fold has its own threshold: the score of its (k + 1)th non-member, with k false positives
    allowed.
    """
    passed = folds * (float(false_positives_allowed(limit, non_members / folds)) + 1) - 1
    return excess_p(hits, members, passed, non_members)
