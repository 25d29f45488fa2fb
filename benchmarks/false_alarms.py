"""How often each test calls two arms different at p < 0.01, when they differ only by chance."""

from itertools import combinations

import numpy as np
from joblib import Parallel, delayed
from leaklab.attacks.trial import Trial

from benchmarks.measuring import report
from leaklab.attacks import mia
from leaklab.base.arrays import Array
from leaklab.data.folds import Fold, outer_folds
from leaklab.data.shipped import shipped_table
from leaklab.models.targets import predict
from leaklab.scoring.metrics import ALPHA
from leaklab.scoring.statistics import Estimate, anova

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
        values = fold.table.values
        made = {"rows": values[fold.members], "counts": np.full(N, REPEATS)}
        trial, probability = Trial(fold, number), np.zeros(len(values))
        probability[trial.rows] = predict(fold, "forest", False, made, values[trial.rows], own_seed)
        scores.append(mia.attack(trial, {"probability": probability}, lambda *_: None)["score:mia"])
    return np.array(scores)
