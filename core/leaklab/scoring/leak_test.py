"""Is there a leak? Tests that hold when scores have nothing to do with membership."""

from typing import NamedTuple

import numpy as np
from scipy import special

from leaklab.base.arrays import Array
from leaklab.base.seeds import derive_seed
from leaklab.scoring.roc import Curve, Ranking, false_positives_allowed
from leaklab.scoring.statistics import excess_p

STRONGEST_SHARE = 0.5
"""The part of a verdict's false-alarm rate that goes to the strongest attack, where it ran."""
TOPS = (10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000)


class Top(NamedTuple):
    """Of the `size` highest scores, `members` are members'. `p` allows for the sizes tried."""

    members: int
    size: int
    p: float


def leak_p(scores: Array, is_member: Array, seed: int) -> float:
    """One test of one table: the AUC and the top of the ranking, corrected for trying both."""
    whole = auc_p(Ranking(scores, is_member).curve())
    return min(1.0, 2 * min(whole, top_of_ranking(scores, is_member, seed).p))


def auc_p(curve: Curve) -> float:
    """The one-sided Mann-Whitney test, corrected for ties and for continuity."""
    pairs, everyone = curve.members * curve.non_members, curve.members + curve.non_members
    ties = np.diff(curve.true_positives + curve.false_positives)
    variance = pairs / 12 * (everyone + 1 - (ties**3 - ties).sum() / (everyone * (everyone - 1)))
    if variance < 1e-9:
        return 1.0
    return float(special.ndtr(-((curve.auc() - 0.5) * pairs - 0.5) / variance**0.5))


def top_of_ranking(scores: Array, is_member: Array, seed: int) -> Top:
    """A few copied people hardly move the AUC, but they fill the top. Ties break at random."""
    draw = np.random.default_rng(derive_seed(seed, "ties")).random(len(scores))
    found = np.cumsum(is_member[np.lexsort((draw, -scores))], dtype=np.int64)
    members, others = int(found[-1]), len(scores) - int(found[-1])
    # A size that could not be significant even if all were members would only cost power.
    sizes = [k for k in TOPS if k <= members / 2 and excess_p(k, members, 0, others) < 1e-3]
    sizes = sizes or [members]
    tests = [(excess_p(found[k - 1], members, k - found[k - 1], others), k) for k in sizes]
    p, size = min(tests)
    return Top(int(found[size - 1]), size, min(1.0, p * len(sizes)))


def rate_chance(limit: float, non_members: float) -> float:
    """The share of members who outscore the (k + 1)th of n non-members: (k + 1) / (n + 1)."""
    return float((false_positives_allowed(limit, non_members) + 1) / (non_members + 1))


def rate_p(hits: float, members: float, limit: float, non_members: float, folds: int = 1) -> float:
    """The test of a true-positive rate, from counts that are summed over `folds`.

    The threshold is itself estimated from the non-members, which makes it Fisher's test. Each fold
    has a threshold of its own, at its (k + 1)th non-member.
    """
    passed = folds * (float(false_positives_allowed(limit, non_members / folds)) + 1) - 1
    return excess_p(hits, members, passed, non_members)
