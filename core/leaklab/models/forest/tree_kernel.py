"""The Numba kernel that grows one decision tree, with splits found from histograms.

A histogram has a bin for every distinct value of its column, so no split point is approximate. A
bin has a cell for each class's weight or, in regression, for the weight and the weighted label sum.
A split maximises the sum of (total squared / weight) over its two sides, which minimises Gini
impurity or squared error.

No tree is kept. The queries (the rows to predict) go down it as it grows, and a branch that no
query takes is not grown. Each node has its own seed, so the tree is the same whatever the queries.
"""

from typing import NamedTuple

import numpy as np

from leaklab.models.jit import (
    Pointer,
    below,
    bootstrap,
    halfway,
    inlined,
    kernel,
    lowest_bit,
    offset,
    pointer,
    random,
)
from leaklab.utils.arrays import Array

AT_ONCE = 4
"""The most columns whose histograms are filled in one pass over a node's rows."""


class Training(NamedTuple):
    """A tree's settings and its distinct training rows, sorted by label.

    Splits keep that order, so a node is pure if its first and last labels are equal.

    cells: for each row and column, its histogram cell: (its value's bin << shift) + its class.
    values: every column's sorted distinct values, concatenated. Each column's last is NaN.
    first_value: where each column begins in `values`, and where the last column ends.
    repeated: each row's number, as often as the row occurs. If it is empty, there is no bootstrap,
        and a query gets the number of its leaf in place of a prediction.
    shift: the base-2 logarithm of the number of cells in a bin.
    classes: the number of classes, or 0 for regression.
    tried: how many columns a node tries.
    leaf: the least weight in a leaf.
    max_depth: the most splits between the root and a leaf.
    """

    cells: Array
    labels: Array
    values: Array
    first_value: Array
    repeated: Array
    shift: int
    classes: int
    tried: int
    leaf: float
    max_depth: int


class Scratch(NamedTuple):
    """Work buffers. `histograms`, `marks` and `marked_words` start and end each tree at zero.

    weight: how often the bootstrap drew each row.
    rows, queries: their numbers, in an order in which each node's lie together.
    columns: the columns that a node has yet to try, followed by the batch that it is trying.
    bins: the non-empty bins of one histogram.
    marks, marked_words: a bit for each non-empty bin, and a bit for each non-zero word of those.
    sums: a node's total for each cell of a bin, followed by the totals left of a split.
    """

    weight: Array
    rows: Array
    queries: Array
    spare: Array
    columns: Array
    histograms: Array
    bins: Array
    marks: Array
    marked_words: Array
    sums: Array
    stack: Array


class Node(NamedTuple):
    """A node's ranges of `Scratch.rows` and `Scratch.queries`.

    `constant` has a bit set for each of the first 63 columns that is known not to vary in the node.
    """

    start: int
    end: int
    query_start: int
    query_end: int
    seed: int
    constant: int
    depth: int


NODE_SIZE = len(Node._fields)


class Histogram(NamedTuple):
    """One column's histogram in one node.

    bins: the `size` bins that are not empty, in order.
    lowest, highest: the first and last cell of a bin that the node's rows can be in.
    """

    cells: Pointer
    bins: Pointer
    size: int
    shift: int
    lowest: int
    highest: int


class Split(NamedTuple):
    """A split of `column` between the bins `low` and `high`. A negative `gain` means no split.

    `missing_side` is 1 if missing values go left, -1 if they go right, and 0 if the node has none.
    """

    gain: float
    column: int
    low: int
    high: int
    missing_side: int


