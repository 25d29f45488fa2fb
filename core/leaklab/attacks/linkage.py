"""Record linkage (Fellegi and Sunter, 1969): which real person each synthetic row may copy.

The attacker has the synthetic table and the candidates' full records. Sharing a common value with a
synthetic row says nothing, and sharing a rare one says much, unless someone else fits it as well.

Linkage weighs columns as if they were independent. Where they are not, agreeing in two is less of a
coincidence than it looks, and a Bayesian network of the real rows (`Density`) corrects for that.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leaklab.attacks.agreement import SEARCH, Agreement, Copying, Windows
from leaklab.attacks.base import Attack, AttackInput, Workload
from leaklab.data.schema import Column, row_numbers
from leaklab.metrics.similarity import associations
from leaklab.utils.arrays import Array, Output, Progress

MAX_LEVELS = 24
"""A column is coarsened to at most this many levels. Rarer categories share the last."""
BINS = 12
"""The quantile bins of a numeric column that has more distinct values than that."""
MAX_PARENTS = 3
PRIOR = 15
"""The pseudo-counts that smooth a conditional distribution towards that with one parent fewer."""
NETWORKS = 2
_SAMPLE = 4_000
"""The most rows from which a network's structure is learnt."""
_SHORTLIST = 6
"""Once a column has a parent, further ones come from this many best options."""
_MAX_OPTIONS, _SCREENED = 63, 12
"""If a column has over `_MAX_OPTIONS` possible parents, only the most related are tried."""
_MAX_CELLS = 50_000
"""The largest table of a conditional distribution."""
MOSTLY_KEPT = Copying(0.75, (0.05, 0.05, 0.05))
COPYINGS = (
    Copying(0.3, (0, 0, 0)),
    MOSTLY_KEPT,
    Copying(0.9, (0.4, 0.4, 0.1)),
)
"""Three models of copying: a few values kept, most kept, and nearly all kept but shifted."""
NEIGHBOURS = 24
POPULATION_WEIGHT = 3
"""The weight of the hypothesis that a synthetic row comes from the population's fitted density.

The hypothesis that it copies one of the real rows has weight 1.
"""
SURE_ODDS, SURE_WEIGHT = math.exp(2), 5
"""The odds above which a link is probably a copy, and the weight of the bonus that it then gets."""
MIN_SHARE = 0.02
_MAX_LOG = 690
"""The largest argument given to `exp`, which keeps it from overflowing."""
_CELLS, _MIN_ROWS = 100_000, 500
"""The array elements and the fewest rows in a batch of synthetic rows. Batches limit memory use."""
ROUNDS = 5
"""The rounds of expectation maximisation. More would overfit the weights."""


class Factor(NamedTuple):
    """One column's conditional distribution in a Bayesian network.

    `table` holds ln p(child | parents) - ln p(child), with an axis for each of `columns`.
    """

    columns: list[int]
    table: Array


