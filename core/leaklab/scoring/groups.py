"""The groups of people that figures are broken down by: the attribute's, and the label's."""

from dataclasses import dataclass

import numpy as np

from leaklab.base.arrays import Array
from leaklab.data.levels import FEWEST_ROWS
from leaklab.data.schema import Table


@dataclass(frozen=True)
class Group:
    """The rows that hold `code` in the column at `position`. `key` is its name in result files."""

    key: str
    name: str
    position: int
    code: int

    def holds(self, rows: Array) -> Array:
        return rows[:, self.position] == self.code


def attribute_groups(table: Table) -> list[Group]:
    if table.schema.sensitive is None:
        return []
    return _groups(table, table.schema.sensitive, ("protected", "others"))


def exposure_groups(table: Table) -> list[Group]:
    has_classes = table.schema.labelled and table.schema.columns[-1].categorical
    classes = _groups(table, -1, ("positive", "negative")) if has_classes else []
    return [*attribute_groups(table), *classes]


def _groups(table: Table, position: int, sides: tuple[str, str]) -> list[Group]:
    """Of several groups, one so small that its figures would describe individuals is left out."""
    column = table.schema.columns[position]
    names = [f"{column.name}: {category}" for category in column.categories]
    if len(names) == 2:
        return [Group(sides[0], names[1], position, 1), Group(sides[1], names[0], position, 0)]
    sizes = np.bincount(table.values[:, position].astype(np.intp))
    shown = np.flatnonzero(sizes >= FEWEST_ROWS).tolist()
    return [Group(column.categories[code], names[code], position, code) for code in shown]
