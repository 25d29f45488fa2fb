"""A synthetic table's similarity to the real one: SDMetrics' quality score, and date order.

The score is reimplemented here, because SDMetrics takes seconds for each table, subsamples large
ones and imports torch. The tests check this module against its `QualityReport`, with that report's
default thresholds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from leaklab.data.schema import Schema
from leaklab.utils.arrays import Array

MIN_CORRELATION = 0.5
MIN_ASSOCIATION = 0.3
"""A column pair is scored only if its real Pearson correlation or Cramér's V is above these."""
MAX_PAIRS = 2_016
"""The most column pairs to score (all those of 64 columns). Beyond it, related ones are sampled."""
_SCREEN_ROWS, _SCREEN_CORRELATION = 2_000, 0.1
MIN_ORDERED_ROWS = 20
"""The real rows in which one date must be after another before that order counts as a rule."""


@dataclass(frozen=True, eq=False)
class Similarity:
    """A score for each column, and for each pair of columns that `positions` lists.

    NaN marks one that cannot be computed. `related` marks the pairs that count.
    """

    columns: Array
    positions: Array
    pairs: Array
    related: Array

    @property
    def shapes(self) -> float:
        return _mean(self.columns)

    @property
    def trends(self) -> float:
        return _mean(self.pairs[self.related])

    @property
    def overall(self) -> float:
        return _mean(np.array([self.shapes, self.trends]))


class _WeightedRows:
    """Rows that occur `counts` times each, which `scipy.stats`' tests cannot take into account."""

    def __init__(self, schema: Schema, rows: Array, counts: Array) -> None:
        self.values = np.ascontiguousarray(rows.T, dtype=float)
        self.counts = counts.astype(float)
        self.cells = [
            column.folded(values) if column.categorical else _ten_bins(values)
            for column, values in zip(schema.columns, self.values, strict=True)
        ]
        self.sizes = [c.width if c.categorical else 12 for c in schema.columns]

    def shares(self, i: int, j: int | None = None) -> Array:
        """The share of rows in each cell of column `i`, or of its cross-tabulation with `j`."""
        cells, size = self.cells[i], self.sizes[i]
        if j is not None:
            cells, size = cells * self.sizes[j] + self.cells[j], size * self.sizes[j]
        shares = np.bincount(cells, self.counts, size) / self.counts.sum()
        return shares.reshape(self.sizes[i], -1)

    def correlation(self, i: int, j: int) -> float:
        x, y, weights = self.values[i], self.values[j], self.counts
        if not (both := ~np.isnan(x + y)).all():
            x, y, weights = x[both], y[both], weights[both]
        if len(x) < 2 or not (np.ptp(x) and np.ptp(y)):
            return float("nan")
        x, y = (values - weights @ values / weights.sum() for values in (x, y))
        return float(weights @ (x * y) / np.sqrt(weights @ x**2 * (weights @ y**2)))

    def cumulative(self, i: int, at: Array) -> Array:
        """Column `i`'s empirical distribution function, without its missing values."""
        order = np.argsort(self.values[i])[: np.count_nonzero(~np.isnan(self.values[i]))]
        running = np.append(0, np.cumsum(self.counts[order]))
        return running[np.searchsorted(self.values[i][order], at, "right")] / running[-1]


def similarity(
    schema: Schema,
    real_rows: Array,
    rows: Array,
    counts: Array,
    columns: Sequence[int] | None = None,
    every_pair: bool = True,
) -> Similarity:
    """Compare synthetic `rows`, each as often as `counts` says, with real ones.

    columns: the positions of the columns to score, by default all. The others get NaN.
    every_pair: if false, pairs that do not count towards the score may be left as NaN.
    """
    used = set(range(len(schema.columns)) if columns is None else columns)
    real = _WeightedRows(schema, real_rows, np.ones(len(real_rows)))
    synthetic = _WeightedRows(schema, rows, counts)
    categorical = [column.categorical for column in schema.columns]
    shapes = np.full(len(categorical), np.nan)
    for i in used:
        if categorical[i]:
            shapes[i] = _overlap(real.shares(i), synthetic.shares(i))
        else:
            shapes[i] = _kolmogorov(real, synthetic, i)
    pairs, related = [], []
    positions = _chosen_pairs(real.cells)
    for i, j in positions.tolist():
        if not {i, j} <= used:
            pairs.append(np.nan)
            related.append(False)
        elif categorical[i] or categorical[j]:
            shares = real.shares(i, j)
            related.append(_cramers_v(shares) > MIN_ASSOCIATION)
            wanted = every_pair or related[-1]
            pairs.append(_overlap(shares, synthetic.shares(i, j)) if wanted else np.nan)
        else:
            correlation = real.correlation(i, j)
            pairs.append(1 - abs(correlation - synthetic.correlation(i, j)) / 2)
            related.append(abs(correlation) > MIN_CORRELATION)
    return Similarity(np.round(shapes, 12), positions, np.round(pairs, 12), np.array(related, bool))


