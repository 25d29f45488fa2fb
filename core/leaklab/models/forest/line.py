"""A fast random forest for a single input feature, which is all that most learned attacks have."""

import numpy as np

from leaklab.models.forest import TREES
from leaklab.models.forest.line_kernel import Line, add_tree
from leaklab.utils.arrays import Array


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
    classes, room = len(class_weight), len(known) + 1
    if not np.isin(truth, np.arange(classes)).all():
        raise ValueError("every row must be in one of the classes")
    line = Line(
        values=known,
        cells=(place * classes + truth).astype(np.int32),
        class_weight=class_weight.astype(float),
        leaf=float(leaf),
        drawn=np.zeros(len(known) * classes, np.int32),
        seen=np.zeros(room),
        running=np.zeros((classes, room)),
        gains=np.zeros(2 * room),
        ends=np.zeros(room, np.int64),
    )
    votes = np.zeros((len(asked), classes - 1))
    for tree in np.random.default_rng(seed).integers(2**63, size=trees):
        add_tree(line, asked, tree, votes)
    return (np.column_stack([trees - votes.sum(axis=1), votes]) / trees).round(12)[answer]
