"""Repeated tables, held as their distinct rows and a count for each."""

import numpy as np

from leaklab.base.arrays import Array


def compact(rows: Array) -> Array:
    """The same values in the smallest type that holds them exactly."""
    for kind in (np.int8, np.int16, np.int32):
        with np.errstate(invalid="ignore"):
            small = rows.astype(kind, order="C")
        if np.array_equal(small, rows):
            return small
    # Adding zero turns -0.0 into 0.0, so that equal values have equal bytes.
    return np.ascontiguousarray(np.where(np.isnan(rows), np.nan, rows + 0.0))


def row_numbers(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first occurs, and for every row the number of its distinct row."""
    packed = compact(rows)
    as_bytes = packed.view(f"V{packed.shape[1] * packed.itemsize}").ravel()
    _, first, number = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, number


def distinct(rows: Array, counts: Array | None = None) -> tuple[Array, Array]:
    """The distinct rows, and how often each occurs."""
    first, number = row_numbers(rows)
    return rows[first], np.bincount(number, counts).astype(np.int64)


def has_twin(rows: Array, others: Array) -> Array:
    """Whether each row has an exact copy among the others."""
    _, number = row_numbers(np.concatenate([rows, others]))
    return np.isin(number[: len(rows)], number[len(rows) :])
