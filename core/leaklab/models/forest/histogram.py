"""LeakLab's own forest and tree: scikit-learn's models, with splits found from histograms."""

import math

import numpy as np

from leaklab.models.forest import TREES, round_votes
from leaklab.models.forest.tree_kernel import AT_ONCE, NODE_SIZE, Scratch, Training, add_tree
from leaklab.utils.arrays import Array

_MAX_CELLS = 2**24
"""A memory limit, in histogram cells. Above it, fewer columns' histograms are filled at once."""


def predict(
    inputs: Array,
    labels: Array,
    counts: Array,
    queries: Array,
    seed: int,
    classes: int,
    leaf: float = 1,
    trees: int = TREES,
    max_depth: int | None = None,
) -> Array:
    """Fit a forest on these rows, each repeated `counts` times, and predict each query.

    A query's row of the result has the probability of each class, or only the second's if there are
    two. If `classes` is 0, it has the predicted number. `leaf` is the fewest bootstrap draws in a
    leaf.
    """
    known = np.isin(labels, np.arange(classes)) if classes else np.isfinite(labels)
    if not (inputs.size and counts.sum() and known.all()):
        raise ValueError("a forest needs rows, columns, and a valid label for every row")
    data = _training(*binned(inputs), labels, counts, classes, leaf)
    if max_depth is not None:
        data = data._replace(max_depth=max_depth)
    if queries.shape[1] != inputs.shape[1]:
        raise ValueError("the queries must have the columns that the forest learns from")
    scratch, by_column = _scratch(data, len(queries)), np.ascontiguousarray(queries.T, float)
    votes = np.zeros((len(queries), classes if classes > 2 else 1))
    for tree in np.random.default_rng(seed).integers(2**63, size=trees):
        add_tree(data, scratch, by_column, tree, votes)
    return round_votes(votes / trees, classes)


def leaves(
    bins: Array,
    values: list[Array],
    labels: Array,
    queries: Array,
    seed: int,
    classes: bool,
    leaf: int = 1,
    tried: int = 0,
) -> Array:
    """Grow one tree on all the rows, with no bootstrap, and return the id of each query's leaf.

    `bins` and `values` come from `binned`. `queries` has shape (columns, queries). A node tries
    `tried` columns, or by default all.
    """
    count = 0
    if classes:  # If a histogram cannot hold all the classes, the rarest are merged into one.
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        count = int(np.clip(_MAX_CELLS // max(map(len, values)), 2, max(2, len(sizes))))
        labels = np.argsort(np.argsort(-sizes, kind="stable")).clip(max=count - 1)[labels]
    data = _training(bins, values, labels, np.zeros(len(labels)), count, leaf)
    found = np.zeros((queries.shape[1], 1))
    data = data._replace(tried=tried or len(values))
    add_tree(data, _scratch(data, len(found)), queries, seed, found)
    return found[:, 0].astype(np.intp)


def binned(inputs: Array) -> tuple[Array, list[Array]]:
    """Return each value's index among its column's sorted distinct values, and those values.

    Each column's array of distinct values ends in NaN.
    """
    bins, values = np.empty(inputs.shape, np.int32), []
    for i, column in enumerate(inputs.T):
        values.append(np.unique(np.append(column, np.nan)))
        bins[:, i] = np.searchsorted(values[i], column)
    return bins, values


def _training(
    bins: Array, values: list[Array], labels: Array, counts: Array, classes: int, leaf: float
) -> Training:
    order, shift = np.argsort(labels, kind="stable"), (max(classes, 2) - 1).bit_length()
    labels, counts = labels[order].astype(float), counts[order]
    cells = np.ascontiguousarray(bins[order]) << shift
    if classes:
        cells += labels.astype(np.int32)[:, None]
    return Training(
        cells=cells,
        labels=labels,
        values=np.concatenate(values, dtype=float),
        first_value=np.cumsum([0, *map(len, values)], dtype=np.int64),
        repeated=np.repeat(np.arange(len(labels), dtype=np.int32), counts.astype(np.intp)),
        shift=shift,
        classes=classes,
        tried=math.isqrt(len(values)) if classes else len(values),
        leaf=float(leaf),
        max_depth=len(labels),
    )


def _scratch(data: Training, queries: int) -> Scratch:
    (rows, columns), bins = data.cells.shape, int(np.diff(data.first_value).max())
    cells = bins << data.shift
    return Scratch(
        weight=np.zeros(rows, np.int32),
        rows=np.zeros(rows + 1, np.int32),
        queries=np.zeros(queries, np.int32),
        spare=np.zeros(max(rows, queries), np.int32),
        columns=np.zeros(columns + AT_ONCE, np.int64),
        histograms=np.zeros((min(AT_ONCE, _MAX_CELLS // cells + 1), cells)),
        bins=np.zeros(bins + 1, np.int64),
        marks=np.zeros(bins // 64 + 1, np.int64),
        marked_words=np.zeros(bins // 2048 + 1, np.int64),
        sums=np.zeros(2 * data.classes + 2),
        stack=np.zeros(NODE_SIZE * (min(rows, queries) + 2), np.int64),
    )
