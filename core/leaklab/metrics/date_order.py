"""Orders between dates that every real row keeps, such as a discharge after an admission."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from leaklab.data.schema import Schema
from leaklab.utils.arrays import Array

MIN_ROWS = 20
"""With fewer rows in which one date is later, the order could be chance."""


def broken_date_orders(
    schema: Schema, real: Array, synthetic: Array, counts: Array, columns: Sequence[int]
) -> Array:
    """How often synthetic rows break an order between two dates that no real row breaks.

    Only dates among `columns` are compared, and `counts` says how often each synthetic row occurs.
    Returns a line of (earlier column, later column, share of synthetic rows) for each such order.
    """
    dates = [i for i in columns if schema.columns[i].kind == "date"]
    lines = [
        (first, second, np.average(synthetic[:, second] < synthetic[:, first], weights=counts))
        for first, second in permutations(dates, 2)
        if not (real[:, second] < real[:, first]).any()
        and (real[:, second] > real[:, first]).sum() >= MIN_ROWS
    ]
    return np.array(lines, dtype=float).reshape(-1, 3)
