"""Turning coded rows into features: vectors and ranks for models, and named bins for charts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leaklab.data.schema import MISSING, Column, Table
from leaklab.utils.arrays import Array
from leaklab.utils.memo import memo

_FARTHEST = 1e6
"""Standardised values are clipped to this, so that their squares fit in single precision."""
MIN_PEOPLE = 10
"""Nothing that is saved or shown of a user's table describes fewer people than this."""
MAX_CATEGORIES = 20
RANGES = 12
OTHERS = "(all others)"
_ANY = "any value"


class Scaling:
    """Turns rows into vectors: categories are one-hot encoded, and numbers standardised on `rows`.

    A missing number is replaced by the mean and marked in an indicator feature. Two different
    categories add 2 to the squared distance between rows, as a typical pair of numbers does.
    """

    def __init__(self, columns: Sequence[Column], rows: Array) -> None:
        self.columns = columns
        self.centres, self.spreads = np.zeros(len(columns)), np.ones(len(columns))
        for i, column in enumerate(columns):
            if not column.categorical and len(known := rows[~np.isnan(rows[:, i]), i]):
                self.centres[i], self.spreads[i] = known.mean(dtype=float), known.std() or 1

    def vectors(self, rows: Array) -> Array:
        blocks = []
        for i, column in enumerate(self.columns):
            values = rows[:, i]
            if column.categorical:
                blocks.append(column.folded(values)[:, None] == np.arange(column.width))
                continue
            standard = (values - self.centres[i]) / self.spreads[i]
            blocks.append(np.nan_to_num(standard).clip(-_FARTHEST, _FARTHEST)[:, None])
            if column.has_missing:
                blocks.append(np.isnan(values)[:, None] * 2**0.5)
        return np.concatenate(blocks, axis=1, dtype=np.float32)


class Ranks:
    """Replaces each number by its rank among its column's distinct values in `rows`, for trees.

    scikit-learn's trees work in float32 and treat gaps under 1e-7 as ties, so they lose a column
    with a tiny unit or a large offset. Ranks keep the order, which is all that a tree needs. A
    value that is not in `rows` is interpolated, and NaN stays NaN.
    """

    def __init__(self, rows: Array) -> None:
        self._values = [np.unique(values[~np.isnan(values)]) for values in rows.astype(float).T]

    def of(self, rows: Array) -> Array:
        ranks = rows.astype(float)
        for values, known in zip(ranks.T, self._values, strict=True):
            found = np.interp(values, known, np.arange(len(known))) if len(known) else 0
            values[:] = np.where(np.isnan(values), np.nan, found)
        return ranks

    def where_needed(self, rows: Array) -> Array:
        """Replace values by ranks only in the columns that float32 cannot represent well."""
        return np.where(list(map(_fits_single_precision, self._values)), rows, self.of(rows))


def _fits_single_precision(values: Array) -> bool:
    """Whether the typical gap between sorted values is far above float32's rounding."""
    if len(values) < 2:
        return True
    size = np.abs(values)
    return bool(size.max() < 1e30 and np.median(np.diff(values)) > 1e-6 * max(10, np.median(size)))


def one_hot_width(columns: Sequence[Column]) -> int:
    """Estimate a row's encoded width in a neural generator, where a number has up to ten modes."""
    return sum(len(column.categories) if column.categorical else 11 for column in columns)


def vector_width(columns: Sequence[Column]) -> int:
    """The number of features that `Scaling.vectors` produces for each row."""
    return sum(c.width if c.categorical else 1 + c.has_missing for c in columns)


@dataclass(frozen=True, eq=False)
class Levels:
    """The bins (levels) of one column: its commonest categories, or ranges of numbers.

    `lookup` holds each category's level or, for numbers and dates, the edges between the ranges.
    """

    column: Column
    names: list[str]
    lookup: Array

    def of(self, values: Array) -> Array:
        if self.column.categorical:
            return self.lookup[values.astype(np.intp)]
        return np.where(np.isnan(values), len(self.names) - 1, np.digitize(values, self.lookup))


@memo(2)
def table_levels(table: Table) -> list[Levels]:
    """Bin every column. It uses the whole table, so all folds and generators share the bins."""
    min_people = MIN_PEOPLE if table.origin == "own" else 1
    return [
        _categories(column, values, min_people, table.person_of_row)
        if column.categorical
        else _ranges(column, values)
        for column, values in zip(table.schema.columns, table.values.T, strict=True)
    ]


def people_by_code(codes: Array, people: Array, size: int = 0) -> Array:
    """How many different people have each code from 0 up. Negative codes are not counted."""
    codes, people = codes[codes >= 0].astype(np.intp), people[codes >= 0]
    size = max(size, codes.max(initial=0) + 1)
    if np.bincount(people).max(initial=0) > 1:
        codes = np.unique(people * size + codes) % size
    return np.bincount(codes, minlength=size)


def range_count(names: Sequence[str]) -> int:
    """Count the level names that are ranges, apart from "(missing)". It is 0 for categories."""
    names = names[:-1] if names[-1] == MISSING else names
    inner = all(" to <" in name or re.fullmatch(r"-?[\d,]+", name) for name in names[1:-1])
    return len(names) if inner and names[0][:1] == "<" and names[-1][:1] == "≥" else 0


def merged_range(names: Sequence[str], first: int, last: int) -> str:
    """The name of the neighbouring ranges from `first` to `last`, taken together."""
    if first == last:
        return names[first]
    lows = [name.removeprefix("≥").partition(" to <")[0] for name in names]
    if last == len(names) - 1:
        return f"≥{lows[first]}" if first else _ANY
    return f"{lows[first]} to <{lows[last + 1]}" if first else f"<{lows[last + 1]}"


def _categories(column: Column, values: Array, min_people: int, people: Array) -> Levels:
    size = len(column.categories)
    counts = people_by_code(values, people, size)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
    shown = commonest[counts[commonest] >= min_people]
    lookup = np.full(size, len(shown))
    lookup[shown] = np.arange(len(shown))
    names = [column.categories[code] for code in shown]
    return Levels(column, names + [OTHERS] * (len(shown) < size), lookup)


def _ranges(column: Column, values: Array) -> Levels:
    present = values[~np.isnan(values)]
    low, high = np.quantile(present, [0.01, 0.99]) if len(present) else (0.0, 0.0)
    edges, step = np.zeros(0), 0.0
    if len(present) and np.ptp(present):
        span = (high - low) or np.ptp(present)
        unit = 60 if column.is_time else 10 ** np.floor(np.log10(span / RANGES))
        step = next((k * unit for k in (1, 2, 5, 10, 20) if k * unit * RANGES >= span), span)
        step = max(step, 1.0) if column.integer else step
        edges = step * np.arange(np.floor(low / step) + 1, np.floor((low + span) / step) + 1)
    if column.kind == "date":
        words = [str(day)[:10] for day in column.decode(edges)]
    elif column.is_time:
        words = [f"{edge // 60:02.0f}:00" for edge in edges]
    else:
        words = [f"{edge:,.14g}" for edge in edges]
    names = [_ANY]
    if words:
        single = column.integer and column.kind != "date" and step == 1
        inner = words[:-1] if single else [f"{a} to <{b}" for a, b in pairwise(words)]
        names = [f"<{words[0]}", *inner, f"≥{words[-1]}"]
    return Levels(column, names + [MISSING] * column.has_missing, edges)
