"""The defence step: the target's probabilities pass through a mechanism before they are seen."""

from collections.abc import Sequence

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import Fold
from leaklab.release.defences import Defence


def defend(
    fold: Fold,
    defence: Defence,
    seed: int,
    target: Output,
    progress: Progress,
    references: Sequence[Output] = (),
) -> Output:
    """Fit the mechanism on spare rows, and release the target's probabilities through it.

    Given `references`, release theirs instead: an attacker who knows the defence would do the same.
    """
    table = fold.table
    # The first spare rows are the ones that a control of other people trains its target on.
    spare = fold.spare[min(len(fold.others), len(fold.spare) // 2) :]
    scores = target["prediction"][spare, 0]
    mechanism = defence.fit(scores, table.sensitive[spare], table.labels[spare], seed)

    def release(prediction: Array, *stage: str | int) -> Array:
        rows, released = ~np.isnan(prediction[:, 0]), prediction.copy()
        rng = np.random.default_rng(derive_seed(seed, *stage))
        released[rows, 0] = mechanism(prediction[rows, 0], table.sensitive[rows], rng)
        return released

    if not references:
        return {"prediction": release(target["prediction"], "target")}
    released = [release(one["prediction"], "reference", k) for k, one in enumerate(references)]
    return {"prediction": np.array(released)}
