"""The people whom attacks are scored on, with their true membership and their groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leaklab.data.features import MIN_PEOPLE
from leaklab.data.folds import Fold, stratified_parts
from leaklab.data.schema import Column, Table
from leaklab.execution.tasks import digest
from leaklab.utils.arrays import Array
from leaklab.utils.seeds import derive_seed


@dataclass(frozen=True, eq=False)
class Candidates:
    """The members and non-members of one fold that attacks are scored on, with members first.

    Each person is one candidate, however many rows they have.

    whole: count the whole training part as members.
    max_people: score at most this many members and as many non-members, drawn at random.
    including: another set of candidates that this draw takes first, so that scores on the two sets
        can be combined.
    labelled: leave out the rows that have no label, which only an audit has.
    """

    fold: Fold
    seed: int
    whole: bool = False
    max_people: int | None = None
    including: "Candidates | None" = None
    labelled: bool = False

    @cached_property
    def fingerprint(self) -> str:
        return digest(
            [self.fold, self.seed, self.whole, self.max_people, self.including, self.labelled]
        )

    @cached_property
    def members(self) -> Array:
        return self._scored(self.fold.training if self.whole else self.fold.members)

    @cached_property
    def non_members(self) -> Array:
        return self._scored(self.fold.test)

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
        """The index in the table of each candidate's first row."""
        return self.rows[self._numbering[0]]

    @property
    def is_member(self) -> Array:
        return (self._numbering[0] < len(self.members)).astype(np.int8)

    @cached_property
    def with_labels(self) -> "Candidates":
        """The candidates who have a label, which an attack on the target model needs."""
        return self if self.fold.table.has_label.all() else replace(self, labelled=True)

    @cached_property
    def halves(self) -> Array:
        """0 or 1 for each candidate, at random, with half of the members in each."""
        rng = np.random.default_rng(derive_seed(self.seed, "two halves"))
        order = rng.permutation(len(self.is_member))
        return np.argsort(order[np.argsort(self.is_member[order], kind="stable")]) % 2

    def mean_of_rows(self, values: Array) -> Array:
        """Average `values`, which has one entry for each of `rows`, over each candidate's rows."""
        return np.bincount(self.of_row, values) / np.bincount(self.of_row)

    def splits(self, strata: Array, people: Array | None = None) -> Array:
        """Assign five stratified cross-validation splits, the same for every generator."""
        return stratified_parts(strata, derive_seed(self.seed, "splits"), people)

    @cached_property
    def _numbering(self) -> tuple[Array, Array]:
        table = self.fold.table
        outside = np.arange(len(self.rows)) >= len(self.members)
        who = table.person_of_row[self.rows] + outside * table.headcount
        return np.unique(who, return_index=True, return_inverse=True)[1:]

    def _scored(self, rows: Array) -> Array:
        rows = self._capped(rows)
        return rows[self.fold.table.has_label[rows]] if self.labelled else rows

    def _capped(self, rows: Array) -> Array:
        if self.max_people is None or len(rows) <= self.max_people:
            return rows
        people = self.fold.table.person_of_row[rows]
        rng = np.random.default_rng(derive_seed(self.seed, "cap"))
        drawn = rng.permutation(np.unique(people))
        if self.including:
            first = np.isin(drawn, self.fold.table.person_of_row[self.including.rows])
            drawn = np.concatenate([drawn[first], drawn[~first]])
        return rows[np.isin(people, drawn[: self.max_people])]


@dataclass(frozen=True)
class Group:
    """One class of the label or the attribute. `key` is its name in result files.

    classes_of: gives the class of each coded row, to be compared with `code`.
    """

    key: str
    name: str
    classes_of: Callable[[Array], Array]
    code: int

    def holds(self, rows: Array) -> Array:
        return self.classes_of(rows) == self.code


def attribute_groups(table: Table) -> list[Group]:
    """The groups of the sensitive attribute, if there is one."""
    schema = table.schema
    if schema.sensitive is None:
        return []
    return _groups(table, schema.attribute, schema.groups_of, ("protected", "others"))


def exposure_groups(table: Table) -> list[Group]:
    """The groups to report exposure for: each sensitive-attribute group, and each label class."""
    schema, groups = table.schema, attribute_groups(table)
    if schema.labelled and schema.label.categorical:
        groups += _groups(table, schema.label, schema.labels_of, ("positive", "negative"))
    return groups


def _groups(
    table: Table, column: Column, classes_of: Callable[[Array], Array], keys: tuple[str, str]
) -> list[Group]:
    """Make a `Group` for each class. With over two classes, skip any of fewer than ten rows."""
    names = [f"{column.name}: {category}" for category in column.categories]
    if len(names) == 2:
        return [Group(keys[0], names[1], classes_of, 1), Group(keys[1], names[0], classes_of, 0)]
    classes = classes_of(table.values)
    sizes = np.bincount(classes[~np.isnan(classes)].astype(np.intp))
    shown = np.flatnonzero(sizes >= MIN_PEOPLE).tolist()
    return [Group(column.categories[code], names[code], classes_of, code) for code in shown]