def _chosen_pairs(cells: list[Array]) -> Array:
    """All pairs of columns or, on a wide table, a sample of those that pass a cheap screen."""
    pairs = np.column_stack(np.triu_indices(len(cells), 1))
    if len(pairs) <= MAX_PAIRS:
        return pairs
    unrelated = associations(cells)[tuple(pairs.T)] < _SCREEN_CORRELATION
    order = np.argsort(unrelated + np.random.default_rng(0).random(len(pairs)))
    return pairs[np.sort(order[:MAX_PAIRS])]


def associations(codes: Sequence[Array] | Array) -> Array:
    """A quick measure of how related each two columns of codes are, from one matrix product.

    It is the largest absolute correlation between their codes, taken as they are and with a random
    number for each code. The latter finds relations among categories that have no order.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(codes[0]))[:_SCREEN_ROWS]
    both = [(c[rows], rng.normal(size=c.max() + 1)[c[rows]]) for c in codes]
    values = np.array(both, np.float32).reshape(2 * len(codes), -1)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True).clip(1e-3)
    found = np.abs(values @ values.T)
    found = np.maximum(found[::2], found[1::2])
    return np.maximum(found[:, ::2], found[:, 1::2])


def wide_table_notes(columns: int) -> list[str]:
    """A note for the result if the table is so wide that column pairs are sampled, else no note."""
    pairs = columns * (columns - 1) // 2
    note = (
        f"The {columns:,} columns make {pairs:,} pairs. Quality compares every column, and a "
        f"sample of {MAX_PAIRS:,} of the pairs that seem related. The attacks also read every "
        "column, and screen or sample the pairs."
    )
    return [note] if pairs > MAX_PAIRS else []


def _ten_bins(values: Array) -> Array:
    """Ten equal bins over the values' own range. The largest and missing values share one more."""
    return np.digitize(values, np.histogram_bin_edges(values[~np.isnan(values)]))


def _overlap(real: Array, synthetic: Array) -> float:
    return float(1 - np.abs(real - synthetic).sum() / 2)


def _kolmogorov(real: _WeightedRows, synthetic: _WeightedRows, i: int) -> float:
    """One minus the Kolmogorov-Smirnov distance, and 0 for a column that came back empty.

    SDMetrics leaves such a column out, which would reward losing it.
    """
    if np.isnan(real.values[i]).all():
        return float("nan")
    if np.isnan(synthetic.values[i]).all():
        return 0.0
    at = np.unique(np.concatenate([real.values[i], synthetic.values[i]]))
    return float(1 - np.abs(real.cumulative(i, at) - synthetic.cumulative(i, at)).max())


def _cramers_v(shares: Array) -> float:
    seen = shares[shares.any(axis=1)][:, shares.any(axis=0)]
    if min(seen.shape) < 2:
        return 0.0
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0))
    return float(np.sqrt(((seen - expected) ** 2 / expected).sum() / (min(seen.shape) - 1)))


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else float("nan")


def broken_date_orders(
    schema: Schema, real: Array, synthetic: Array, counts: Array, columns: Sequence[int]
) -> Array:
    """How often synthetic rows break an order between two dates that no real row breaks.

    Only dates among `columns` are compared, and `counts` says how often each synthetic row occurs.
    Returns a row of (earlier column, later column, share of synthetic rows) for each such order.
    """
    dates = [i for i in columns if schema.columns[i].kind == "date"]
    orders = [
        (first, second, np.average(synthetic[:, second] < synthetic[:, first], weights=counts))
        for first, second in permutations(dates, 2)
        if not (real[:, second] < real[:, first]).any()
        and (real[:, second] > real[:, first]).sum() >= MIN_ORDERED_ROWS
    ]
    return np.array(orders, dtype=float).reshape(-1, 3)
