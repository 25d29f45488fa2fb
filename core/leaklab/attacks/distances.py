"""Distances between candidates and a table. No matrix of them is ever held."""

from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from leaklab.attacks.base import AttackInput, Workload
from leaklab.data.schema import Column, row_numbers
from leaklab.utils.arrays import Array

CAVEAT = (
    "A good distance or density score is no proof of privacy: a table can sit far from every "
    "member and still give them away to another attack."
)
WILD = 3
"""A number this many standard deviations outside the candidates' range counts as missing."""
NEAR = 0.5
"""In standard deviations. A column is broken if it has nothing this near to most candidates."""


def seconds(work: Workload) -> float:
    return 0.1 + work.candidates * work.synthetic * (3e-10 + 3e-11 * work.columns)


def memory(work: Workload) -> float:
    return 3e8 + 24 * work.columns * work.synthetic


class Nearness(NamedTuple):
    """For each candidate, the distance to the closest row, and the log of a kernel density."""

    closest: Array
    log_density: Array


class Space:
    """The columns in which the synthetic table can be near the candidates at all.

    Distances are squared and halved, so that one differing category counts 1. Numbers are scaled
    on the whole table, which treats members and non-members alike. A missing one is the mean, and
    differs from any other by a category.
    """

    def __init__(self, evidence: AttackInput) -> None:
        self._columns, self._scaling = evidence.columns, evidence.scaling
        first, self._number = row_numbers(evidence.candidates)
        real = self._standardised(evidence.candidates[first])
        self._low, self._high = np.fmin.reduce(real) - WILD, np.fmax.reduce(real) + WILD
        self._used = _unbroken(self._columns, real, self._tamed(evidence.synthetic))
        sizes = [len(column.categories) for column in self._columns]
        self._code = np.min_scalar_type(max(*sizes, len(sizes)))
        self._points = self._place(evidence.candidates[first])

    def nearness(self, rows: Array, counts: Array, bandwidth: float = 0.0) -> Nearness:
        """The density is that of `rows`, each as often as `counts` says. It needs a bandwidth."""
        found = _scan(self._points, self._place(rows), counts / counts.sum(), bandwidth)
        return Nearness(found.closest[self._number], found.log_density[self._number])

    def _standardised(self, rows: Array) -> Array:
        """Categories keep their codes. Whatever overflows is missing."""
        with np.errstate(all="ignore"):
            values = ((rows - self._scaling.centres) / self._scaling.spreads).astype(np.float32)
        return np.where(np.isfinite(values), values, np.nan)

    def _tamed(self, rows: Array) -> Array:
        values, numeric = self._standardised(rows), [not c.categorical for c in self._columns]
        return np.where(numeric & ((values < self._low) | (values > self._high)), np.nan, values)

    def _place(self, rows: Array) -> tuple[Array, Array]:
        """Codes, which are equal or not, and numbers."""
        values, used = self._tamed(rows), [(j, self._columns[j]) for j in self._used]
        categories = np.nan_to_num(values[:, [j for j, c in used if c.categorical]], nan=-1)
        missing = np.isnan(values[:, [j for j, c in used if not c.categorical and c.has_missing]])
        numbers = np.nan_to_num(values[:, [j for j, c in used if not c.categorical]])
        codes = np.column_stack([categories + 1, missing]).astype(self._code, order="C")
        return codes, np.ascontiguousarray(numbers)


def _key(*arguments: object) -> str:
    import joblib

    return str(joblib.hash(arguments))


@cached(LRUCache(16), key=_key, lock=Lock())
def _scan(
    points: tuple[Array, Array], rows: tuple[Array, Array], shares: Array, bandwidth: float
) -> Nearness:
    """The last few are remembered, since every arm of a fold scans the same population."""
    from leaklab.attacks.scan import TILE, scan_tile

    closest, mass = np.full(len(points[0]), np.inf), np.zeros(len(points[0]))
    for start in range(0, len(shares), TILE):
        part = slice(start, start + TILE)
        tile = np.ascontiguousarray(rows[0][part].T), np.ascontiguousarray(rows[1][part].T)
        scan_tile(points, tile, shares[part], bandwidth, closest, mass)
    return Nearness(closest, np.log(mass) - closest / bandwidth if bandwidth else mass * np.nan)


def _unbroken(columns: Sequence[Column], real: Array, synthetic: Array) -> list[int]:
    """A column that is constant, empty or on another scale would only drown the others."""
    used = []
    for j, column in enumerate(columns):
        made, known = np.unique(synthetic[:, j]), real[~np.isnan(real[:, j]), j]
        reached = np.searchsorted(made, known + NEAR) > np.searchsorted(made, known - NEAR)
        if len(made) > 1 and (column.categorical or 2 * reached.sum() >= len(known)):
            used.append(j)
    return used or list(range(len(columns)))
