"""Random forests of 100 fully grown trees, as scikit-learn defines them.

`histogram` and `one_feature` are LeakLab's own, compiled by Numba. `scikit` is scikit-learn's. They
are imported on use, so that a process loads only the library that it needs.
"""

import numpy as np

from leaklab.utils.arrays import Array

TREES = 100
DRAWN = 0.632
"""The expected share of distinct rows in a bootstrap, which scikit-learn's leaf size counts."""
SCIKIT_LEARN = "scikit-learn"
LIBRARIES = ("numba", "scikit-learn")


def round_votes(mean: Array, classes: int) -> Array:
    """Round the trees' mean, so that ties stay ties in whatever order votes were added."""
    if classes:
        return mean.round(12)
    fraction, exponent = np.frexp(mean)  # A number keeps twelve digits, however small it is.
    return np.ldexp(fraction.round(12), exponent)
