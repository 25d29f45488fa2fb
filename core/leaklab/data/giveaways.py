"""Columns that all but give away the label, and so leave a model little to memorise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.data.schema import Table

GIVEAWAY = 0.9
"""The balanced accuracy from which one column all but gives away the label."""
GIVEAWAY_R2 = 0.8
"""The same for a label that is a number."""
_ROWS = 8_000
_RANGES = 40
_FIT, _SCORED = slice(0, None, 2), slice(1, None, 2)


def giveaways(table: Table) -> Iterator[str]:
    if not table.schema.labelled:
        return
    rng, label = np.random.default_rng(0), table.schema.columns[-1]
    if label.categorical:
        classes = [np.flatnonzero(table.labels == place) for place in np.unique(table.labels)]
        parts = [table.values[rng.permutation(rows)[: _ROWS // len(classes)]] for rows in classes]
    else:
        parts = [table.values[rng.permutation(len(table.values))[:_ROWS]]]
    rows = np.concatenate(parts)
    for position, column in enumerate(table.schema.columns[:-1]):
        values, ordered = rows[:, position], not column.categorical
        if label.categorical:
            score = _accuracy(values, [len(part) for part in parts], ordered)
            measure, limit = "a balanced accuracy", GIVEAWAY
        else:
            score, measure, limit = _r_squared(values, rows[:, -1], ordered), "an R²", GIVEAWAY_R2
        if score >= limit:
            yield (
                f"'{column.name}' all but gives away the label: alone, it reaches {measure} of "
                f"{score:.2f}. The model then has little to memorise, so utility looks good and "
                "leaks look small. Leave it out (--drop) unless it is really known before the "
                "label."
            )


def _accuracy(values: Array, sizes: list[int], ordered: bool) -> float:
    """Of a vote by value, scored on other rows, or of the best threshold between two classes.

    The values come class by class, and `sizes` says how many each has.
    """
    codes = _codes(values, ranges=ordered and len(sizes) > 2)
    classes = np.split(codes, np.cumsum(sizes)[:-1])

    def shares(rows: slice) -> Array:
        counts = np.array([np.bincount(own[rows], minlength=codes.max() + 1) for own in classes])
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    votes = shares(_FIT).argmax(axis=0)
    accuracy = shares(_SCORED)[votes, np.arange(len(votes))].sum() / len(sizes)
    if ordered and len(sizes) == 2:
        gap = np.abs(np.diff(shares(slice(None)), axis=0).cumsum()).max()
        accuracy = max(accuracy, (1 + gap) / 2)
    return float(accuracy)


def _r_squared(values: Array, labels: Array, ordered: bool) -> float:
    """Of the mean label by value, scored on other rows, or of a straight line."""
    codes = _codes(values, ranges=ordered)
    means = pd.Series(labels[_FIT]).groupby(codes[_FIT]).mean()
    guesses = means.reindex(codes[_SCORED], fill_value=labels[_FIT].mean()).to_numpy()
    score = 1 - np.mean((labels[_SCORED] - guesses) ** 2) / (labels[_SCORED].var() or 1e-300)
    if ordered and values.std() > 0 and labels.std() > 0:
        score = max(score, np.corrcoef(values, labels)[0, 1] ** 2)
    return float(score) if labels[_SCORED].var() else 0.0


def _codes(values: Array, ranges: bool) -> Array:
    """Each value's rank among the distinct ones, or that of its range. Missing comes first."""
    codes = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)[1]
    if ranges and codes.max() >= _RANGES:
        return codes * min(_RANGES, max(len(codes) // 10, 2)) // (codes.max() + 1)
    return codes
