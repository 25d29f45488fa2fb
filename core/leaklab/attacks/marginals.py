"""The marginals attack: count a person's values, and their pairs and triples, in synthetic rows.

The attacker has the synthetic table and the candidates' full records. They suspect those whose rare
combinations are commoner in the synthetic table than among the candidates.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np

from leaklab.attacks.base import Attack, AttackInput, Workload
from leaklab.data.schema import Column
from leaklab.utils.arrays import Array, Output, Progress

ORDERS = (1, 2, 3)
MAX_SETS = 455
"""The limit on the column pairs used, and on the triples. Over 15 columns, triples are sampled."""
MAX_BINNED_SETS = 120
"""How many of those pairs, and of those triples, are also counted with their numbers binned."""
BINS = (256, 32, 8)
"""The numbers of quantile bins by which a numeric column is matched, besides its exact values."""
MAX_COLUMNS = 16
"""How many columns get their own features in `signals`. Those with most distinct values do."""


def score(given: AttackInput, progress: Progress) -> Output:
    """Sum each candidate's `_cell_scores` over the sets of columns. `signals` are partial sums."""
    from leaklab.attacks.kernels import add_by_cell, count_cells

    size, rng = len(given.candidates), np.random.default_rng(given.seed)
    codings = encode(given.columns, given.candidates, given.synthetic, BINS)
    varied = sorted(range(len(codings)), key=lambda j: -int(codings[j][0].max()))[:MAX_COLUMNS]
    scaled = given.counts * (size / given.counts.sum())

    @lru_cache(maxsize=1)  # Consecutive triples often begin with the same pair of columns.
    def codes(*keys: tuple[int, int]) -> Array:
        found = [codings[j][level] for j, level in keys]
        return count_cells(found[0], found[1], scaled).of_row if len(keys) == 2 else found[0]

    by_order = np.zeros((2, len(ORDERS), 3, size))  # Axes: exact/binned, order, score, candidate.
    by_column = np.zeros((2, len(varied), size))  # Axes: alone/with others, column, candidate.
    chosen = list(_column_sets(list(map(len, codings)), rng))
    for done, (columns, levels) in enumerate(chosen):
        progress(done / len(chosen), "")
        keys = list(zip(columns, levels, strict=True))
        cells = count_cells(codes(*keys[:-1] or keys), codings[columns[-1]][levels[-1]], scaled)
        sums = _cell_scores(cells.synthetic, cells.real.clip(1))
        for totals, values in zip(by_order[int(any(levels)), len(keys) - 1], sums, strict=True):
            add_by_cell(totals, values, cells.of_row)
        for j in set(columns) & set(varied) if not any(levels) else ():
            add_by_cell(by_column[int(len(keys) > 1), varied.index(j)], sums[0], cells.of_row)
    # Standardise the sums, whose scales differ. Binned matches count a third of exact ones.
    spread = by_order.std(axis=-1, keepdims=True)
    exact, binned = (by_order / np.where(spread > 1e-9, spread, np.inf)).sum(axis=(1, 2))
    signals = np.vstack([by_order.reshape(-1, size), by_column.reshape(-1, size)])
    return {"scores": exact + binned / 3, "signals": signals.T.astype(np.float32)}


def _cell_scores(synthetic: Array, real: Array) -> list[Array]:
    """Three scores for each cell, from its synthetic count and its real count.

    Two are the log ratio of the counts, weighted for rarity in different ways. The third is whether
    the cell occurs in the synthetic table at all, also weighted for rarity.
    """
    ratio = np.log((synthetic + 0.5) / (real + 0.5))
    return [ratio / np.sqrt(real), ratio / real, (synthetic > 0) / real]


def encode(
    columns: Sequence[Column], real: Array, synthetic: Array, bins: Sequence[int]
) -> list[list[Array]]:
    """Each column's codings: one by exact value, then one for each number of quantile `bins`.

    A coding has integer codes from 1, for the `real` rows and then the `synthetic` ones. In the
    first, all values that no real row has share one code. Only a numeric column with more distinct
    values than bins is binned.
    """
    return [_codings(c, real[:, j], synthetic[:, j], bins) for j, c in enumerate(columns)]


def _codings(column: Column, real: Array, synthetic: Array, bins: Sequence[int]) -> list[Array]:
    from pandas import Index

    values, exact = np.unique(real, return_inverse=True)
    place = Index(values).get_indexer(Index(synthetic))
    codings = [np.append(exact, np.where(place < 0, len(values), place))]
    if not column.categorical:
        both, ordered = np.append(real, synthetic), np.sort(real)
        # Give each value the mid-rank of the nearest real value, so that ties share one bin.
        below = np.searchsorted(values[:-1] / 2 + values[1:] / 2, both).clip(max=len(values) - 1)
        first, past = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
        rank = ((first + past) / (2 * len(real)))[below]
        for count in (count for count in bins if len(values) > count):
            codings.append(np.where(np.isnan(both), count, rank * count))
    return [coding.astype(np.uint32) + 1 for coding in codings]


def _column_sets(
    depths: Sequence[int], rng: np.random.Generator
) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    """Yield the sets of columns to count, each with the index of the coding to use for each column.

    `depths` gives each column's number of codings (see `encode`).
    """
    for j, count in enumerate(depths):
        yield from (([j], [level]) for level in range(count))
    for order in ORDERS[1:]:
        if comb(len(depths), order) <= MAX_SETS:
            sets = np.array(list(combinations(range(len(depths)), order)))
        else:
            sets = rng.random((MAX_SETS, len(depths))).argsort(axis=1)[:, :order]
        yield from ((columns, [0] * order) for columns in sets)
        binned = [one for one in rng.permutation(sets) if any(depths[j] > 1 for j in one)]
        for columns in binned[:MAX_BINNED_SETS]:
            levels = [int(rng.integers(1, depths[j])) if depths[j] > 1 else 0 for j in columns]
            yield columns, levels


def _seconds(work: Workload) -> float:
    sets = sum(min(comb(work.columns, order), MAX_SETS) for order in ORDERS)
    return 0.05 + sets * (8e-9 * work.candidates + 3e-9 * work.synthetic)


MARGINALS = Attack(
    name="marginals",
    title="Rare combinations (marginals)",
    phrase="the marginals attack",
    explanation="Counts how often a person's values, and their pairs and triples, occur in the "
    "synthetic table, against how often among real people.",
    score=score,
    needs=("synthetic",),
    seconds=_seconds,
    memory=lambda work: 16 * work.columns * (work.synthetic + work.candidates),
)
