"""Evaluate attribute inference: learn from four fifths of the non-members, score the fifth."""

import numpy as np

from leaklab.data.folds import FOLDS
from leaklab.data.schema import NO_CLASS, Table
from leaklab.metrics.bootstrap import Bootstrap, balanced_accuracy, unmeasured
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import Ranking
from leaklab.models.forest import attacker
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

LEAVES = (200, 20, 1)
"""The leaf sizes among which the tuned attack chooses. The original attack uses 1."""
GUESS_EDGES = np.linspace(0, 1, 101)
MIN_PEOPLE = FOLDS
"""The fewest non-members that a group needs to be scored: one for each cross-validation fold."""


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
