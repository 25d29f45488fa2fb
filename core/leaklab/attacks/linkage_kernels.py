"""The compiled loops of record linkage: finding the best real rows, and aligning histories.

Importing this module loads Numba, so only worker processes import it.
"""

import numpy as np

from leaklab.models.jit import compiled, inlined
from leaklab.utils.arrays import Array

_BLOCK = 128
_SPARSE = 24
"""If under one row in this many enters or leaves a window, update only those rows."""
PASSES = 3
"""How many times `_aligned` alternates between matching rows and modelling each column's change."""
STRAY = 0.1
"""The chance that a row of a copied history does not come from the person at all."""


@compiled
def best_rows(
    codes: Array, order: Array, starts: Array, column: Array, windows: Array, best: Array
) -> None:
    """For each synthetic row i, fill `best[i]` with the real rows that score the most points.

    codes: shape (columns, real rows). Each value's rank among its column's distinct values.
    order, starts: for each column, the real rows sorted by code, and where each code begins.
    column: the column of each window.
    windows: shape (synthetic rows, windows, 3). A window is a range of codes (first, past the last)
        and the points that a real row scores for lying in it. A row's points must sum to less than
        2**15.

    Only windows that differ from the previous synthetic row's are recounted, so sorted rows are
    quick.
    """
    points = np.zeros(codes.shape[1], np.int16)
    peaks = np.zeros((len(points) + _BLOCK - 1) // _BLOCK, np.int16)
    leading = np.zeros(best.shape[1], np.int16)
    before = np.zeros(windows.shape[1:], windows.dtype)
    for row in range(len(windows)):
        for k in range(len(column)):
            old, new, j = before[k], windows[row, k], column[k]
            if old[0] == new[0] and old[1] == new[1] and old[2] == new[2]:
                continue
            leaving = order[j, starts[j, old[0]] : starts[j, old[1]]]
            entering = order[j, starts[j, new[0]] : starts[j, new[1]]]
            if (len(leaving) + len(entering)) * _SPARSE < len(points):
                for i in leaving:
                    points[i] -= old[2]
                for i in entering:
                    points[i] += new[2]
            else:
                _exchange(points, codes[j], old, new)
        before = windows[row]
        _select(points, peaks, leading, best[row])


@compiled
def earned(codes: Array, column: Array, windows: Array, weights: Array, real: Array) -> Array:
    """Sum the weights of the windows that each neighbouring real row lies in.

    The result has shape (models of copying, synthetic rows, neighbours).

    weights: shape (models of copying, synthetic rows, windows).
    real: the indices of each synthetic row's neighbours.
    codes, column, windows: as for `best_rows`, but the windows have no points.
    """
    found = np.zeros((len(weights), *real.shape), np.float32)
    inside = np.zeros(real.shape[1], np.float32)
    for row in range(len(real)):
        for k in range(len(column)):
            own, low, high = codes[column[k]], windows[row, k, 0], windows[row, k, 1]
            for i in range(len(inside)):
                code = own[np.uint64(real[row, i])]
                inside[i] = (low <= code) & (code < high)
            for layer in range(len(weights)):
                weight, sums = weights[layer, row, k], found[layer, row]
                for i in range(len(inside)):
                    sums[i] += inside[i] * weight
    return found


@inlined
def _exchange(points: Array, codes: Array, old: Array, new: Array) -> None:
    """Take the points of the `old` window away, and add those of the `new` one.

    Unsigned differences make each test one comparison, which the compiler vectorises.
    """
    code, nothing = codes.dtype.type, np.int16(0)
    old_low, old_width, lost = code(old[0]), code(old[1] - old[0]), np.int16(old[2])
    new_low, new_width, won = code(new[0]), code(new[1] - new[0]), np.int16(new[2])
    for i in range(len(points)):
        gain = won if code(codes[i] - new_low) < new_width else nothing
        loss = lost if code(codes[i] - old_low) < old_width else nothing
        points[i] += gain - loss


@inlined
def _select(points: Array, peaks: Array, leading: Array, best: Array) -> None:
    """Find the rows with the most points, best first. Blocks with a low maximum are skipped."""
    for k in range(len(leading)):
        leading[k] = -1
    for b in range(len(peaks)):
        block, peak = points[b * _BLOCK : (b + 1) * _BLOCK], np.int16(0)
        for i in range(len(block)):
            peak = max(peak, block[i])
        peaks[b] = peak
        if peak > leading[-1]:
            _insert(leading, best, int(peak), b)
    floor = max(leading[-1] - 1, -1)
    for k in range(len(leading)):
        leading[k] = floor
    for b in range(len(peaks)):
        if peaks[b] > floor:
            block = points[b * _BLOCK : (b + 1) * _BLOCK]
            for i in range(len(block)):
                if block[i] > floor:
                    _insert(leading, best, block[i], b * _BLOCK + i)
                    floor = leading[-1]


@inlined
def _insert(leading: Array, best: Array, value: int, position: int) -> None:
    k = len(leading) - 1
    while k and leading[k - 1] < value:
        leading[k], best[k] = leading[k - 1], best[k - 1]
        k -= 1
    leading[k], best[k] = value, position


@compiled
def likelihoods(
    windows: Array,
    gains: Array,
    codes: Array,
    columns: Array,
    starts: Array,
    real_starts: Array,
    shortlists: Array,
) -> Array:
    """The log likelihood ratio that each synthetic person copies each shortlisted real person.

    windows: shape (synthetic rows, columns, nested windows, 2). Each window's first code, and the
        code past its last.
    gains: log likelihood ratios, indexed by synthetic row, column, kind of change, and the number
        of windows that contain the real value.
    codes: shape (real rows, columns). Each value's rank in its column.
    columns: the indices of the columns to compare.
    starts, real_starts: where each synthetic or real person's rows begin, and where the last
        person's end.
    """
    found = np.zeros(shortlists.shape)
    for person in range(len(shortlists)):
        own = slice(starts[person], starts[person + 1])
        for k, real in enumerate(shortlists[person]):
            theirs = codes[real_starts[real] : real_starts[real + 1]]
            found[person, k] = _aligned(_levels(windows[own], theirs, columns), gains[own], columns)
    return found


@compiled
def _levels(windows: Array, codes: Array, columns: Array) -> Array:
    """Count the windows that hold each real value. Shape (synthetic rows, columns, real rows)."""
    levels = np.zeros((len(windows), len(columns), len(codes)), np.uint8)
    for row in range(len(windows)):
        for c, j in enumerate(columns):
            for w in range(windows.shape[2]):
                low, high = windows[row, j, w, 0], windows[row, j, w, 1]
                for i in range(len(codes) if high > low else 0):
                    levels[row, c, i] += low <= codes[i, j] < high
    return levels


@compiled
def _aligned(levels: Array, gains: Array, columns: Array) -> float:
    """Align a synthetic history with a real one, and return the log likelihood ratio of a copy.

    It alternates between giving each synthetic row its best real row, and each column its best kind
    of change. A column that no kind of change explains counts as redrawn, and is ignored.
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
