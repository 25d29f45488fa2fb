"""An attack that finds a few copied columns in a wide table, where attacks on whole rows fail.

The attacker has the synthetic table and the candidates' full records, and knows who is a member
among half of them. A beam search on that half finds the set of columns whose combined values best
tell members apart. The other half is scored on that set.
"""

from typing import NamedTuple

import numpy as np

from leaklab.attacks.base import COLUMNS, UNKNOWN, Attack, AttackInput, Workload
from leaklab.attacks.marginals import encode
from leaklab.metrics.roc import percentile_ranks
from leaklab.utils.arrays import Array, Output, Progress

BEAM = 20
"""The beam width: how many column sets of each size are kept and extended by one more column."""
ALL_PAIRS = 64
"""Up to this many columns, every pair is tried. A wider table starts from its best columns."""
WIDE_UNTIL = 4
"""Sets of at least this many columns get a quarter of the beam width, as good ones stand out."""
MAX_SIZE = 12
PATIENCE = 2
"""The search ends when this many sizes in a row bring no better set."""
BINS = (16,)
"""The bins for a numeric column, which is tried binned too in case it was copied with noise."""
MAX_ROWS = 2_500
"""The search learns from at most this many members' rows, and as many of non-members."""


class ColumnSet(NamedTuple):
    """A set of columns that the search tried.

    correlation: how well the set predicts membership (see `kernels.correlations`).
    codings: the set's columns, as row indices into the `codes` given to `BeamSearch`.
    """

    correlation: float
    codings: tuple[int, ...]


def score(given: AttackInput, progress: Progress) -> Output:
    """Find the best column set on the rows of known membership, and score the other rows on it.

    A row's score is the percentile rank of the log ratio of synthetic to real rows that share its
    values in those columns. Rows of known membership get 0.5.
    """
    from leaklab.attacks.kernels import count_cells

    size, rng = len(given.candidates), np.random.default_rng(given.seed)
    by_column = encode(given.columns, given.candidates, given.synthetic, BINS)
    column = np.repeat(np.arange(len(by_column)), list(map(len, by_column)))
    codes = np.array([coding for codings in by_column for coding in codings])
    sides = [rng.permutation(np.flatnonzero(given.known == side))[:MAX_ROWS] for side in (1, 0)]
    known, scores = np.concatenate(sides), np.full(size, 0.5)
    if not all(map(len, sides)):
        return {"scores": scores, COLUMNS: np.zeros(0, int)}
    rows = np.append(known, np.arange(size, codes.shape[1]))
    search = BeamSearch(codes.take(rows, axis=1), column, given.counts, given.known[known])
    best = search.best(progress)

    weights, cell = given.counts * (size / given.counts.sum()), codes[best.codings[0]]
    for coding in best.codings:
        cell, real, synthetic = count_cells(cell, codes[coding], weights)
    held_out = np.flatnonzero(given.known == UNKNOWN)
    ratio = np.log((synthetic + 0.5) / (real + 0.5))[cell[held_out]].round(10)
    scores[held_out] = percentile_ranks(ratio)
    return {"scores": scores, COLUMNS: np.unique(column[search.with_copied_columns(best)])}


class BeamSearch:
    """The beam search over sets of columns.

    codes: a row for each coding (exact or binned) of a column. It holds the codes of the candidates
        of known membership, then those of the synthetic rows.
    column: the table column that each row of `codes` encodes.
    counts: how often each synthetic row occurs.
    """

    def __init__(self, codes: Array, column: Array, counts: Array, is_member: Array) -> None:
        self._codes, self._column = codes, column
        self._weights = counts * (len(is_member) / counts.sum())
        self._membership = (is_member - is_member.mean()) / is_member.std()

    def best(self, progress: Progress) -> ColumnSet:
        beam = self._extended([()], len(self._codes) if self._column[-1] < ALL_PAIRS else BEAM)
        best = beam[0]
        while len(beam[0].codings) < min(MAX_SIZE, len(best.codings) + PATIENCE):
            progress(len(beam[0].codings) / MAX_SIZE, "")
            width = BEAM if len(beam[0].codings) < WIDE_UNTIL else BEAM // 4
            if not (beam := self._extended([one.codings for one in beam], width)):
                break
            best = max(best, beam[0], key=lambda one: one.correlation)
        return best

    def with_copied_columns(self, best: ColumnSet) -> list[int]:
        """Return `best.codings`, plus those of other columns that were copied along with them.

        Once a set tells everyone apart, adding another copied column changes nothing.
        Adding a column that was not copied breaks some matches, and so lowers the correlation.
        """
        size = len(self._membership)
        # For each coding, the chance that two people differ in it.
        differs = 1 - np.array([((np.bincount(c[:size]) / size) ** 2).sum() for c in self._codes])
        kept = self._correlations(best.codings) >= best.correlation * (1 - differs / 4)
        return [*best.codings, *np.flatnonzero(kept & (differs > 0.01))]

    def _extended(self, sets: list[tuple[int, ...]], count: int) -> list[ColumnSet]:
        """Extend each of `sets` by one column in every way, and return the `count` best results."""
        tried = {}
        for codings in sets:
            found = self._correlations(codings).round(10)
            new = np.flatnonzero(~np.isin(self._column, self._column[list(codings)]))
            for coding in new[np.argsort(-found[new], kind="stable")[:count]].tolist():
                tried[tuple(sorted((*codings, coding)))] = found[coding]
        ranked = sorted(tried, key=lambda codings: (-tried[codings], codings))
        return [ColumnSet(tried[codings], codings) for codings in ranked[:count]]

    def _correlations(self, codings: tuple[int, ...]) -> Array:
        """For each row of `codes`, the correlation of the set `codings` with that row added."""
        from leaklab.attacks.kernels import correlations, count_cells

        cell = np.ones(self._codes.shape[1], np.uint32)
        for coding in codings:
            cell = count_cells(cell, self._codes[coding], self._weights).of_row
        # A synthetic row that matches no one on this set will match no one on a larger set.
        rows, size = np.flatnonzero(cell), len(self._membership)
        codes = self._codes if len(rows) == len(cell) else self._codes.take(rows, axis=1)
        return correlations(cell[rows], codes, self._weights[rows[size:] - size], self._membership)


def _seconds(work: Workload) -> float:
    sets = 2 * work.columns * ((work.columns if work.columns <= ALL_PAIRS else BEAM) + 4 * BEAM)
    return 0.1 + sets * (1e-8 * min(work.candidates, 2 * MAX_ROWS) + 3e-9 * work.synthetic)


COLUMN_SEARCH = Attack(
    name="column_search",
    title="Copied columns",
    phrase="the search for copied columns",
    explanation="Searches for a few columns that were copied together, which attacks on whole rows "
    "miss in a wide table, and names them.",
    score=score,
    needs=("synthetic",),
    learns=True,
    names_columns=True,
    version=3,
    seconds=_seconds,
    memory=lambda work: 24 * work.columns * (work.synthetic + work.candidates),
    caveat="The search learns from the true membership of half of the people, and is scored on the "
    "other half.",
)
