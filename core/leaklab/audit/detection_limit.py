"""The detection limit: the smallest leak that this audit would have caught in this synthetic table.

Some synthetic rows are replaced by copies of random members, and the verdict's test is run again on
the record linkage scores. Those scores are sums over synthetic rows, so only the added and removed
rows need scoring. Where people have histories, whole people are replaced, and the attack on
histories is tested. The whole audit runs other tests too, and can only catch more.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from leaklab.attacks.histories import HistoryLinker
from leaklab.attacks.linkage import Linker
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import Top, top_of_ranking
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

SHARES = (0.001, 0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
CHANGED = 0.2
"""The fraction of a changed (inexact) copy's values that are replaced by other people's."""
CAUGHT = 0.9
"""A leak counts as detectable if this share of the trials catch it."""
TRIALS = 100
FIRST_TRIALS, MIN_CAUGHT = 20, 15
"""Trials of a leak's size stop after `FIRST_TRIALS` if fewer than `MIN_CAUGHT` caught it."""
POOL = 3_000
"""The size of the pool of rows or histories that trials sample from. Big leaks use a larger one."""
BROAD, BROAD_SHARE = 0.04, 0.8
"""For `linking_test`'s broad test: the top fraction that it weighs most, and its share of alpha."""


def measure(
    candidates: Candidates,
    columns: list[int],
    level: float,
    synthetic: Output,
    linked: Output,
    progress: Progress,
    histories: bool = False,
) -> Output:
    """Plant leaks of rising size in the synthetic table, and count how often each is caught.

    `linked` is the output of record linkage, or of the attack on histories if `histories` is true.
    `level` is the significance level of `linking_test`. The output has:

    top: the result of that test with nothing planted. If it finds a leak, `curve` is empty.
    curve: a row for each kind and size of leak: whether the copies were changed, the share of
        members copied, the trials that caught it, and all trials.
    """
    lines: list[tuple[float, ...]] = []
    top = linking_test(candidates, linked["scores"])
    if columns and top.p >= level:
        simulator = LeakSimulator(candidates, columns, synthetic, linked["scores"], histories)
        for changed in (False, True):
            progress(changed / 2, "")
            lines += [(changed, *line) for line in _curve(simulator, changed, level)]
    return {"curve": np.array(lines, dtype=float).reshape(-1, 4), "top": np.array(top)}


def linking_test(candidates: Candidates, scores: Array) -> Top:
    """Test whether members are over-represented among the highest linkage scores.

    Two tests share the significance level. `top_of_ranking` catches copies of distinctive people,
    who rise to the very top. Where many people are alike, copies only rise a little, and a broad
    test catches them far more often. Its statistic is the sum of the members' rank weights.
    """
    scores, is_member = candidates.mean_of_rows(scores).round(10), candidates.is_member
    top = top_of_ranking(scores, is_member, candidates.seed)
    ranks = scipy.stats.rankdata(-scores)
    weights = np.log1p((BROAD * len(ranks) / ranks) ** 2)
    weights -= weights.mean()
    members, broad_p = is_member.mean(), 1.0
    if (squares := weights @ weights) > 1e-9:
        # With unbalanced classes the members' sum is skewed, so use a Pearson type III tail.
        spread = (members * (1 - members) * squares) ** 0.5
        skew = members * (1 - members) * (1 - 2 * members) * (weights**3).sum() / spread**3
        broad_p = scipy.stats.pearson3.sf(weights @ is_member / spread, skew)
    if broad_p / BROAD_SHARE < top.p / (1 - BROAD_SHARE):
        upper = ranks <= max(ranks.min(), 2 * BROAD * len(ranks))
        return Top(int(is_member[upper].sum()), int(upper.sum()), min(1, broad_p / BROAD_SHARE))
    return top._replace(p=min(1, top.p / (1 - BROAD_SHARE)))


def frame(output: Output) -> pd.DataFrame:
    kinds = {"changed": bool, "share": float, "caught": int, "trials": int}
    return pd.DataFrame(output["curve"], columns=list(kinds)).astype(kinds)


def limit(output: Output, changed: bool = True) -> float | None:
    """The least share of members whose copying was caught nine times in ten, if any was."""
    kind, share, caught, trials = output["curve"].T
    enough = share[(kind == changed) & (caught >= CAUGHT * trials)]
    return float(enough.min()) if len(enough) else None


def change_cells(rows: Array, donors: Array, rng: np.random.Generator) -> Array:
    """Copy `rows`, replacing about a fifth of each row's values with those of random `donors`."""
    width = rows.shape[1]
    count = np.floor(CHANGED * width + rng.random((len(rows), 1)))
    taken = donors[rng.integers(len(donors), size=rows.shape), np.arange(width)]
    return np.where(rng.random(rows.shape).argsort(axis=1) < count, taken, rows)


