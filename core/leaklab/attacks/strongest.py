"""The ensemble attacks, `strongest` and `strongest_model`, which combine membership attacks.

The attacker has everything that the combined attacks need. `strongest_model` leaves out those that
need the synthetic table. The evaluator learns how to combine them from the candidates' membership.

Each fifth of the candidates is scored by whichever did best on the other four: a single attack, an
untrained blend of the attacks, or a stacked model trained on them all. A few people who stand out
in one attack are then moved to the top ("promoted"), since a few copies hardly change an AUC.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import scipy

from leaklab.attacks.base import Attack, AttackInput
from leaklab.attacks.evaluators import evaluate_people, exact_tests, with_exact_p_values
from leaklab.data.folds import FOLDS
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import Curve, Ranking, percentile_ranks, tail_shares
from leaklab.metrics.statistics import Bootstrap, excess_p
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


def stack(tails: Array, features: Array, is_member: Array, train: Array, seed: int) -> Array:
    """Fit the stacked model on the `train` people, and return everyone's log odds of membership.

    `tails` holds, for each score, the share of people who score higher. A logistic regression is
    fitted on `features`. Boosted trees are then fitted on its output and `tails`, and the two
    models are averaged.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    train = _downsampled(train, is_member, seed)
    linear = LogisticRegression(C=1 / RIDGE, solver="newton-cholesky", tol=1e-3)
    odds = linear.fit(features[train], is_member[train]).decision_function(features).astype(float)
    if np.bincount(is_member[train], minlength=2).min() < MIN_FOR_TREES:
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
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(train))[:MAX_PEOPLE]
    return (odds + trees.fit(seen[chosen], is_member[chosen]).decision_function(seen)) / 2


def _downsampled(train: Array, is_member: Array, seed: int) -> Array:
    """The `train` mask, with the majority class downsampled as `MAX_RATIO` and `MIN_KEPT` say."""
    smaller, larger = sorted((np.flatnonzero(train & (is_member == k)) for k in (0, 1)), key=len)
    spare = np.random.default_rng(seed).permutation(larger)
    kept = train.copy()
    kept[spare[max(MAX_RATIO * len(smaller), MIN_KEPT) :]] = False
    return kept


def evaluate_ensemble(
    name: str, candidates: Candidates, attack: Output, bootstrap: Bootstrap, progress: Progress
) -> Output:
    """Evaluate the cross-validated combination of the attacks that `strongest.score` gathered."""
    is_member, seed = candidates.is_member, candidates.seed
    inputs, signals = _inputs_and_signals(candidates, attack)
    parts = candidates.splits(is_member)
    scores = cross_fit(inputs, signals, is_member, parts, seed, progress)
    output = evaluate_people(name, candidates, scores, bootstrap)

    # Each fold's scores depend on the other folds' membership, so ordinary p-values are too small.
    # Exact tests use only untrained scores, or the scores within one held-out fold or half.
    halves = _by_person(candidates, attack["half"])
    untrained = inputs.shape[1] - halves.shape[1]
    single = [(column, is_member) for column in inputs.T[1:untrained]]
    for column, half in zip(inputs.T[untrained:], halves.T, strict=True):
        single += [(column[half == k], is_member[half == k]) for k in (0, 1)]
    families = [
        (0.4, [(inputs[:, 0], is_member)]),
        (0.4, single),
        (0.1, [(column, is_member) for column in signals.T]),
        (0.1, [(scores[parts == k], is_member[parts == k]) for k in range(FOLDS)]),
    ]
    return with_exact_p_values(output, name, *exact_tests(families, seed))


def combined_scores(candidates: Candidates, attack: Output) -> Array:
    """Each candidate's cross-validated combined score, which `evaluate_ensemble` reports on."""
    is_member, columns = candidates.is_member, _inputs_and_signals(candidates, attack)
    parts = candidates.splits(is_member)
    return cross_fit(*columns, is_member, parts, candidates.seed, lambda *_: None)


def cross_fit(
    inputs: Array, signals: Array, is_member: Array, parts: Array, seed: int, progress: Progress
) -> Array:
    """Combine the attacks' scores, using only the other folds' membership for each fold (`parts`).

    inputs: a column for each score that may be used unchanged. The first wins a tie.
    signals: extra feature columns, which only the stacked model reads.

    Returns ranks from 0 to 1, so that folds that chose different methods can be pooled. People who
    are promoted to the top (see `TOP`) get 1 more.
    """
    tails = tail_shares(np.column_stack([inputs, signals]))
    ranks = 1 - tails[:, : inputs.shape[1]].T
    rankings = [Ranking(column, is_member) for column in ranks]

    @cache
    def features() -> Array:
        """The regression's inputs: the probit of `tails`, and the log to spread top ranks."""
        return np.column_stack([scipy.special.ndtri(tails), np.log(tails) + 1]).astype(np.float32)

    @cache
    def stacked(j: int) -> Array:
        return stack(tails, features(), is_member, ~np.isin(parts, [j, (j + 1) % FOLDS]), seed)

    scores = np.zeros(len(inputs))
    for k in np.unique(parts).tolist():
        progress(k / FOLDS, "")
        test, train = parts == k, parts != k
        curves = [ranking.curve(train) for ranking in rankings]
        best = int(np.argmax([_objective(curve) for curve in curves]))
        scores[test] = ranks[best, test]
        # Stacked model j is trained without folds j and j + 1. So two models have not seen fold k,
        # and each can be validated on the other fold that it has not seen.
        before, after = (k - 1) % FOLDS, (k + 1) % FOLDS
        valid = np.isin(parts, [before, after])
        chosen = ranks[best, valid]
        if _any_signal(tails[train], is_member[train]):
            tried = np.where(parts == before, stacked(before), stacked(k))[valid]
            if _gain(tried, chosen, is_member[valid]) > -STACKING_MARGIN:
                chosen = percentile_ranks(tried)
                scores[test] = percentile_ranks((stacked(before) + stacked(k))[test])
        # Promote the top of the attack that finds most members at a false-positive rate of `TOP`.
        j = int(np.argmax([curve.rate(TOP) for curve in curves]))
        top = ranks[j] >= _promotion_threshold(rankings[j], curves[j], len(curves))
        promoted = np.where(top[valid], 1 + ranks[j, valid], chosen)
        if _gain(promoted, chosen, is_member[valid]) > 0:
            scores[test & top] = 1 + ranks[j, test & top]
    return scores


