"""Evaluators turn an attack's scores and the true membership into figures.

Whatever learns from the truth, such as a threshold, is scored on people it did not learn from. An
evaluator is `evaluate(name, candidates, attack, bootstrap, progress, **options) -> Output`, where
`attack` is the attack's output, with a row for each of `candidates.rows`.
"""

import numpy as np

from leaklab.data.folds import FOLDS
from leaklab.data.schema import NO_CLASS, Table
from leaklab.metrics.candidates import Candidates, exposure_groups
from leaklab.metrics.roc import (
    GRID,
    LIMITS,
    Ranking,
    auc_p,
    epsilon_bound,
    held_out_counts,
    rate_p,
    top_of_ranking,
)
from leaklab.metrics.statistics import (
    Bootstrap,
    balanced_accuracy,
    counts,
    p_value,
    score,
    unmeasured,
)
from leaklab.models.forest import attacker
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

MOST_EXPOSED = 50
CERTAIN = 1e-30
"""Once the p-values are below this, further tests are skipped: they could change nothing."""
LOSS_EDGES = np.append(0, np.logspace(-2.3, 1.2, 36))
LEAVES = (200, 20, 1)
"""The leaf sizes among which the tuned attack chooses. The original attack uses 1."""
GUESS_EDGES = np.linspace(0, 1, 101)
MIN_PEOPLE = FOLDS
"""The fewest non-members that a group needs to be scored: one for each cross-validation fold."""


def evaluate_ranking(
    name: str, candidates: Candidates, attack: Output, bootstrap: Bootstrap, progress: Progress
) -> Output:
    """The default evaluator, for an attack whose higher scores mean likelier members."""
    scores = candidates.mean_of_rows(attack["scores"])
    output = evaluate_people(name, candidates, scores, bootstrap)
    if "half" not in attack:
        return output
    # The attack trained on one half to score the other, so only a test within one half is exact.
    half, is_member = candidates.mean_of_rows(attack["half"]), candidates.is_member
    halves = [(scores[half == k].round(10), is_member[half == k]) for k in (0, 1)]
    return with_exact_p_values(output, name, *exact_tests([(1.0, halves)], candidates.seed))


def exact_tests(
    families: list[tuple[float, list[tuple[Array, Array]]]], seed: int
) -> tuple[float, float]:
    """Test several rankings, and return one p-value for their AUCs and one for their top scores.

    Each family is a weight and a list of (scores, is_member) pairs. A weighted Bonferroni
    correction divides the family's weight equally among its pairs.
    """
    p_auc = p_top = 1.0
    for weight, family in families:
        for scores, truth in family:
            if max(p_auc, p_top) > CERTAIN and truth.any() and not truth.all():
                p_auc = min(p_auc, auc_p(Ranking(scores, truth).curve()) * len(family) / weight)
                top = top_of_ranking(scores, truth, seed)
                p_top = min(p_top, top.p * len(family) / weight)
    return p_auc, p_top


def with_exact_p_values(output: Output, name: str, p_auc: float, p_top: float) -> Output:
    """The output with its p-values raised to at least those of `exact_tests`."""
    output = output | p_value(f"{name}_auc", max(float(output[f"p:{name}_auc"]), p_auc))
    output["top"] = np.append(output["top"][:2], max(output["top"][2], p_top))
    for suffix, limit in LIMITS.items():
        if (counted := output.get(f"counts:{name}_{suffix}")) is not None:
            hits, members, non_members = counted
            p = rate_p(hits, members, limit, non_members)
            output |= p_value(f"{name}_{suffix}", max(p, min(1.0, 2 * p_auc, 2 * p_top)))
    return output


def evaluate_people(
    name: str, candidates: Candidates, scores: Array, bootstrap: Bootstrap
) -> Output:
    """Compute an attack's metrics from one score for each candidate.

    They are the AUC, true-positive rates, the bound on epsilon, the ROC curve, who is most exposed,
    and the test of the top scores.
    """
    if np.isnan(scores).any():
        raise ValueError(f"the attack {name} gave a score that is not a number")
    scores, is_member = scores.round(10), candidates.is_member
    ranking = Ranking(scores, is_member)
    held_out = held_out_counts(scores, is_member, candidates.seed)
    return {
        **_curve_metrics(name, ranking, len(scores), bootstrap),
        **score(f"{name}_epsilon", epsilon_bound(held_out)),
        **counts(f"{name}_epsilon", *held_out),
        **_exposure(candidates, scores, ranking),
        "top": np.array(top_of_ranking(scores, is_member, candidates.seed)),
    }