@kernel
def add_tree(data: Training, scratch: Scratch, queries: Array, seed: int, votes: Array) -> None:
    """Grow a tree, and add its predictions to `votes`. `queries` has shape (columns, queries)."""
    weight, rows, stack = pointer(scratch.weight), pointer(scratch.rows), pointer(scratch.stack)
    order, size, only_leaves = pointer(scratch.queries), len(data.labels), data.repeated.size == 0
    bootstrap(weight, size, pointer(data.repeated), data.repeated.size, random(seed, 0))
    drawn = 0
    for k in range(size):
        rows[drawn] = k
        weight[k] += only_leaves
        drawn += weight[k] > 0
    for k in range(len(votes)):
        order[k] = k

    top = _push(stack, 0, Node(0, drawn, 0, len(votes), random(seed, 1), 0, 0))
    while top:
        top -= NODE_SIZE
        at = offset(stack, top)
        node = Node(at[0], at[1], at[2], at[3], at[4], at[5], at[6])
        split, constant = _best_split(data, scratch, node)
        if split.gain >= 0:
            left, right = _children(data, scratch, node, split, constant, queries)
            top = _push(stack, _push(stack, top, right), left)
        elif only_leaves:
            for k in range(node.query_start, node.query_end):
                pointer(votes)[order[k]] = node.start
        else:
            _vote(data, scratch, node, votes)


@inlined
def _push(stack: Pointer, top: int, node: Node) -> int:
    """Push a node onto the stack, unless no query reaches it, and return the new top."""
    for k in range(NODE_SIZE):
        stack[top + k] = node[k]
    return top + NODE_SIZE * (node.query_end > node.query_start)


@inlined
def _best_split(data: Training, scratch: Scratch, node: Node) -> tuple[Split, int]:
    """Try random columns. Return the best split, and the updated bits of constant columns."""
    rows, count = offset(pointer(scratch.rows), node.start), node.end - node.start
    least, greatest = pointer(data.labels)[rows[0]], pointer(data.labels)[rows[count - 1]]
    best, constant = Split(-1.0, 0, 0, 0, 0), node.constant
    if least == greatest or node.depth >= data.max_depth:
        return best, constant
    lowest, highest = (int(least), int(greatest)) if data.classes else (0, 1)
    columns, bins, sums = pointer(scratch.columns), pointer(scratch.bins), pointer(scratch.sums)
    width, (at_once, stride) = data.cells.shape[1], scratch.histograms.shape
    for k in range(width):
        columns[k] = k

    # As in scikit-learn, constant columns count as tried, but one that varies must be found.
    tried, varied, batch = 0, False, offset(columns, width)
    while tried < width and (tried < data.tried or not varied):
        picked = 0
        while True:  # Draw columns without replacement, and keep those that may vary.
            k = tried + below(width - tried, random(node.seed, tried + 2))
            column, columns[k] = columns[k], columns[tried]
            batch[picked] = column
            picked += (column > 62) | (constant >> (column & 63) & 1 == 0)
            tried += 1
            if picked == at_once or tried >= data.tried:
                break
        if picked:
            _fill(data, scratch, rows, count, batch, picked)
        for k in range(picked):
            column, cells = batch[k], offset(pointer(scratch.histograms), k * stride)
            missing = _missing_bin(data.first_value, column)
            if missing < count:
                size = _scan_bins(bins, cells, missing + 1, data.shift, lowest, highest)
            else:
                size = _mark_bins(data, scratch, rows, count, column)
            histogram = Histogram(cells, bins, size, data.shift, lowest, highest)
            if size > 1:
                if not varied:
                    _add_up(histogram, sums)
                varied = True
                sides = 2 if bins[size - 1] == missing else 1
                for left in range(sides):  # Missing values go right, and then left.
                    gain, at = _best_cut(histogram, sums, left, data.classes, data.leaf)
                    if gain > best.gain:
                        side = 2 * left - 1 if sides == 2 else 0
                        best = Split(gain, column, bins[at], bins[at + 1], side)
            elif column <= 62:
                constant |= 1 << column
            _clear(histogram)
    return best, constant


@inlined
def _missing_bin(first_value: Array, column: int) -> int:
    """A column's last bin, which holds its missing values."""
    return pointer(first_value)[column + 1] - pointer(first_value)[column] - 1


