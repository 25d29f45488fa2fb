"""Binning each column into a few named levels, for charts of real against synthetic values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leaklab.data.schema import MISSING, Column, Table
from leaklab.utils.arrays import Array
from leaklab.utils.memo import memo

MIN_PEOPLE = 10
"""Nothing that is saved or shown of a user's table describes fewer people than this."""
MAX_CATEGORIES = 20
RANGES = 12
OTHERS = "(all others)"
_ANY = "any value"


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
