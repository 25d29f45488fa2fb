"""Quality: how much a generator's output resembles its members, and the summaries that show it."""

import numpy as np

from leaklab.data.folds import Fold
from leaklab.data.levels import table_levels
from leaklab.data.schema import WITHHELD
from leaklab.metrics.bootstrap import score
from leaklab.metrics.labels import label_of
from leaklab.metrics.similarity import broken_date_orders, similarity
from leaklab.models.targets import Model
from leaklab.utils.arrays import Array, Output, Progress

MAX_DRAWN_PAIRS = 150


def measure_quality(
    fold: Fold,
    columns: list[int],
    model: Model,
    with_pairs: bool,
    synthetic: Output,
    progress: Progress,
) -> Output:
    """Measure how closely the synthetic table resembles the members, in the given `columns`.

    The output also has the label fidelity, measured with `model`, and the shares that charts draw.
    """
    table = fold.table
    members, rows, counts = table.values[fold.members], synthetic["rows"], synthetic["counts"]
    found = similarity(table.schema, members, rows, counts, columns)
    progress(0.3, "")
    output = {
        **score("quality", found.overall),
        **score("quality_shapes", found.shapes),
        **score("quality_pairs", found.trends),
        "column_similarity": found.columns,
        "pair_similarity": found.pairs,
        "pair_positions": found.positions,
        "size": np.array(counts.sum()),
        "date_orders": broken_date_orders(table.schema, table.values, rows, counts, columns),
        "blank": (np.isnan(rows) | (rows == WITHHELD)).all(axis=0),
    }
    if table.schema.labelled:
        output |= _label_fidelity(fold, model, rows, counts)
    if table.schema.sensitive is not None:
        groups, group = len(table.schema.attribute.categories), table.schema.groups_of(rows)
        sizes = np.array([counts[group == code].sum() for code in range(groups)])
        shares = sizes / max(1, sizes.sum())
        output["group_shares"] = shares
        if groups == 2:
            output |= score("protected_share", shares[1])
    shown = np.argsort(found.pairs, kind="stable")[: MAX_DRAWN_PAIRS if with_pairs else 0]
    output |= _shares(fold, rows, counts, found.positions[np.sort(shown)])
    return output | {
        name: synthetic[name] for name in ("losses", "loss_names") if name in synthetic
    }


def _label_fidelity(fold: Fold, model: Model, rows: Array, counts: Array) -> Output:
    label, members = label_of(fold.table), fold.table.values[fold.members]
    labels = fold.table.schema.labels_of(rows)
    rows, counts, labels = (values[~np.isnan(labels)] for values in (rows, counts, labels))
    fidelity = np.nan
    if len(rows):
        prediction = model.predict(fold.table, members, np.ones(len(members)), rows)
        fidelity = label.utility(labels, prediction, counts)
    # Fidelity is undefined if the output has only one label value, so it is scored as chance.
    return score("label_fidelity", label.chance if np.isnan(fidelity) else fidelity) | {
        "one_class": np.array(np.isnan(fidelity))
    }


def measure_chance(
    fold: Fold, columns: list[int] | None, synthetic: Output, progress: Progress
) -> Output:
    """Measure quality's chance level: the score of a table with each column shuffled."""
    members = fold.table.values[fold.members]
    rows, counts = synthetic["rows"], synthetic["counts"]
    found = similarity(fold.table.schema, members, rows, counts, columns, every_pair=False)
    return score("quality_shuffled", found.overall)


def _shares(fold: Fold, rows: Array, counts: Array, pairs: Array) -> Output:
    """The real and synthetic shares that charts draw.

    `shares` has a row (real share, synthetic share) for each level of each column. `cells` has a
    row (first column, second column, first level, second level, real share, synthetic share) for
    each non-empty cell of the column `pairs`.
    """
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
    for i, j in pairs:
        size = sizes[i] * sizes[j]
        both = [np.bincount(c[i] * sizes[j] + c[j], w, size) / w.sum() for c, w in samples]
        used = np.flatnonzero(both[0] + both[1])
        where = np.broadcast_arrays(i, j, *np.divmod(used, sizes[j]))
        lines.append(np.column_stack([*where, both[0][used], both[1][used]]))
    return {"shares": np.concatenate(shares), "cells": np.concatenate(lines).astype(np.float32)}
