"""The evaluator that learns how to combine attacks, using five-fold cross-validation.

Each fifth of the candidates is scored by whichever did best on the other four: a single attack, an
untrained blend of the attacks, or a stacked model trained on them all. A few people who stand out
in one attack are then moved to the top ("promoted"), since a few copies hardly change an AUC.
"""

from functools import cache

import numpy as np
import scipy

from leaklab.attacks.evaluators.ranking import evaluate_people, exact_tests, with_exact_p_values
from leaklab.data.folds import FOLDS
from leaklab.metrics.bootstrap import Bootstrap
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import Curve, Ranking, percentile_ranks, tail_shares
from leaklab.metrics.statistics import excess_p
from leaklab.utils.arrays import Array, Output, Progress

RIDGE = 30
MIN_FOR_TREES = 300
"""Boosted trees need this many members and as many non-members, or they would mostly fit noise."""
MAX_RATIO, MIN_KEPT = 3, 1_500
"""Members or non-members, whichever are more, are downsampled to `MAX_RATIO` times the others.

They are never cut to fewer than `MIN_KEPT`.
"""
MAX_PEOPLE, MAX_TREE_INPUTS, BINS = 15_000, 32, 127
"""The boosted trees' limits: training people, input features, and bins for each feature."""
STACKING_P = 0.05
"""Fit the stacked model only if a feature's Bonferroni p-value on the training folds is lower."""
STACKING_MARGIN = 0.005
"""How far the stacked model may trail the best attack in validation and still be used.

Validation is biased against it: each stacked model is validated alone but used as the mean of two,
and the best attack was picked on the validation rows.
"""
TPR_WEIGHT = 0.25
"""Scores are compared by AUC plus this times the true-positive rate at 1% false positives."""
TOP, PROMOTION_P = 0.005, 0.01
"""`TOP` is the false-positive rate at which the top of an attack's ranking ends.

The people in it may be moved above everyone else if it holds too many members for chance: a
Bonferroni p-value below `PROMOTION_P` on the training folds.
"""


def stack(tails: Array, features: Array, is_member: Array, known: Array, seed: int) -> Array:
    """Fit the stacked model on the `known` people, and return everyone's log odds of membership.

    `tails` holds, for each score, the share of people who score higher. A logistic regression is
    fitted on `features`. Boosted trees are then fitted on its output and `tails`, and the two
    models are averaged.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    known = _downsampled(known, is_member, seed)
    linear = LogisticRegression(C=1 / RIDGE, solver="newton-cholesky", tol=1e-3)
    odds = linear.fit(features[known], is_member[known]).decision_function(features).astype(float)
    if np.bincount(is_member[known], minlength=2).min() < MIN_FOR_TREES:
        return odds
    trees = HistGradientBoostingClassifier(
        learning_rate=0.22,
        max_iter=20,
        max_leaf_nodes=8,
        min_samples_leaf=40,
        l2_regularization=10,
        max_features=0.5,
        max_bins=BINS,
        early_stopping=False,
        random_state=seed,
    )
    # Keep the inputs that the regression weighs most. Binning them here is quicker than in `fit`.
    weights = np.abs(linear.coef_).reshape(2, -1).sum(axis=0)
    heaviest = np.argsort(-weights, kind="stable")[:MAX_TREE_INPUTS]
    seen = np.floor(BINS * np.column_stack([tails[:, heaviest], 1 - percentile_ranks(odds)]))
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(known))[:MAX_PEOPLE]
    return (odds + trees.fit(seen[chosen], is_member[chosen]).decision_function(seen)) / 2


def _downsampled(known: Array, is_member: Array, seed: int) -> Array:
    """The `known` mask, with the majority class downsampled as `MAX_RATIO` and `MIN_KEPT` say."""
    smaller, larger = sorted((np.flatnonzero(known & (is_member == k)) for k in (0, 1)), key=len)
    spare = np.random.default_rng(seed).permutation(larger)
    kept = known.copy()
    kept[spare[max(MAX_RATIO * len(smaller), MIN_KEPT) :]] = False
    return kept


def evaluate(
    name: str, candidates: Candidates, attack: Output, bootstrap: Bootstrap, progress: Progress
) -> Output:
    is_member, seed = candidates.is_member, candidates.seed
    plain, signals = _columns(candidates, attack)
    parts = candidates.splits(is_member)
    scores = cross_fit(plain, signals, is_member, parts, seed, progress)
    output = evaluate_people(name, candidates, scores, bootstrap)

    # Each fold's scores depend on the other folds' membership, so ordinary p-values are too small.
    # Exact tests use only untrained scores, or the scores within one held-out fold or half.
    halves = _by_person(candidates, attack["half"])
    fixed = plain.shape[1] - halves.shape[1]
    single = [(column, is_member) for column in plain.T[1:fixed]]
    for column, half in zip(plain.T[fixed:], halves.T, strict=True):
        single += [(column[half == k], is_member[half == k]) for k in (0, 1)]
    families = [
        (0.4, [(plain[:, 0], is_member)]),
        (0.4, single),
        (0.1, [(column, is_member) for column in signals.T]),
        (0.1, [(scores[parts == k], is_member[parts == k]) for k in range(FOLDS)]),
    ]
    return with_exact_p_values(output, name, *exact_tests(families, seed))


def combined_scores(candidates: Candidates, attack: Output) -> Array:
    """Each candidate's cross-validated combined score, the same one that `evaluate` reports on."""
    is_member, columns = candidates.is_member, _columns(candidates, attack)
    parts = candidates.splits(is_member)
    return cross_fit(*columns, is_member, parts, candidates.seed, lambda *_: None)


