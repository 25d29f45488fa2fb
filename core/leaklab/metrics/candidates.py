"""The people whom attacks are scored on, with their true membership and their groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaklab.data.folds import Fold, stratified_parts
from leaklab.data.levels import MIN_ROWS
from leaklab.data.schema import Table
from leaklab.execution.tasks import digest
from leaklab.utils.arrays import Array
from leaklab.utils.seeds import derive_seed


@dataclass(frozen=True, eq=False)
class Candidates:
    """One fold's members and non-members: people, each once. Members come first.

    whole: count the whole training part as members.
    most: score at most this many people of each side, drawn at random.
    including: other candidates, whom that draw takes first, so that scores can be combined.
    """

    fold: Fold
    seed: int
    whole: bool = False
    most: int | None = None
    including: "Candidates | None" = None

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.fold, self.seed, self.whole, self.most, self.including])

    @cached_property
    def members(self) -> Array:
        return self._capped(self.fold.training if self.whole else self.fold.members)

    @cached_property
    def non_members(self) -> Array:
        return self._capped(self.fold.test)

    @cached_property
    def rows(self) -> Array:
        """The candidates' rows of the table. A person may have several."""
        return np.concatenate([self.members, self.non_members])

    @property
    def of_row(self) -> Array:
        """Which candidate each of `rows` belongs to."""
        return self._numbering[1]

    @property
    def first_rows(self) -> Array:
        """A row of the table for each candidate."""
        return self.rows[self._numbering[0]]

    @property
    def is_member(self) -> Array:
        return (self._numbering[0] < len(self.members)).astype(np.int8)

    def mean_of_rows(self, values: Array) -> Array:
        """The mean, for each candidate, of a value for each of `rows`."""
        return np.bincount(self.of_row, values) / np.bincount(self.of_row)

    def splits(self, strata: Array, people: Array | None = None) -> Array:
        """The five attack splits, which are the same for every generator."""
        return stratified_parts(strata, derive_seed(self.seed, "splits"), people)

    @cached_property
    def _numbering(self) -> tuple[Array, Array]:
        table = self.fold.table
        outside = np.arange(len(self.rows)) >= len(self.members)
        who = table.person_of_row[self.rows] + outside * table.headcount
        return np.unique(who, return_index=True, return_inverse=True)[1:]

    def _capped(self, rows: Array) -> Array:
        if self.most is None or len(rows) <= self.most:
            return rows
        people = self.fold.table.person_of_row[rows]
        rng = np.random.default_rng(derive_seed(self.seed, "cap"))
        drawn = rng.permutation(np.unique(people))
        if self.including:
            first = np.isin(drawn, self.fold.table.person_of_row[self.including.rows])
            drawn = np.concatenate([drawn[first], drawn[~first]])
        return rows[np.isin(people, drawn[: self.most])]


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
    shown = np.flatnonzero(sizes >= MIN_ROWS).tolist()
    return [Group(column.categories[code], names[code], position, code) for code in shown]