@inlined
def _fill(
    data: Training, scratch: Scratch, rows: Pointer, count: int, batch: Pointer, picked: int
) -> None:
    """Add `count` rows to the histograms of the first `picked` columns of `batch`."""
    cells, labels, weight = pointer(data.cells), pointer(data.labels), pointer(scratch.weight)
    histograms, stride = pointer(scratch.histograms), scratch.histograms.shape[1]
    width = data.cells.shape[1]
    if not data.classes:
        origin = labels[rows[0]]  # Sums stay precise where labels are large and differ little.
        for i in range(count):
            row = rows[i]
            amount = weight[row] * (labels[row] - origin)  # Never negative.
            for k in range(picked):
                cell = k * stride + cells[row * width + batch[k]]
                histograms[cell] += weight[row]
                histograms[cell + 1] += amount
        return
    a, b, c, d = batch[0], batch[1], batch[2], batch[3]
    for i in range(count):
        row, amount = offset(cells, rows[i] * width), float(weight[rows[i]])
        histograms[row[a]] += amount
        if picked > 1:
            histograms[stride + row[b]] += amount
        if picked > 2:
            histograms[2 * stride + row[c]] += amount
        if picked > 3:
            histograms[3 * stride + row[d]] += amount


@inlined
def _scan_bins(
    bins: Pointer, cells: Pointer, total: int, shift: int, lowest: int, highest: int
) -> int:
    """List the non-empty bins in `bins` by looking at all `total` of them, and count them."""
    size = 0
    for k in range(total):
        here = offset(cells, k << shift)
        used = here[lowest] + here[highest]
        for c in range(lowest + 1, highest):
            used += here[c]
        bins[size] = k
        size += used > 0
    return size


@inlined
def _mark_bins(data: Training, scratch: Scratch, rows: Pointer, count: int, column: int) -> int:
    """Do what `_scan_bins` does with a bit set, which is faster for fewer rows than bins."""
    cells, width = offset(pointer(data.cells), column), data.cells.shape[1]
    bins, marks = pointer(scratch.bins), pointer(scratch.marks)
    words, size, blocks = pointer(scratch.marked_words), 0, 0
    for i in range(count):
        k = cells[rows[i] * width] >> data.shift
        marks[k >> 6] |= 1 << (k & 63)
        words[k >> 12] |= 1 << (k >> 6 & 63)
        blocks |= k >> 12
    for block in range(blocks + 1):
        marked, words[block] = words[block], 0
        while marked:
            word = 64 * block + lowest_bit(marked)
            bits, marks[word] = marks[word], 0
            while bits:
                bins[size] = 64 * word + lowest_bit(bits)
                size += 1
                bits &= bits - 1
            marked &= marked - 1
    return size


@inlined
def _add_up(histogram: Histogram, sums: Pointer) -> None:
    cells, bins, size, shift, lowest, highest = histogram
    for c in range(lowest, highest + 1):
        total = 0.0
        for k in range(size):
            total += cells[(bins[k] << shift) + c]
        sums[c] = total


@inlined
def _best_cut(
    histogram: Histogram, sums: Pointer, missing_left: int, classes: int, leaf: float
) -> tuple[float, int]:
    """Find a column's best split. Return its gain, and the index in `bins` of its last left bin.

    If `missing_left` is 1, the last bin holds missing values, and they go left too.
    """
    cells, bins, size, shift, lowest, highest = histogram
    best, at, cuts = -1.0, 0, size - 1 - missing_left
    missing = offset(cells, bins[size - 1] << shift)
    if shift == 1:  # Regression, or two classes treated as regression on a 0/1 label.
        both = 1.0 if classes else 0.0  # With classes, a bin's weight is the sum of both cells.
        total, whole = sums[0] + both * sums[1], sums[1]
        weight, amount = 0.0, 0.0
        if missing_left:
            weight, amount = missing[0] + both * missing[1], missing[1]
        for k in range(cuts):
            here = offset(cells, 2 * bins[k])
            weight += here[0] + both * here[1]
            amount += here[1]
            rest, other = total - weight, whole - amount
            gain = (amount * amount * rest + other * other * weight) / (weight * rest)
            if (gain > best) & (weight >= leaf) & (rest >= leaf):
                best, at = gain, k
        return best, at
    left, total = offset(sums, classes), 0.0
    for c in range(lowest, highest + 1):
        left[c] = missing[c] if missing_left else 0.0
        total += sums[c]
    for k in range(cuts):
        here, weight, squares, others = offset(cells, bins[k] << shift), 0.0, 0.0, 0.0
        for c in range(lowest, highest + 1):
            amount = left[c] + here[c]
            left[c] = amount
            weight += amount
            squares += amount * amount
            others += (sums[c] - amount) * (sums[c] - amount)
        gain = squares / weight + others / (total - weight)
        if (gain > best) & (weight >= leaf) & (total - weight >= leaf):
            best, at = gain, k
    return best, at


