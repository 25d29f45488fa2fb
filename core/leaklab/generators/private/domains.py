"""Chooses each column's bins: from its declared domain (its possible values), or else privately.

For an undeclared column, nothing that the schema inferred from the rows is used: not its
categories, its bounds, or whether it holds integers or has missing values. Instead:

1. A category, a very common number or "missing" is kept if its noisy count passes a threshold.
2. The other numbers get a scale: the width of the narrowest interval that holds half of them.
3. They get a location: the fullest interval of that width whose noisy count passes a threshold
   (after Karwa and Vadhan 2018). So the column's unit and origin do not matter.
4. Their range is two private quantiles, over a fixed grid around that location.

A column whose rarest categories were merged is left blank. Exact counts decided the merge, so one
person can change which category is kept, and noise that is added afterwards cannot hide that.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from leaklab.data.schema import WITHHELD, Column, Schema
from leaklab.utils.arrays import Array

if TYPE_CHECKING:
    from leaklab.generators.private.accountant import Accountant, Statistic

MIN_SHARE, MAX_SHARE = 0.1, 0.5
"""Limits on the share of the budget that is spent on finding undeclared domains.

Within them, it is the smallest share at which a value held by 1% of people passes the threshold.
"""
THRESHOLD_DEVIATIONS = 5.5
"""The approximate threshold for a noisy count, in standard deviations of the noise."""
COMMON_VALUE_SHARE = 0.04
"""The share of the budget for finding one very common value in each declared numeric column."""
MIN_COMMON = 0.05
"""A number gets a bin of its own if at least this share of the people have it."""
MIN_RANGE_DEVIATIONS = 14
"""The fewest people needed to estimate a column's range, in standard deviations of the noise.

With fewer, the noise would decide the column's scale.
"""
WIDTHS = 2.0 ** np.arange(-130, 110)
"""The candidates for a column's scale."""
GRID = np.linspace(-12, 12, 481)
"""A range's ends are `location + width * sinh(t)`, for t on this grid."""


@dataclass(frozen=True, eq=False)
class Bins:
    """One column's bins: single `values`, then the ranges between `edges`, then one for the rest.

    The last exists only if some values may have no bin (`has_rest`), and no value is drawn from it.
    `blank` is the column's output if it has no other bin. With `integer`, whole numbers are drawn.
    """

    values: Array
    edges: Array = field(default_factory=lambda: np.zeros(0))
    integer: bool = False
    has_rest: bool = False
    blank: float = np.nan

    @property
    def known(self) -> int:
        """The number of bins, not counting the one for the rest."""
        return len(self.values) + len(self.edges[1:])

    @property
    def size(self) -> int:
        return self.known + self.has_rest

    def encode(self, column: Array) -> Array:
        """Each value's bin. A number beyond the edges is in the nearest range."""
        bins = np.full(len(column), self.size - 1)
        if len(self.edges):
            inside = len(self.values) + np.digitize(column, self.edges[1:-1])
            bins = np.where(np.isnan(column), bins, inside)
        for k, value in enumerate(self.values):
            bins[np.isnan(column) if np.isnan(value) else column == value] = k
        return bins

    def decode(self, bins: Array, rng: np.random.Generator) -> Array:
        """Draw a value from each of `bins`. A row in the bin for the rest borrows another's bin."""
        if not self.known:
            return np.full(len(bins), self.blank)
        donors = bins[bins < self.known] if bins.min() < self.known else np.arange(self.known)
        bins = np.where(bins < self.known, bins, rng.choice(donors, len(bins)))
        low, high = (
            np.append(self.values, ends)[bins] for ends in (self.edges[:-1], self.edges[1:])
        )
        drawn = low + rng.random(len(bins)) * (high - low)
        if self.integer:
            drawn = np.floor(drawn)
        elif len(self.edges) and (narrowest := np.diff(self.edges).min()):
            drawn = drawn.round(2 - int(np.floor(np.log10(narrowest)))).clip(low, high)
        return np.where(bins < len(self.values), low, drawn)


