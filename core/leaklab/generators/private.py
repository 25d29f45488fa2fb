"""What the differentially private generators share: cells that the schema alone decides, and notes.

Their guarantee is for replacing one member by anyone else. So each member gives one row, once, and
all that is read outside OpenDP is the schema and the number of members.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from leaklab.data.schema import Column, Schema
from leaklab.generators.base import Training, Use
from leaklab.utils.arrays import Array

REPLACE_ONE = 2
"""Replacing a person is one removal and one addition."""
Bins = Annotated[
    int, Field(ge=2, le=200, title="Bins", description="Equal ranges for each number and date.")
]


class Cells:
    """Each column's cells: its categories, or equal ranges between its bounds and "missing"."""

    def __init__(self, schema: Schema, bins: int) -> None:
        self.columns = schema.columns
        self.edges = {i: _edges(c, bins) for i, c in enumerate(self.columns) if not c.categorical}
        self.sizes = [
            len(self.edges[i]) - 1 + column.has_missing
            if i in self.edges
            else len(column.categories)
            for i, column in enumerate(self.columns)
        ]

    def of_members(self, training: Training) -> Array:
        """The cells of each member's first row. A value out of bounds is in the nearest cell."""
        rows = training.members[np.unique(training.people, return_index=True)[1]]
        for i, edges in self.edges.items():
            inside = np.digitize(rows[:, i], edges[1:-1])
            rows[:, i] = np.where(np.isnan(rows[:, i]), self.sizes[i] - 1, inside)
        return rows.astype(int)

    def values(self, cells: Array, rng: np.random.Generator) -> Array:
        """Rows with a number drawn evenly from each range."""
        rows = cells.astype(float)
        for i, edges in self.edges.items():
            low, high = edges[cells[:, i]], np.append(edges[1:], np.nan)[cells[:, i]]
            drawn = low + rng.random(len(rows)) * (high - low)
            rows[:, i] = np.floor(drawn) if self.columns[i].integer else drawn
        return rows


def _edges(column: Column, bins: int) -> Array:
    low, high = column.bounds or (0.0, 0.0)
    if column.integer:
        return np.unique(np.linspace(low, high + 1, bins + 1).round())
    return np.linspace(low, high, bins + 1)


def privacy_notes(name: str) -> Callable[[Sequence[Use]], Iterator[str]]:
    def notes(uses: Sequence[Use]) -> Iterator[str]:
        yield (
            f"{name} gets one row of each member, once, whatever M is. Its noise is unseeded by "
            "design, so its scores change when it is computed again."
        )
        yield (
            f"For {name}, ε protects the N members in one synthetic table. Each further arm, fold "
            "or run on the same people spends it again, and the scores here, which are measured "
            "on real rows, are not protected."
        )
        if not uses[0].schema.public_domain:
            yield (
                f"{name} is not formally private here: the columns' categories and ranges were "
                "read off the rows. Declare them under 'domains' to get the guarantee."
            )

    return notes
