"""The compiled inner loops of the attacks on the synthetic table.

Importing this module loads Numba, so the attacks import it only when they run, in a worker process.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from leaklab.models.jit import OPTIONS, compiled, inlined, kernel
from leaklab.utils.arrays import Array

# Cross-tabulation, for `marginals` and `column_search`.

_HASH = np.uint64(0x9E3779B97F4A7C15)
"""Knuth's multiplicative hash."""


class Cells(NamedTuple):
    """A cross-tabulation of the candidates and the synthetic rows.

    A cell is a combination of values that some candidate has. Cells are numbered from 1, as codes
    are, so they can be cross-tabulated with a further column. Cell 0 takes the synthetic rows that
    match no candidate.

    of_row: each row's cell number.
    real: the number of candidates in each cell.
    synthetic: the total weight of the synthetic rows in each cell.
    """

    of_row: Array
    real: Array
    synthetic: Array


@compiled
def count_cells(first: Array, second: Array, weights: Array) -> Cells:
    """Cross-tabulate two arrays of uint32 codes from 1: the candidates', then the synthetic rows'.

    `weights` has a value for each synthetic row.
    """
    size, width = len(first) - len(weights), _code_count(second)
    possible = _code_count(first) * width
    bits = np.uint64(max(16, np.log2(size) + 3))
    capacity = np.uint64(1) << bits
    cell, found = np.empty(len(first), np.uint32), np.uint32(0)
    if possible <= capacity:  # Every combination has a slot of its own.
        slots = np.zeros(possible, np.uint32)
        for i in range(size):
            key = first[i] * width + second[i]
            if not slots[key]:
                slots[key] = found = np.uint32(found + 1)
            cell[i] = slots[key]
        for k in range(len(weights)):
            row = np.uint64(size + k)
            cell[row] = slots[first[row] * width + second[row]]
    else:  # A hash table with linear probing.
        slots, keys = np.zeros(capacity, np.uint32), np.empty(size + 1, np.uint64)
        for i in range(len(first)):
            key = first[i] * width + second[i]
            slot = key * _HASH >> np.uint64(64) - bits
            while slots[slot] and keys[slots[slot]] != key:
                slot = (slot + np.uint64(1)) & (capacity - np.uint64(1))
            if i < size and not slots[slot]:
                slots[slot] = found = np.uint32(found + 1)
                keys[found] = key
            cell[i] = slots[slot]
    real, synthetic, synthetic_cell = np.zeros(found + 1), np.zeros(found + 1), cell[size:]
    for i in range(size):
        real[cell[i]] += 1
    for k in range(len(weights)):
        synthetic[synthetic_cell[k]] += weights[k]
    return Cells(cell, real, synthetic)


@compiled
def _code_count(codes: Array) -> np.uint64:
    """One more than the largest code. Unlike Numba's `max`, this loop is vectorised."""
    largest = np.uint32(0)
    for i in range(len(codes)):
        largest = max(largest, codes[i])
    return np.uint64(largest + 1)


@compiled
def add_by_cell(totals: Array, values: Array, cell: Array) -> None:
    """`totals += values[cell]` for the candidates' rows, without the temporary array."""
    for i in range(len(totals)):
        totals[i] += values[cell[i]]


@compiled
def correlations(first: Array, codes: Array, weights: Array, membership: Array) -> Array:
    """Cross-tabulate `first` with each row of `codes`, and rate how well each predicts membership.

    A rating is the correlation of membership with the log ratio of synthetic to real counts in a
    candidate's cell. `membership` must be standardised.
    """
    found, size = np.zeros(len(codes)), len(membership)
    for j in range(len(codes)):
        cell, real, synthetic = count_cells(first, codes[j], weights)
        ratio = np.log((synthetic + 0.5) / (real + 0.5))
        variance = (real * ratio**2).sum() / size - ((real * ratio).sum() / size) ** 2
        covariance = 0.0
        for i in range(size):
            covariance += ratio[cell[i]] * membership[i]
        found[j] = covariance / size / np.sqrt(variance) if variance > 1e-12 else 0.0
    return found


