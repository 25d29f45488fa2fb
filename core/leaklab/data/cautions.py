"""Warnings about tables on which a study would run, but mislead."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.base.phrases import counted, listed
from leaklab.data.dataset import Dataset
from leaklab.data.reading.identifiers import is_prose
from leaklab.data.roles import Roles
from leaklab.data.schema import Table
from leaklab.data.spec import IDENTICAL_ROWS

GIVEAWAY = 0.9
"""The balanced accuracy from which one column all but gives away the label."""
SMALL_GROUP = 125
"""Below this, a fold tests the attribute attack on fewer than 25 of the group: 5 in each split."""
SMALL_CLASS = 50
_PER_CLASS = 4_000
_FALSE_ALL_CLEAR = (
    "one person lands on both sides of a split, so utility looks too good and a real leak can "
    "score as chance"
)


def cautions(table: Table, dataset: Dataset, roles: Roles) -> list[str]:
    warnings = [*(_giveaways(table) if roles.label else ()), *_small_groups(table)]
    if roles.person is None and table.origin == "own":
        inputs = zip(table.schema.names, table.values.T, strict=True)
        suspects = [name for name, values in inputs if _acts_as_person(values, table)]
        warnings += repeated_identifiers(dataset, suspects) or _copies(table)
    return warnings


def _giveaways(table: Table) -> Iterator[str]:
    rng = np.random.default_rng(0)
    sides = [rng.permutation(np.flatnonzero(table.labels == side))[:_PER_CLASS] for side in (0, 1)]
    negative, positive = (table.values[rows] for rows in sides)
    for position, column in enumerate(table.schema.columns[:-1]):
        accuracy = _alone(negative[:, position], positive[:, position], column.categorical)
        if accuracy >= GIVEAWAY:
            yield (
                f"'{column.name}' all but gives away the label: alone, it reaches a balanced "
                f"accuracy of {accuracy:.2f}. The model then has little to memorise, so utility "
                "looks good and leaks look small. Leave it out (--drop) unless it is really known "
                "before the label."
            )


def _alone(negative: Array, positive: Array, categorical: bool) -> float:
    """The balanced accuracy of the best threshold, or of a vote by value scored on other rows."""
    both = np.nan_to_num(np.concatenate([negative, positive]), nan=-np.inf)
    distinct, codes = np.unique(both, return_inverse=True)

    def lean(rows: slice) -> Array:
        """For each value, its share of the positive rows less its share of the negative."""
        sides = (codes[: len(negative)][rows], codes[len(negative) :][rows])
        low, high = (np.bincount(s, minlength=len(distinct)) / max(len(s), 1) for s in sides)
        return high - low

    gain = lean(slice(1, None, 2))[lean(slice(0, None, 2)) > 0].sum()
    if not categorical:
        gain = max(gain, np.abs(lean(slice(None)).cumsum()).max())
    return float(1 + gain) / 2


def _small_groups(table: Table) -> Iterator[str]:
    schema = table.schema
    for position, fewest, consequence in (
        (
            schema.sensitive,
            SMALL_GROUP,
            "for the attribute attack to mean much: it can miss a leak",
        ),
        (-1, SMALL_CLASS, "for a steady balanced accuracy: expect wide intervals"),
    ):
        if position is None or (position == -1 and not schema.labelled):
            continue
        column, values = schema.columns[position], table.values[:, position]
        sizes = [np.count_nonzero(np.bincount(table.person_of_row[values == s])) for s in (0, 1)]
        if min(sizes) < fewest:
            group = column.categories[int(np.argmin(sizes))]
            yield (
                f"Only {min(sizes):,} people have '{group}' for '{column.name}'. That is too few "
                f"{consequence}."
            )


def repeated_identifiers(dataset: Dataset, suspects: Sequence[str] = ()) -> list[str]:
    """A warning if an identifier repeats, or one of the `suspects`, which act like one."""
    repeats = {}
    for name, values in dataset.frame.items():
        identifier = dataset.kinds[name] == "identifier"
        if name in suspects or (identifier and not is_prose(list(values.cat.categories[:300]))):
            repeats[name] = values.count() - values.nunique()
    names = sorted((name for name in repeats if repeats[name]), key=lambda name: -repeats[name])
    if not names:
        return []
    others = f" (likewise {listed(names[1:])})" if names[1:] else ""
    return [
        f"'{names[0]}' looks like an identifier, yet repeats an earlier value in "
        f"{counted(repeats[names[0]], 'row')}{others}. If such rows are the same person, choose "
        f"it as the person (--person). Without that, {_FALSE_ALL_CLEAR}."
    ]


def _acts_as_person(values: Array, table: Table) -> bool:
    """Whether many values repeat, yet none is ever seen both inside and outside the group."""
    if table.schema.sensitive is None:
        return False
    codes, distinct = pd.factorize(values)
    if not len(values) / 50 <= len(distinct) <= len(values) / 1.5 or (codes < 0).any():
        return False
    sizes, protected = np.bincount(codes), np.bincount(codes, table.sensitive)
    share = table.sensitive.mean()
    mixed_by_chance = (1 - share**sizes - (1 - share) ** sizes).sum()
    return bool(mixed_by_chance >= 15 and not ((protected > 0) & (protected < sizes)).any())


def _copies(table: Table) -> list[str]:
    """Equal rows are common where columns are few, so compare with each column shuffled."""
    rng = np.random.default_rng(0)
    rows, shuffled = np.zeros((2, len(table.values)), dtype=np.uint64)
    for column in table.values.T:
        hashes = pd.util.hash_array(column)
        rows = rows * np.uint64(1_000_003) + hashes
        shuffled = shuffled * np.uint64(1_000_003) + rng.permutation(hashes)
    share, chance = (pd.Series(h).duplicated(keep=False).mean() for h in (rows, shuffled))
    if share - chance < 0.15 and (share < 1 or chance > 0.99):
        return []
    return [
        f"{share:.0%} of the rows have an exact copy, against {chance:.0%} with each column "
        f"shuffled. If copies are the same person, say so with --person {IDENTICAL_ROWS}. "
        f"Without that, {_FALSE_ALL_CLEAR}."
    ]
