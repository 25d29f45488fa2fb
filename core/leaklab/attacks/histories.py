"""The attack on whole histories, where a person has several rows.

The attacker has the synthetic table with its own person column, and each candidate's full history.
Any one row may be common while the whole history is unique, so people are linked to people.

Each synthetic person is compared in two stages. Histograms of each column pick a shortlist of real
people. Their rows are then aligned and weighed as in record linkage, by the rarity of what agrees.
For each pair of people, each column counts as copied, shifted or redrawn, whichever fits best.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from leaklab.attacks.agreement import WIDTHS, Agreement, Copying
from leaklab.attacks.base import Attack, AttackInput, Workload
from leaklab.data.schema import Column, Table
from leaklab.metrics.histories import time_column
from leaklab.utils.arrays import Array, Output, Progress

SHORTLIST = 12
RUNNERS_UP = 6
"""The best match's margin is measured against the gaps between this many runners-up."""
BINS = 48
"""The bins in a person's histogram of a numeric column. Each value is split between two bins."""
MAX_BINS = 128
"""The bins in a histogram of a categorical column. Codes beyond this wrap around and share bins."""
CHANGES = (
    Copying(0.5, (0.15, 0.15, 0.1)),
    Copying(0.9, (0.01, 0.01, 0.01)),
    Copying(0.95, (0.3, 0.45, 0.15)),
)
"""Three models of how a generator changes a column.

The first is an in-between guess, used for the first alignment of the rows. The second is a copied
column, and the third a column of shifted numbers.
"""
MAX_ROWS = 64
"""A longer synthetic history is represented by this many of its rows, drawn at random."""
_BLOCK = 2_000_000
"""How many pairs of people have their histograms compared in one batch."""


def score(given: AttackInput, progress: Progress) -> Output:
    """Score every row of a person by the summed evidence of all links to that person."""
    linker = HistoryLinker(given.columns, given.candidates, given.people)
    real, evidence = linker.link(given.histories, given.history_people, progress)
    best = np.zeros(linker.headcount)
    np.maximum.at(best, real, evidence)
    return {
        "scores": np.bincount(real.ravel(), evidence.ravel(), linker.headcount)[linker.number],
        "signals": best[linker.number, None].astype(np.float32),
    }


