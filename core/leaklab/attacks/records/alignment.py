"""The compiled comparison of a synthetic person's rows with a real person's.

Importing this module loads Numba, so only a worker does.
"""

import numba
import numpy as np

from leaklab.utils.arrays import Array

PASSES = 3
"""Of aligning the rows, and then choosing how each column was changed."""
STRAY = 0.1
"""The chance that a row of a copied history does not come from the person at all."""


@numba.njit(cache=True)
def likelihoods(
    windows: Array,
    gains: Array,
    codes: Array,
    columns: Array,
    starts: Array,
    real_starts: Array,
    shortlists: Array,
) -> Array:
    """The log likelihood ratio that each synthetic person copies each one on their shortlist.

    windows: by synthetic row, column and nested window, the first code and the one past the last.
    gains: by synthetic row, column, kind of change, and the number of windows that hold a value.
    codes: by real row and column, the value's rank.
    columns: those to compare.
    starts, real_starts: where each person's rows begin, and where the last one's end.
    """
    found = np.zeros(shortlists.shape)
    for person in range(len(shortlists)):
        own = slice(starts[person], starts[person + 1])
        for k, real in enumerate(shortlists[person]):
            theirs = codes[real_starts[real] : real_starts[real + 1]]
            found[person, k] = _aligned(_levels(windows[own], theirs, columns), gains[own], columns)
    return found


@numba.njit(cache=True)
def _levels(windows: Array, codes: Array, columns: Array) -> Array:
    """By synthetic row, column and real row, the number of windows that hold the real value."""
    levels = np.zeros((len(windows), len(columns), len(codes)), np.uint8)
    for row in range(len(windows)):
        for c, j in enumerate(columns):
            for w in range(windows.shape[2]):
                low, high = windows[row, j, w, 0], windows[row, j, w, 1]
                for i in range(len(codes) if high > low else 0):
                    levels[row, c, i] += low <= codes[i, j] < high
    return levels


@numba.njit(cache=True)
def _aligned(levels: Array, gains: Array, columns: Array) -> float:
    """Give each synthetic row its best real row, and each column its best kind of change, in turn.

    A column that no kind of change explains was redrawn, and is ignored.
    """
    change, fit, total = np.zeros(len(columns), np.int64), np.zeros(levels.shape[2]), 0.0
    for _ in range(PASSES):
        sums, total = np.zeros((len(columns), gains.shape[2])), 0.0
        for row in range(len(levels)):
            fit[:] = 0
            for c, j in enumerate(columns):
                for i in range(len(fit) if change[c] >= 0 else 0):
                    fit[i] += gains[row, j, change[c], levels[row, c, i]]
            best = fit.argmax()
            total += np.log(STRAY + (1 - STRAY) * np.exp(min(fit[best], 500)) / len(fit))
            for c, j in enumerate(columns):
                for kind in range(sums.shape[1]):
                    sums[c, kind] += gains[row, j, kind, levels[row, c, best]]
        for c in range(len(columns)):
            change[c] = sums[c].argmax() if sums[c].max() > 0 else -1
    return total