# Distances and kernel densities, for `distances`.

STRIP = 256
"""The rows in a sub-batch, which is skipped if its categories alone put every row too far away."""
_CUTOFF = 20
"""A density ignores rows that are over this many bandwidths farther than the closest."""
_vectorised: Any = numba.njit(fastmath=True, **OPTIONS)
"""A Numba decorator that lets floats be added or compared in any order, so loops vectorise."""


@kernel
def scan_tile(
    points: tuple[Array, Array],
    rows: tuple[Array, Array],
    shares: Array,
    bandwidth: float,
    closest: Array,
    mass: Array,
    scratch: tuple[Array, Array],
) -> None:
    """Update each point's `closest` and `mass` in place with one more batch of rows.

    A distance is the number of codes that differ, plus half the sum of the numbers' squared
    differences.

    points: category codes and numbers, each of shape (points, columns).
    rows: category codes and numbers, each of shape (columns, rows).
    closest: each point's smallest distance so far.
    mass: each point's sum of share * exp((closest - distance) / bandwidth), if the bandwidth is not
        0.
    scratch: two work buffers, of one code for each row and of `STRIP` float32 values.
    """
    differing, strip = scratch
    for point in range(len(closest)):
        _count_differing(points[0][point], rows[0], differing)
        least, total = closest[point], mass[point]
        for start in range(0, len(shares), STRIP):
            part, limit = slice(start, start + STRIP), least + _CUTOFF * bandwidth
            if _smallest(differing[part]) >= limit:
                continue
            distances = strip[: len(differing[part])]
            _fill_distances(points[1][point], rows[1], start, differing[part], distances)
            own = np.float64(_smallest(distances))
            if own < limit:
                nearest = min(least, own)
                if bandwidth:
                    total *= np.exp((nearest - least) / bandwidth) if nearest < least else 1.0
                    total += _kernel_sum(distances, shares[part], nearest, bandwidth)
                least = nearest
        closest[point], mass[point] = least, total


@_vectorised
def _smallest(values: Array) -> Any:
    least = values[0]
    for i in range(len(values)):
        least = values[i] if values[i] < least else least
    return least


@_vectorised
def _kernel_sum(distances: Array, shares: Array, least: float, bandwidth: float) -> float:
    """The sum of share * exp((least - distance) / bandwidth).

    The exponential is the 32nd power of a Taylor series, which the compiler can vectorise.
    """
    f = np.float32
    total, scale, floor = f(0), f(1 / (32 * bandwidth)), f(-_CUTOFF / 32)
    for i in range(len(distances)):
        x = (f(least) - distances[i]) * scale
        higher_terms = f(1 / 6) + x * (f(1 / 24) + x * f(1 / 120))
        root = f(1) + x * (f(1) + x * (f(1 / 2) + x * higher_terms))
        power = root if x > floor else f(0)
        for _ in range(5):
            power *= power
        total += shares[i] * power
    return float(total)


@inlined
def _count_differing(own: Array, codes: Array, differing: Array) -> None:
    """Count, for each row, the columns whose code differs from the point's `own`.

    The loops use the narrowest type and no branches, so that the compiler vectorises them.
    """
    for i in range(len(differing)):
        differing[i] = 0
    for j in range(0, len(own) - 1, 2):
        first, second, a, b = codes[j], codes[j + 1], own[j], own[j + 1]
        for i in range(len(differing)):
            differing[i] += (first[i] != a) + (second[i] != b)
    if len(own) % 2:
        first, a = codes[-1], own[-1]
        for i in range(len(differing)):
            differing[i] += first[i] != a