def _gain(scores: Array, rival: Array, is_member: Array) -> float:
    ours, theirs = (_objective(Ranking(one, is_member).curve()) for one in (scores, rival))
    return ours - theirs


def _promotion_threshold(ranking: Ranking, curve: Curve, tried: int) -> float:
    """The score at a false-positive rate of `TOP`, if significantly many above it are members.

    Otherwise it returns infinity. The test is corrected for the number of attacks `tried`.
    """
    at = int(curve.within(TOP))
    hits, wrong = curve.true_positives[at], curve.false_positives[at]
    p = tried * excess_p(hits, curve.members, wrong, curve.non_members)
    return ranking.thresholds[at] if p < PROMOTION_P else np.inf


def _inputs_and_signals(candidates: Candidates, attack: Output) -> tuple[Array, Array]:
    """The two tables that `cross_fit` takes. Constant signals are dropped."""
    scores = np.column_stack([attack["scores"], attack["inputs"], attack["learnt"]])
    inputs, signals = _by_person(candidates, scores), _by_person(candidates, attack["signals"])
    return inputs, signals[:, np.ptp(signals, axis=0) > 0]


def _by_person(candidates: Candidates, values: Array) -> Array:
    means = [candidates.mean_of_rows(column) for column in values.T]
    return np.reshape(means, (-1, len(candidates.is_member))).T.round(10)


def _objective(curve: Curve) -> float:
    return float(np.nan_to_num(curve.auc() + TPR_WEIGHT * curve.rate(0.01)))


def _any_signal(tails: Array, is_member: Array) -> bool:
    """Whether any column correlates with membership (two-sided test, Bonferroni-corrected)."""
    centred, side = tails - tails.mean(axis=0), is_member - is_member.mean()
    variance = (centred**2).sum(axis=0) * side.var()
    chi_square = ((side @ centred) ** 2 / np.maximum(variance, 1e-12)).max()
    return bool(scipy.special.chdtrc(1, chi_square) * tails.shape[1] < STACKING_P)


def score(given: AttackInput, progress: Progress) -> Output:
    """Gather the other attacks' outputs into these arrays, for the evaluator.

    scores: a blend that needs no training. It is the mean negative log rank over `inputs` (Fisher's
        method), so whoever tops one attack stays near the top.
    inputs: a column of scores for each attack that is not trained on true membership.
    learnt: a column of scores for each attack that is.
    half: for each attack in `learnt`, the half of the candidates that each person was held out in.
    signals: the attacks' extra features, side by side.
    """

    def stacked(arrays: list[Array]) -> Array:
        return np.column_stack([np.zeros((len(given.candidates), 0), np.float32), *arrays])

    outputs = list(given.others.values())
    inputs = stacked([output["scores"] for output in outputs if "half" not in output])
    return {
        "scores": -np.log(tail_shares(inputs.round(10))).mean(axis=1),
        "inputs": inputs,
        "learnt": stacked([output["scores"] for output in outputs if "half" in output]),
        "half": stacked([output["half"] for output in outputs if "half" in output]),
        "signals": stacked([output["signals"] for output in outputs if "signals" in output]),
    }


STRONGEST = Attack(
    name="strongest",
    title="Strongest attack",
    phrase="the strongest attack",
    explanation="Combines every membership attack, on the synthetic table and on the model. It is "
    "what a well-informed attacker could do if the table were published.",
    score=score,
    combines=lambda attack: True,
    evaluate=evaluate_ensemble,
    evaluation_seconds=lambda work: 0.5 + 1e-4 * work.candidates,
    libraries=("scikit-learn",),
    caveat="This attack combines the others, and learns from people whose membership it is told. "
    "So it estimates what a well-informed attacker could do. It is scored only on other people.",
    version=4,
)
ON_MODEL = replace(
    STRONGEST,
    name="strongest_model",
    title="Strongest attack on the model",
    phrase="the strongest attack on the model",
    explanation="Combines the membership attacks that need only the trained model. It is what a "
    "well-informed attacker could do if the table stayed private.",
    needs=("target",),
    combines=lambda attack: "synthetic" not in attack.needs,
)