class Density:
    """The real rows' density, as an equal mixture of Bayesian networks in random column orders."""

    def __init__(self, columns: Sequence[Column], real: Array, rng: np.random.Generator) -> None:
        self._levels = [_levels(column, real[:, j]) for j, column in enumerate(columns)]
        self._sizes = [int(level.max()) + 1 for _, level in self._levels]
        coarse = self._coarsen(real)
        sample = coarse.take(rng.permutation(len(real))[:_SAMPLE], axis=1)
        related = associations(sample) if len(columns) > _MAX_OPTIONS + 1 else None
        self._networks = [
            [self._factor(coarse, family) for family in self._families(sample, order, related)]
            for order in (rng.permutation(len(columns)).tolist() for _ in range(NETWORKS))
        ]

    def log_ratio(self, rows: Array) -> Array:
        """Each row's log density, minus its log density if the columns were independent."""
        coarse = self._coarsen(rows)
        each = [sum(f.table[tuple(coarse[f.columns])] for f in net) for net in self._networks]
        return np.logaddexp.reduce(each) - np.log(NETWORKS)

    def _coarsen(self, rows: Array) -> Array:
        """Each value's bin, shape (columns, rows). An unseen value counts as the next one up."""
        return np.array(
            [
                level[np.searchsorted(values, rows[:, j]).clip(max=len(values) - 1)]
                for j, (values, level) in enumerate(self._levels)
            ]
        )

    def _families(
        self, sample: Array, order: list[int], related: Array | None
    ) -> Iterator[list[int]]:
        """Yield `[*parents, child]` for each column in `order`.

        The parents are the earlier columns that predict the child best, chosen greedily by
        leave-one-out likelihood.
        """
        for place, child in enumerate(order):
            family, options = [child], order[:place]
            if related is not None:
                closest = np.argsort(-related[child, options], kind="stable")[:_SCREENED]
                options = [options[k] for k in closest]
            chance = np.bincount(sample[child])[sample[child]] / sample.shape[1]
            while options and len(family) <= MAX_PARENTS:
                tried = {p: self._leave_one_out(sample, [p, *family], chance) for p in options}
                fit = {p: _log_product(found) for p, found in tried.items()}
                best, *options = sorted(fit, key=lambda p: -fit[p])[:_SHORTLIST]
                if fit[best] <= _log_product(chance):
                    break
                family, chance = [best, *family], tried[best]
            yield family

    def _leave_one_out(self, sample: Array, family: list[int], simpler: Array) -> Array:
        """Each row's leave-one-out p(child | parents), smoothed towards `simpler`."""
        shape = [self._sizes[j] for j in family]
        if math.prod(shape) > _MAX_CELLS:
            return simpler
        parents = sample[family[0]]
        for j in family[1:-1]:
            parents = parents * self._sizes[j] + sample[j]
        cell = parents * shape[-1] + sample[family[-1]]
        same, alike = np.bincount(cell) - 1.0, np.bincount(parents) + (PRIOR - 1.0)
        return (same.take(cell) + PRIOR * simpler) / alike.take(parents)

    def _factor(self, coarse: Array, family: list[int]) -> Factor:
        shape = [self._sizes[j] for j in family]
        cell = np.ravel_multi_index(tuple(coarse[family]), shape)
        counts = np.bincount(cell, minlength=int(np.prod(shape))).reshape(shape)
        chance = marginal = counts.reshape(-1, shape[-1]).sum(axis=0) / len(cell)
        for unused in reversed(range(len(family) - 1)):
            seen = counts.sum(axis=tuple(range(unused)))
            chance = (seen + PRIOR * chance) / (seen.sum(axis=-1, keepdims=True) + PRIOR)
        return Factor(family, np.log(chance / marginal))


def _log_product(chances: Array) -> float:
    """The sum of the logs of `chances`. For speed, it takes one log for each product of eight."""
    rest = len(chances) % 8
    return float(
        np.log(chances[rest:].reshape(8, -1).prod(0)).sum() + np.log(chances[:rest].prod())
    )


def _levels(column: Column, real: Array) -> tuple[Array, Array]:
    """A column's distinct values, and the coarse bin (level) of each. No level is empty."""
    values, counts = np.unique(real, return_counts=True)
    if column.categorical or len(values) <= MAX_LEVELS:
        return values, np.argsort(np.argsort(-counts, kind="stable")).clip(max=MAX_LEVELS - 1)
    middle = (np.cumsum(counts) - counts / 2) / len(real)
    bins = np.where(np.isnan(values), BINS, np.floor(middle * BINS))
    return values, np.unique(bins, return_inverse=True)[1]


class Links(NamedTuple):
    """The links from a batch of synthetic rows to their nearest real rows (neighbours).

    Arrays have shape (synthetic rows, neighbours). `odds`, `share` and `claim` have a further first
    axis, for the models in `COPYINGS`.

    real: the neighbour's index among the distinct real rows.
    odds: how many times better the neighbour explains the row than the rest of the population does.
    share: the neighbour's fraction of the likelihood summed over all the row's neighbours.
    claim: `share`, multiplied by the total share of the people who have this same real row.
    evidence: the link's overall score. It is never negative, and adds up over synthetic rows.
    """

    real: Array
    odds: Array
    share: Array
    claim: Array
    evidence: Array


