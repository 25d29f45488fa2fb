"""The detection limit: how small a leak this audit would have caught in this very release.

Some of the release's rows are replaced by copies of random members, and the verdict's test is run
again on the linking attack's scores. Those add up over synthetic rows, so only the rows that come
and go are scored. Where people have histories, whole people are replaced, and the attack on
histories is tested. The whole audit runs other tests too, and can only catch more.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from leaklab.attacks.histories import HistoryLinker
from leaklab.attacks.links import Linker
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.leak_test import Top, top_of_ranking
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

SHARES = (0.001, 0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
CHANGED = 0.2
"""The part of a changed copy's cells that are taken from other people."""
CAUGHT = 0.9
TRIALS = 100
FIRST_TRIALS, MIN_CAUGHT = 20, 15
"""Trials of a leak's size stop after `FIRST_TRIALS` if fewer than `MIN_CAUGHT` caught it."""
POOL = 3_000
"""Trials draw from at least this many rows or histories, each of which is linked once."""
BROAD, BROAD_SHARE = 0.04, 0.8
"""The top fraction of a ranking that the broad test weighs most, and that test's share of alpha."""


def measure(
    candidates: Candidates,
    columns: list[int],
    level: float,
    synthetic: Output,
    linked: Output,
    progress: Progress,
    histories: bool = False,
) -> Output:
    """Plant leaks of rising size in the release, and count how often each is caught.

    `curve` has a line for each kind of copy and share: changed, share, caught and trials.
    `linked` is the output of the attack on `histories`, or else of record linkage. `level` is its
    false-alarm rate. `top` is its test with nothing planted. If that finds a leak, the curve is
    empty.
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
    """Whether members fill the very top of the ranking, or lean towards its upper part.

    Copies of distinctive people rise to the top. Where many people are alike, copies only rise a
    little, and a broad test catches them far more often: the members' sum of weights by rank.
    """
    scores, is_member = candidates.mean_of_rows(scores).round(10), candidates.is_member
    top = top_of_ranking(scores, is_member, candidates.seed)
    ranks = scipy.stats.rankdata(-scores)
    weights = np.log1p((BROAD * len(ranks) / ranks) ** 2)
    weights -= weights.mean()
    members, broad_p = is_member.mean(), 1.0
    if (squares := weights @ weights) > 1e-9:
        # With unequal sides that sum is skewed, which Pearson's type III distribution allows for.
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
    """Copies in which a fifth of the cells, on average and to within one, are random donors'."""
    width = rows.shape[1]
    count = np.floor(CHANGED * width + rng.random((len(rows), 1)))
    taken = donors[rng.integers(len(donors), size=rows.shape), np.arange(width)]
    return np.where(rng.random(rows.shape).argsort(axis=1) < count, taken, rows)


class LinkedUnits:
    """Rows or whole histories, each linked to the real people when it is first needed.

    `rows` has a layer for each version of the same rows. `unit` numbers them, in order from 0.
    """

    def __init__(self, linker: Linker | HistoryLinker, rows: Array, unit: Array) -> None:
        self._linker, self._rows, self._unit = linker, rows, unit
        self._links: list[Array] = []
        self._linked, self.count = 0, int(unit[-1]) + 1

    def link_first(self, count: int) -> None:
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
        """What these units, each from a random layer, add to every candidate row's score."""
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
        real, coding = (
            table.values[candidates.rows][:, columns],
            [table.schema.columns[j] for j in columns],
        )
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
            # Copies of members who are not scored would replace rows to no effect.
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