@inlined
def _fill_distances(
    own: Array, numbers: Array, start: int, differing: Array, distances: Array
) -> None:
    for i in range(len(distances)):
        distances[i] = differing[i]
    for j in range(len(own)):
        values, value = numbers[j][start:], own[j]
        for i in range(len(distances)):
            gap = values[i] - value
            distances[i] += gap * gap * np.float32(0.5)


# The search for each synthetic row's most similar real rows, for `linkage`.

_BLOCK = 128
"""The search for the best rows skips this many at once if their maximum is low."""
_SPARSE = 24
"""If under one row in this many enters or leaves a window, update only those rows."""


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
    top_points = np.zeros(best.shape[1], np.int16)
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
                _move_window(points, codes[j], old, new)
        before = windows[row]
        _select_best(points, peaks, top_points, best[row])


@compiled
def neighbour_weights(
    codes: Array, column: Array, windows: Array, weights: Array, real: Array
) -> Array:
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
def _move_window(points: Array, codes: Array, old: Array, new: Array) -> None:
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
def _select_best(points: Array, peaks: Array, top_points: Array, best: Array) -> None:
    """Find the rows with the most points, best first. Blocks with a low maximum are skipped."""
    for k in range(len(top_points)):
        top_points[k] = -1
    for b in range(len(peaks)):
        block, peak = points[b * _BLOCK : (b + 1) * _BLOCK], np.int16(0)
        for i in range(len(block)):
            peak = max(peak, block[i])
        peaks[b] = peak
        if peak > top_points[-1]:
            _insert(top_points, best, int(peak), b)
    floor = max(top_points[-1] - 1, -1)
    for k in range(len(top_points)):
        top_points[k] = floor
    for b in range(len(peaks)):
        if peaks[b] > floor:
            block = points[b * _BLOCK : (b + 1) * _BLOCK]
            for i in range(len(block)):
                if block[i] > floor:
                    _insert(top_points, best, block[i], b * _BLOCK + i)
                    floor = top_points[-1]


@inlined
def _insert(top_points: Array, best: Array, value: int, position: int) -> None:
    """Insert a value into the descending `top_points`, and its position likewise into `best`."""
    k = len(top_points) - 1
    while k and top_points[k - 1] < value:
        top_points[k], best[k] = top_points[k - 1], best[k - 1]
        k -= 1
    top_points[k], best[k] = value, position


# The alignment of two people's rows, for `histories`.

_PASSES = 3
"""How many times `_align` alternates between matching rows and modelling each column's change."""
_STRAY = 0.1
"""The chance that a row of a copied history does not come from the person at all."""


@compiled
def history_log_ratios(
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
            levels = _window_counts(windows[own], theirs, columns)
            found[person, k] = _align(levels, gains[own], columns)
    return found


@compiled
def _window_counts(windows: Array, codes: Array, columns: Array) -> Array:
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
def _align(levels: Array, gains: Array, columns: Array) -> float:
    """Align a synthetic history with a real one, and return the log likelihood ratio of a copy.

    It alternates between giving each synthetic row its best real row, and each column its best kind
    of change. A column that no kind of change explains counts as redrawn, and is ignored.
    """
    change, fit, total = np.zeros(len(columns), np.int64), np.zeros(levels.shape[2]), 0.0
    for _ in range(_PASSES):
        sums, total = np.zeros((len(columns), gains.shape[2])), 0.0
        for row in range(len(levels)):
            fit[:] = 0
            for c, j in enumerate(columns):
                for i in range(len(fit) if change[c] >= 0 else 0):
                    fit[i] += gains[row, j, change[c], levels[row, c, i]]
            best = fit.argmax()
            total += np.log(_STRAY + (1 - _STRAY) * np.exp(min(fit[best], 500)) / len(fit))
            for c, j in enumerate(columns):
                for kind in range(sums.shape[1]):
                    sums[c, kind] += gains[row, j, kind, levels[row, c, best]]
        for c in range(len(columns)):
            change[c] = sums[c].argmax() if sums[c].max() > 0 else -1
    return total
