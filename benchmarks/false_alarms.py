"""How often each test calls two arms different at p < 0.01, when they differ only by chance."""

from itertools import combinations

import numpy as np
from joblib import Parallel, delayed

from benchmarks.measuring import report
from leaklab.attacks import evaluators
from leaklab.data.folds import Fold, outer_folds
from leaklab.data.stored import shipped_table
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.labels import label_of
from leaklab.metrics.statistics import ALPHA, NO_BOOTSTRAP, Estimate, anova
from leaklab.models.targets import FOREST, Model
from leaklab.utils.arrays import Array

ARMS, N, REPEATS = 20, 1000, 20


def main() -> None:
    folds = outer_folds(shipped_table("acs-ma-2018"), N, 0)
    for name, shared in {"Shared members, as in a study": True, "Different members": False}.items():
        arms = Parallel(n_jobs=-1)(delayed(_arm)(folds, seed, shared) for seed in range(ARMS))
        pairs = list(combinations(arms, 2))
        by_anova = sum(anova([a.ravel(), b.ravel()])[1] < ALPHA for a, b in pairs)
        paired = sum(Estimate.from_folds((a - b).mean(1)).p_not_zero() < ALPHA for a, b in pairs)
        report(name, f"ANOVA {by_anova}, paired {paired}, of {len(pairs)} pairs", "1%")


def _arm(folds: list[Fold], seed: int, shared: bool) -> Array:
    """The MIA scores of real data, by fold and split, with a forest seed of its own."""
    scores = []
    for number, fold in enumerate(folds):
        own_seed = seed * len(folds) + number
        if not shared:
            training = np.random.default_rng(own_seed).permutation(fold.training)
            fold = Fold(fold.table, training, fold.test, N)
        table, candidates = fold.table, Candidates(fold, number)
        members, asked = table.values[fold.members], table.values[candidates.rows]
        model = Model(FOREST, own_seed, False, {"forest": "leaklab"})
        prediction = model.predict(table, members, np.full(N, REPEATS), asked)
        attack = {"scores": -label_of(table).loss(asked[:, -1], prediction)}
        evaluated = evaluators.evaluate_loss(
            "mia", candidates, attack, NO_BOOTSTRAP, lambda *_: None
        )
        scores.append(evaluated["score:mia"])
    return np.array(scores)
