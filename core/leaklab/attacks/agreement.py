"""The weight of evidence when a real row agrees with a synthetic one (Fellegi and Sunter, 1969).

Each matching column adds ln(1 + k / ((1 - k) f)) to the weight, where f is the share of real rows
that also match and k the chance that the generator kept the value. Numbers also match if they are
close. Several window widths define "close", each holding a given share of the real rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leaklab.data.schema import Column
from leaklab.utils.arrays import Array

WIDTHS = (0.3, 0.06, 0.005)
"""The share of real rows in each window around a number, widest first."""


class Copying(NamedTuple):
    """A model of how a generator copies a real person's row.

    kept: the probability that a value is taken from that person.
    nearness: for each window of `WIDTHS`, the probability that a kept number is shifted within that
        window. With the remaining probability, the number is copied exactly.
    """

    kept: float
    nearness: tuple[float, float, float]


SEARCH = Copying(0.6, (0.2, 0.15, 0.1))
"""A moderate model of copying, used to search for close rows when the generator is unknown."""


class Windows(NamedTuple):
    """The ranges of real values that count as agreeing with each synthetic row.

    Each array has shape (synthetic rows, windows). `low` and `high` bound the ranks of the values
    in the range, with `high` excluded. `share` is the share of real rows in the range.
    """

    low: Array
    high: Array
    share: Array


class Agreement:
    """Measures how strongly synthetic rows agree with the `real` rows, which occur `counts` times.

    `codes` holds each real value's rank in its column, with missing values ranked last. A numeric
    column has a window for each of `WIDTHS` and then one for exact agreement. A categorical column
    has only the exact one. `column` gives the column of each window.
    """

    def __init__(self, columns: Sequence[Column], real: Array, counts: Array) -> None:
        self.people = int(counts.sum())
        self._values, codes = zip(*(np.unique(v, return_inverse=True) for v in real.T), strict=True)
        self.codes = np.array(codes, dtype=np.uint16 if len(real) < 2**16 else np.uint32)
        self._counts = [np.bincount(code, counts).astype(np.int64) for code in codes]
        self._widths = [() if column.categorical else WIDTHS for column in columns]
        self.column = np.repeat(np.arange(len(columns)), [len(own) + 1 for own in self._widths])

    def windows(self, rows: Array) -> Windows:
        low, high, share = [], [], []
        for j, (values, counts) in enumerate(zip(self._values, self._counts, strict=True)):
            wanted, of_row = np.unique(rows[:, j], return_inverse=True)
            below = np.append(0, np.cumsum(counts)) / self.people
            known = np.repeat(values, counts * ~np.isnan(values))
            for radius in [*(_radius(known, wanted, width) for width in self._widths[j]), 0]:
                first = np.searchsorted(values, wanted - radius)
                past = np.searchsorted(values, wanted + radius, "right")
                low.append(first.astype(np.int32)[of_row])
                high.append(past.astype(np.int32)[of_row])
                share.append((below[past] - below[first])[of_row])
        return Windows(np.transpose(low), np.transpose(high), np.transpose(share))

    def weights(self, windows: Windows, copying: Copying) -> Array:
        """The weight of agreeing within each window. Windows are nested, so weights add up."""
        odds, weights, k = copying.kept / (1 - copying.kept), np.zeros(windows.share.shape), 0
        for widths in self._widths:
            ratio = np.ones(len(weights))
            for chance in (*copying.nearness, 1 - sum(copying.nearness)) if widths else (1,):
                gain = odds * chance / np.maximum(windows.share[:, k], 1 / self.people)
                weights[:, k] = np.log1p(gain / ratio)
                ratio, k = ratio + gain, k + 1
        return weights

    def inside(self, windows: Windows, k: int, real: Array) -> Array:
        """Whether real rows lie in window `k`. `real[i]` lists those for synthetic row i."""
        codes = self.codes[self.column[k]][real]
        return (codes >= windows.low[:, k, None]) & (codes < windows.high[:, k, None])


def _radius(known: Array, wanted: Array, width: float) -> Array | float:
    """For each wanted number, the radius that covers a share `width` of the sorted `known`."""
    if not len(known):
        return 0.0
    size = max(1, int(width * len(known)))
    first = np.searchsorted(known[:-size] / 2 + known[size:] / 2, wanted)
    radius = np.maximum(np.abs(wanted - known[first]), np.abs(known[first + size - 1] - wanted))
    # Widen the radius slightly, so that rounding errors cannot exclude the farthest value.
    return np.where(np.isfinite(radius), radius * (1 + 1e-9), 0)


def closest_twins(columns: Sequence[Column], people: Array, synthetic: Array) -> Array:
    """For each row of `people`, find the synthetic row that shares the rarest values with it."""
    agreement = Agreement(columns, synthetic.astype(float), np.ones(len(synthetic)))
    windows = agreement.windows(people.astype(float))
    closest = []
    for low, high, weights in zip(*windows[:2], agreement.weights(windows, SEARCH), strict=True):
        total = np.zeros(len(synthetic))
        for k, j in enumerate(agreement.column):
            total += weights[k] * ((agreement.codes[j] >= low[k]) & (agreement.codes[j] < high[k]))
        closest.append(total.argmax())
    return synthetic[closest].astype(float)