class LinkedUnits:
    """A cache of links from units (rows or whole histories) to real people, filled on demand.

    `rows` has shape (versions, rows, columns), for several versions of the same rows. `unit` gives
    each row's unit number, ascending from 0.
    """

    def __init__(self, linker: Linker | HistoryLinker, rows: Array, unit: Array) -> None:
        self._linker, self._rows, self._unit = linker, rows, unit
        self._links: list[Array] = []
        self._linked, self.count = 0, int(unit[-1]) + 1

    def link_first(self, count: int) -> None:
        """Make sure that the first `count` units are linked."""
        if count <= self._linked:
            return
        part = slice(*np.searchsorted(self._unit, [self._linked, count]))
        rows, layers = self._rows[:, part], np.arange(len(self._rows))
        units = np.add.outer(layers * self.count, self._unit[part]).ravel()
        found = self._link(rows.reshape(-1, rows.shape[2]), units)
        new = [links.reshape(len(layers), count - self._linked, -1) for links in found]
        if self._links:
            new = [np.hstack(pair) for pair in zip(self._links, new, strict=True)]
        self._links, self._linked = new, count

    def _link(self, rows: Array, units: Array) -> tuple[Array, Array]:
        """Each unit's matching real rows or people, and their scores. Shape (units, matches)."""
        if isinstance(self._linker, HistoryLinker):
            return self._linker.link(rows, units)
        parts = [(at, links.real, links.evidence) for at, links in self._linker.link(rows)]
        positions, real, evidence = map(np.concatenate, zip(*parts, strict=True))
        return real[np.argsort(positions)], evidence[np.argsort(positions)]

    def scores(self, chosen: Array, rng: np.random.Generator) -> Array:
        """What the `chosen` units, each in a random version, add to every candidate row's score."""
        at, number = (rng.integers(len(self._rows), size=len(chosen)), chosen), self._linker.number
        real, evidence = (links[at].ravel() for links in self._links)
        return np.bincount(real, evidence, number.max() + 1)[number]


class LeakSimulator:
    """Gives the scores that the candidates' rows would get, had some members been copied."""

    def __init__(
        self,
        candidates: Candidates,
        columns: list[int],
        synthetic: Output,
        scores: Array,
        histories: bool = False,
    ) -> None:
        self.candidates, self._scores = candidates, scores
        self._rng = rng = np.random.default_rng(derive_seed(candidates.seed, "planting"))
        table = candidates.fold.table
        real = table.values[candidates.rows][:, columns]
        coding = [table.schema.columns[j] for j in columns]
        linker = (
            HistoryLinker(coding, real, candidates.of_row) if histories else Linker(coding, real)
        )

        # Members in random order, each with all their rows, so that any prefix is a fair sample.
        self._scored = int(candidates.is_member.sum())
        person = rng.permutation(self._scored)[candidates.of_row[: len(candidates.members)]]
        members, person = real[np.argsort(person, kind="stable")], np.sort(person)
        unit = person if histories else np.arange(len(members))
        self._owner = np.arange(self._scored) if histories else person
        layers = min(20, 1 + POOL // len(members))
        versions = np.array([change_cells(members, members, rng) for _ in range(layers)])
        self._copies = [LinkedUnits(linker, rows, unit) for rows in (members[None], versions)]

        # The release's units in random order too. Planted copies take the place of the first ones.
        if histories:
            person = np.unique(synthetic["people"], return_inverse=True)[1]
            person = rng.permutation(person.max() + 1)[person]
            order, unit = synthetic["row_of"][np.argsort(person, kind="stable")], np.sort(person)
        else:
            order = rng.permutation(
                np.repeat(np.arange(len(synthetic["rows"])), synthetic["counts"])
            )
            unit = np.arange(len(order))
        self._size = int(unit[-1]) + 1
        kept = unit < max(POOL, 2 * len(self._owner))
        self._release = LinkedUnits(
            linker, synthetic["rows"][order[kept]][None, :, columns], unit[kept]
        )

    def fits(self, copied: int) -> bool:
        """Whether the release has enough rows to plant copies of this many members."""
        return copied * len(self._owner) <= self._size * self._scored

    def trials(self, copied: int, changed: bool) -> Iterator[Array]:
        """Yield scores without end, each time with another `copied` members planted."""
        rng, copies, members = self._rng, self._copies[changed], self.candidates.fold.n
        people = min(self._scored, max(POOL, 4 * copied * self._scored // members))
        owner = self._owner[self._owner < people]
        places = min(self._release.count, max(POOL, len(owner)))
        copies.link_first(len(owner))
        self._release.link_first(places)
        while True:
            # Plant only the copies of members who are scored, as the others would have no effect.
            scored = rng.hypergeometric(self._scored, members - self._scored, copied)
            added = np.flatnonzero((rng.permutation(people) < scored)[owner])[:places]
            removed = rng.permutation(places)[: len(added)]
            yield self._scores + copies.scores(added, rng) - self._release.scores(removed, rng)


def _curve(
    simulator: LeakSimulator, changed: bool, level: float
) -> Iterator[tuple[float, int, int]]:
    """For each size of leak, yield the share of members copied, the catches and the trials.

    Sizes rise until one is always caught, or two are caught nine times in ten.
    """
    candidates, passed, last = simulator.candidates, 0, 1
    for share in SHARES:
        copied = int(share * candidates.fold.n + 1e-9)
        if copied <= last or not simulator.fits(copied):
            continue
        caught, last = 0, copied
        for tried, scores in enumerate(simulator.trials(copied, changed), 1):
            caught += linking_test(candidates, scores).p < level
            if tried == TRIALS or (tried == FIRST_TRIALS and (passed or caught < MIN_CAUGHT)):
                break
        yield share, caught, tried
        passed += caught >= CAUGHT * tried
        if caught == tried or passed == 2:
            return
