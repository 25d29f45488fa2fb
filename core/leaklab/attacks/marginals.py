"""Counts of a person's values, and of their pairs and triples, in the synthetic table.

The attacker has the synthetic table and the candidates' full records. They suspect those whose rare
combinations are commoner in the synthetic table than among the candidates.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from leaklab.attacks.base import Attack, AttackInput, Workload
from leaklab.data.schema import Column
from leaklab.utils.arrays import Array, Output, Progress

ORDERS = (1, 2, 3)
MAX_SETS = 455
"""Of each order above the first. A table of more than 15 columns gets a sample of its triples."""
MAX_NEAR_SETS = 120
BINS = (256, 32, 8)
"""A number is also matched by its bin, among this many that hold equal shares of the candidates."""
MAX_COLUMNS = 16
"""That get signals of their own, from those with the most distinct values down."""


def score(given: AttackInput, progress: Progress) -> Output:
    size, rng = len(given.candidates), np.random.default_rng(given.seed)
    views = [
        _views(column, given.candidates[:, j], given.synthetic[:, j])
        for j, column in enumerate(given.columns)
    ]
    varied = sorted(range(len(views)), key=lambda j: -views[j][0].max())[:MAX_COLUMNS]
    scaled = given.counts * (size / given.counts.sum())
    by_order = np.zeros((2, len(ORDERS), 3, size))  # Exact or near, order, and the three sums.
    by_column = np.zeros((2, len(varied), size))  # Alone, or with others.
    chosen = list(_column_sets([len(view) for view in views], rng))
    for done, (columns, levels) in enumerate(chosen):
        progress(done / len(chosen), "")
        cell = _cells([views[j][level] for j, level in zip(columns, levels, strict=True)])
        real = np.bincount(cell[:size])
        made = np.bincount(cell[size:], scaled, len(real))[: len(real)]
        sums = _cell_scores(made[cell[:size]], real[cell[:size]])
        by_order[int(any(levels)), len(columns) - 1] += sums
        for j in set(columns) & set(varied) if not any(levels) else ():
            by_column[int(len(columns) > 1), varied.index(j)] += sums[0]
    # Sums of different orders are on different scales. Nearness is the weaker evidence.
    spread = by_order.std(axis=-1, keepdims=True)
    exact, near = (by_order / np.where(spread > 1e-9, spread, np.inf)).sum(axis=(1, 2))
    signals = np.vstack([by_order.reshape(-1, size), by_column.reshape(-1, size)])
    return {"scores": exact + near / 3, "signals": signals.T.astype(np.float32)}


def _cell_scores(made: Array, real: Array) -> list[Array]:
    """The log ratio of the counts, weighted for rarity in two ways, and presence at all."""
    ratio = np.log((made + 0.5) / (real + 0.5))
    return [ratio / np.sqrt(real), ratio / real, (made > 0) / real]


def _views(column: Column, real: Array, synthetic: Array) -> list[Array]:
    """Codes for the real rows and then the synthetic ones: of the value, and of each of its bins.

    Values that no real row has share one code.
    """
    values, exact = np.unique(real, return_inverse=True)
    place = pd.Index(values).get_indexer(pd.Index(synthetic))
    views = [np.append(exact, np.where(place < 0, len(values), place))]
    if not column.categorical:
        both, ordered = np.append(real, synthetic), np.sort(real)
        # A value that many share belongs in the middle of their ranks, and so does one close by.
        below = np.searchsorted(values[:-1] / 2 + values[1:] / 2, both).clip(max=len(values) - 1)
        first, past = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
        rank = ((first + past) / (2 * len(real)))[below]
        for bins in (bins for bins in BINS if len(values) > bins):
            views.append(np.where(np.isnan(both), bins, rank * bins))
    return [view.astype(np.int32) for view in views]


def _column_sets(
    views: Sequence[int], rng: np.random.Generator
) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    """Sets of columns, with the view of each. `views` says how many each column has."""
    for j, count in enumerate(views):
        yield from (([j], [level]) for level in range(count))
    for order in ORDERS[1:]:
        if comb(len(views), order) <= MAX_SETS:
            sets = np.array(list(combinations(range(len(views)), order)))
        else:
            sets = rng.random((MAX_SETS, len(views))).argsort(axis=1)[:, :order]
        yield from ((columns, [0] * order) for columns in sets)
        binned = [
            columns for columns in rng.permutation(sets) if max(views[j] for j in columns) > 1
        ]
        for columns in binned[:MAX_NEAR_SETS]:
            yield columns, [int(rng.integers(1, views[j])) if views[j] > 1 else 0 for j in columns]


def _cells(codes: Sequence[Array]) -> Array:
    """A small number for each combination of codes."""
    cell, count = codes[0].astype(np.int64), int(codes[0].max()) + 1
    for code in codes[1:]:
        width = int(code.max()) + 1
        cell, count = cell * width + code, count * width
        if count > 4 * len(cell):
            cell, present = pd.factorize(cell)
            count = len(present)
    return cell


def _seconds(work: Workload) -> float:
    sets = sum(min(comb(work.columns, order), MAX_SETS) for order in ORDERS)
    return 0.1 + sets * (4e-8 * work.candidates + 1.5e-8 * work.synthetic)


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