def _curve_metrics(name: str, ranking: Ranking, people: int, bootstrap: Bootstrap) -> Output:
    """The AUC, the true-positive rates and the ROC curve.

    `rates` has a row for each of `LIMITS`: true positives, members, false positives, non-members,
    and whether there are enough non-members to measure that rate.
    """
    curve, auc = ranking.curve(), f"{name}_auc"
    output = score(auc, curve.auc()) | p_value(auc, auc_p(curve))
    rates, limits = [], {}
    for suffix, limit in LIMITS.items():
        metric, at = f"{name}_{suffix}", curve.within(limit)
        found, enough = curve.true_positives[at], curve.non_members * limit >= 1
        rates.append([found, curve.members, curve.false_positives[at], curve.non_members, enough])
        if enough:
            limits[metric] = limit
            output |= score(metric, curve.rate(limit))
            output |= counts(metric, int(found), curve.members, curve.non_members)
        else:
            output |= unmeasured(metric, f"It takes at least {round(1 / limit):,} non-members.")

    def resample(weights: Array) -> list[float]:
        drawn = ranking.curve(weights)
        return [drawn.auc(), *map(drawn.rate, limits.values())]

    return output | {
        **bootstrap.of([auc, *limits], np.arange(people), resample),
        "roc": curve.true_positives[curve.within(GRID)] / curve.members,
        "rates": np.array(rates),
    }


def _exposure(candidates: Candidates, scores: Array, ranking: Ranking) -> Output:
    """Count each group's members found at 1% false positives, and list the top-scoring members."""
    table, rows, is_member = candidates.fold.table, candidates.first_rows, candidates.is_member
    exposed = is_member * (scores >= ranking.threshold_at(0.01))
    values = table.values.take(rows, axis=0)
    groups = [group.holds(values) for group in exposure_groups(table)]
    by_group = [[is_member[g].sum(), exposed[g].sum(), ranking.curve(g).auc()] for g in groups]
    top = np.argsort(-scores[is_member == 1], kind="stable")[:MOST_EXPOSED]
    non_members = np.sort(scores[is_member == 0])
    return {
        "exposure": np.array(by_group).reshape(-1, 3),
        "top_rows": rows[top],
        "top_scores": scores[top],
        "top_rivals": len(non_members) - np.searchsorted(non_members, scores[top]),
    }


def evaluate_loss(
    name: str,
    candidates: Candidates,
    attack: Output,
    bootstrap: Bootstrap,
    progress: Progress,
    mia_model: str = "threshold",
    forest: str = "leaklab",
) -> Output:
    """Score the loss attack by cross-validation. The attack's scores are the negated losses."""
    scores, is_member = candidates.mean_of_rows(attack["scores"]).round(10), candidates.is_member
    parts, guess = candidates.splits(is_member), np.zeros(len(scores), dtype=bool)
    for k in range(FOLDS):
        train, test = parts != k, parts == k
        if mia_model == "forest":
            seed = derive_seed(candidates.seed, name, k)
            losses = -scores[:, None]
            probabilities = attacker.class_probabilities(
                forest, losses[train], is_member[train], losses[test], seed, balanced=True
            )
            guess[test] = probabilities[:, 1] > 0.5
        else:
            guess[test] = scores[test] >= best_threshold(scores[train], is_member[train])
    loss = np.minimum(-scores, LOSS_EDGES[-1])
    histogram = [np.histogram(loss[is_member == side], LOSS_EDGES)[0] for side in (1, 0)]
    return {
        **bootstrap.accuracy(name, is_member, guess, np.arange(len(scores)), parts),
        **p_value(name, _accuracy_p(is_member, guess)),
        **evaluate_people(name, candidates, scores, bootstrap),
        "loss_counts": np.array(histogram),
    }


def best_threshold(scores: Array, is_member: Array) -> float:
    """The threshold with the best balanced accuracy, set halfway to the next lower score."""
    ranking = Ranking(scores, is_member)
    curve = ranking.curve()
    gain = curve.true_positives / curve.members - curve.false_positives / curve.non_members
    at = int(np.argmax(gain))
    return float(np.append(ranking.thresholds, -np.inf)[at : at + 2].mean())


