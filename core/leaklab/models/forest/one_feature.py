"""A fast random forest for a single input feature, which is all that most learned attacks have.

A tree's nodes are then intervals of the sorted values, so running sums give the splits.
"""

from typing import NamedTuple

import numpy as np

from leaklab.models.forest import TREES
from leaklab.models.jit import Pointer, bootstrap, halfway, inlined, kernel, offset, pointer
from leaklab.utils.arrays import Array


class Training(NamedTuple):
    """The training rows and work buffers for a forest on a single input feature.

    values: the feature's distinct values, sorted.
    cells: for each row, its value's position * the number of classes + its class.
    class_weight: what a row of each class weighs.
    leaf: the least weight in a leaf, or 0 for a fully grown tree.
    drawn: how often the bootstrap drew each cell.
    seen: the distinct values that the bootstrap drew.
    running: cumulative weights over `seen`. Row 0 is for all classes, and row c for class c.
    gains, ends: buffers for the gain of each split, and for the stack of nodes' right ends.
    """

    values: Array
    cells: Array
    class_weight: Array
    leaf: float
    drawn: Array
    seen: Array
    running: Array
    gains: Array
    ends: Array


def predict(
    values: Array,
    truth: Array,
    queries: Array,
    seed: int,
    leaf: float,
    class_weight: Array,
    trees: int = TREES,
) -> Array:
    """Fit a forest from `values` to the classes in `truth`, and return each query's probabilities.

    `leaf` is the least weight in a leaf, or 0 for fully grown trees.
    """
    known, place = np.unique(values.astype(float), return_inverse=True)
    asked, answer = np.unique(queries.astype(float), return_inverse=True)
    classes, stride = len(class_weight), len(known) + 1
    if not np.isin(truth, np.arange(classes)).all():
        raise ValueError("every row must be in one of the classes")
    data = Training(
        values=known,
        cells=(place * classes + truth).astype(np.int32),
        class_weight=class_weight.astype(float),
        leaf=float(leaf),
        drawn=np.zeros(len(known) * classes, np.int32),
        seen=np.zeros(stride),
        running=np.zeros((classes, stride)),
        gains=np.zeros(2 * stride),
        ends=np.zeros(stride, np.int64),
    )
    votes = np.zeros((len(asked), classes - 1))
    for tree in np.random.default_rng(seed).integers(2**63, size=trees):
        add_tree(data, asked, tree, votes)
    return (np.column_stack([trees - votes.sum(axis=1), votes]) / trees).round(12)[answer]


@kernel
def add_tree(data: Training, queries: Array, seed: int, votes: Array) -> None:
    """Grow a tree, and add its probability of each class but the first to `votes`.

    The queries must be sorted.
    """
    drawn, seen, running = pointer(data.drawn), pointer(data.seen), pointer(data.running)
    values, class_weight = pointer(data.values), pointer(data.class_weight)
    ends, asked, tally = pointer(data.ends), pointer(queries), pointer(votes)
    classes, stride = data.running.shape

    bootstrap(drawn, data.drawn.size, pointer(data.cells), data.cells.size, seed)
    size = 0
    for k in range(data.values.size):
        weight = drawn[k * classes] * class_weight[0]
        for c in range(1, classes):
            amount = drawn[k * classes + c] * class_weight[c]
            running[c * stride + size + 1] = running[c * stride + size] + amount
            weight += amount
        running[size + 1], seen[size] = running[size] + weight, values[k]
        size += weight > 0

    start, query, top, ends[0] = 0, 0, 0, size
    while start < size:
        end = start + 1  # A fully grown tree answers with the nearest value that it saw.
        if data.leaf:
            end = ends[top]
            middle = _best_cut(running, classes, stride, start, end, data.leaf, pointer(data.gains))
            if middle:
                top += 1
                ends[top] = middle
                continue
            top -= 1
        cut, weight = halfway(seen[end - 1], seen[end]), running[end] - running[start]
        while query < queries.size and (end == size or asked[query] <= cut):
            for c in range(1, classes):
                amount = running[c * stride + end] - running[c * stride + start]
                tally[query * (classes - 1) + c - 1] += amount / weight
            query += 1
        start = end


@inlined
def _best_cut(
    running: Pointer, classes: int, stride: int, start: int, end: int, leaf: float, gains: Pointer
) -> int:
    """Find a node's best split. Return the index where its right child begins, or 0 for a leaf.

    Gini impurity falls by the squared gaps between each class's weight on the left and its
    expected weight there, over the product of the two sides' weights.
    """
    before, after = running[start], running[end]
    first, last = start + 1, end - 1
    while first <= last and running[first] - before < leaf:
        first += 1
    while first <= last and after - running[last] < leaf:
        last -= 1
    cuts, weights, mixed = last - first + 1, offset(running, first), False
    gaps = offset(gains, stride)
    for k in range(cuts):
        gains[k] = gaps[k] = 0
    for c in range(1, classes):
        base = running[c * stride + start]
        share = (running[c * stride + end] - base) / (after - before)
        amounts = offset(running, c * stride + first)
        mixed |= (share > 0) & (share < 1)
        for k in range(cuts):
            gap = amounts[k] - base - share * (weights[k] - before)
            gains[k] += gap * gap
            gaps[k] += gap
    if not mixed:
        return 0
    for k in range(cuts):  # The first class's gap is minus the sum of the others'.
        gains[k] = (gains[k] + gaps[k] * gaps[k]) / ((weights[k] - before) * (after - weights[k]))
    best, at = -1.0, 0
    for k in range(cuts):
        if gains[k] > best:
            best, at = gains[k], first + k
    return at
