"""Membership inference from the target's loss.

The attacker knows a person's record and label, and can ask the target for its probability. They
also know who is a member among the other four fifths of the candidates.
"""

import numpy as np

from leaklab.attacks.trial import Trial
from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import FOLDS
from leaklab.scoring.line_forest import forest_probability
from leaklab.scoring.roc import Ranking, judge

CLIP = 1e-6
LOSS_EDGES = np.append(0, np.logspace(-2.3, 1.2, 36))


def attack(trial: Trial, target: Output, progress: Progress) -> Output:
    row_loss = -np.log(trial.confidence(target["probability"]).clip(CLIP, 1 - CLIP))
    loss, is_member = trial.per_candidate(row_loss).round(10), trial.is_member
    parts, guess = trial.splits(is_member), np.zeros(len(loss), dtype=bool)
    for k in range(FOLDS):
        known, asked = parts != k, parts == k
        if trial.forest:
            seed = derive_seed(trial.seed, "mia", k)
            odds = forest_probability(
                loss[known], is_member[known], loss[asked], seed, balanced=True
            )
            guess[asked] = odds > 0.5
        else:
            guess[asked] = -loss[asked] >= best_threshold(-loss[known], is_member[known])
    histogram = [np.histogram(loss[is_member == side], LOSS_EDGES)[0] for side in (1, 0)]
    return {
        **trial.bootstrap.accuracy("mia", is_member, guess, np.arange(len(loss)), parts),
        **judge("mia", trial, -row_loss),
        "loss_counts": np.array(histogram),
    }


def best_threshold(scores: Array, is_member: Array) -> float:
    """The one with the best balanced accuracy, halfway to the next lower score."""
    ranking = Ranking(scores, is_member)
    true, false = ranking.accused()
    return ranking.cut(int(np.argmax(true / true[-1] - false / false[-1])))
