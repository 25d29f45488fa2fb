"""One tree, with splits found from histograms.

A histogram has a bin for every distinct value of its column, so no split point is approximate. A
bin has a cell for each class's weight or, in regression, for the weight and the weighted label sum.
A split maximises the sum of (total squared / weight) over its two sides, which minimises Gini
impurity or squared error.

No tree is kept. The queries go down it as it grows, and a branch that no query takes is not grown.
Each node has its own seed, so the tree is the same whichever branches those are.
"""

from typing import NamedTuple

import numpy as np

from leaklab.models.forest.compiled import (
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
NODE = 7
"""How many integers describe one node on the stack (see `_push`)."""


class Training(NamedTuple):
    """A tree's settings and its distinct training rows, sorted by label.

    Splits keep that order, so a node is pure if its first and last labels are equal.

    cells: for each row and column, (its value's bin << shift) + its class.
    values: every column's sorted distinct values, concatenated. Each column's last is NaN.
    first_value: where each column begins in `values`, and where the last column ends.
    repeated: each row's number, as often as the row occurs. If it is empty, there is no bootstrap,
        and a query gets the number of its leaf in place of a prediction.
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
    """Work buffers. `histograms`, `marks` and `marked_words` start and end each tree at zero."""

    weight: Array
    rows: Array
    asked: Array
    spare: Array
    columns: Array
    histograms: Array
    bins: Array
    marks: Array
    marked_words: Array
    sums: Array
    stack: Array


@kernel
def add_tree(data: Training, scratch: Scratch, queries: Array, seed: int, votes: Array) -> None:
    """Grow a tree, and add its predictions to `votes`. `queries` has shape (columns, queries)."""
    cells, labels, first_value = (
        pointer(data.cells),
        pointer(data.labels),
        pointer(data.first_value),
    )
    weight, rows, asked = pointer(scratch.weight), pointer(scratch.rows), pointer(scratch.asked)
    spare, columns, bins = pointer(scratch.spare), pointer(scratch.columns), pointer(scratch.bins)
    marks, words = pointer(scratch.marks), pointer(scratch.marked_words)
    histograms, sums = pointer(scratch.histograms), pointer(scratch.sums)
    stack, values, tally = pointer(scratch.stack), pointer(data.values), pointer(votes)
    size, width = data.cells.shape
    shift, classes = data.shift, data.classes
    at_once, room = scratch.histograms.shape
    questions, outputs = votes.shape

    bootstrap(weight, size, pointer(data.repeated), data.repeated.size, random(seed, 0))
    drawn, only_leaves = 0, data.repeated.size == 0
    for k in range(size):
        rows[drawn] = k
        weight[k] += only_leaves
        drawn += weight[k] > 0
    for k in range(questions):
        asked[k] = k
    top = _push(stack, 0, 0, drawn, 0, questions, random(seed, 1), 0, 0)
    while top:
        top -= NODE
        start, end, first, last = stack[top], stack[top + 1], stack[top + 2], stack[top + 3]
        seed, constant, depth = stack[top + 4], stack[top + 5], stack[top + 6]
        node, count = offset(rows, start), end - start
        least, greatest = labels[node[0]], labels[node[count - 1]]
        lowest, highest = (int(least), int(greatest)) if classes else (0, 1)

        # As in scikit-learn, constant columns count as tried, but one that varies must be found.
        best, chosen, low, high, missing_side = -1.0, 0, 0, 0, 0
        seen, varied = 0 if least < greatest and depth < data.max_depth else width, False
        while seen < width and (seen < data.tried or not varied):
            if not seen:
                for k in range(width):
                    columns[k] = k
            picked, group = 0, offset(columns, width)
            while True:
                k = seen + below(width - seen, random(seed, seen + 2))
                column, columns[k] = columns[k], columns[seen]
                group[picked] = column
                picked += (column > 62) | (constant >> (column & 63) & 1 == 0)
                seen += 1
                if picked == at_once or seen >= data.tried:
                    break
            if not picked:
                continue
            _fill(
                histograms, room, group, picked, cells, width, node, count, weight, labels, classes
            )
            for k in range(picked):
                column, histogram = group[k], offset(histograms, k * room)
                missing = first_value[column + 1] - first_value[column] - 1
                if missing < count:
                    found = _scan_bins(bins, histogram, missing + 1, shift, lowest, highest)
                else:
                    found = _mark_bins(
                        bins, offset(cells, column), width, node, count, shift, marks, words
                    )
                if found > 1:
                    if not varied:
                        _add_up(sums, histogram, bins, found, shift, lowest, highest)
                    varied = True
                    sides = 2 if bins[found - 1] == missing else 1
                    for side in range(sides):  # Missing values go right, and then left.
                        cuts, also = found - 1 - side, missing if side else -1
                        gain, at = _best_cut(
                            histogram,
                            bins,
                            cuts,
                            also,
                            shift,
                            sums,
                            lowest,
                            highest,
                            classes,
                            data.leaf,
                        )
                        if gain > best:
                            best, chosen, low, high = gain, column, bins[at], bins[at + 1]
                            missing_side = 2 * side - 1 if sides == 2 else 0
                elif column <= 62:
                    constant |= 1 << column
                _clear(histogram, bins, found, shift, lowest, highest)

        if best < 0 and only_leaves:
            for k in range(first, last):
                tally[asked[k]] = start
            continue
        if best < 0:
            _vote(
                tally,
                outputs,
                offset(asked, first),
                last - first,
                node,
                count,
                weight,
                labels,
                sums,
            )
            continue
        missing = first_value[chosen + 1] - first_value[chosen] - 1
        also = missing if missing_side > 0 else -1
        middle = start + _divide_rows(
            node, count, spare, offset(cells, chosen), width, shift, low, also
        )
        # If the node's rows had no missing value, queries with one go to the larger child.
        missing_left = missing_side > 0 if missing_side else middle - start > end - middle
        known = offset(values, first_value[chosen])
        cut = np.inf if high == missing else halfway(known[low], known[high])
        question = offset(pointer(queries), chosen * questions)
        between = first + _divide_queries(
            offset(asked, first), last - first, spare, question, cut, missing_left
        )
        top = _push(stack, top, middle, end, between, last, random(seed, 0), constant, depth + 1)
        top = _push(stack, top, start, middle, first, between, random(seed, 1), constant, depth + 1)


@inlined
def _push(
    stack: Pointer,
    top: int,
    start: int,
    end: int,
    first: int,
    last: int,
    seed: int,
    constant: int,
    depth: int,
) -> int:
    """Push a node onto the stack, unless no query reaches it, and return the new top.

    A node is its rows, its queries, its seed, a bit for each constant column, and its depth.
    """
    stack[top], stack[top + 1], stack[top + 2] = start, end, first
    stack[top + 3], stack[top + 4], stack[top + 5], stack[top + 6] = last, seed, constant, depth
    return top + NODE * (last > first)


@inlined
def _fill(
    histograms: Pointer,
    room: int,
    group: Pointer,
    picked: int,
    cells: Pointer,
    width: int,
    node: Pointer,
    count: int,
    weight: Pointer,
    labels: Pointer,
    classes: int,
) -> None:
    if not classes:
        origin = labels[node[0]]  # Sums stay precise where labels are large and differ little.
        for i in range(count):
            row = node[i]
            amount = weight[row] * (labels[row] - origin)  # Never negative.
            for k in range(picked):
                cell = k * room + cells[row * width + group[k]]
                histograms[cell] += weight[row]
                histograms[cell + 1] += amount
        return
    a, b, c, d = group[0], group[1], group[2], group[3]
    for i in range(count):
        row, amount = offset(cells, node[i] * width), float(weight[node[i]])
        histograms[row[a]] += amount
        if picked > 1:
            histograms[room + row[b]] += amount
        if picked > 2:
            histograms[2 * room + row[c]] += amount
        if picked > 3:
            histograms[3 * room + row[d]] += amount


@inlined
def _scan_bins(
    bins: Pointer, histogram: Pointer, size: int, shift: int, lowest: int, highest: int
) -> int:
    """List the bins that hold a row, by looking at every bin."""
    found = 0
    for k in range(size):
        here = offset(histogram, k << shift)
        used = here[lowest] + here[highest]
        for c in range(lowest + 1, highest):
            used += here[c]
        bins[found] = k
        found += used > 0
    return found


@inlined
def _mark_bins(
    bins: Pointer,
    cells: Pointer,
    width: int,
    node: Pointer,
    count: int,
    shift: int,
    marks: Pointer,
    words: Pointer,
) -> int:
    """List the bins that hold a row, using a bit set. For nodes with fewer rows than bins."""
    found, blocks = 0, 0
    for i in range(count):
        k = cells[node[i] * width] >> shift
        marks[k >> 6] |= 1 << (k & 63)
        words[k >> 12] |= 1 << (k >> 6 & 63)
        blocks |= k >> 12
    for block in range(blocks + 1):
        marked, words[block] = words[block], 0
        while marked:
            word = 64 * block + lowest_bit(marked)
            bits, marks[word] = marks[word], 0
            while bits:
                bins[found] = 64 * word + lowest_bit(bits)
                found += 1
                bits &= bits - 1
            marked &= marked - 1
    return found


@inlined
def _add_up(
    sums: Pointer,
    histogram: Pointer,
    bins: Pointer,
    found: int,
    shift: int,
    lowest: int,
    highest: int,
) -> None:
    for c in range(lowest, highest + 1):
        total = 0.0
        for k in range(found):
            total += histogram[(bins[k] << shift) + c]
        sums[c] = total


@inlined
def _best_cut(
    histogram: Pointer,
    bins: Pointer,
    cuts: int,
    also: int,
    shift: int,
    sums: Pointer,
    lowest: int,
    highest: int,
    classes: int,
    leaf: float,
) -> tuple[float, int]:
    """Find a column's best split. Return its gain, and the index in `bins` of its last left bin.

    Unless `also` is -1, that bin (the missing values') goes left too.
    """
    best, at, extra = -1.0, 0, offset(histogram, also << shift)
    if shift == 1:  # Regression, or two classes treated as regression on a 0/1 label.
        both = 1.0 if classes else 0.0
        total, whole = sums[0] + both * sums[1], sums[1]
        weight, amount = (extra[0] + both * extra[1], extra[1]) if also >= 0 else (0.0, 0.0)
        for k in range(cuts):
            here = offset(histogram, 2 * bins[k])
            weight += here[0] + both * here[1]
            amount += here[1]
            rest, other = total - weight, whole - amount
            gain = (amount * amount * rest + other * other * weight) / (weight * rest)
            if (gain > best) & (weight >= leaf) & (rest >= leaf):
                best, at = gain, k
        return best, at
    left, total = offset(sums, classes), 0.0
    for c in range(lowest, highest + 1):
        left[c] = extra[c] if also >= 0 else 0.0
        total += sums[c]
    for k in range(cuts):
        here, weight, squares, others = offset(histogram, bins[k] << shift), 0.0, 0.0, 0.0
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
def _clear(
    histogram: Pointer, bins: Pointer, found: int, shift: int, lowest: int, highest: int
) -> None:
    for k in range(found):
        here = offset(histogram, bins[k] << shift)
        here[lowest] = here[highest] = 0
        for c in range(lowest + 1, highest):
            here[c] = 0


@inlined
def _divide_rows(
    node: Pointer,
    count: int,
    spare: Pointer,
    cells: Pointer,
    width: int,
    shift: int,
    low: int,
    also: int,
) -> int:
    """Move the rows in bins up to `low`, or in bin `also`, to the front, and count them.

    Both sides keep their order.
    """
    left = 0
    for i in range(count):
        row = node[i]
        k = cells[row * width] >> shift
        node[left] = spare[i - left] = row
        left += (k <= low) | (k == also)
    for i in range(count - left):
        node[left + i] = spare[i]
    return left


@inlined
def _divide_queries(
    asked: Pointer, count: int, spare: Pointer, values: Pointer, cut: float, missing_left: bool
) -> int:
    left = 0
    for i in range(count):
        query = asked[i]
        value = values[query]
        asked[left] = spare[i - left] = query
        left += (not value > cut) if missing_left else value <= cut
    for i in range(count - left):
        asked[left + i] = spare[i]
    return left


@inlined
def _vote(
    votes: Pointer,
    outputs: int,
    asked: Pointer,
    questions: int,
    node: Pointer,
    count: int,
    weight: Pointer,
    labels: Pointer,
    sums: Pointer,
) -> None:
    """Add a leaf's mean label, or its class proportions, to the votes of the queries in it."""
    least, greatest = labels[node[0]], labels[node[count - 1]]
    lowest, highest = (int(least), int(greatest)) if outputs > 1 else (0, 0)
    if least == greatest:
        total, sums[lowest] = 1.0, 1.0 if outputs > 1 else least
    else:
        total = 0.0
        for c in range(lowest, highest + 1):
            sums[c] = 0
        for i in range(count):
            row = node[i]
            total += weight[row]
            if outputs > 1:
                sums[int(labels[row])] += weight[row]
            else:
                sums[0] += weight[row] * labels[row]
    for c in range(lowest, highest + 1):
        share = sums[c] / total
        for i in range(questions):
            votes[asked[i] * outputs + c] += share