@inlined
def _clear(histogram: Histogram) -> None:
    cells, bins, size, shift, lowest, highest = histogram
    for k in range(size):
        here = offset(cells, bins[k] << shift)
        here[lowest] = here[highest] = 0
        for c in range(lowest + 1, highest):
            here[c] = 0


@inlined
def _children(
    data: Training, scratch: Scratch, node: Node, split: Split, constant: int, queries: Array
) -> tuple[Node, Node]:
    """Partition a node's rows and queries, keeping their order, and return its two children."""
    start, end, query_start, query_end, seed, _, depth = node
    spare, missing = pointer(scratch.spare), _missing_bin(data.first_value, split.column)

    rows, cells = offset(pointer(scratch.rows), start), offset(pointer(data.cells), split.column)
    left, extra_bin = 0, missing if split.missing_side > 0 else -1
    for i in range(end - start):
        row = rows[i]
        k = cells[row * data.cells.shape[1]] >> data.shift
        rows[left] = spare[i - left] = row
        left += (k <= split.low) | (k == extra_bin)
    for i in range(end - start - left):
        rows[left + i] = spare[i]
    middle = start + left

    # If the node's rows had no missing value, queries with one go to the larger child.
    missing_left = split.missing_side > 0 if split.missing_side else left > end - middle
    known = offset(pointer(data.values), pointer(data.first_value)[split.column])
    cut = np.inf if split.high == missing else halfway(known[split.low], known[split.high])
    values = offset(pointer(queries), split.column * queries.shape[1])
    order, left = offset(pointer(scratch.queries), query_start), 0
    for i in range(query_end - query_start):
        query = order[i]
        value = values[query]
        order[left] = spare[i - left] = query
        left += (not value > cut) if missing_left else value <= cut
    for i in range(query_end - query_start - left):
        order[left + i] = spare[i]
    return (
        Node(start, middle, query_start, query_start + left, random(seed, 1), constant, depth + 1),
        Node(middle, end, query_start + left, query_end, random(seed, 0), constant, depth + 1),
    )


@inlined
def _vote(data: Training, scratch: Scratch, leaf: Node, votes: Array) -> None:
    """Add a leaf's mean label, or its class proportions, to the votes of the queries in it."""
    rows, labels, weight = pointer(scratch.rows), pointer(data.labels), pointer(scratch.weight)
    order, sums, outputs = pointer(scratch.queries), pointer(scratch.sums), votes.shape[1]
    least, greatest = labels[rows[leaf.start]], labels[rows[leaf.end - 1]]
    lowest, highest = (int(least), int(greatest)) if outputs > 1 else (0, 0)
    if least == greatest:
        total, sums[lowest] = 1.0, 1.0 if outputs > 1 else least
    else:
        total = 0.0
        for c in range(lowest, highest + 1):
            sums[c] = 0
        for i in range(leaf.start, leaf.end):
            row = rows[i]
            total += weight[row]
            if outputs > 1:
                sums[int(labels[row])] += weight[row]
            else:
                sums[0] += weight[row] * labels[row]
    for c in range(lowest, highest + 1):
        share = sums[c] / total
        for i in range(leaf.query_start, leaf.query_end):
            pointer(votes)[order[i] * outputs + c] += share
