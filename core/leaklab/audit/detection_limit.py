"""The detection limit: how small a leak this audit would have caught in this very release.

Some of the release's rows are replaced by copies of random members, and the verdict's test is run
again on the linking attack's scores. Those add up over synthetic rows, so only the rows that come
and go are scored. The whole audit runs other tests too, and can only catch more.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leaklab.attacks.records.links import NEIGHBOURS, Linker
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.leak_test import finds_leak
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

SHARES = (0.001, 0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
CHANGED = 0.2
"""The part of a changed copy's cells that are taken from other people."""
CAUGHT = 0.9
TRIALS = 100
FIRST_TRIALS, MIN_CAUGHT = 20, 15
"""A share that is caught fewer times than this in its first trials gets no more."""
POOL = 3_000
"""Trials draw from at least this many rows, each of which is linked once."""


def measure(
    candidates: Candidates,
    columns: list[int],
    level: float,
    synthetic: Output,
    linked: Output,
    progress: Progress,
) -> Output:
    """`curve` has a line for each kind of copy and share: changed, share, caught and trials.

    It is empty where the attack finds a leak with nothing planted.
    """
    lines: list[tuple[float, ...]] = []
    if columns and not _caught(candidates, linked["scores"], level):
        planter = Planter(candidates, columns, synthetic, linked["scores"])
        for changed in (False, True):
            progress(changed / 2, "")
            lines += [(changed, *line) for line in _curve(planter, changed, level)]
    return {"curve": np.array(lines, dtype=float).reshape(-1, 4)}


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


class LinkedRows:
    """Rows that are linked when first needed. `rows` has the same people in each of its layers."""

    def __init__(self, linker: Linker, rows: Array) -> None:
        self._linker, self.rows, self._linked = linker, rows, 0
        shape = (*rows.shape[:2], min(NEIGHBOURS, len(linker.counts)))
        self._real, self._evidence = np.zeros(shape, np.intp), np.zeros(shape)

    def link_first(self, count: int) -> None:
        new = self.rows[:, self._linked : count]
        for positions, links in self._linker.link(new.reshape(-1, new.shape[2])):
            layer, row = np.divmod(positions, new.shape[1])
            self._real[layer, row + self._linked] = links.real
            self._evidence[layer, row + self._linked] = links.evidence
        self._linked += new.shape[1]

    def scores(self, chosen: Array, rng: np.random.Generator) -> Array:
        """What these rows, each from a random layer, add to every candidate row's score."""
        at = rng.integers(len(self.rows), size=len(chosen)), chosen
        real, evidence = self._real[at].ravel(), self._evidence[at].ravel()
        return np.bincount(real, evidence, len(self._linker.counts))[self._linker.number]


class Planter:
    """Gives the scores that the candidates' rows would get, had some members been copied."""

    def __init__(
        self, candidates: Candidates, columns: list[int], synthetic: Output, scores: Array
    ) -> None:
        self.candidates, self._scores = candidates, scores
        self._rng = rng = np.random.default_rng(derive_seed(candidates.seed, "planting"))
        table = candidates.fold.table
        real = table.values[candidates.rows][:, columns]
        linker = Linker([table.schema.columns[j] for j in columns], real)

        # Members in random order, each with all their rows, so that any prefix is a fair sample.
        self._scored = int(candidates.is_member.sum())
        person = rng.permutation(self._scored)[candidates.of_row[: len(candidates.members)]]
        members, self._person = real[np.argsort(person, kind="stable")], np.sort(person)
        versions = [
            change_cells(members, members, rng) for _ in range(min(20, 1 + POOL // len(members)))
        ]
        self._copies = [LinkedRows(linker, rows) for rows in (members[None], np.array(versions))]
        order = rng.permutation(np.repeat(np.arange(len(synthetic["rows"])), synthetic["counts"]))
        self._size = len(order)
        replaced = synthetic["rows"][order[: max(POOL, 2 * len(members))]]
        self._release = LinkedRows(linker, replaced[None, :, columns])

    def fits(self, copied: int) -> bool:
        """Whether the release has as many rows as this many members have."""
        fold = self.candidates.fold
        return copied * len(fold.members) <= self._size * fold.n

    def trials(self, copied: int, changed: bool) -> Iterator[Array]:
        """Scores without end, each time with this many other members copied."""
        rng, copies, unscored = (
            self._rng,
            self._copies[changed],
            self.candidates.fold.n - self._scored,
        )
        people = min(self._scored, max(POOL, 4 * copied * self._scored // self.candidates.fold.n))
        owner = self._person[self._person < people]
        places = min(self._release.rows.shape[1], max(POOL, len(owner)))
        copies.link_first(len(owner))
        self._release.link_first(places)
        while True:
            # Copies of members who are not scored would replace rows to no effect.
            scored = rng.hypergeometric(self._scored, unscored, copied)
            added = np.flatnonzero((rng.permutation(people) < scored)[owner])[:places]
            removed = rng.permutation(places)[: len(added)]
            yield self._scores + copies.scores(added, rng) - self._release.scores(removed, rng)


def _curve(planter: Planter, changed: bool, level: float) -> Iterator[tuple[float, int, int]]:
    """Shares from the smallest up, until one is always caught or two are nine times in ten."""
    candidates, passed, last = planter.candidates, 0, 1
    for share in SHARES:
        copied = int(share * candidates.fold.n + 1e-9)
        if copied <= last or not planter.fits(copied):
            continue
        caught, last = 0, copied
        for tried, scores in enumerate(planter.trials(copied, changed), 1):
            caught += _caught(candidates, scores, level)
            if tried == TRIALS or (tried == FIRST_TRIALS and (passed or caught < MIN_CAUGHT)):
                break
        yield share, caught, tried
        passed += caught >= CAUGHT * tried
        if caught == tried or passed == 2:
            return


def _caught(candidates: Candidates, scores: Array, level: float) -> bool:
    by_person = candidates.mean_of_rows(scores).round(10)
    return finds_leak(by_person, candidates.is_member, candidates.seed, level)
