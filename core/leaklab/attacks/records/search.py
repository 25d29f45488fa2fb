"""The compiled search for the real rows that agree best with each synthetic row.

Importing this module loads Numba, so only a worker does.
"""

import numba
import numpy as np

from leaklab.utils.arrays import Array

_BLOCK = 128
_SPARSE = 24
"""A window that holds less than one row in this many is quicker to visit than to scan for."""


@numba.njit(cache=True)
def best_rows(
    codes: Array, order: Array, starts: Array, column: Array, windows: Array, best: Array
) -> None:
    """Fill each line of `best` with the real rows that earn the most from one line of `windows`.

    codes: by column and real row, the rank of its value among the column's distinct values.
    order, starts: by column, the real rows in order of code, and where each code begins.
    column: the column of each window.
    windows: by synthetic row and window, the first code, the code past the last, and the points
        that a real row earns for lying between them. A row's points must sum to less than 2**15.

    Only windows that differ from the previous line's are counted again, so sorted rows are quick.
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


@numba.njit(cache=True)
def earned(codes: Array, column: Array, windows: Array, weights: Array, real: Array) -> Array:
    """By layer of `weights`, synthetic row and neighbour, the weights of the windows they lie in.

    weights: by layer, synthetic row and window.
    real: each synthetic row's neighbours. The rest is as for `best_rows`, without the points.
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


@numba.njit(cache=True)
def _exchange(points: Array, codes: Array, old: Array, new: Array) -> None:
    """Unsigned differences make each test one comparison, which the compiler vectorises."""
    code, nothing = codes.dtype.type, np.int16(0)
    old_low, old_width, lost = code(old[0]), code(old[1] - old[0]), np.int16(old[2])
    new_low, new_width, won = code(new[0]), code(new[1] - new[0]), np.int16(new[2])
    for i in range(len(points)):
        gain = won if code(codes[i] - new_low) < new_width else nothing
        loss = lost if code(codes[i] - old_low) < old_width else nothing
        points[i] += gain - loss


@numba.njit(cache=True)
def _select(points: Array, peaks: Array, leading: Array, best: Array) -> None:
    """The rows with the most points, best first. The blocks' peaks rule most rows out unread."""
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


@numba.njit(cache=True, inline="always")
def _insert(leading: Array, best: Array, value: int, position: int) -> None:
    k = len(leading) - 1
    while k and leading[k - 1] < value:
        leading[k], best[k] = leading[k - 1], best[k - 1]
        k -= 1
    leading[k], best[k] = value, position
