"""DCR and DOMIAS: attacks by distance to the synthetic rows. No distance matrix is ever held.

The attacker has the synthetic table and a person's full record. DOMIAS also has real rows of other
people. Common people are close to any table, so a low score here is no proof of privacy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leaklab.attacks.base import Attack, AttackInput, Workload
from leaklab.data.schema import Column, distinct, row_numbers
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.memo import memo

CAVEAT = (
    "A good distance or density score is no proof of privacy: a table can sit far from every "
    "member and still give them away to another attack."
)
OUTLIER = 3
"""A number this many standard deviations outside the candidates' range counts as missing."""
NEAR = 0.5
"""How close, in standard deviations, a synthetic value must be to count as near a real one.

A numeric column is left out unless at least half of the candidates' values have one that near.
"""
MAX_POPULATION = 20_000
BANDWIDTH = 0.1
"""The Gaussian kernel's bandwidth, in units in which one differing category is a distance of 1."""
TILE = 4_096
"""How many rows are compared with every point in one batch, small enough for the CPU cache."""


def dcr(given: AttackInput, progress: Progress) -> Output:
    """Score each candidate by the negated distance to the closest synthetic record."""
    found = Distances(given).to(given.synthetic, given.counts)
    return {"scores": -np.sqrt(found.closest).round(5)}


def domias(given: AttackInput, progress: Progress) -> Output:
    """Score candidates by log(synthetic / population density) (van Breugel et al., 2023)."""
    distances = Distances(given)
    synthetic = distances.to(given.synthetic, given.counts, BANDWIDTH)
    progress(0.7, "")
    real = distances.to(*distinct(given.population[-MAX_POPULATION:]), BANDWIDTH)
    closer = np.sqrt(real.closest) - np.sqrt(synthetic.closest)
    return {
        "scores": synthetic.log_density - real.log_density,
        "signals": np.column_stack([closer, real.closest]).astype(np.float32),
    }


def seconds(work: Workload) -> float:
    return 0.1 + work.candidates * work.synthetic * (3e-10 + 3e-11 * work.columns)


def memory(work: Workload) -> float:
    return 3e8 + 24 * work.columns * work.synthetic


class Nearness(NamedTuple):
    """For each candidate, the distance to the closest row, and the log of a kernel density."""

    closest: Array
    log_density: Array


class Distances:
    """Measures distances from the candidates to other rows, over the `_usable_columns`.

    A distance is half the squared Euclidean distance with categories one-hot encoded, so one
    differing category counts 1. Numbers are scaled on the whole table, which treats members and
    non-members alike. A missing number is replaced by the mean, and its missingness counts as one
    more categorical column.
    """

    def __init__(self, given: AttackInput) -> None:
        self._columns, self._scaling = given.columns, given.scaling
        first, self._number = row_numbers(given.candidates)
        real = self._standardised(given.candidates[first])
        self._low, self._high = np.fmin.reduce(real) - OUTLIER, np.fmax.reduce(real) + OUTLIER
        self._used = _usable_columns(self._columns, real, self._without_outliers(given.synthetic))
        sizes = [len(column.categories) for column in self._columns]
        self._code = np.min_scalar_type(max(*sizes, len(sizes)))
        self._points = self._encode(given.candidates[first])

    def to(self, rows: Array, counts: Array, bandwidth: float = 0.0) -> Nearness:
        """Each candidate's distance to the closest of `rows`, and the log density there.

        Each row counts as often as `counts` says. The density is NaN if the bandwidth is 0.
        """
        shares = (counts / counts.sum()).astype(np.float32)
        found = _scan(self._points, self._encode(rows), shares, bandwidth)
        return Nearness(found.closest[self._number], found.log_density[self._number])

    def _standardised(self, rows: Array) -> Array:
        """Standardise the numbers and keep the category codes. An overflow becomes NaN."""
        with np.errstate(all="ignore"):
            values = ((rows - self._scaling.centres) / self._scaling.spreads).astype(np.float32)
        return np.where(np.isfinite(values), values, np.nan)

    def _without_outliers(self, rows: Array) -> Array:
        values, numeric = self._standardised(rows), [not c.categorical for c in self._columns]
        return np.where(numeric & ((values < self._low) | (values > self._high)), np.nan, values)

    def _encode(self, rows: Array) -> tuple[Array, Array]:
        """Split rows into two arrays: category codes with missing flags, and scaled numbers."""
        values, used = self._without_outliers(rows), [(j, self._columns[j]) for j in self._used]
        categories = np.nan_to_num(values[:, [j for j, c in used if c.categorical]], nan=-1)
        missing = np.isnan(values[:, [j for j, c in used if not c.categorical and c.has_missing]])
        numbers = np.nan_to_num(values[:, [j for j, c in used if not c.categorical]])
        codes = np.column_stack([categories + 1, missing]).astype(self._code, order="C")
        return codes, np.ascontiguousarray(numbers)


def _key(*arguments: object) -> str:
    import joblib

    return str(joblib.hash(arguments))


@memo(16, key=_key)
def _scan(
    points: tuple[Array, Array], rows: tuple[Array, Array], shares: Array, bandwidth: float
) -> Nearness:
    """Each point's distance to the closest of `rows`, and the log kernel density there.

    The result is cached, because all the generators of a fold share one population.
    """
    from leaklab.attacks.kernels import STRIP, scan_tile

    closest, mass = np.full(len(points[0]), np.inf), np.zeros(len(points[0]))
    alike_together = np.lexsort([np.arange(len(shares)), *rows[0].T])
    for part in np.split(alike_together, range(TILE, len(shares), TILE)):
        tile = np.ascontiguousarray(rows[0][part].T), np.ascontiguousarray(rows[1][part].T)
        scratch = np.zeros(len(part), rows[0].dtype), np.zeros(STRIP, np.float32)
        scan_tile(points, tile, shares[part], bandwidth, closest, mass, scratch)
    return Nearness(closest, np.log(mass) - closest / bandwidth if bandwidth else mass * np.nan)


def _usable_columns(columns: Sequence[Column], real: Array, synthetic: Array) -> list[int]:
    """The indices of the columns to measure distances on, or of all columns if none qualifies.

    A synthetic column that is constant, empty or on another scale is left out, because it would
    swamp the rest.
    """
    used = []
    for j, column in enumerate(columns):
        released, known = np.unique(synthetic[:, j]), real[~np.isnan(real[:, j]), j]
        reached = np.searchsorted(released, known + NEAR) > np.searchsorted(released, known - NEAR)
        if len(released) > 1 and (column.categorical or 2 * reached.sum() >= len(known)):
            used.append(j)
    return used or list(range(len(columns)))


DCR = Attack(
    name="dcr",
    title="Closest record (DCR)",
    phrase="DCR",
    explanation="Reads the synthetic table itself, and guesses member when a row in it is close.",
    score=dcr,
    needs=("synthetic",),
    seconds=seconds,
    memory=memory,
    version=2,
    caveat=CAVEAT,
)
DOMIAS = Attack(
    name="domias",
    title="DOMIAS",
    explanation="Reads the synthetic table itself, and guesses member where it is denser than the "
    "population.",
    score=domias,
    needs=("synthetic", "population"),
    seconds=lambda work: 2.5 * seconds(work),
    memory=memory,
    version=3,
    caveat=CAVEAT,
)