def _accuracy_p(is_member: Array, guess: Array) -> float:
    """The p-value of the guesses' balanced accuracy, by the one-sided Kolmogorov-Smirnov test.

    That is the probability that even the best threshold does this well by chance. A binomial test
    would not hold: the folds train on each other's people, so their guesses are not independent.
    """
    gain, share = max(0.0, 2 * balanced_accuracy(is_member, guess) - 1), is_member.mean()
    return float(np.exp(-2 * gain**2 * len(is_member) * share * (1 - share)))


def evaluate_attribute(
    name: str,
    candidates: Candidates,
    attack: Output,
    bootstrap: Bootstrap,
    progress: Progress,
    forest: str,
) -> Output:
    """Cross-validate a forest that guesses the sensitive attribute from the target's predictions.

    `attack["scores"]` holds those predictions. In the output, `groups` lists the codes of the
    attribute's groups that were scored, and `recalls` the tuned attack's recall for each.
    """
    table, rows = candidates.fold.table, candidates.non_members
    groups = _large_groups(table, rows)
    if len(groups) < 2:
        reason = (
            f"This attack needs two groups with at least {MIN_PEOPLE} people each among the "
            f"{len(np.unique(table.person_of_row[rows])):,} non-members that it is scored on."
        )
        return unmeasured(name, reason) | unmeasured(f"{name}_strong", reason)
    kept = np.isin(table.sensitive[rows], groups)
    values, rows = attack["scores"][len(candidates.members) :][kept], rows[kept]
    truth, people = np.searchsorted(groups, table.sensitive[rows]), table.person_of_row[rows]
    parts = candidates.splits(truth, people)
    original, tuned = np.zeros((2, len(rows)), dtype=np.intp)
    probability = np.zeros(len(rows))
    for k in range(FOLDS):
        progress(k / FOLDS, "")
        seed = derive_seed(candidates.seed, name, k)
        test, valid = parts == k, parts == (k + 1) % FOLDS
        trials = (
            _guess(forest, values, truth, ~test & ~valid, leaf, seed, trial=True) for leaf in LEAVES
        )
        validation = [balanced_accuracy(truth[valid], guess[valid]) for guess, _ in trials]
        chosen = LEAVES[np.nan_to_num(validation).argmax()]
        fitted = {leaf: _guess(forest, values, truth, ~test, leaf, seed) for leaf in {1, chosen}}
        original[test] = fitted[1][0][test]
        tuned[test], probability[test] = (found[test] for found in fitted[chosen])
    output = {
        **bootstrap.accuracy(name, truth, original, people, parts),
        **bootstrap.accuracy(f"{name}_strong", truth, tuned, people, parts),
        "groups": groups,
        "recalls": np.bincount(truth, tuned == truth) / np.bincount(truth),
    }
    if len(table.schema.attribute.categories) == 2:
        sides = (probability[truth == side].clip(0, 1) for side in (1, 0))
        output["guess_counts"] = np.array([np.histogram(side, GUESS_EDGES)[0] for side in sides])
    return output


def _large_groups(table: Table, rows: Array) -> Array:
    rows = rows[table.sensitive[rows] != NO_CLASS]
    _, first = np.unique(table.person_of_row[rows], return_index=True)
    return np.flatnonzero(np.bincount(table.sensitive[rows[first]]) >= MIN_PEOPLE)


def _guess(
    forest: str,
    values: Array,
    truth: Array,
    train: Array,
    leaf: int,
    seed: int,
    trial: bool = False,
) -> tuple[Array, Array]:
    """Fit on the `train` rows. Return every row's guessed group and probability of the last group.

    With two groups, the threshold is the point of the training ROC curve that is nearest to the
    top-left corner. With more, the guess is the group that is likeliest relative to its frequency.
    """
    probabilities = attacker.class_probabilities(
        forest, values[train], truth[train], values, seed, leaf, trial=trial
    )
    if truth.max() > 1:
        return (probabilities / np.bincount(truth[train])).argmax(axis=1), probabilities[:, -1]
    probability = probabilities[:, -1]
    ranking = Ranking(probability[train], truth[train])
    curve = ranking.curve()
    missed = 1 - curve.true_positives / curve.members
    nearest = np.argmin(missed**2 + (curve.false_positives / curve.non_members) ** 2)
    return probability >= ranking.thresholds[nearest], probability
