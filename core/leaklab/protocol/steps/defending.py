"""The defence stage: the target's probabilities pass through a mechanism before they are seen."""

from collections.abc import Sequence

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import Fold
from leaklab.runs.tasks import resolve


def defend(
    fold: Fold,
    defence: str,
    seed: int,
    target: Output,
    progress: Progress,
    references: Sequence[Output] = (),
) -> Output:
    """Fit the mechanism on spare rows, and release the target's probabilities through it.

    Given `references`, release theirs instead: an attacker who knows the defence would do the same.
    """
    table = fold.table
    # The first spare rows are the ones that `disjoint` trains its target on.
    spare = fold.spare[min(len(fold.others), len(fold.spare) // 2) :]
    scores = target["probability"][spare]
    mechanism = resolve(defence)(scores, table.sensitive[spare], table.labels[spare], seed)

    def release(probability: Array, *stage: str | int) -> Array:
        rows, released = ~np.isnan(probability), probability.copy()
        rng = np.random.default_rng(derive_seed(seed, *stage))
        released[rows] = mechanism(probability[rows], table.sensitive[rows], rng)
        return released

    if not references:
        return {"probability": release(target["probability"], "target")}
    released = [release(one["probability"], "reference", k) for k, one in enumerate(references)]
    return {"probability": np.array(released)}
