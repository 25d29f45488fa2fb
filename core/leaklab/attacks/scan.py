"""The compiled scan of a table for the rows near each point.

Importing this module loads Numba, so only a worker does.
"""

from typing import Any

import numba
import numpy as np

from leaklab.models.forest.compiled import inlined, kernel
from leaklab.utils.arrays import Array

TILE = 4_096
"""Rows that are compared with every point while they are in the processor's cache."""
STRIP = 256
"""Rows whose numbers are skipped together, if their categories alone put them all too far off."""
_REACH = 20
"""In bandwidths past the closest row. A row that is farther off adds nothing to a density."""
_vectorised: Any = numba.njit(fastmath=True, error_model="numpy", _nrt=False)
"""For a loop that adds or compares floats in any order."""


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
    """Bring `closest` and `mass` up to date with some more rows.

    points: their codes and their numbers, by point and column.
    rows: the same, by column and row. A distance is the number of codes that differ, plus half of
        the numbers' squared differences.
    closest: each point's least distance.
    mass: its sum of share * exp((closest - distance) / bandwidth), if the bandwidth is not 0.
    scratch: room for a code for each row, and for a `STRIP` of float32.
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
