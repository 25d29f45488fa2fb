"""A few readable levels for each column, to draw real against synthetic values."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leaklab.data.schema import Column, Table
from leaklab.utils.arrays import Array

MAX_CATEGORIES = 20
MIN_ROWS = 5
"""A user's category rarer than this is pooled: saved results must not name an individual."""
RANGES = 12

OTHERS = "(all others)"


@dataclass(frozen=True, eq=False)
class Levels:
    """`lookup` gives each category's level, or holds the inner edges of a number's ranges."""

    column: Column
    names: list[str]
    lookup: Array

    def of(self, values: Array) -> Array:
        if self.column.categorical:
            return self.lookup[values.astype(np.intp)]
        return np.where(np.isnan(values), len(self.names) - 1, np.digitize(values, self.lookup))


def table_levels(table: Table) -> list[Levels]:
    """They come from the whole table, so every fold and arm shares them."""
    fewest = MIN_ROWS if table.origin == "own" else 1
    return [
        _categories(column, values, fewest, table.person_of_row)
        if column.categorical
        else _ranges(column, values)
        for column, values in zip(table.schema.columns, table.values.T, strict=True)
    ]


def _categories(column: Column, values: Array, fewest: int, people: Array) -> Levels:
    size = len(column.categories)
    codes = values.astype(np.intp)
    if people.max() + 1 < len(people):
        codes = np.unique(people * size + codes) % size
    counts = np.bincount(codes, minlength=size)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
    shown = commonest[counts[commonest] >= fewest]
    lookup = np.full(size, len(shown))
    lookup[shown] = np.arange(len(shown))
    names = [column.categories[code] for code in shown]
    return Levels(column, names + [OTHERS] * (len(shown) < size), lookup)


def _ranges(column: Column, values: Array) -> Levels:
    present = values[~np.isnan(values)]
    low, high = np.quantile(present, [0.01, 0.99]) if len(present) else (0.0, 0.0)
    edges = np.zeros(0)
    if len(present) and np.ptp(present):
        span = (high - low) or np.ptp(present)
        unit = 10 ** np.floor(np.log10(span / RANGES))
        step = next(k * unit for k in (1, 2, 5, 10, 20) if k * unit * RANGES >= span)
        step = max(step, 1.0) if column.integer else step
        edges = step * np.arange(np.floor(low / step) + 1, np.floor((low + span) / step) + 1)
    if column.kind == "date":
        words = [str(day)[:10] for day in column.decode(edges)]
    else:
        words = [f"{edge:,.10g}" for edge in edges]
    names = ["any value"]
    if words:
        single = column.integer and column.kind != "date" and step == 1
        inner = words[:-1] if single else [f"{a} to <{b}" for a, b in pairwise(words)]
        names = [f"<{words[0]}", *inner, f"≥{words[-1]}"]
    return Levels(column, names + ["(missing)"] * column.has_missing, edges)
