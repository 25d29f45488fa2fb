"""An empirical lower bound on the epsilon of differential privacy: ln(lowest TPR / highest FPR)."""

import numpy as np

from leaklab.base.arrays import Array
from leaklab.base.seeds import derive_seed
from leaklab.scoring.roc import GRID, Curve, Ranking
from leaklab.scoring.statistics import share_interval


def held_out_counts(scores: Array, is_member: Array, seed: int) -> Array:
    """Those rightly picked, of how many, and those wrongly picked, of how many.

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
    """One bound at 95% confidence, from the `held_out_counts` of one fold or a line for each.

    It is the best fold's, and the folds share the 5% between them. A mean of bounds is no bound.
    """
    folds = np.atleast_2d(counts)
    return max(0.0, float(_log_ratio(folds.T, 1 - 0.05 / len(folds)).max()))


def _counts(curve: Curve, at: Array) -> Array:
    right, wrong = curve.true_positives[at], curve.false_positives[at]
    return np.array(np.broadcast_arrays(right, curve.members, wrong, curve.non_members))


def _log_ratio(counts: Array, confidence: float) -> Array:
    lowest = share_interval(counts[0], counts[1], confidence)[0]
    highest = share_interval(counts[2], counts[3], confidence)[1]
    return np.log(np.maximum(lowest, 1e-300) / highest)
