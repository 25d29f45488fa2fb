"""Who the people of an audit are: which rows belong together, and who is scored."""

from dataclasses import replace

import numpy as np

from leaklab.data.folds import Fold
from leaklab.data.matching.tables import AuditTables
from leaklab.data.schema import Table, row_numbers
from leaklab.utils.arrays import Array
from leaklab.utils.seeds import derive_seed

_CLUSTERED = 3
"""The z-score above which equal rows stay within one table too often to be different people."""


def with_people(table: Table, size: int) -> Table:
    """Renumber the table's people so that the members (the first `size` rows) precede the holdout.

    Someone who is in both tables counts once in each.
    """
    people = _duplicates(table, size) if table.people is None else table.people
    if people is None:
        return table
    sided = people + (np.arange(len(people)) >= size) * (people.max() + 1)
    return replace(table, people=np.unique(sided, return_inverse=True)[1])


def _duplicates(table: Table, size: int) -> Array | None:
    """Return person ids that merge duplicate rows, or None if the duplicates look like coincidence.

    Equal rows count as one person if they all fall in the training table, or all in the holdout,
    and this happens more often than chance allows. Counted as several people, they would let an
    attack that learns from membership recognise one from the other, and show a leak that is not
    there.
    """
    number, share = row_numbers(table.values)[1], size / len(table.values)
    rows, members = np.bincount(number), np.bincount(number[:size], minlength=number.max() + 1)
    together = (rows > 1) & ((members == 0) | (members == rows))
    chance = share ** rows[rows > 1] + (1 - share) ** rows[rows > 1]
    if together.sum() <= chance.sum() + _CLUSTERED * (chance @ (1 - chance)) ** 0.5 + 0.5:
        return None
    return np.where(together[number], number, len(rows) + np.arange(len(number)))


def has_histories(table: Table) -> bool:
    """Whether anyone has several different rows."""
    if table.headcount == len(table.values):
        return False
    rows = np.column_stack([table.person_of_row, table.values])
    return len(row_numbers(rows)[0]) > table.headcount


def release_people(tables: AuditTables) -> Array | None:
    """Each synthetic row's person, or None unless real and synthetic people have several rows."""
    people = tables.synthetic_people
    if people is None or not has_histories(tables.table):
        return None
    return people if len(np.unique(people)) < len(people) else None


def folds(table: Table, size: int, seed: int) -> tuple[Fold, Fold]:
    """Return two folds: one with the whole holdout as non-members, and one with half of it.

    The second keeps the other half for attacks that need a sample of the population.
    """
    people = table.person_of_row
    order = np.argsort(people, kind="stable")
    members, holdout = order[:size], order[size:]
    count = int(people[members].max()) + 1
    held = np.arange(count, table.headcount)
    chosen = np.random.default_rng(derive_seed(seed, "spare")).permutation(held)[: len(held) // 2]
    spare = np.isin(people[holdout], chosen)
    halved = Fold(table, np.concatenate([members, holdout[spare]]), holdout[~spare], count)
    return Fold(table, members, holdout, count), halved
