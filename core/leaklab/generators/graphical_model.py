"""The distribution that best fits noisy marginals (Private-PGM, McKenna et al. 2019), in NumPy.

It sees only what OpenDP has released. It stands in for mbi's own estimator, which compiles afresh
for every set of marginals and every projection, and spends minutes on that.

A table over some columns has an axis for each, in the order of their names.
"""

from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import networkx as nx
import numpy as np
from mbi import MarkovRandomField
from mbi.junction_tree import make_junction_tree

from leaklab.utils.arrays import Array, Progress

Clique = tuple[str, ...]
Tables = dict[Clique, Array]
ITERATIONS = 200


def estimate(
    domain: Any, measurements: Sequence[Any], *, potentials: Any, total: int, progress: Progress
) -> "Model":
    """Mirror descent with momentum on the squared errors, each weighted by its noise.

    `potentials` is the previous model. It is no place to start from: a cell that noise once drove
    to zero would stay there.
    """
    observed: Tables = {}
    weights: dict[Clique, float] = {}
    for one in measurements:
        clique = tuple(sorted(one.clique))
        counts = np.array(one.noisy_measurement, dtype=float)
        shares = counts.reshape([domain[name] for name in one.clique]) / total
        observed[clique] = (
            observed.get(clique, 0) + shares.transpose(np.argsort(one.clique)) / one.stddev**2
        )
        weights[clique] = weights.get(clique, 0) + 1 / one.stddev**2
    observed = {clique: table / weights[clique] for clique, table in observed.items()}
    progress(0, f"fitting {len(observed)} marginals")
    tree, heaviest = JunctionTree(domain, list(observed)), max(weights.values())

    def error(logs: Tables) -> tuple[float, Tables]:
        beliefs = tree.beliefs(logs)
        gaps = {c: tree.marginal(beliefs, c) - table for c, table in observed.items()}
        slopes = {c: gap * (weights[c] / heaviest) for c, gap in gaps.items()}
        return sum(np.vdot(gaps[c], slopes[c]) for c in gaps), slopes

    logs = {clique: np.zeros(table.shape) for clique, table in observed.items()}
    (loss, slopes), rate = error(logs), 1.0
    moves: dict[Clique, Array | float] = dict.fromkeys(logs, 0.0)
    for _ in range(ITERATIONS):
        moves = {c: 0.9 * moves[c] - rate * slopes[c] for c in logs}
        tried = {c: logs[c] + moves[c] for c in logs}
        new_loss, new_slopes = error(tried)
        if new_loss <= loss:
            logs, loss, slopes, rate = tried, new_loss, new_slopes, 1.1 * rate
        else:
            moves, rate = dict.fromkeys(logs, 0.0), rate / 2
    return Model(potentials=Fitted(tree, logs), marginals=None, total=total)


class JunctionTree:
    """Its nodes are sets of columns, and each clique and each column has one as its home."""

    def __init__(self, domain: Any, cliques: list[Clique]) -> None:
        self.domain = domain
        self.graph = nx.relabel_nodes(make_junction_tree(domain, cliques)[0], _sorted)
        # Unrelated parts are joined by sharing nothing, so that there is one tree.
        nx.add_path(self.graph, [min(part) for part in nx.connected_components(self.graph)])
        nodes = sorted(self.graph, key=domain.size)
        housed = [*cliques, *((name,) for name in domain.attributes)]
        self.paths = {c: next(node for node in nodes if set(c) <= set(node)) for c in housed}
        self.root = nodes[0]
        self.edges = list(self.outwards(self.root))
        self._axes: dict[tuple[Clique, Clique], tuple[tuple[int, ...], list[int]]] = {}

    def outwards(self, root: Clique) -> Iterator[tuple[Clique, Clique, Clique]]:
        """Each edge as its nearer node, its farther node, and the columns that they share."""
        for near, far in nx.bfs_edges(self.graph, root):
            yield near, far, _sorted(set(near) & set(far))

    def beliefs(self, logs: Tables) -> Tables:
        """Each node's marginal, given each clique's log-potential."""
        tables = {node: np.zeros([self.domain[name] for name in node]) for node in self.graph}
        for clique, log in logs.items():
            tables[self.paths[clique]] += self.spread(log, clique, self.paths[clique])
        for near, far, shared in reversed(self.edges):
            message = _condition(tables[far], self._layout(shared, far)[0])
            tables[near] += self.spread(message, shared, near)
        _condition(tables[self.root], self._layout((), self.root)[0])
        for near, far, shared in self.edges:
            tables[far] *= self.spread(self.sum(tables[near], near, shared), shared, far)
        return tables

    def marginal(self, beliefs: Tables, clique: Clique) -> Array:
        return self.sum(beliefs[self.paths[clique]], self.paths[clique], clique)

    def sum(self, table: Array, node: Clique, part: Clique) -> Array:
        """From a table over a node to one over a part of it. Leading axes are left alone."""
        return table.sum(axis=self._layout(part, node)[0])

    def spread(self, table: Array, part: Clique, node: Clique) -> Array:
        """The other way, ready to broadcast."""
        return table.reshape([*table.shape[: table.ndim - len(part)], *self._layout(part, node)[1]])

    def _layout(self, part: Clique, node: Clique) -> tuple[tuple[int, ...], list[int]]:
        if (part, node) not in self._axes:
            absent = tuple(i - len(node) for i, name in enumerate(node) if name not in part)
            self._axes[part, node] = absent, [self.domain[n] if n in part else 1 for n in node]
        return self._axes[part, node]


