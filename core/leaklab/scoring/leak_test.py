"""Is there a leak? Tests that hold when scores have nothing to do with membership."""

import numpy as np
from scipy import special

from leaklab.base.arrays import Array
from leaklab.scoring.roc import Curve, Ranking, false_positives_allowed
from leaklab.scoring.statistics import excess_p
from leaklab.scoring.top_test import top_of_ranking

STRONGEST_SHARE = 0.5
"""The part of a verdict's false-alarm rate that goes to the strongest attack, where it ran."""


def finds_leak(scores: Array, is_member: Array, seed: int, level: float) -> bool:
    """One test of one table: the top of the ranking and the AUC, each at half of the level."""
    if top_of_ranking(scores, is_member, seed).p < level / 2:
        return True
    return auc_p(Ranking(scores, is_member).curve()) < level / 2


def auc_p(curve: Curve) -> float:
    """The one-sided Mann-Whitney test, corrected for ties and for continuity."""
    pairs, everyone = curve.members * curve.non_members, curve.members + curve.non_members
    ties = np.diff(curve.true_positives + curve.false_positives)
    variance = pairs / 12 * (everyone + 1 - (ties**3 - ties).sum() / (everyone * (everyone - 1)))
    if variance < 1e-9:
        return 1.0
    return float(special.ndtr(-((curve.auc() - 0.5) * pairs - 0.5) / variance**0.5))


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
