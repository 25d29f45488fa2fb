"""Warnings about tables on which a study would run but mislead, such as label leakage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.data.dataset import Dataset
from leaklab.data.features import MIN_PEOPLE, people_by_code
from leaklab.data.reading.identifiers import is_mostly_unique, is_prose
from leaklab.data.roles import Roles
from leaklab.data.schema import Table
from leaklab.data.spec import EACH_ROW, IDENTICAL_ROWS
from leaklab.utils.arrays import Array
from leaklab.utils.messages import counted, listed

LABEL_LEAKAGE_ACCURACY = 0.9
"""Warn if one column alone predicts the label with at least this balanced accuracy."""
LABEL_LEAKAGE_R2 = 0.8
"""Warn if one column alone predicts a numeric label with at least this R²."""
SMALL_GROUP = 125
"""Warn if a group of the sensitive attribute has fewer people than this.

Each of the five folds would then test the attribute attack on under 25 of the group's people.
"""
SMALL_CLASS = 50
TINY_CLASS = f"The smallest class of '{{}}' has fewer than {MIN_PEOPLE} people."
CRITICAL_SHARE = 0.05
"""A warning about repeated people is critical if it concerns at least this share of the rows."""
FALSE_ALL_CLEAR = (
    "one person's rows can be in both the training and the test data, so utility looks too good "
    "and a real leak can go unnoticed"
)
_IF_NOT = f"If no two rows are one person, say so with --person {EACH_ROW}."
_ROWS = 8_000
_RANGES = 40
_FIT, _SCORED = slice(0, None, 2), slice(1, None, 2)
"""Alternate rows: a one-column predictor is fitted on one half and scored on the other."""


def label_leakage(table: Table) -> Iterator[str]:
    """Yield a warning for each column that alone predicts the label almost perfectly."""
    if not table.schema.labelled:
        return
    rng, label = np.random.default_rng(0), table.schema.columns[-1]
    if label.categorical:
        classes = [np.flatnonzero(table.labels == place) for place in np.unique(table.labels)]
        parts = [table.values[rng.permutation(rows)[: _ROWS // len(classes)]] for rows in classes]
    else:
        parts = [table.values[rng.permutation(len(table.values))[:_ROWS]]]
    rows = np.concatenate(parts)
    for position, column in enumerate(table.schema.columns[:-1]):
        values, ordered = rows[:, position], not column.categorical
        if label.categorical:
            score = _accuracy(values, [len(part) for part in parts], ordered)
            measure, limit = "a balanced accuracy", LABEL_LEAKAGE_ACCURACY
        else:
            score = _r_squared(values, rows[:, -1], ordered)
            measure, limit = "an R²", LABEL_LEAKAGE_R2
        if score >= limit:
            yield (
                f"'{column.name}' all but gives away the label: alone, it reaches {measure} of "
                f"{score:.2f}. The model then has little to memorise, so utility looks good and "
                "leaks look small. Leave it out (--drop) unless it is really known before the "
                "label."
            )


def _accuracy(values: Array, sizes: list[int], ordered: bool) -> float:
    """Return the balanced accuracy with which one column's `values` predict the label.

    The prediction is the likeliest class for each value or, for an `ordered` column and two
    classes, the best threshold if that does better. `values` are sorted by class, and `sizes` holds
    the number of rows in each class.
    """
    codes = _codes(values, ranges=ordered and len(sizes) > 2)
    classes = np.split(codes, np.cumsum(sizes)[:-1])

    def shares(rows: slice) -> Array:
        counts = np.array([np.bincount(own[rows], minlength=codes.max() + 1) for own in classes])
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    votes = shares(_FIT).argmax(axis=0)
    accuracy = shares(_SCORED)[votes, np.arange(len(votes))].sum() / len(sizes)
    if ordered and len(sizes) == 2:
        gap = np.abs(np.diff(shares(slice(None)), axis=0).cumsum()).max()
        accuracy = max(accuracy, (1 + gap) / 2)
    return float(accuracy)


def _r_squared(values: Array, labels: Array, ordered: bool) -> float:
    """Return the R² with which one column's `values` predict a numeric label.

    The prediction is the mean label for each value, scored on held-out rows, or a straight line if
    the column is `ordered` and that does better.
    """
    codes = _codes(values, ranges=ordered)
    means = pd.Series(labels[_FIT]).groupby(codes[_FIT]).mean()
    guesses = means.reindex(codes[_SCORED], fill_value=labels[_FIT].mean()).to_numpy()
    score = 1 - np.mean((labels[_SCORED] - guesses) ** 2) / (labels[_SCORED].var() or 1e-300)
    if ordered and values.std() > 0 and labels.std() > 0:
        score = max(score, np.corrcoef(values, labels)[0, 1] ** 2)
    return float(score) if labels[_SCORED].var() else 0.0


def _codes(values: Array, ranges: bool) -> Array:
    """Replace each value by its rank among the distinct values, with missing values first.

    With `ranges`, a column with many distinct values is binned, and the bin number is returned.
    """
    codes = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)[1]
    if ranges and codes.max() >= _RANGES:
        return codes * min(_RANGES, max(len(codes) // 10, 2)) // (codes.max() + 1)
    return codes


def with_cautions(table: Table, source: Dataset, roles: Roles) -> Table:
    """Return the table with warnings added on label leakage, small classes and repeated people."""
    warnings, critical_warnings = [*label_leakage(table), *_small_groups(table)], []
    if roles.person is None and table.origin == "own":
        inputs = zip(table.schema.names, table.values.T, strict=True)
        suspects = [name for name, values in inputs if _acts_as_person(values, table)]
        repeats = _repeats(source, suspects)
        warnings += _repeats_warning(repeats)
        if max(repeats.values(), default=0) >= CRITICAL_SHARE * len(table.values):
            critical_warnings = warnings[-1:]
        else:
            critical_warnings = _copies(table)
            warnings += critical_warnings
    return replace(
        table,
        warnings=(*table.warnings, *warnings),
        critical_warnings=(*table.critical_warnings, *critical_warnings),
    )


def repeated_identifiers(dataset: Dataset) -> list[str]:
    """A warning if an identifier repeats, which suggests several rows for one person."""
    return _repeats_warning(_repeats(dataset, ()))


def names_people(dataset: Dataset, name: str) -> bool:
    """Whether the column is an identifier, and neither free text nor the rows' index."""
    if dataset.kinds[name] != "identifier" or name in dataset.indexes:
        return False
    return not is_prose(list(dataset.frame[name].cat.categories[:300]))


