"""Splitting a table into five folds, each with members (trained on), a test part and spare rows."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaklab.data.schema import Table
from leaklab.utils.arrays import Array
from leaklab.utils.seeds import derive_seed

FOLDS = 5


def stratified_parts(strata: Array, seed: int, people: Array | None = None) -> Array:
    """Assign each row to one of five shuffled, stratified parts, and return the part numbers.

    With `people`, a person's rows all go to one part, and the stratum is that of their first row.
    """
    if people is not None:
        _, first, person = np.unique(people, return_index=True, return_inverse=True)
        return stratified_parts(strata[first], seed)[person]
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    parts = np.empty(len(strata), dtype=np.int8)
    parts[order] = np.arange(len(strata)) % FOLDS
    return parts


def training_people(headcount: int) -> int:
    """The number of people in the smallest training part."""
    return headcount * (FOLDS - 1) // FOLDS


@dataclass(frozen=True, eq=False)
class Fold:
    """One split of a table into a training part and a test part, as row numbers.

    `training` lists people in the order in which they are drawn, a person's rows together. The
    first `n` people are the members, so members for a smaller N are a prefix of those for a larger.
    """

    table: Table
    training: Array
    test: Array
    n: int

    @cached_property
    def _starts(self) -> Array:
        people = self.table.person_of_row[self.training]
        return np.flatnonzero(np.diff(people, prepend=-1, append=-1))

    @property
    def members(self) -> Array:
        return self.training[: self._starts[self.n]]

    @property
    def spare(self) -> Array:
        """Rows of the training part that are not members."""
        return self.training[self._starts[self.n] :]

    @property
    def others(self) -> Array:
        """The rows of the next N people, who are neither members nor in the test part."""
        return self.training[self._starts[self.n] : self._starts[: 2 * self.n + 1][-1]]

    def shadow(self, seed: int) -> "Fold":
        """A fold for a shadow (reference) model, whose N members are drawn from the spare rows."""
        return Fold(self.table, _shuffle_people(self.table, self.spare, seed), self.test, self.n)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self.table.fingerprint}/{self.n}/{len(self.test)}".encode())
        if not self.table.schema.public_domain:  # DP generators depend on what is declared.
            digest.update(bytes(column.declared for column in self.table.schema.columns))
        digest.update(np.concatenate([self.training, self.test]).astype("<i8").data)
        return digest.hexdigest()[:24]


def outer_folds(table: Table, n: int, seed: int) -> list[Fold]:
    """The five outer folds, stratified by label, each with its N members."""
    parts = stratified_parts(_strata(table), derive_seed(seed, "folds"), table.people)
    return [
        Fold(
            table,
            _shuffle_people(table, np.flatnonzero(parts != k), derive_seed(seed, k, "members")),
            np.flatnonzero(parts == k),
            n,
        )
        for k in range(FOLDS)
    ]


def _strata(table: Table) -> Array:
    """Each row's stratum: its class, or the decile of a numeric label."""
    if table.schema.columns[-1].categorical:
        return table.labels
    return np.digitize(table.labels, np.quantile(table.labels, np.arange(1, 10) / 10))


def _shuffle_people(table: Table, rows: Array, seed: int) -> Array:
    place = np.random.default_rng(seed).permutation(table.headcount)
    stable = table.people is not None  # A stable sort is slower, but keeps a person's row order.
    return rows[np.argsort(place[table.person_of_row[rows]], stable=stable)]