def cross_fit(
    plain: Array, signals: Array, is_member: Array, parts: Array, seed: int, progress: Progress
) -> Array:
    """Combine the attacks' scores, using only the other folds' membership for each fold (`parts`).

    plain: a column for each score that may be used unchanged. The first wins a tie.
    signals: extra feature columns, which only the stacked model reads.

    Returns ranks from 0 to 1, so that folds that chose different methods can be pooled. People who
    are promoted to the top (see `TOP`) get 1 more.
    """
    tails = tail_shares(np.column_stack([plain, signals]))
    ranks = 1 - tails[:, : plain.shape[1]].T
    rankings = [Ranking(column, is_member) for column in ranks]

    @cache
    def features() -> Array:
        """The regression's inputs: the probit of `tails`, and the log to spread top ranks."""
        return np.column_stack([scipy.special.ndtri(tails), np.log(tails) + 1]).astype(np.float32)

    @cache
    def stacked(j: int) -> Array:
        return stack(tails, features(), is_member, ~np.isin(parts, [j, (j + 1) % FOLDS]), seed)

    scores = np.zeros(len(plain))
    for k in np.unique(parts).tolist():
        progress(k / FOLDS, "")
        asked, known = parts == k, parts != k
        curves = [ranking.curve(known) for ranking in rankings]
        best = int(np.argmax([_merit(curve) for curve in curves]))
        scores[asked] = ranks[best, asked]
        # Stacked model j is trained without folds j and j + 1. So two models have not seen fold k,
        # and each can be validated on the other fold that it has not seen.
        before, after = (k - 1) % FOLDS, (k + 1) % FOLDS
        checked = np.isin(parts, [before, after])
        chosen = ranks[best, checked]
        if _any_signal(tails[known], is_member[known]):
            tried = np.where(parts == before, stacked(before), stacked(k))[checked]
            if _gain(tried, chosen, is_member[checked]) > -STACKING_MARGIN:
                chosen, scores[asked] = (
                    percentile_ranks(tried),
                    percentile_ranks((stacked(before) + stacked(k))[asked]),
                )
        j = int(np.argmax([curve.rate(TOP) for curve in curves]))
        sure = ranks[j] >= _sure_threshold(rankings[j], curves[j], len(curves))
        promoted = np.where(sure[checked], 1 + ranks[j, checked], chosen)
        if _gain(promoted, chosen, is_member[checked]) > 0:
            scores[asked & sure] = 1 + ranks[j, asked & sure]
    return scores


def _gain(scores: Array, rival: Array, is_member: Array) -> float:
    return _merit(Ranking(scores, is_member).curve()) - _merit(Ranking(rival, is_member).curve())


def _sure_threshold(ranking: Ranking, curve: Curve, tried: int) -> float:
    """The score at a false-positive rate of `TOP`, if significantly many above it are members.

    Otherwise it returns infinity. The test is corrected for the number of attacks `tried`.
    """
    at = int(curve.within(TOP))
    hits, wrong = curve.true_positives[at], curve.false_positives[at]
    p = tried * excess_p(hits, curve.members, wrong, curve.non_members)
    return ranking.thresholds[at] if p < PROMOTION_P else np.inf


def _columns(candidates: Candidates, attack: Output) -> tuple[Array, Array]:
    plain = _by_person(
        candidates, np.column_stack([attack[k] for k in ("scores", "inputs", "learnt")])
    )
    signals = _by_person(candidates, attack["signals"])
    return plain, signals[:, np.ptp(signals, axis=0) > 0]


def _by_person(candidates: Candidates, values: Array) -> Array:
    means = [candidates.mean_of_rows(column) for column in values.T]
    return np.reshape(means, (-1, len(candidates.is_member))).T.round(10)


def _merit(curve: Curve) -> float:
    return float(np.nan_to_num(curve.auc() + TPR_WEIGHT * curve.rate(0.01)))


def _any_signal(tails: Array, is_member: Array) -> bool:
    """Whether any column correlates with membership (two-sided test, Bonferroni-corrected)."""
    centred, side = tails - tails.mean(axis=0), is_member - is_member.mean()
    variance = (centred**2).sum(axis=0) * side.var()
    chi_square = ((side @ centred) ** 2 / np.maximum(variance, 1e-12)).max()
    return bool(scipy.special.chdtrc(1, chi_square) * tails.shape[1] < STACKING_P)
