"""Find copies of real people in a synthetic table: exact, near, or with some columns changed.

Every training, holdout and synthetic row is searched. The baseline is how often real people match
each other, so this needs no holdout, and it still works when the generator saw the holdout too.
Where people have several rows, the same search also runs on whole histories.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from leaklab.attacks.linkage import Linker
from leaklab.data.folds import Fold
from leaklab.data.schema import Schema, Table, row_numbers
from leaklab.study.findings.inputs import CopyCounts, Matches
from leaklab.study.findings.rules import FAR_BEYOND
from leaklab.study.steps import count_copies
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

CHANCE = 0.001
"""A match counts as a sure copy if chance would produce it with at most this probability."""
MAX_CHANGED = 3
"""The search finds up to this many columns that were changed in every copy."""
_SEARCH_BUDGET = 20_000_000
"""Sets of several changed columns are tried while sets times rows stay below this."""
REPEATED = 10
"""A synthetic row counts as often repeated if it occurs this many times more than expected.

The expected count is the number of synthetic rows for each member's row, and at least 1.
"""
_MIN_RECURRING = 3
"""Columns in which fewer values recur map one-to-one only if they also rank the real rows alike.

Without that, any two columns of unrounded measurements would seem to say the same.
"""
_CLOSEST_PAIRS = 20
_BLOCKING_COLUMNS = 20
NEAR_SAMPLE = 4_000
MIN_UNIQUE = 50
NEAR_QUANTILE = 0.99
"""A row is a near copy if its best match's lead over the next is above this real-row quantile."""


def count(fold: Fold, columns: list[int], synthetic: Output, progress: Progress) -> Output:
    """Count synthetic copies of real rows, ignoring columns that were changed in every copy.

    Returns the output of `count_copies`, plus `rows:*` and `histories:*` keys for `copy_counts`.
    """
    table, positions = fold.table, np.array(columns, dtype=int)
    real, made = table.values[:, columns], synthetic["rows"][:, columns]
    members = np.isin(np.arange(len(real)), fold.members)
    searches = {"rows": CopySearch(real, table.person_of_row, members, made, synthetic["counts"])}
    if "people" in synthetic:
        made = histories(made[synthetic["row_of"]], synthetic["people"])
        first, number = row_numbers(made)
        people = np.arange(table.headcount)
        real, members = histories(real, table.person_of_row), people < fold.n
        searches["histories"] = CopySearch(real, people, members, made[first], np.bincount(number))
    output: Output = {}
    for unit, search in searches.items():
        output |= {
            f"{unit}:matches": np.array(search.matches()),
            f"{unit}:repeated": np.array(search.repeated()),
            f"{unit}:sure": np.array(search.sure_copies()),
            f"{unit}:changed": positions[list(search.changed)],
        }
    kept = [j for j in columns if j not in output["rows:changed"]]
    return output | count_copies(fold, kept, synthetic, progress)


def copy_counts(output: Output, unit: str, schema: Schema) -> CopyCounts | None:
    """Read the counts for `unit` ("rows" or "histories") from `count`'s output, or return None."""
    if f"{unit}:matches" not in output:
        return None
    people, rows = output[f"{unit}:sure"].tolist()
    return CopyCounts(
        matches=[Matches(*line) for line in output[f"{unit}:matches"].tolist()],
        repeated=Matches(*output[f"{unit}:repeated"].tolist()),
        sure_people=people,
        sure_rows=rows,
        changed_columns=[schema.names[j] for j in output[f"{unit}:changed"]],
    )


def has_histories(table: Table) -> bool:
    """Whether anyone has several different rows."""
    if table.headcount == len(table.values):
        return False
    rows = np.column_stack([table.person_of_row, table.values])
    return len(row_numbers(rows)[0]) > table.headcount


def histories(rows: Array, people: Array) -> Array:
    """One row per person. Each cell is an order-independent hash of their values in that column."""
    person = np.unique(people, return_inverse=True)[1]
    sums = np.zeros((person.max() + 1, rows.shape[1]), np.uint64)
    values = np.where(np.isnan(rows), np.nan, rows + 0.0)  # Equal NaNs and zeros must hash alike.
    hashes = pd.util.hash_array(values.ravel()) + np.uint64(2**40)  # Keep 0 from hashing to 0.
    np.add.at(sums, person, hashes.reshape(rows.shape))
    return (sums >> np.uint64(12)).astype(float)


