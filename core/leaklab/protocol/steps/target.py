"""The target step: fit a model on a synthetic table, and ask it about real people."""

import numpy as np

from leaklab.base.arrays import Output, Progress
from leaklab.data.folds import Fold
from leaklab.models.targets import Model


def fit_target(
    fold: Fold, everyone: bool, model: Model, synthetic: Output, progress: Progress
) -> Output:
    """`prediction` is by table row: for the members and non-members, or else for `everyone`."""
    values = fold.table.values
    rows = np.arange(len(values)) if everyone else np.concatenate([fold.members, fold.test])
    found = model.predict(fold.table, synthetic["rows"], synthetic["counts"], values[rows])
    prediction = np.full((len(values), found.shape[1]), np.nan)
    prediction[rows] = found
    return {"prediction": prediction}
