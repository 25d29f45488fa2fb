"""How likely a row is in the population, by a Bayesian network over coarsened columns.

Linkage weighs columns as if they were independent. Where they are not, agreeing in two is less of a
coincidence than it looks, and this density says by how much.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from leaklab.base.arrays import Array
from leaklab.data.schema import Column

LEVELS = 24
"""The most that a column is coarsened to. Categories past the commonest share the last."""
BINS = 12
PARENTS = 3
PRIOR = 15
"""A cell's estimate leans on that with one parent fewer, as if on this many rows."""
ORDERS = 2
_SAMPLE = 4_000
_SHORTLIST = 6
_MOST_CELLS = 50_000


class Factor(NamedTuple):
    """`table` holds ln p(child | parents) - ln p(child), with an axis for each of `columns`."""

    columns: list[int]
    table: Array


class Density:
    """An even mixture of networks, each over the columns in another order."""

    def __init__(self, columns: Sequence[Column], real: Array, rng: np.random.Generator) -> None:
        self._levels = [_levels(column, real[:, j]) for j, column in enumerate(columns)]
        self._sizes = [int(level.max()) + 1 for _, level in self._levels]
        coarse = self._coarsen(real)
        sample = coarse[:, rng.permutation(len(real))[:_SAMPLE]]
        self._networks = [
            [self._factor(coarse, family) for family in self._families(sample, order)]
            for order in (rng.permutation(len(columns)).tolist() for _ in range(ORDERS))
        ]

    def log_ratio(self, rows: Array) -> Array:
        """The log of each row's density over that with independent columns."""
        coarse = self._coarsen(rows)
        each = [sum(f.table[tuple(coarse[f.columns])] for f in net) for net in self._networks]
        return np.logaddexp.reduce(each) - np.log(ORDERS)

    def _coarsen(self, rows: Array) -> Array:
        """By column and row. A value that no real row has counts as the next one up."""
        return np.array(
            [
                level[np.searchsorted(values, rows[:, j]).clip(max=len(values) - 1)]
                for j, (values, level) in enumerate(self._levels)
            ]
        )

    def _families(self, sample: Array, order: list[int]) -> Iterator[list[int]]:
        """Each column, after the earlier ones that predict it best in rows left out in turn."""
        for place, child in enumerate(order):
            family, options = [child], order[:place]
            belief = np.bincount(sample[child])[sample[child]] / sample.shape[1]
            while options and len(family) <= PARENTS:
                tried = {p: self._left_out(sample, [p, *family], belief) for p in options}
                fit = {p: np.log(found).sum() for p, found in tried.items()}
                best, *options = sorted(fit, key=lambda p: -fit[p])[:_SHORTLIST]
                if fit[best] <= np.log(belief).sum():
                    break
                family, belief = [best, *family], tried[best]
            yield family

    def _left_out(self, sample: Array, family: list[int], simpler: Array) -> Array:
        shape = [self._sizes[j] for j in family]
        if np.prod(shape) > _MOST_CELLS:
            return simpler
        cell = np.ravel_multi_index(tuple(sample[family]), shape)
        parents = cell // shape[-1]
        same, alike = np.bincount(cell)[cell] - 1, np.bincount(parents)[parents] - 1
        return (same + PRIOR * simpler) / (alike + PRIOR)

    def _factor(self, coarse: Array, family: list[int]) -> Factor:
        shape = [self._sizes[j] for j in family]
        cell = np.ravel_multi_index(tuple(coarse[family]), shape)
        counts = np.bincount(cell, minlength=int(np.prod(shape))).reshape(shape)
        belief = alone = counts.reshape(-1, shape[-1]).sum(axis=0) / len(cell)
        for unused in reversed(range(len(family) - 1)):
            seen = counts.sum(axis=tuple(range(unused)))
            belief = (seen + PRIOR * belief) / (seen.sum(axis=-1, keepdims=True) + PRIOR)
        return Factor(family, np.log(belief / alone))


def _levels(column: Column, real: Array) -> tuple[Array, Array]:
    """A column's distinct values, and a level for each. Every level has some real row."""
    values, counts = np.unique(real, return_counts=True)
    if column.categorical or len(values) <= LEVELS:
        return values, np.argsort(np.argsort(-counts, kind="stable")).clip(max=LEVELS - 1)
    middle = (np.cumsum(counts) - counts / 2) / len(real)
    bins = np.where(np.isnan(values), BINS, np.floor(middle * BINS))
    return values, np.unique(bins, return_inverse=True)[1]
