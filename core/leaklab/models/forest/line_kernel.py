"""One tree on a single input feature. Its nodes are intervals, so running sums give the splits."""

from typing import NamedTuple

from leaklab.models.jit import (
    Pointer,
    bootstrap,
    halfway,
    inlined,
    kernel,
    offset,
    pointer,
)
from leaklab.utils.arrays import Array


class Line(NamedTuple):
    """The training rows and work buffers for a forest on a single input feature.

    values: the feature's distinct values, sorted.
    cells: for each row, its value's position * the number of classes + its class.
    class_weight: what a row of each class weighs.
    leaf: the least weight in a leaf, or 0 for a fully grown tree.
    drawn: how often the bootstrap drew each cell.
    seen: the distinct values that the bootstrap drew.
    running: cumulative weights over `seen`. Row 0 is for all classes, and row c for class c.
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


@kernel
def add_tree(line: Line, queries: Array, seed: int, votes: Array) -> None:
    """Grow a tree, and add its probability of each class but the first to `votes`.

    The queries must be sorted.
    """
    drawn, seen, running = pointer(line.drawn), pointer(line.seen), pointer(line.running)
    values, class_weight = pointer(line.values), pointer(line.class_weight)
    ends, asked, tally = pointer(line.ends), pointer(queries), pointer(votes)
    classes, room = line.running.shape

    bootstrap(drawn, line.drawn.size, pointer(line.cells), line.cells.size, seed)
    size = 0
    for k in range(line.values.size):
        weight = drawn[k * classes] * class_weight[0]
        for c in range(1, classes):
            amount = drawn[k * classes + c] * class_weight[c]
            running[c * room + size + 1] = running[c * room + size] + amount
            weight += amount
        running[size + 1], seen[size] = running[size] + weight, values[k]
        size += weight > 0

    start, query, top, ends[0] = 0, 0, 0, size
    while start < size:
        end = start + 1  # A fully grown tree answers with the nearest value that it saw.
        if line.leaf:
            end = ends[top]
            middle = _best_cut(running, classes, room, start, end, line.leaf, pointer(line.gains))
            if middle:
                top += 1
                ends[top] = middle
                continue
            top -= 1
        cut, weight = halfway(seen[end - 1], seen[end]), running[end] - running[start]
        while query < queries.size and (end == size or asked[query] <= cut):
            for c in range(1, classes):
                amount = running[c * room + end] - running[c * room + start]
                tally[query * (classes - 1) + c - 1] += amount / weight
            query += 1
        start = end


@inlined
def _best_cut(
    running: Pointer, classes: int, room: int, start: int, end: int, leaf: float, gains: Pointer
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
    gaps = offset(gains, room)
    for k in range(cuts):
        gains[k] = gaps[k] = 0
    for c in range(1, classes):
        base = running[c * room + start]
        share = (running[c * room + end] - base) / (after - before)
        amounts = offset(running, c * room + first)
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
