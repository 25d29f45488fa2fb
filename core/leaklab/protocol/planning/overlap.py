"""Whether an audit's holdout shares people with its training table."""

import numpy as np

from leaklab.base.arrays import Array
from leaklab.data.rows import row_numbers
from leaklab.data.schema import Table

_SHUFFLES = 199


def overlap_warnings(table: Table, size: int) -> list[str]:
    """Whether more holdout people have a twin in training than a random division would give."""
    numbers, people = row_numbers(table.values)[1], table.person_of_row
    training = np.bincount(people[:size], minlength=table.headcount) > 0

    def matched(is_training: Array) -> int:
        inside = is_training[people]
        return int((np.bincount(numbers, inside)[numbers[~inside]] > 0).sum())

    if not (found := matched(training)):
        return []
    rng = np.random.default_rng(0)
    usual = np.array([matched(rng.permutation(training)) for _ in range(_SHUFFLES)])
    if found <= usual.max():
        return []
    return [
        f"{found:,} holdout rows also appear in the training table, where a random split would "
        f"give about {usual.mean():,.0f}. The tables overlap, which hides a leak and flatters "
        "utility."
    ]