class CopySearch:
    """Finds matches between `real` rows and distinct synthetic rows `made`, seen `counts` times.

    For each real row, `people` gives its person and `members` whether that person is a member.
    """

    def __init__(
        self, real: Array, people: Array, members: Array, made: Array, counts: Array
    ) -> None:
        self._size, self._people, self._members, self._counts = len(real), people, members, counts
        self._real = real
        both = (np.concatenate(pair) for pair in zip(real.T, made.T, strict=True))
        self._codes = [_numbered(values).astype(np.int32) for values in both]
        rng = np.random.default_rng(0)
        self._salts = [rng.integers(2**64, size=c.max() + 1, dtype=np.uint64) for c in self._codes]
        self._hashes = self._hash(range(len(self._codes)))

    def _hash(self, columns: Sequence[int]) -> Array:
        start = np.zeros(self._size + len(self._counts), np.uint64)
        return sum((self._salts[j][self._codes[j]] for j in columns), start)

    def _without(self, columns: Sequence[int]) -> Array:
        """A group number for each real row and then each synthetic row.

        Rows get the same number if they are equal in every column except these.
        """
        return _numbered(self._hashes - self._hash(columns))

    def _holders(self, number: Array, among: Array | slice = slice(None)) -> Array:
        """How many real people are in each group of equal rows, as numbered by `_without`."""
        real, size = number[: self._size][among], number.max() + 1
        if self._people.max() + 1 < self._size:
            real = pd.unique(self._people[among] * size + real) % size
        return np.bincount(real, minlength=size)

    @staticmethod
    def _matches(holders: Array, made: Array) -> Matches:
        """Count the synthetic rows that match exactly one real person, and those that match none.

        As a baseline, also count the real people who match exactly one other person, and none.
        """
        copying, new = (int((holders[made] == k).sum()) for k in (1, 0))
        return Matches(copying, new, 2 * int((holders == 2).sum()), int((holders == 1).sum()))

    def matches(self) -> list[Matches]:
        """Count matches three ways, ignoring the `changed` columns.

        The list has all synthetic rows against everyone, distinct synthetic rows against members,
        and distinct synthetic rows against everyone. Repeats of one row are not independent, so the
        first is scaled to Kish's effective sample size.
        """
        number = self._without(self.changed)
        repeats = np.bincount(number[self._size :], self._counts)
        made, holders = np.flatnonzero(repeats), self._holders(number)
        distinct = self._matches(holders, made)
        copying, new = (repeats[made[holders[made] == k]] for k in (1, 0))
        scale = (copying.sum() + new.sum()) / max(1, copying @ copying + new @ new)
        rows = distinct._replace(copying=scale * copying.sum(), new=scale * new.sum())
        return [rows, self._matches(self._holders(number, self._members), made), distinct]

    def repeated(self) -> Matches:
        """Count how many of the often-repeated synthetic rows match a member."""
        number = self._without(self.changed)
        repeats, holders = np.bincount(number[self._size :], self._counts), self._holders(number)
        made = np.flatnonzero(repeats >= REPEATED * max(1, repeats.sum() / self._members.sum()))
        found = self._matches(self._holders(number, self._members), made[holders[made] <= 1])
        real = self._matches(holders, made)
        return Matches(*found[:2], real.real_matching * self._members.mean(), real.real_new)

    @cached_property
    def changed(self) -> tuple[int, ...]:
        """The smallest set of columns which, once ignored, makes far more rows exact copies.

        It is empty unless one such set stands out.
        """
        width, exact = len(self._codes), self._without(())
        is_new = self._holders(exact)[exact[self._size :]] == 0
        for size in range(1, min(MAX_CHANGED, (width - 1) // 2) + 1):
            if size > 1 and math.comb(width, size) * (len(exact) + 20_000) > _SEARCH_BUDGET:
                break
            found = {}
            for columns in combinations(range(width), size):
                number = self._without(columns)
                made = pd.unique(number[self._size :][is_new])
                matches = self._matches(self._holders(number), made)
                if matches.copying >= 5 and matches.beyond_chance(FAR_BEYOND):
                    found[columns] = matches.copying
            if found:
                best = max(found, key=found.__getitem__)
                return best if 2 * found[best] > sum(found.values()) else ()
        return ()

    def sure_copies(self) -> tuple[int, int]:
        """Count the people with a copy that chance cannot explain, and the rows that copy them.

        The evidence for a copy is the rarity of the values that it shares with the person. Columns
        are correlated, so the evidence must be far above that between the closest pairs of real
        people. A copy may differ in one column besides the `changed` ones, but then needs more
        evidence. An exact copy need not beat the real pairs if no two real people agree in all
        columns but one.
        """
        made, person = [], []
        pairs = self._size * len(self._counts)
        for columns in self._near_keys():
            number = self._without(columns)
            rows = np.flatnonzero(self._holders(number)[number[self._size :]] == 1)
            real = _first_with(number)[number[self._size + rows]]
            shared = self._evidence(real, self._size + rows)
            enough = shared > np.log(pairs / CHANCE)
            if enough.any() and (columns != self.changed or self._has_near_twins):
                level, scale = self._real_tail
                rivals = _CLOSEST_PAIRS * 2 * len(self._counts) / self._size
                tries = 1 if columns == self.changed else _CLOSEST_PAIRS
                enough &= shared > level + scale * np.log(max(1, rivals) * tries / CHANCE)
            made.append(rows[enough])
            person.append(self._people[real[enough]])
        copies = np.unique(np.concatenate(made))
        return len(np.unique(np.concatenate(person))), int(self._counts[copies].sum())

    @cached_property
    def _has_near_twins(self) -> bool:
        return any(self._holders(self._without(keys)).max() > 1 for keys in self._near_keys())

    def _near_keys(self) -> list[tuple[int, ...]]:
        """The sets of columns in which a copy may differ: the `changed` ones, and any one more."""
        rest = (j for j in range(len(self._codes)) if j not in self.changed)
        return [self.changed, *((*self.changed, j) for j in rest)]

    @cached_property
    def _rarity(self) -> list[Array]:
        """For each column, each value's negative log frequency, not counting the matched pair."""
        rarity, seen = [], set()
        distinct = _first_with(_numbered(self._hashes[: self._size]))
        for codes, values in zip(self._codes, self._real.T, strict=True):
            holders = np.bincount(codes)
            rare = holders[holders <= 3]
            # If no other row has the value, estimate its count from the column's rare values.
            floor = max(1, int(rare @ (rare - 1))) / max(1, int(rare.sum()))
            # A column that maps one-to-one onto an earlier one (say, tax onto income) counts 0.
            key = [hash(codes.tobytes())]
            if (np.bincount(codes[distinct]) > 1).sum() < _MIN_RECURRING:
                key += sorted(
                    hash(np.argsort(v, kind="stable").tobytes()) for v in (values, -values)
                )
            is_new = tuple(key) not in seen
            seen.add(tuple(key))
            rarity.append(-np.log(np.maximum(holders - 2, floor) / len(codes)) * is_new)
        return rarity

    def _evidence(self, first: Array, second: Array) -> Array:
        """For each pair of rows, the rarity of all the values that they share."""
        total = np.zeros(len(first))
        if not len(first):  # This saves computing `_rarity`.
            return total
        for codes, rarity in zip(self._codes, self._rarity, strict=True):
            total += np.where(codes[first] == codes[second], rarity[codes[first]], 0)
        return total

    @cached_property
    def _real_tail(self) -> tuple[float, float]:
        """The upper tail of `_evidence` between different real people, as (threshold, mean excess).

        The threshold is the level that only the `_CLOSEST_PAIRS` highest values exceed.
        """
        best = np.zeros(self._size)
        for number in self._blockings():
            other = _first_with(number)[number[: self._size]]
            rows = np.flatnonzero(self._people[other] != self._people)
            best[rows] = np.maximum(best[rows], self._evidence(rows, other[rows]))
        level, *closest = np.sort(best)[-_CLOSEST_PAIRS - 1 :]
        return float(level), max(1.0, float(np.mean(closest) - level))

    def _blockings(self) -> Iterator[Array]:
        """Blocking keys for finding close real pairs: all columns but one, or one varied column."""
        yield from map(self._without, self._near_keys())
        yield from sorted(self._codes, key=np.max)[-_BLOCKING_COLUMNS:]


def _numbered(values: Array) -> Array:
    """Encode values as integers from 0, in order of first occurrence."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def _first_with(number: Array) -> Array:
    """For codes from `_numbered`, the index at which each code first occurs."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(number), prepend=-1))


def count_near(
    fold: Fold, columns: list[int], seed: int, synthetic: Output, progress: Progress
) -> Output:
    """Count the synthetic rows that are far closer to one real person than to any other.

    The output's `counts` has one row: the sampled synthetic rows that are near copies and those
    that are not, then the same two counts for real rows as a baseline. Exact copies and duplicated
    real rows are left out. `counts` is empty if too few rows remain.
    """
    rng = np.random.default_rng(derive_seed(seed, "near copies"))
    real, made = fold.table.values[:, columns], synthetic["rows"][:, columns].astype(float)
    number = row_numbers(np.vstack([real, made]))[1]
    holders = np.bincount(number[: len(real)], minlength=number.max() + 1)[number]
    unique, new = real[holders[: len(real)] == 1], made[holders[len(real) :] == 0]
    if len(unique) < MIN_UNIQUE or not len(new):
        return {"counts": np.zeros((0, 4), int)}
    linker = Linker([fold.table.schema.columns[j] for j in columns], real)

    def margins(rows: Array, best: int) -> Array:
        found = linker.agreements(rows[rng.permutation(len(rows))[:NEAR_SAMPLE]])
        return found[:, best] - found[:, best + 1]

    normal = margins(unique, best=1)  # A person's own row is their first match.
    near = (side > np.quantile(normal, NEAR_QUANTILE) for side in (margins(new, best=0), normal))
    return {"counts": np.array([[n for side in near for n in (side.sum(), (~side).sum())]])}