class Fitted:
    """Log-potentials, and the distribution that they define."""

    def __init__(self, tree: JunctionTree, logs: Tables) -> None:
        self.tree, self.logs, self.beliefs = tree, logs, tree.beliefs(logs)
        self.domain, self.cliques = tree.domain, list(logs)
        self._pairs: dict[str, dict[str, Array]] = {}

    def pairs(self, first: str) -> dict[str, Array]:
        """One column's joint shares with each column, carried outwards from its home."""
        if first not in self._pairs:
            tree, paths = self.tree, self.tree.paths[first,]
            itself = tree.spread(np.eye(self.domain[first]), (first,), paths)
            joint = {paths: itself * self.beliefs[paths]}
            for near, far, shared in tree.outwards(paths):
                known = tree.spread(tree.sum(joint[near], near, shared), shared, far)
                joint[far] = known * self._given(far, shared)
            self._pairs[first] = {
                name: tree.sum(joint[node], node, (name,))
                for name in self.domain.attributes
                for node in [tree.paths[name,]]
            }
        return self._pairs[first]

    def sample(self, size: int, rng: np.random.Generator) -> dict[str, Array]:
        """Node by node, the columns that are new, given those that are drawn."""
        drawn: dict[str, Array] = {}
        for _, node, shared in [((), self.tree.root, ()), *self.tree.edges]:
            new = [name for name in node if name not in shared]
            table = self._given(node, shared).transpose([node.index(n) for n in (*shared, *new)])
            shape = table.shape[len(shared) :]
            given = np.zeros(size, dtype=int)
            for name in shared:
                given = given * self.domain[name] + drawn[name]
            totals = table.reshape(-1, np.prod(shape)).cumsum(axis=1)
            # The shares of the k-th case add up from k to k + 1, so one search serves all cases.
            steps = (totals + np.arange(len(totals))[:, None]).ravel()
            found = np.searchsorted(steps, given + rng.random(size)) - given * totals.shape[1]
            cells = np.unravel_index(found.clip(0, totals.shape[1] - 1), shape)
            drawn.update(zip(new, cells, strict=True))
        return drawn

    def _given(self, node: Clique, shared: Clique) -> Array:
        totals = self.tree.sum(self.beliefs[node], node, shared)
        return self.beliefs[node] / self.tree.spread(totals + 1e-300, shared, node)


class Model(MarkovRandomField):
    """As much of mbi's model as OpenDP asks for. Its `potentials` are a `Fitted`."""

    def project(self, attrs: Sequence[str]) -> SimpleNamespace:
        """The counts of one column, or of a pair."""
        joint = self.potentials.pairs(attrs[0])[attrs[-1]]
        return SimpleNamespace(values=self.total * (joint if len(attrs) == 2 else joint.diagonal()))


def _condition(logs: Array, axes: tuple[int, ...]) -> Array:
    """Turn logarithms into shares along `axes`, in place. Returns the logarithms of their sums."""
    peaks = logs.max(axis=axes, keepdims=True)
    np.exp(np.maximum(logs - peaks, -50), out=logs)
    totals = logs.sum(axis=axes, keepdims=True)
    logs /= totals
    return np.asarray(peaks + np.log(totals)).squeeze(axes)


def _sorted(names: Any) -> Clique:
    return tuple(sorted(names))
