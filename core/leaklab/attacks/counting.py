"""Numba kernels that count the candidates and synthetic rows with each combination of values.

A column is an array of integer codes from 1: the candidates' rows first, then the synthetic ones. A
combination that some candidate has is a cell. Cells are numbered from 1 too, so a cell number is
itself a code and can be combined with a further column. Cell 0 takes the synthetic rows that match
no candidate.

Importing this module loads Numba, so only worker processes import it.
"""

from typing import NamedTuple

import numpy as np

from leaklab.models.jit import compiled
from leaklab.utils.arrays import Array

_SCATTER = np.uint64(0x9E3779B97F4A7C15)
"""Knuth's multiplicative hash."""


class Cells(NamedTuple):
    """A cross-tabulation of the candidates and the synthetic rows.

    of_row: each row's cell number.
    real: the number of candidates in each cell.
    made: the total weight of the synthetic rows in each cell.
    """

    of_row: Array
    real: Array
    made: Array


@compiled
def count_cells(first: Array, second: Array, weights: Array) -> Cells:
    """Cross-tabulate two arrays of uint32 codes. `weights` has a value for each synthetic row."""
    size, width = len(first) - len(weights), _code_count(second)
    possible = _code_count(first) * width
    bits = np.uint64(max(16, np.log2(size) + 3))
    room = np.uint64(1) << bits
    cell, found = np.empty(len(first), np.uint32), np.uint32(0)
    if possible <= room:  # Every combination has a slot of its own.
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
        slots, keys = np.zeros(room, np.uint32), np.empty(size + 1, np.uint64)
        for i in range(len(first)):
            key = first[i] * width + second[i]
            slot = key * _SCATTER >> np.uint64(64) - bits
            while slots[slot] and keys[slots[slot]] != key:
                slot = (slot + np.uint64(1)) & (room - np.uint64(1))
            if i < size and not slots[slot]:
                slots[slot] = found = np.uint32(found + 1)
                keys[found] = key
            cell[i] = slots[slot]
    real, made, synthetic = np.zeros(found + 1), np.zeros(found + 1), cell[size:]
    for i in range(size):
        real[cell[i]] += 1
    for k in range(len(weights)):
        made[synthetic[k]] += weights[k]
    return Cells(cell, real, made)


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
        cell, real, made = count_cells(first, codes[j], weights)
        ratio = np.log((made + 0.5) / (real + 0.5))
        variance = (real * ratio**2).sum() / size - ((real * ratio).sum() / size) ** 2
        covariance = 0.0
        for i in range(size):
            covariance += ratio[cell[i]] * membership[i]
        found[j] = covariance / size / np.sqrt(variance) if variance > 1e-12 else 0.0
    return found
