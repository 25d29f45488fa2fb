"""The synthetic row that is most like a given person. It is quick, and needs no compiled code."""

from collections.abc import Sequence

import numpy as np

from leaklab.attacks.records.agreement import SEARCH, Agreement
from leaklab.base.arrays import Array
from leaklab.data.schema import Column


def closest_twins(columns: Sequence[Column], people: Array, synthetic: Array) -> Array:
    """For each of a few coded rows, the synthetic row that shares the rarest values with it."""
    agreement = Agreement(columns, synthetic.astype(float), np.ones(len(synthetic)))
    windows = agreement.windows(people.astype(float))
    closest = []
    for low, high, weights in zip(*windows[:2], agreement.weights(windows, SEARCH), strict=True):
        earned = np.zeros(len(synthetic))
        for k, j in enumerate(agreement.column):
            earned += weights[k] * ((agreement.codes[j] >= low[k]) & (agreement.codes[j] < high[k]))
        closest.append(earned.argmax())
    return synthetic[closest].astype(float)
