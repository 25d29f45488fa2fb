"""Quality: how much a generator's output resembles its members, and the summaries that show it."""

from itertools import combinations

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.folds import Fold
from leaklab.data.levels import table_levels
from leaklab.data.rows import has_twin
from leaklab.models.targets import predict
from leaklab.scoring.measures import balanced_accuracy, score
from leaklab.scoring.similarity import similarity

MOST_PAIRS = 150


def measure_quality(
    fold: Fold,
    with_sensitive: bool,
    with_pairs: bool,
    seed: int,
    synthetic: Output,
    progress: Progress,
) -> Output:
    table = fold.table
    members, rows, counts = table.values[fold.members], synthetic["rows"], synthetic["counts"]
    found = similarity(table.schema, members, rows, counts)
    progress(0.3, "")
    real = {"rows": members, "counts": np.ones(len(members))}
    guess = predict(fold, "forest", with_sensitive, real, rows, seed) > 0.5
    fidelity = balanced_accuracy(rows[:, -1].astype(np.int8), guess, counts)
    output = {
        **score("quality", found.overall),
        **score("quality_shapes", found.shapes),
        **score("quality_pairs", found.trends),
        # An output with one class only says nothing about the label.
        **score("label_fidelity", 0.5 if np.isnan(fidelity) else fidelity),
        **score("protected_share", np.average(rows[:, table.schema.sensitive], weights=counts)),
        **score("copies_members", has_twin(members, rows).mean()),
        **score("copies_non_members", has_twin(table.values[fold.test], rows).mean()),
        "column_similarity": found.columns,
        "pair_similarity": found.pairs,
        "one_class": np.array(np.isnan(fidelity)),
        "size": np.array(counts.sum()),
    }
    shown = np.sort(np.argsort(found.pairs, kind="stable")[: MOST_PAIRS * with_pairs])
    output |= _shares(fold, rows, counts, shown)
    return output | {name: synthetic[name] for name in ("losses",) if name in synthetic}


def measure_chance(fold: Fold, synthetic: Output, progress: Progress) -> Output:
    """Quality's chance level, from columns that were shuffled on their own."""
    members = fold.table.values[fold.members]
    found = similarity(fold.table.schema, members, synthetic["rows"], synthetic["counts"])
    return score("quality_shuffled", found.overall)


def _shares(fold: Fold, rows: Array, counts: Array, pairs: Array) -> Output:
    """`shares` has a line of (real, synthetic) for each level of each column. `cells` has a line
    of (first column, second column, their levels, real, synthetic) for the pairs numbered."""
    levels = table_levels(fold.table)
    sizes = [len(level.names) for level in levels]
    members = fold.table.values[fold.members]
    samples = [
        ([level.of(values) for level, values in zip(levels, sample.T, strict=True)], weights)
        for sample, weights in ((members, np.ones(len(members))), (rows, counts))
    ]
    shares = [
        np.column_stack([np.bincount(cells[i], w, size) / w.sum() for cells, w in samples])
        for i, size in enumerate(sizes)
    ]
    lines = [np.zeros((0, 6))]
    for i, j in np.array(list(combinations(range(len(sizes)), 2)))[pairs]:
        size = sizes[i] * sizes[j]
        both = [np.bincount(c[i] * sizes[j] + c[j], w, size) / w.sum() for c, w in samples]
        used = np.flatnonzero(both[0] + both[1])
        where = np.broadcast_arrays(i, j, *np.divmod(used, sizes[j]))
        lines.append(np.column_stack([*where, both[0][used], both[1][used]]))
    return {"shares": np.concatenate(shares), "cells": np.concatenate(lines).astype(np.float32)}
