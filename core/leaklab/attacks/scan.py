"""The compiled scan of a table for the rows near each point.

Importing this module loads Numba, so only a worker does.
"""

import numba
import numpy as np

from leaklab.utils.arrays import Array

TILE = 4_096
"""Rows that are compared with every point while they are in the processor's cache."""
_STRIP = 64
_REACH = 20
"""In bandwidths past the closest row. A row that is farther off adds nothing to a density."""


@numba.njit(cache=True)
def scan_tile(
    points: tuple[Array, Array],
    rows: tuple[Array, Array],
    shares: Array,
    bandwidth: float,
    closest: Array,
    mass: Array,
) -> None:
    """Bring `closest` and `mass` up to date with some more rows.

    points: their codes and their numbers, by point and column.
    rows: the same, by column and row. A distance is the number of codes that differ, plus half of
        the numbers' squared differences.
    closest: each point's least distance.
    mass: its sum of share * exp((closest - distance) / bandwidth), if the bandwidth is not 0.
    """
    differing, distances = np.zeros(len(shares), rows[0].dtype), np.zeros(len(shares), np.float32)
    for point in range(len(closest)):
        _measure(points[0][point], points[1][point], rows, differing, distances)
        least, total = closest[point], mass[point]
        for start in range(0, len(shares), _STRIP):
            strip = distances[start : start + _STRIP]
            limit, within = np.float32(least + _REACH * bandwidth), np.int32(0)
            for i in range(len(strip)):
                within |= np.int32(strip[i] < limit)
            if within:
                nearest = min(least, _smallest(strip))
                if bandwidth:
                    total *= np.exp((nearest - least) / bandwidth) if nearest < least else 1.0
                    total += _kernel_sum(strip, shares[start : start + _STRIP], nearest, bandwidth)
                least = nearest
        closest[point], mass[point] = least, total


@numba.njit(cache=True, inline="always")
def _smallest(distances: Array) -> float:
    """Floats that are not negative sort as their bits do, and a loop over those is vectorised."""
    bits, least = distances.view(np.int32), np.int32(2**31 - 1)
    for i in range(len(bits)):
        least = min(least, bits[i])
    return float(np.int32(least).view(np.float32))


@numba.njit(cache=True, fastmath=True)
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


@numba.njit(cache=True)
def _measure(
    codes: Array, numbers: Array, rows: tuple[Array, Array], differing: Array, distances: Array
) -> None:
    """A column at a time and in the narrowest types, so that the compiler vectorises each loop."""
    for i in range(len(differing)):
        differing[i] = 0
    for j in range(len(codes)):
        column, own = rows[0][j], codes[j]
        for i in range(len(differing)):
            differing[i] += column[i] != own
    for i in range(len(distances)):
        distances[i] = differing[i]
    for j in range(len(numbers)):
        values, value = rows[1][j], numbers[j]
        for i in range(len(distances)):
            gap = values[i] - value
            distances[i] += gap * gap * np.float32(0.5)