class Linker:
    """Links synthetic rows to the most similar `real` rows. The order of `real` has no effect.

    `number` gives each real row's index among the distinct rows, and `counts` says how often each
    distinct row occurs.
    """

    def __init__(self, columns: Sequence[Column], real: Array) -> None:
        rng = np.random.default_rng(0)
        first, number = row_numbers(real)
        # Shuffle the rows: the search skips more blocks when similar rows are spread across them.
        shuffle = rng.permutation(len(first))
        rows, self.number = real[first[shuffle]].astype(float), np.argsort(shuffle)[number]
        self.counts = np.bincount(self.number)
        self.agreement = Agreement(columns, rows, self.counts)
        self._columns, self._rows, self._rng = columns, rows, rng
        codes = self.agreement.codes
        self._order = np.argsort(codes, axis=1, kind="stable").astype(np.uint32)
        sizes = [np.bincount(code, minlength=int(codes.max()) + 1) for code in codes]
        self._starts = np.pad(np.cumsum(sizes, axis=1), ((0, 0), (1, 0)))
        # The search sums weights as 16-bit integers. This scale keeps the largest sum in range.
        most = len(columns) * np.log(len(real) / (1 - SEARCH.kept))
        self._point_scale = min(16, 30_000 / most)

    @cached_property
    def _density(self) -> Density:
        return Density(self._columns, np.repeat(self._rows, self.counts, axis=0), self._rng)

    def agreements(self, rows: Array) -> Array:
        """For each row, its neighbours' agreement weights, from the highest down.

        No value counts as rarer than `MIN_SHARE`, so one shared value alone earns little.
        """
        found = []
        for batch in self._batches(np.arange(len(rows))):
            windows = self.agreement.windows(rows[batch])
            windows = windows._replace(share=np.maximum(windows.share, MIN_SHARE))
            found.append(self._weights(windows, self._neighbours(windows), [SEARCH])[0])
        return -np.sort(-np.concatenate(found), axis=1)

    def link(self, synthetic: Array) -> Iterator[tuple[Array, Links]]:
        """Link the synthetic rows in batches, and yield each batch's row indices and `Links`."""
        varied_first = np.argsort(-self.agreement.codes.max(axis=1).astype(int), kind="stable")
        for batch in self._batches(np.lexsort(synthetic.T[varied_first])):
            yield batch, self._links(synthetic[batch].astype(float))

    def _batches(self, order: Array) -> list[Array]:
        """Cut these row numbers into batches that are small enough to link at once."""
        size = max(_MIN_ROWS, _CELLS // max(NEIGHBOURS, len(self.agreement.column)))
        return [order[start : start + size] for start in range(0, len(order), size)]

    def _links(self, rows: Array) -> Links:
        agreement, windows = self.agreement, self.agreement.windows(rows)
        real = self._neighbours(windows)
        weights = self._weights(windows, real, COPYINGS)
        # The row's likelihood as a copy of each neighbour, relative to independent columns.
        changed = rows.shape[1] * np.log([1 - copying.kept for copying in COPYINGS])
        best, counts = weights.max(axis=2, keepdims=True), self.counts[real].astype(float)
        top = best + (changed - np.log(agreement.people))[:, None, None]
        own = np.exp(np.subtract(weights, best, dtype=float))
        everyone = np.einsum("crn,rn->cr", own, counts)[..., None]
        # Approximate everyone outside the neighbours by a few copies of the weakest neighbour.
        rivals = everyone - own + NEIGHBOURS / 3 * own.min(axis=2, keepdims=True)
        by_chance = np.log(POPULATION_WEIGHT) + self._density.log_ratio(rows)[:, None] - top
        odds = own / (rivals + np.exp(by_chance.clip(-_MAX_LOG, _MAX_LOG)))
        share = own / everyone
        claim = share**2 * counts
        likelihood = np.log1p(odds.mean(axis=0))
        sure = np.log1p(odds[COPYINGS.index(MOSTLY_KEPT)] / SURE_ODDS)
        return Links(real, odds, share, claim, likelihood + claim.mean(axis=0) + SURE_WEIGHT * sure)

    def _weights(self, windows: Windows, real: Array, copyings: Sequence[Copying]) -> Array:
        """Each neighbour's total agreement weight, shape (copyings, synthetic rows, neighbours)."""
        from leaklab.attacks.kernels import neighbour_weights

        agreement = self.agreement
        weights = np.array([agreement.weights(windows, one) for one in copyings], "f4")
        ends = np.stack([windows.low, windows.high], axis=2).astype(np.int32, order="C")
        return neighbour_weights(agreement.codes, agreement.column, ends, weights, real)

    def _neighbours(self, windows: Windows) -> Array:
        """For each synthetic row, the real rows that agree with it most, best first."""
        from leaklab.attacks.kernels import best_rows

        agreement = self.agreement
        points = agreement.weights(windows, SEARCH) * self._point_scale
        packed = np.stack([windows.low, windows.high, points], axis=2).astype(np.int32, order="C")
        best = np.zeros((len(packed), min(NEIGHBOURS, len(self.counts))), np.intp)
        best_rows(agreement.codes, self._order, self._starts, agreement.column, packed, best)
        return best


def score(given: AttackInput, progress: Progress) -> Output:
    """Score each candidate by the summed evidence of their links to synthetic rows.

    The output's `twin` is the index of each candidate's most strongly linked synthetic row, or -1.
    """
    linker = Linker(given.columns, given.candidates)
    size, done = len(linker.counts), 0
    sums, shares, neighbours, repeats = np.zeros(()), [], [], []
    best, twin = np.zeros(size), np.full(size, -1)
    for rows, links in linker.link(given.synthetic):
        counts = given.counts[rows]
        layers = [links.evidence, *np.log1p(links.odds), *links.share, *links.claim]
        sums = sums + np.array([_total(links.real, layer, counts, size) for layer in layers])
        np.maximum.at(best, links.real, links.evidence)
        row, neighbour = np.nonzero(links.evidence == best[links.real])
        twin[links.real[row, neighbour]] = rows[row]
        shares.append(links.share.mean(axis=0, dtype=np.float32))
        neighbours.append(links.real.astype(np.int32))
        repeats.append(counts)
        done += len(rows)
        progress(done / len(given.synthetic), "")
    weight = _mixture_weights(neighbours, shares, repeats, linker.counts)
    signals = np.column_stack([*sums[1:], best, weight, linker.counts]).astype(np.float32)
    return {
        "scores": sums[0][linker.number],
        "signals": signals[linker.number],
        "twin": twin[linker.number],
    }


def _total(real: Array, values: Array, counts: Array, size: int) -> Array:
    """For each real row, the sum of `values` over its links, weighted by `counts`."""
    return np.bincount(real.ravel(), (values * counts[:, None]).ravel(), size)


def _mixture_weights(
    neighbours: list[Array], shares: list[Array], repeats: list[Array], people: Array
) -> Array:
    """Estimate by expectation maximisation how many synthetic rows each real person gave rise to.

    Each row is assumed to come from one person. Someone who explains many rows is also credited
    with the ambiguous ones, which lowers the estimates of similar people.
    """
    weight, floor = np.ones(len(people)), 0.1 * sum(map(np.sum, repeats)) / people.sum()
    for _ in range(ROUNDS):
        found = np.full(len(people), floor)
        for real, share, counts in zip(neighbours, shares, repeats, strict=True):
            credit = share * weight[real]
            credit /= (credit * people[real]).sum(axis=1, keepdims=True)
            found += _total(real, credit, counts, len(people))
        weight = found
    return weight


def _seconds(work: Workload) -> float:
    return 0.8 + work.synthetic * work.columns * (1.5e-6 + 5e-11 * work.candidates)


LINKAGE = Attack(
    name="linkage",
    title="Record linkage",
    phrase="record linkage",
    explanation="Matches synthetic rows to real people. The rarer a shared value is, the more it "
    "counts. It finds copies even when they are disguised.",
    score=score,
    needs=("synthetic",),
    seconds=_seconds,
    memory=lambda work: 3e8 + 8 * NEIGHBOURS * work.synthetic,
    risk="linking",
    version=2,
)