class HistoryLinker:
    """Links synthetic people to real ones. `number` gives each real row's person, from 0.

    People are linked twice: on all columns, and on the categorical and time columns alone. If many
    correlated numeric columns were redrawn, they can make a stranger fit better than the person who
    was copied.
    """

    def __init__(self, columns: Sequence[Column], rows: Array, people: Array) -> None:
        self.number = np.unique(people, return_inverse=True)[1]
        self._lengths = np.bincount(self.number)
        self.headcount = len(self._lengths)
        # Sort each person's rows by value, so that the order of the input has no effect.
        order = np.lexsort((*rows.T, self.number))
        self._columns, self._rows = columns, rows[order].astype(float)
        self._agreement = Agreement(columns, self._rows, np.ones(len(rows)))
        self._sorted = np.sort(self._rows, axis=0)
        shuffled = np.random.default_rng(0).permutation(order)
        time = time_column(columns, rows[shuffled], self.number[shuffled])
        keys = np.array([c.categorical or j == time for j, c in enumerate(columns)])
        self._subsets = [np.ones(len(columns), bool), *([keys] if 0 < keys.mean() < 1 else [])]
        self._histograms = self._histograms_of(self._rows, self.number[order])

    def link(
        self, rows: Array, people: Array, progress: Progress = lambda *_: None
    ) -> tuple[Array, Array]:
        """Match each synthetic person to likely real people: their indices, and a score for each.

        Both arrays have shape (synthetic people, matches). Scores are never negative, and are
        independent between synthetic people, so a real person's score is the sum of their matches.
        """
        person = np.unique(people, return_inverse=True)[1]
        order = np.lexsort((*rows.T, person))
        rows, person = rows[order].astype(float), person[order]
        step, parts = max(1, min(2_000, _BLOCK // self.headcount)), []
        starts = np.searchsorted(person, np.arange(0, person[-1] + 1, step))
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
            progress(start / len(rows), "")
            parts.append(self._link(rows[start:end], person[start:end] - person[start]))
        real, evidence = map(np.concatenate, zip(*parts, strict=True))
        return real, evidence

    def _link(self, rows: Array, person: Array) -> tuple[Array, Array]:
        from leaklab.attacks.kernels import history_log_ratios

        lengths, shortlists = np.bincount(person), self._shortlists(rows, person)
        drawn = np.lexsort((np.random.default_rng(0).random(len(rows)), person))
        kept = np.sort(drawn[np.arange(len(rows)) - np.searchsorted(person, person) < MAX_ROWS])
        windows, gains = self._gains(rows[kept], person[kept])
        codes = np.ascontiguousarray(self._agreement.codes.T, np.int32)
        sizes = lengths.clip(max=MAX_ROWS), self._lengths
        own, theirs = (np.append(0, np.cumsum(size)) for size in sizes)
        length_share = np.bincount(self._lengths)[self._lengths] / self.headcount
        evidence = []
        for subset, real in zip(self._subsets, shortlists, strict=True):
            columns = np.flatnonzero(subset)
            fit = history_log_ratios(windows, gains, codes, columns, own, theirs, real)
            # A copy usually has as many rows as the original, which says more if that is rare.
            same_length = self._lengths[real] == lengths[:, None]
            fit += np.log(0.3 + 0.7 * same_length / length_share[real])
            evidence.append(_evidence(fit, np.log(self.headcount), len(columns)))
        return np.hstack(shortlists), np.hstack(evidence)

    def _shortlists(self, rows: Array, person: Array) -> list[Array]:
        """For each subset of columns, shortlist the real people most like each synthetic person."""
        totals = np.zeros((len(self._subsets), person[-1] + 1, self.headcount), np.float32)
        pairs = zip(self._histograms_of(rows, person), self._histograms, strict=True)
        for j, (synthetic, real) in enumerate(pairs):
            alike = synthetic @ real.T
            alike -= alike.mean(axis=1, keepdims=True)
            alike /= np.sqrt(np.einsum("ij,ij->i", alike, alike) / self.headcount)[:, None] + 1e-3
            alike = alike.clip(0, 5, out=alike) ** 2  # A redrawn column then adds little.
            for total, subset in zip(totals, self._subsets, strict=True):
                if j == len(subset) or subset[j]:  # The last histogram is of the row count.
                    total += alike
        size = min(SHORTLIST, self.headcount)
        return [np.argpartition(-total, size - 1)[:, :size].copy() for total in totals]

    def _histograms_of(self, rows: Array, person: Array) -> list[Array]:
        """Square-root histograms for each person: one per column, then one of their row count."""
        found, lengths = [], np.bincount(person)
        for column, values, real in zip(self._columns, rows.T, self._sorted.T, strict=True):
            if column.categorical:
                found.append(_histogram(person, np.nan_to_num(values) % MAX_BINS, MAX_BINS))
            else:
                ranks = np.searchsorted(real, values) + np.searchsorted(real, values, "right")
                found.append(_histogram(person, ranks * BINS / (2 * len(real)), BINS + 1))
        length = (8 * np.log(lengths)).clip(max=BINS)
        return [*found, _histogram(np.arange(len(lengths)), length, BINS + 1)]

    def _gains(self, rows: Array, person: Array) -> tuple[Array, Array]:
        """The nested windows around each synthetic value, and their log likelihood ratios.

        Both are indexed by synthetic row and column. There is a ratio for each of `CHANGES`, and
        for each number of windows (none, one, two and so on) that a real value may lie in.
        """
        agreement, levels = self._agreement, len(WIDTHS) + 1
        found = agreement.windows(rows)
        weights = np.array([agreement.weights(found, change) for change in CHANGES])
        missed = np.log([1 - change.kept for change in CHANGES])
        windows = np.zeros((*rows.shape, levels, 2), np.int32)
        gains = np.zeros((*rows.shape, len(CHANGES), levels + 1), np.float32)
        for j in range(rows.shape[1]):
            own = np.flatnonzero(agreement.column == j)
            windows[:, j, : len(own)] = np.stack([found.low[:, own], found.high[:, own]], axis=2)
            totals = np.pad(weights[:, :, own].cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
            ratio = (totals + missed[:, None, None]).transpose(1, 0, 2)
            # Discount a value that repeats in a person's rows, such as their sex: matching it
            # again is not independent evidence.
            value = person * (len(self._rows) + 1) + found.low[:, own[-1]]
            _, which, repeats = np.unique(value, return_inverse=True, return_counts=True)
            discounted = ratio / repeats[which, None, None] ** 0.25
            gains[:, j, :, : len(own) + 1] = np.minimum(ratio, discounted)
        return windows, gains


def closest_histories(
    table: Table, rows: Array, synthetic: Array, people: Array
) -> Iterator[tuple[Array, Array]]:
    """For the person behind each of `rows`, yield their row numbers and closest synthetic history.

    Both are sorted by time, if the table has a time column.
    """
    columns, person, synthetic = table.schema.columns, table.person_of_row, synthetic.astype(float)
    time = time_column(columns, table.values, person)
    linker = HistoryLinker(columns, synthetic, people)
    for row in rows:
        own = np.flatnonzero(person == person[row])
        linked, evidence = linker.link(table.values[own], person[own])
        twin = synthetic[linker.number == np.bincount(linked[0], evidence[0]).argmax()]
        if time is not None:
            own, twin = own[table.values[own, time].argsort()], twin[twin[:, time].argsort()]
        yield own, twin


def _evidence(fit: Array, by_chance: float, columns: int) -> Array:
    """Score how far each shortlisted person's log likelihood ratio exceeds the others' and chance.

    The ratios treat rows and columns as independent, which inflates those of strangers too. So a
    margin is discounted for the number of columns, and for wide gaps between the runners-up (among
    the largest of many values, the kth gap is about 1 / k of their scale).
    """
    ranked = -np.sort(-fit, axis=1)[:, 1 : RUNNERS_UP + 1]
    gaps = -np.diff(ranked, axis=1) * np.arange(2, ranked.shape[1] + 1)
    scale = np.maximum(1, gaps.sum(axis=1, keepdims=True) / max(1, gaps.shape[1]))
    others = np.where(np.eye(fit.shape[1]), by_chance, fit[:, None, :])
    margin = fit - scipy.special.logsumexp(others, axis=2)
    return np.logaddexp(0, margin / (scale**0.25 * columns**0.5) - 1)


def _histogram(person: Array, places: Array, bins: int) -> Array:
    """Each person's normalised histogram of `places`, square-rooted so that it is a unit vector.

    A fractional place is split between the two nearest bins.
    """
    low, size = places.astype(np.intp), (person[-1] + 1) * (bins + 1)
    cell, part = person * (bins + 1) + low, places - low
    counts = np.bincount(cell, 1 - part, size) + np.bincount(cell + 1, part, size)
    return np.sqrt(counts.reshape(-1, bins + 1) / np.bincount(person)[:, None], dtype=np.float32)


def _seconds(work: Workload) -> float:
    return 0.3 + work.synthetic * work.columns * (5e-6 + 1e-10 * work.candidates)


HISTORIES = Attack(
    name="histories",
    title="Whole histories",
    phrase="the attack on whole histories",
    explanation="Matches each synthetic person's rows to each real person's. It finds a copied "
    "history even when every single row in it is common.",
    score=score,
    needs=("synthetic", "histories"),
    seconds=_seconds,
    memory=lambda work: 3e8 + 200 * work.columns * work.candidates,
    risk="histories",
)
