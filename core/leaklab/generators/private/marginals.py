"""Measuring marginals, and privately selecting the pairs of columns that are worth measuring."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from leaklab.generators.private.domains import Bins
from leaklab.generators.private.graphical_model import Clique, GraphicalModel, Marginal
from leaklab.utils.arrays import Array

if TYPE_CHECKING:
    from leaklab.generators.private.accountant import Accountant

SELECTION_SHARE = 0.1
"""Of the budget for a pair of columns, the part that selects it. The rest measures it."""
MIN_SAMPLE, MAX_SAMPLE = 10_000, 50_000


class BinnedTable:
    """The members' rows, cut into `bins`. They can be read only through the `accountant`.

    `marginals` collects all that has been measured.
    """

    def __init__(
        self, accountant: "Accountant", bins: list[Bins], rng: np.random.Generator
    ) -> None:
        self.accountant, self.bins, self.rng = accountant, bins, rng
        self.sizes = [column.size for column in bins]
        self.marginals: list[Marginal] = []
        self.encode = once_per_table(
            lambda rows: np.column_stack([b.encode(rows[:, i]) for i, b in enumerate(bins)])
        )
        self._pair_counts = once_per_table(lambda rows: _pair_counts(self.encode(rows), self.sizes))

    def decode(self, drawn: Array) -> Array:
        """Turn rows of bin indices into rows of values."""
        return np.column_stack([b.decode(drawn[:, i], self.rng) for i, b in enumerate(self.bins)])

    def measure(self, cliques: Sequence[Clique], share: float) -> list[Marginal]:
        """Measure, record and return the cliques' noisy marginals, spending `share` in total."""

        def counts(rows: Array) -> list[Array]:
            return [self.histogram(self.encode(rows), clique) for clique in cliques]

        accountant, people = self.accountant, self.accountant.people
        deviation = accountant.deviation(len(cliques), share) / people
        noisy = zip(cliques, accountant.histograms(counts, len(cliques), share), strict=True)
        found = [Marginal(clique, table / people, deviation) for clique, table in noisy]
        self.marginals += found
        return found

    def measure_columns(self, share: float) -> None:
        self.measure([(i,) for i in range(len(self.sizes))], share)

    def fit(self, iterations: int = 200) -> GraphicalModel:
        return GraphicalModel(self.sizes, self.marginals, iterations)

    def pair_scores(self, model: GraphicalModel, deviation: float) -> Callable[[Array], Array]:
        """Return a function that scores each pair of columns on the rows, with sensitivity 2.

        The score is the model's error in the pair's counts, less the error that measuring the pair
        with noise of this `deviation` would leave (McKenna et al. 2022).
        """
        people, starts = self.accountant.people, np.cumsum(self.sizes) - self.sizes
        sample = model.sample(int(np.clip(4 * people, MIN_SAMPLE, MAX_SAMPLE)), self.rng)
        expected = _pair_counts(sample, self.sizes) * (people / len(sample))
        noise = np.sqrt(2 / np.pi) * deviation * np.outer(self.sizes, self.sizes)

        def scores(rows: Array) -> Array:
            errors = np.abs(self._pair_counts(rows) - expected)
            return np.add.reduceat(np.add.reduceat(errors, starts, 0), starts, 1) - noise

        return once_per_table(scores)

    def select_pair(self, scores: Callable[[Array], Array], allowed: Array, share: float) -> Clique:
        """Privately pick a high-scoring pair of columns, among those that `allowed` marks."""
        first, second = np.nonzero(np.triu(allowed, 1))
        best = self.accountant.best(lambda rows: scores(rows)[first, second], 2, share)
        return int(first[best]), int(second[best])

    def measure_forest(self, columns: Sequence[int], pairs: int, share: float) -> None:
        """Privately select `pairs` pairs of `columns` that form no cycle, and measure them.

        The selection follows Kruskal's algorithm.
        """
        if pairs < 1:
            return
        measuring = share * (1 - SELECTION_SHARE)
        scores = self.pair_scores(self.fit(50), self.accountant.deviation(pairs, measuring))
        component, chosen = np.arange(len(self.sizes)), []
        wanted = np.isin(component, columns)
        for _ in range(pairs):
            allowed = np.outer(wanted, wanted) & (component[:, None] != component)
            first, second = self.select_pair(scores, allowed, share * SELECTION_SHARE / pairs)
            component[component == component[second]] = component[first]
            chosen.append((first, second))
        self.measure(chosen, measuring)

    def histogram(self, binned: Array, clique: Clique) -> Array:
        shape = [self.sizes[i] for i in clique]
        cells = np.ravel_multi_index(tuple(binned[:, i] for i in clique), shape)
        return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)


def once_per_table(statistic: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Cache the latest result of `statistic`, since many queries pass it the same rows."""
    latest: list[Array] = []

    def once(rows: Array) -> Array:
        if not latest or latest[0] is not rows:
            latest[:] = rows, statistic(rows)
        return latest[1]

    return once


def _pair_counts(binned: Array, sizes: Sequence[int]) -> Array:
    """The co-occurrence counts of every two bins, with all columns' bins in one sequence."""
    from scipy.sparse import csr_array

    places = (binned + np.cumsum(sizes) - sizes).ravel()
    starts = np.arange(0, len(places) + 1, len(sizes))
    one_hot = csr_array((np.ones(len(places)), places, starts), (len(binned), sum(sizes)))
    return (one_hot.T @ one_hot).toarray()
