"""The distribution that best fits noisy marginals (Private-PGM, McKenna et al. 2019).

It sees only what OpenDP has released. It is written in NumPy because the reference library, mbi,
compiles afresh for every set of marginals, which takes minutes.

A clique is a sorted tuple of columns' positions, and its table has an axis for each of them.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from leaklab.utils.arrays import Array

Clique = tuple[int, ...]
Tables = dict[Clique, Array]


class Marginal(NamedTuple):
    """Noisy `shares` of the people, with the standard `deviation` of their noise."""

    clique: Clique
    shares: Array
    deviation: float


class JunctionTree:
    """A junction tree by variable elimination, with one node for each column.

    A column's node holds it and its `separator`: its neighbours when it was eliminated. `nodes`
    lists the columns in that order, so each comes before its parent.
    """

    def __init__(self, sizes: Sequence[int], cliques: Iterable[Clique]) -> None:
        self.sizes = sizes
        graph = {i: {i} for i in range(len(sizes))}
        for clique in cliques:
            for i in clique:
                graph[i].update(clique)
        self.nodes: dict[int, Clique] = {}
        self.separators: dict[int, Clique] = {}
        cost = {i: self._cells(graph[i]) for i in graph}
        while cost:
            column = min(cost, key=cost.__getitem__)
            del cost[column]
            self.nodes[column] = tuple(sorted(graph[column]))
            self.separators[column] = tuple(sorted(graph[column] - {column}))
            for i in self.separators[column]:
                graph[i] = (graph[i] | graph[column]) - {column}
                cost[i] = self._cells(graph[i])
        self._order = {column: k for k, column in enumerate(self.nodes)}
        self._placements: dict[Clique, tuple[int, tuple[int, ...], list[int]]] = {}

    @property
    def cells(self) -> int:
        """The model's size, to which the time to fit it is proportional."""
        return sum(map(self._cells, self.nodes.values()))

    def propagate(self, potentials: Tables) -> tuple[dict[int, Array], dict[int, Array]]:
        """Run belief propagation on the log-`potentials`.

        Returns each column's distribution given its separator, and each node's joint distribution.
        """
        logs = {i: np.zeros([self.sizes[k] for k in node]) for i, node in self.nodes.items()}
        for clique, potential in potentials.items():
            column, _, shape = self._placement(clique)
            logs[column] += potential.reshape(shape)
        conditionals = {}
        for column, node in self.nodes.items():
            peaks = logs[column].max(axis=node.index(column), keepdims=True)
            odds = np.exp(np.maximum(logs[column] - peaks, -50))
            totals = odds.sum(axis=node.index(column), keepdims=True)
            conditionals[column] = odds / totals
            if self.separators[column]:
                parent, _, shape = self._placement(self.separators[column])
                logs[parent] += (peaks + np.log(totals)).reshape(shape)
        beliefs: dict[int, Array] = {}
        for column, node in reversed(self.nodes.items()):
            beliefs[column] = conditionals[column]
            if self.separators[column]:
                given = self.marginal(beliefs, self.separators[column])
                beliefs[column] = beliefs[column] * np.expand_dims(given, node.index(column))
        return conditionals, beliefs

    def marginal(self, beliefs: dict[int, Array], clique: Clique) -> Array:
        """The marginal distribution of a clique that lies within one node."""
        column, other_axes, _ = self._placement(clique)
        return beliefs[column].sum(axis=other_axes)

    def _placement(self, clique: Clique) -> tuple[int, tuple[int, ...], list[int]]:
        """The node that holds a clique, that node's other axes, and the clique's shape in it."""
        if clique not in self._placements:
            column = min(clique, key=self._order.__getitem__)
            node = self.nodes[column]
            other_axes = tuple(axis for axis, i in enumerate(node) if i not in clique)
            shape = [self.sizes[i] if i in clique else 1 for i in node]
            self._placements[clique] = column, other_axes, shape
        return self._placements[clique]

    def _cells(self, columns: Iterable[int]) -> int:
        return math.prod(self.sizes[i] for i in columns)


class GraphicalModel:
    """A graphical model fitted to noisy `marginals`, by mirror descent with momentum.

    Each marginal's squared error is weighted by the inverse of its noise variance. Every fit starts
    afresh, because a cell that noise once drove to zero would stay there.
    """

    def __init__(
        self, sizes: Sequence[int], marginals: Sequence[Marginal], iterations: int = 200
    ) -> None:
        # A clique that was measured several times gets the weighted mean of its measurements.
        observed: Tables = {}
        weights: dict[Clique, float] = {}
        for clique, shares, deviation in marginals:
            observed[clique] = observed.get(clique, 0) + shares / deviation**2
            weights[clique] = weights.get(clique, 0) + 1 / deviation**2
        observed = {clique: table / weights[clique] for clique, table in observed.items()}
        self.tree = tree = JunctionTree(sizes, observed)
        max_weight = max(weights.values())

        def loss_and_gradients(potentials: Tables) -> tuple[float, Tables]:
            beliefs = tree.propagate(potentials)[1]
            residuals = {c: tree.marginal(beliefs, c) - table for c, table in observed.items()}
            gradients = {c: residuals[c] * (weights[c] / max_weight) for c in residuals}
            return sum(np.vdot(residuals[c], gradients[c]) for c in residuals), gradients

        potentials = {clique: np.zeros(table.shape) for clique, table in observed.items()}
        (loss, gradients), rate = loss_and_gradients(potentials), 1.0
        velocity: dict[Clique, Array | float] = dict.fromkeys(potentials, 0.0)
        for _ in range(iterations):
            velocity = {c: 0.9 * velocity[c] - rate * gradients[c] for c in potentials}
            tried = {c: potentials[c] + velocity[c] for c in potentials}
            new_loss, new_gradients = loss_and_gradients(tried)
            if new_loss <= loss:
                potentials, loss, gradients, rate = tried, new_loss, new_gradients, 1.1 * rate
            else:
                velocity, rate = dict.fromkeys(potentials, 0.0), rate / 2
        self._conditionals, self._beliefs = tree.propagate(potentials)

    def shares(self, clique: Clique) -> Array:
        """The distribution of one column, or of a clique that was measured."""
        return self.tree.marginal(self._beliefs, clique)

    def sample(self, size: int, rng: np.random.Generator) -> Array:
        """Sample `size` rows of bin indices, column by column."""
        tree = self.tree
        drawn = np.zeros((len(tree.sizes), size), dtype=int)
        for column, node in reversed(tree.nodes.items()):
            given, bins = np.zeros(size, dtype=int), tree.sizes[column]
            for i in tree.separators[column]:
                given = given * tree.sizes[i] + drawn[i]
            # The k-th conditional's cumulative sum spans k to k + 1, so one search serves all.
            totals = np.moveaxis(self._conditionals[column], node.index(column), -1).cumsum()
            found = totals.searchsorted(given + rng.random(size)) - given * bins
            drawn[column] = found.clip(0, bins - 1)
        return drawn.T
