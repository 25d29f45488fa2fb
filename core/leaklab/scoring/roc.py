"""Judging membership scores, where higher means "member". Ties are never split or interpolated."""

import numpy as np
from scipy.special import betaincinv

from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Array, Output
from leaklab.base.seeds import derive_seed
from leaklab.scoring.measures import LIMITS, score

GRID = np.unique(np.concatenate([np.logspace(-4, 0, 49), np.linspace(0.1, 1, 19)]).round(8))
"""The false-positive rates at which a ROC curve is kept."""
GROUPS = ("protected", "others", "positive", "negative")
MOST_EXPOSED = 50


class Ranking:
    """Candidates from the most to the least suspected, in groups of equal score."""

    def __init__(self, scores: Array, is_member: Array) -> None:
        levels, self._rank = np.unique(-scores, return_inverse=True)
        self._is_member = is_member
        self.thresholds = np.append(np.inf, -levels)

    def accused(self, weights: Array | float = 1.0) -> tuple[Array, Array]:
        """Members, and non-members, who score at least each of `thresholds`."""
        sides = (self._is_member * weights, (1 - self._is_member) * weights)
        true, false = (np.append(0, np.cumsum(np.bincount(self._rank, side))) for side in sides)
        return true, false

    def cut(self, position: int) -> float:
        """A threshold for new rows: halfway from this one to the next lower score."""
        return float(np.append(self.thresholds, -np.inf)[position : position + 2].mean())

    def auc(self, weights: Array | float = 1.0) -> float:
        true, false = self.accused(weights)
        pairs = true[-1] * false[-1]
        return float(np.trapezoid(true, false) / pairs) if pairs else float("nan")

    def within(self, limit: Array | float, weights: Array | float = 1.0) -> Array:
        """The lowest threshold, by position, that keeps false positives within each limit."""
        false = self.accused(weights)[1]
        return np.searchsorted(false, limit * false[-1] + 1e-9, "right") - 1

    def rate(self, limit: float, weights: Array | float = 1.0) -> float:
        true = self.accused(weights)[0]
        return float(true[self.within(limit, weights)] / true[-1]) if true[-1] else float("nan")


def judge(name: str, trial: Trial, row_scores: Array) -> Output:
    """Everything that is reported of a scored attack, from its score for each of `trial.rows`."""
    scores, is_member = trial.per_candidate(row_scores).round(10), trial.is_member
    ranking, people = Ranking(scores, is_member), np.arange(len(scores))
    true, false = ranking.accused()
    output = score(f"{name}_auc", ranking.auc()) | trial.bootstrap.of(
        f"{name}_auc", people, ranking.auc
    )
    output |= score(f"{name}_epsilon", epsilon_bound(scores, is_member, trial.seed))
    rates = []
    for suffix, limit in LIMITS.items():
        at, enough = ranking.within(limit), false[-1] * limit >= 1
        rates.append([true[at], true[-1], false[at], false[-1], enough])
        if enough:
            output |= score(f"{name}_{suffix}", ranking.rate(limit))
            output |= trial.bootstrap.of(
                f"{name}_{suffix}",
                people,
                lambda w, limit=limit: ranking.rate(limit, w),  # type: ignore[misc]
            )
    table, rows = trial.fold.table, trial.first_rows
    exposed = is_member * (scores >= ranking.thresholds[ranking.within(0.01)])
    groups = [
        column[rows] == value for column in (table.sensitive, table.labels) for value in (1, 0)
    ]
    top = np.argsort(-scores[is_member == 1], kind="stable")[:MOST_EXPOSED]
    outsiders = np.sort(scores[is_member == 0])
    return output | {
        "roc": true[ranking.within(GRID)] / true[-1],
        "rates": np.array(rates),
        "exposure": np.array(
            [[is_member[g].sum(), exposed[g].sum(), ranking.auc(g)] for g in groups]
        ),
        "top_rows": rows[top],
        "top_scores": scores[top],
        "top_rivals": len(outsiders) - np.searchsorted(outsiders, scores[top]),
    }


def epsilon_bound(scores: Array, is_member: Array, seed: int) -> float:
    """An empirical lower bound on epsilon, at 95% confidence: ln(lowest TPR / highest FPR).

    One half of the candidates chooses the threshold, and whether to accuse those above it or to
    clear those below it. The other half alone is scored.
    """
    choosing = np.random.default_rng(derive_seed(seed, "halves")).random(len(scores)) < 0.5
    best, found = -np.inf, 0.0
    for signed, wanted in ((scores, is_member), (-scores, 1 - is_member)):
        ranking = Ranking(signed, wanted)
        tried = np.unique(ranking.within(np.append(0, GRID), choosing))
        trial, final = (_bound(*ranking.accused(half), tried) for half in (choosing, ~choosing))
        if trial.max() > best:
            best, found = trial.max(), final[trial.argmax()]
    return max(0.0, float(found))


def _bound(true: Array, false: Array, at: Array) -> Array:
    """Clopper-Pearson limits of 2.5% on each rate."""
    hits, alarms = true[at], false[at]
    lowest = np.where(hits > 0, betaincinv(hits, true[-1] - hits + 1, 0.025), 1e-300)
    highest = np.where(alarms < false[-1], betaincinv(alarms + 1, false[-1] - alarms, 0.975), 1)
    return np.log(lowest / highest)