def _small_groups(table: Table) -> Iterator[str]:
    schema, roles = table.schema, []
    if schema.sensitive is not None:
        harm = "the attribute attack to mean much: it can miss a leak"
        roles.append((schema.attribute, table.sensitive, SMALL_GROUP, harm))
    if schema.labelled and schema.label.categorical:
        harm = "a reliable balanced accuracy: expect wide confidence intervals"
        roles.append((schema.label, table.labels, SMALL_CLASS, harm))
    for column, classes, min_people, harm in roles:
        sizes = people_by_code(classes, table.person_of_row, len(column.categories))
        small = [
            column.categories[k] for k in np.argsort(sizes, kind="stable") if sizes[k] < min_people
        ]
        if table.origin == "own" and sizes.min() < MIN_PEOPLE:
            yield f"{TINY_CLASS.format(column.name)} That is too few for {harm}."
        elif small:
            others = f", and fewer than {min_people} have {listed(small[1:])}"
            others = others if len(small) > 1 and len(sizes) > 2 else ""
            yield (
                f"Only {sizes.min():,} {'person has' if sizes.min() == 1 else 'people have'} "
                f"'{small[0]}' for '{column.name}'{others}. "
                f"That is too few for {harm}."
            )


def _repeats(dataset: Dataset, suspects: Sequence[str]) -> dict[str, int]:
    """Count the rows that repeat an earlier value, in each identifier and `suspects` column."""

    def repeated(values: pd.Series) -> int:
        counts = np.sort(values.value_counts().to_numpy())
        counts = counts[counts > 0]
        # In an otherwise unique column, a very common value such as "none" is a placeholder.
        has_filler = is_mostly_unique(counts, 1) and counts[-1] > max(20, len(values) / 10)
        return int((counts[: len(counts) - has_filler] - 1).sum())

    return {
        name: repeated(values)
        for name, values in dataset.frame.items()
        if name in suspects or names_people(dataset, name)
    }


def _repeats_warning(repeats: dict[str, int]) -> list[str]:
    names = sorted((name for name in repeats if repeats[name]), key=lambda name: -repeats[name])
    if not names:
        return []
    others = f" (likewise {listed(names[1:])})" if names[1:] else ""
    return [
        f"'{names[0]}' looks like an identifier, yet repeats an earlier value in "
        f"{counted(repeats[names[0]], 'row')}{others}. If such rows are the same person, choose "
        f"that column with --person. Without that, {FALSE_ALL_CLEAR}. {_IF_NOT}"
    ]


def _acts_as_person(values: Array, table: Table) -> bool:
    """Whether a column behaves like a person id.

    It does if its values repeat, yet rows that share one always have the same sensitive attribute.
    """
    if table.schema.sensitive is None:
        return False
    codes, distinct = pd.factorize(values)
    if not len(values) / 50 <= len(distinct) <= len(values) / 1.5 or (codes < 0).any():
        return False
    groups = table.sensitive
    shares = np.bincount(groups) / len(groups)
    mixed_by_chance = (1 - (shares[:, None] ** np.bincount(codes)).sum(axis=0)).sum()
    return bool(
        mixed_by_chance >= 15 and len(pd.unique(codes * len(shares) + groups)) == len(distinct)
    )


def _copies(table: Table) -> list[str]:
    """Warn if far more rows have an exact duplicate than they would with each column shuffled."""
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
        f"Without that, {FALSE_ALL_CLEAR}. {_IF_NOT}"
    ]
