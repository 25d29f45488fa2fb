"""Evaluate the loss attack as the original study does: learn on four splits, score the fifth."""

import numpy as np

from leaklab.attacks.evaluators.ranking import evaluate_people
from leaklab.data.folds import FOLDS
from leaklab.metrics.bootstrap import Bootstrap, balanced_accuracy, p_value
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import Ranking
from leaklab.models.forest import attacker
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

LOSS_EDGES = np.append(0, np.logspace(-2.3, 1.2, 36))


def evaluate(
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
