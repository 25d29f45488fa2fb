"""Numba kernels for nearest-row distances and kernel densities, used by DCR and DOMIAS.

Importing this module loads Numba, so only worker processes import it.
"""

from typing import Any

import numba
import numpy as np

from leaklab.models.jit import OPTIONS, inlined, kernel
from leaklab.utils.arrays import Array

TILE = 4_096
"""How many rows are compared with every point in one batch, small enough for the CPU cache."""
STRIP = 256
"""The rows in a sub-batch, which is skipped if its categories alone put every row too far away."""
_REACH = 20
"""The density's cut-off: rows over this many bandwidths farther than the closest are ignored."""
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
            part, limit = slice(start, start + STRIP), least + _REACH * bandwidth
            if _smallest(differing[part]) >= limit:
                continue
            distances = strip[: len(differing[part])]
            _measure(points[1][point], rows[1], start, differing[part], distances)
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
    total, scale, floor = f(0), f(1 / (32 * bandwidth)), f(-_REACH / 32)
    for i in range(len(distances)):
        x = (f(least) - distances[i]) * scale
        root = f(1) + x * (
            f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * (f(1 / 24) + x * f(1 / 120))))
        )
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
def _measure(own: Array, numbers: Array, start: int, differing: Array, distances: Array) -> None:
    for i in range(len(distances)):
        distances[i] = differing[i]
    for j in range(len(own)):
        values, value = numbers[j][start:], own[j]
        for i in range(len(distances)):
            gap = values[i] - value
            distances[i] += gap * gap * np.float32(0.5)