def undeclared_columns(schema: Schema) -> list[int]:
    """The positions of the columns whose domains must be chosen privately.

    The classes of a two-class label define the prediction task, so they are treated as public.
    """
    binary_label = schema.labelled and len(schema.columns[-1].categories) == 2
    columns = schema.columns[: len(schema.columns) - binary_label]
    return [i for i, c in enumerate(columns) if not (schema.public_domain or c.declared)]


def choose_bins(schema: Schema, accountant: "Accountant", count: int) -> list[Bins]:
    """Every column's bins, with up to `count` ranges for a number or a date."""
    undeclared = undeclared_columns(schema)
    found = _private_bins(schema, undeclared, accountant, count) if undeclared else {}
    declared = {i: _declared_bins(c, count) for i, c in enumerate(schema.columns) if i not in found}
    # A very common value would be blurred by a range that holds other values too.
    coarse = [i for i, bins in declared.items() if (np.diff(bins.edges) > bins.integer).any()]
    for i in coarse:
        common = _common_value(schema.columns[i], i, accountant, COMMON_VALUE_SHARE / len(coarse))
        declared[i] = replace(declared[i], values=np.append(common, declared[i].values))
    return [(found | declared)[i] for i in range(len(schema.columns))]


def _declared_bins(column: Column, count: int) -> Bins:
    if column.bounds is None:
        return Bins(np.arange(len(column.categories), dtype=float))
    low, high = column.bounds
    edges = np.linspace(low, high + column.integer, count + 1)
    edges = np.unique(edges.round()) if column.integer else edges
    return Bins(np.full(int(column.has_missing), np.nan), edges, column.integer)


def _common_value(column: Column, i: int, accountant: "Accountant", share: float) -> float:
    """Privately pick a column's commonest value, among its range's ends and round numbers.

    A wrong pick only costs an empty bin.
    """
    assert column.bounds
    low, high = column.bounds
    decimals = 2 - int(np.floor(np.log10(high - low)))
    evenly = np.linspace(low, high, 2_001).round(min(decimals, 0) if column.integer else decimals)
    candidates = np.unique([low, high, *evenly.clip(low, high)])
    # Favour zero and the lower bound, the likeliest answers, for when noise swamps the counts.
    head_start = 3 * accountant.deviation(1, share) * np.isin(candidates, [low, 0])

    def counts(rows: Array) -> Array:
        ordered = np.sort(rows[:, i])
        below, up_to = (ordered.searchsorted(candidates, side) for side in ("left", "right"))
        return up_to - below + head_start

    return float(candidates[accountant.best(counts, 1, share)])


def _private_bins(
    schema: Schema, positions: list[int], accountant: "Accountant", count: int
) -> dict[int, Bins]:
    """Privately choose bins for the undeclared columns at `positions`.

    Each column costs one query, and a numeric column's range four more. All queries get an equal
    share of the budget.
    """
    people = accountant.people
    numeric = need_range = [i for i in positions if not schema.columns[i].categorical]
    queries = len(positions) + 4 * len(need_range)
    if people < MIN_RANGE_DEVIATIONS * accountant.deviation(queries, MAX_SHARE):
        need_range, queries = [], len(positions)
    needed = (THRESHOLD_DEVIATIONS * accountant.deviation(queries, 1) / (0.01 * people)) ** 2
    share = float(np.clip(needed, MIN_SHARE, MAX_SHARE)) / queries
    frequent = accountant.frequent_values(
        lambda rows: rows[:, positions], len(positions), share * len(positions)
    )
    found, remaining = {}, {}
    for i, counts in zip(positions, frequent, strict=True):
        blank = WITHHELD
        if schema.columns[i].merged:
            counts = {}
        if i in numeric:
            counts = {v: n for v, n in counts.items() if n >= MIN_COMMON * people or np.isnan(v)}
            # A model cannot be trained on missing labels.
            blank = 0.0 if schema.labelled and i == len(schema.columns) - 1 else np.nan
        found[i] = Bins(np.sort(list(counts)), has_rest=True, blank=blank)
        unbinned = people - sum(counts.values())
        if i in need_range and unbinned >= MIN_RANGE_DEVIATIONS * accountant.deviation(1, share):
            remaining[i] = unbinned
    return found | _with_ranges(found, remaining, accountant, share, count) if remaining else found


