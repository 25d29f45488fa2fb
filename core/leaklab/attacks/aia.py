"""Attribute inference from the target's prediction.

The attacker sees only the probability that the target gives a non-member. They have learnt how it
relates to the sensitive attribute from the other four fifths of the non-members.
"""

import numpy as np

from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import FOLDS
from leaklab.scoring.line_forest import forest_probability
from leaklab.scoring.measures import balanced_accuracy
from leaklab.scoring.roc import Ranking

LEAVES = (200, 20, 1)
GUESS_EDGES = np.linspace(0, 1, 101)


def attack(trial: Trial, target: Output, progress: Progress) -> Output:
    table, rows = trial.fold.table, trial.fold.test
    values, truth = target["probability"][rows], table.sensitive[rows]
    people = table.person_of_row[rows]
    parts = trial.splits(truth, people)
    plain, strong = np.zeros((2, len(rows)), dtype=bool)
    belief = np.zeros(len(rows))
    for k in range(FOLDS):
        progress(k / FOLDS, "")
        seed = derive_seed(trial.seed, "aia", k)
        asked, checked = parts == k, parts == (k + 1) % FOLDS
        validation = [
            balanced_accuracy(
                truth[checked], _guess(values, truth, ~asked & ~checked, leaf, seed)[0][checked]
            )
            for leaf in LEAVES
        ]
        chosen = LEAVES[np.nan_to_num(validation).argmax()]
        fitted = {leaf: _guess(values, truth, ~asked, leaf, seed) for leaf in {1, chosen}}
        plain[asked] = fitted[1][0][asked]
        strong[asked], belief[asked] = (found[asked] for found in fitted[chosen])
    histogram = [np.histogram(belief[truth == side].clip(0, 1), GUESS_EDGES)[0] for side in (1, 0)]
    return {
        **trial.bootstrap.accuracy("aia", truth, plain, people, parts),
        **trial.bootstrap.accuracy("aia_strong", truth, strong, people, parts),
        "guess_counts": np.array(histogram),
    }


def _guess(values: Array, truth: Array, known: Array, leaf: int, seed: int) -> tuple[Array, Array]:
    """Learn from the `known` rows; a guess and a probability for every row.

    The threshold is the point of the known rows' ROC curve that is nearest to perfection.
    """
    if len(np.unique(truth[known])) < 2:
        return np.zeros(len(values), dtype=bool), np.zeros(len(values))
    belief = forest_probability(values[known], truth[known], values, seed, leaf)
    ranking = Ranking(belief[known], truth[known])
    true, false = ranking.accused()
    nearest = np.argmin((1 - true / true[-1]) ** 2 + (false / false[-1]) ** 2)
    return belief >= ranking.thresholds[nearest], belief
