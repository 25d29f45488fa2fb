"""The evaluator that learns how to combine attacks, and scores people whom it did not learn from.

Each fifth of the candidates is scored by whichever did best on the other four: one attack as it
stands, their plain blend, or a model stacked on them all.
"""

import numpy as np
from scipy import special

from leaklab.attacks.evaluators.ranking import evaluate_people
from leaklab.data.folds import FOLDS
from leaklab.metrics.bootstrap import Bootstrap, p_value
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.leak_test import auc_p, rate_p, top_of_ranking
from leaklab.metrics.roc import LIMITS, Ranking, tail_shares
from leaklab.utils.arrays import Array, Output, Progress

RIDGE = 30
MIN_FOR_TREES = 300
"""Members, and non-members, to learn from. With fewer, trees would mostly fit noise."""
MAX_RATIO, MIN_KEPT = 3, 1_500
"""The larger side is cut to this many times the smaller, but to no fewer than `MIN_KEPT`."""
MAX_PEOPLE = 15_000
"""That the trees learn from. More would add time and next to no accuracy."""
STACKING_P = 0.05
"""Fit the stacked model only if a feature's Bonferroni p-value on the training folds is lower."""
TPR_WEIGHT = 0.25
"""Scores are compared by their AUC plus this times their true-positive rate at 1%."""


def stack(tails: Array, is_member: Array, known: Array, seed: int) -> Array:
    """Everyone's log odds of being a member, learnt from the `known` people alone.

    `tails` holds, for each score, the share of people who score higher. A logistic regression reads
    each as a normal score and as a log, which stretches the top. Boosted trees then see its output
    beside the rest, and the two are averaged.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    known = _downsampled(known, is_member, seed)
    truth, features = is_member[known], np.column_stack([special.ndtri(tails), np.log(tails) + 1])
    linear = LogisticRegression(C=1 / RIDGE, solver="newton-cholesky", tol=1e-3)
    odds = linear.fit(features[known], truth).decision_function(features)
    if np.bincount(truth, minlength=2).min() < MIN_FOR_TREES:
        return odds
    trees = HistGradientBoostingClassifier(
        learning_rate=0.12,
        max_iter=40,
        max_leaf_nodes=12,
        min_samples_leaf=40,
        l2_regularization=10,
        max_features=0.5,
        max_bins=127,
        early_stopping=False,
        random_state=seed,
    )
    seen = np.column_stack([tails, odds])
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(known))[:MAX_PEOPLE]
    return (odds + trees.fit(seen[chosen], is_member[chosen]).decision_function(seen)) / 2


def _downsampled(known: Array, is_member: Array, seed: int) -> Array:
    """Past a few non-members for each member, or the reverse, more teach next to nothing."""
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

    # Each part's scores depend on the other parts' membership, so the usual tests come out too
    # sure. No p-value is let below one that is exact, for scores that learnt nothing.
    whole, top = _exact_tests(plain, signals, scores, is_member, parts, seed)
    output |= p_value(f"{name}_auc", max(float(output[f"p:{name}_auc"]), whole))
    output["top"] = np.append(output["top"][:2], max(output["top"][2], top))
    for ending, limit in LIMITS.items():
        if (counted := output.get(f"counts:{name}_{ending}")) is not None:
            hits, members, non_members = counted
            p = rate_p(hits, members, limit, non_members)
            output |= p_value(f"{name}_{ending}", max(p, min(1.0, 2 * whole, 2 * top)))
    return output


def combined_scores(candidates: Candidates, attack: Output) -> Array:
    """The score of each candidate that `evaluate` reports on."""
    is_member, columns = candidates.is_member, _columns(candidates, attack)
    parts = candidates.splits(is_member)
    return cross_fit(*columns, is_member, parts, candidates.seed, lambda *_: None)


def cross_fit(
    plain: Array, signals: Array, is_member: Array, parts: Array, seed: int, progress: Progress
) -> Array:
    """A score for each person that no membership in their own part had a hand in.

    plain: scores that may be used as they stand, a column each. The first wins a tie.
    signals: further columns, which only the stack reads.

    Scores are ranks from 0 to 1, so that parts that chose differently can be pooled.
    """
    tails = tail_shares(np.column_stack([plain, signals]))
    stacks: dict[int, Array] = {}
    scores = np.zeros(len(plain))
    for k in range(FOLDS):
        progress(k / FOLDS, "")
        asked, known = parts == k, parts != k
        merits = [_merit(column[known], is_member[known]) for column in plain.T]
        best = 1 - tails[:, np.argmax(merits)]
        scores[asked] = best[asked]
        if not asked.any() or not _any_signal(tails[known], is_member[known]):
            continue
        # Stack j leaves out parts j and j + 1. So two leave out this part, and each of them can be
        # validated on the other part that it leaves out.
        before, after = (k - 1) % FOLDS, (k + 1) % FOLDS
        for j in {before, k} - set(stacks):
            stacks[j] = stack(tails, is_member, ~np.isin(parts, [j, (j + 1) % FOLDS]), seed)
        checked = np.isin(parts, [before, after])
        tried = np.where(parts == before, stacks[before], stacks[k])[checked]
        if _merit(tried, is_member[checked]) > _merit(best[checked], is_member[checked]):
            scores[asked] = 1 - tail_shares((stacks[before] + stacks[k])[asked, None])[:, 0]
    return scores


def _columns(candidates: Candidates, attack: Output) -> tuple[Array, Array]:
    plain = _by_person(candidates, np.column_stack([attack["scores"], attack["inputs"]]))
    signals = _by_person(candidates, attack["signals"])
    return plain, signals[:, np.ptp(signals, axis=0) > 0]


def _by_person(candidates: Candidates, values: Array) -> Array:
    means = [candidates.mean_of_rows(column) for column in values.T]
    return np.reshape(means, (-1, len(candidates.is_member))).T.round(10)


def _merit(scores: Array, is_member: Array) -> float:
    curve = Ranking(scores, is_member).curve()
    return float(np.nan_to_num(curve.auc() + TPR_WEIGHT * curve.rate(0.01)))


def _any_signal(tails: Array, is_member: Array) -> bool:
    """Whether any column goes with membership, either way, after Bonferroni's correction."""
    centred, side = tails - tails.mean(axis=0), is_member - is_member.mean()
    variance = (centred**2).sum(axis=0) * side.var()
    chi_square = ((side @ centred) ** 2 / np.maximum(variance, 1e-12)).max()
    return bool(special.chdtrc(1, chi_square) * tails.shape[1] < STACKING_P)


def _exact_tests(
    plain: Array, signals: Array, scores: Array, is_member: Array, parts: Array, seed: int
) -> tuple[float, float]:
    """A p-value from AUCs and one from tops of rankings, each by a weighted Bonferroni correction.

    The weights go to the blend, the single attacks, their signals, and the cross-fitted scores of
    one part at a time, which are as good as fixed for that part.
    """
    families = [
        (0.4, [(plain[:, 0], is_member)]),
        (0.4, [(column, is_member) for column in plain.T[1:]]),
        (0.1, [(column, is_member) for column in signals.T]),
        (0.1, [(scores[parts == k], is_member[parts == k]) for k in range(FOLDS)]),
    ]
    whole = top = 1.0
    for weight, family in families:
        for values, truth in family:
            if truth.any() and not truth.all():
                whole = min(whole, auc_p(Ranking(values, truth).curve()) * len(family) / weight)
                top = min(top, top_of_ranking(values, truth, seed).p * len(family) / weight)
    return whole, top