def _with_ranges(
    found: dict[int, Bins],
    remaining: dict[int, int],
    accountant: "Accountant",
    share: float,
    count: int,
) -> dict[int, Bins]:
    """Privately add `count` numeric ranges to the `found` bins of the columns in `remaining`.

    `remaining` maps each column to the noisy number of people who have no bin yet. Only the columns
    whose range could be located are returned.
    """

    def unbinned(i: int, rows: Array) -> Array:
        """Column `i`, with NaN in place of the values that already have a bin."""
        return np.where(np.isin(rows[:, i], found[i].values), np.nan, rows[:, i])

    def intervals(rows: Array) -> Array:
        """Each value's interval number times two, plus 1 if the value is not whole."""
        values = np.column_stack([unbinned(i, rows) for i in remaining])
        return 2 * np.floor(values / widths) + (values % 1 > 0)

    scores = (partial(_width_scores, partial(unbinned, i)) for i in remaining)
    widths = WIDTHS[[accountant.best(one, 1, share) for one in scores]]
    located = accountant.frequent_values(intervals, len(widths), share * len(widths))
    ranged = {}
    for i, width, counts in zip(remaining, widths, located, strict=True):
        if keys := [key for key in counts if not np.isnan(key)]:
            location = (max(keys, key=counts.__getitem__) // 2 + 0.5) * width
            tail = float(np.clip(4 * accountant.deviation(1, share) / remaining[i], 0.002, 0.25))
            ends = _quantiles(partial(unbinned, i), location, width, tail, accountant, share)
            edges = _edges(ends, location, width, tail, count)
            if integer := not any(key % 2 for key in keys):
                edges = np.unique(np.ceil([*edges[:-1], max(edges[-1], edges[0] + 1)]))
            ranged[i] = replace(found[i], edges=edges, integer=integer)
    return ranged


def _width_scores(column: "Statistic", rows: Array) -> Array:
    """Score each of `WIDTHS`. The narrowest interval that holds half the values scores best."""
    values = _sorted_present(column(rows))
    fullest_counts = [
        (values.searchsorted(values + width, "right") - np.arange(len(values))).max(initial=0)
        for width in WIDTHS
    ]
    beyond_half = np.array([0, *fullest_counts]) - len(values) / 2
    return np.minimum(beyond_half[1:], -beyond_half[:-1])


def _quantiles(
    column: "Statistic",
    location: float,
    width: float,
    tail: float,
    accountant: "Accountant",
    share: float,
) -> list[float]:
    """Privately estimate the quantiles `tail` and `1 - tail`, as points of `GRID`."""
    candidates = location + width * np.sinh(GRID)
    # All candidates beyond the last value score the same, so the nearer ones are preferred.
    penalty = accountant.deviation(1, share) * np.abs(GRID)

    def scores(quantile: float, rows: Array) -> Array:
        values = _sorted_present(column(rows))
        excess = np.append(0, values.searchsorted(candidates, "right")) - quantile * len(values)
        return np.minimum(excess[1:], -excess[:-1]) - penalty

    return sorted(GRID[accountant.best(partial(scores, q), 1, share)] for q in (tail, 1 - tail))


def _sorted_present(values: Array) -> Array:
    return np.sort(values[~np.isnan(values)])


def _edges(ends: list[float], location: float, width: float, tail: float, count: int) -> Array:
    """Bin edges whose spacing grows away from `location`, reaching a little beyond the `ends`."""
    low, high = ends[0] - (GRID[1] - GRID[0]), ends[1]
    margin = (high - low) * tail / (1 - 2 * tail)
    lowest = low - margin
    if location + width * np.sinh(ends[0]) >= 0:  # An amount or an age does not turn negative.
        lowest = max(lowest, np.arcsinh(-location / width))
    edges = location + width * np.sinh(np.linspace(lowest, high + margin, count + 1))
    return (edges if lowest == low - margin else np.append(0, edges[1:])).clip(-1e36, 1e36)
