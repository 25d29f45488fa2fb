"""Tracing (Homer et al., 2008; Dwork et al., 2015): infer membership from value frequencies.

The attacker has the synthetic table, a person's full record and a reference sample of real people,
and knows how many rows the generator learnt from. Each member slightly raises the frequencies
("shares") of their own values, so a generator that preserves them leaks even if it copies no one.

A person is a one-hot vector x. With mu and S the reference's mean and covariance, and m the
synthetic table's mean, the score is (x - mu)' V^-1 (m - mu). V is S plus the synthetic table's own
sampling noise and a small ridge.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import scipy

from leaklab.attacks.base import COORDINATES, Attack, AttackInput, Workload
from leaklab.attacks.marginals import encode
from leaklab.utils.arrays import Array, Output, Progress

BINS = (256, 64, 16, 4)
"""The bin counts to try. A numeric column gets the finest bins that pass the `BIAS_P` test."""
MAX_VALUES = 600
"""A column with more distinct values than this has its codes merged, modulo this number."""
PAIR_BINS = 12
"""In a pair of columns, the bins of a numeric column, or the commonest categories kept apart."""
BIAS_P = 0.001
"""The p-value below which a column or pair is skipped as too unlike the reference sample.

The test is a chi-square test of the frequencies. Where it fails, the generator's bias would hide
the members' effect.
"""
RIDGE = 0.5
"""The ridge times the number of members. It limits the weight of a value the reference lacks."""
BLOCK = 1_200
"""The most one-hot features in one covariance matrix. A wider table is split into blocks."""
MAX_PAIRS = 300
MAX_REFERENCE = 60_000


def score(given: AttackInput, progress: Progress) -> Output:
    """Score each candidate by how far the synthetic frequencies lean towards their values.

    The output's `COORDINATES` holds the arguments of `share_limit`: the degrees of freedom of the
    frequencies that were used, and the number of training rows.
    """
    shares = Shares(given)
    usable = []
    for codings in encode(given.columns, shares.real, given.synthetic, BINS):
        folded = ((codes - 1) % MAX_VALUES for codes in codings)
        if (finest := next(filter(shares.is_unbiased, folded), None)) is not None:
            usable.append(finest)
    single, freedom = np.zeros(shares.size), 0
    for block in _blocks(usable):
        found, rank = shares.score_columns(block)
        single, freedom = single + found, freedom + rank
    progress(0.5, "")

    binned = encode(given.columns, shares.real, given.synthetic, [PAIR_BINS])
    coarse = [_commonest(codings[-1], shares) for codings in binned]
    paired = np.zeros(shares.size)
    for first, second in _pairs(len(coarse), np.random.default_rng(given.seed)):
        added, rank = shares.score_pair(coarse[first], coarse[second])
        paired, freedom = paired + added, freedom + rank
    return {
        "scores": (single + paired).round(8),
        "signals": np.column_stack([single, paired]).astype(np.float32),
        COORDINATES: np.array([freedom, given.training_size]),
    }


class Shares:
    """Compares value frequencies in the synthetic table with those in a reference sample.

    The reference is other real people. Where there are fewer of those than members, as in an audit,
    it is the candidates themselves, members and non-members alike.

    The methods take a column as an array of integer codes: one for each row of `real`, which begins
    with the candidates, and then one for each synthetic row.
    """

    def __init__(self, given: AttackInput) -> None:
        self.size, self._members = len(given.candidates), given.training_size
        others = given.population[-MAX_REFERENCE:]
        has_reference = len(others) >= min(self._members, MAX_REFERENCE)
        self.real = np.vstack([given.candidates, others]) if has_reference else given.candidates
        self._reference = slice(self.size if has_reference else 0, len(self.real))
        self._weights = given.counts / given.counts.sum()
        self._noise = self._members / given.counts.sum()
        self._ridge = RIDGE / self._members
        # For a frequency p, the two tables' difference has sampling variance p (1 - p) times this.
        self._variance = (1 + self._noise) / self._members + 1 / len(self.real[self._reference])

    def of(self, codes: Array, width: int = 0) -> tuple[Array, Array]:
        """Each code's share of the reference, and of the synthetic table."""
        width, reference = width or int(codes.max()) + 1, codes[self._reference]
        real = np.bincount(reference, minlength=width) / len(reference)
        return real, np.bincount(codes[len(self.real) :], self._weights, width)

    def is_unbiased(self, codes: Array) -> bool:
        """Whether sampling explains the difference between the two tables' shares."""
        real, synthetic = self.of(codes)
        return self._within_sampling_error(synthetic - real, real, int(np.count_nonzero(real)) - 1)

    def score_columns(self, columns: list[Array]) -> tuple[Array, int]:
        """The candidates' scores on these columns, and the rank of their covariance."""
        starts = np.cumsum([0, *(int(codes.max()) + 1 for codes in columns)])
        places = np.column_stack([codes[: len(self.real)] for codes in columns]) + starts[:-1]
        ends = np.arange(0, places.size + 1, len(columns))
        x = scipy.sparse.csr_array((np.ones(places.size), places.ravel(), ends))
        x.resize(len(places), starts[-1])
        mu, m = map(np.concatenate, zip(*map(self.of, columns), strict=True))
        reference = x[self._reference]
        covariance = (reference.T @ reference).toarray() / reference.shape[0] - np.outer(mu, mu)
        noise = np.diag(self._noise * np.diag(covariance) + self._ridge)
        direction = scipy.linalg.cho_solve(scipy.linalg.cho_factor(covariance + noise), m - mu)
        rank = int(scipy.linalg.lapack.dpstrf(covariance, tol=1e-10)[2])  # Pivoted Cholesky.
        return (x[: self.size] @ direction - mu @ direction), rank

    def score_pair(self, first: Array, second: Array) -> tuple[Array | float, int]:
        """Score the candidates on two columns' joint frequencies, beyond their separate ones.

        Returns the scores and their degrees of freedom. Both are 0 if the generator did not
        preserve the relation between the columns.
        """
        shape = (int(first.max()) + 1, int(second.max()) + 1)
        cells = first * shape[1] + second
        real, synthetic = (shares.reshape(shape) for shares in self.of(cells, shape[0] * shape[1]))
        freedom = int(np.prod([np.count_nonzero(real.sum(axis=axis)) - 1 for axis in (0, 1)]))
        # Skip the pair if its synthetic dependence is under half of that expected among members.
        own = _dependence(synthetic, self._ridge) - freedom * self._noise / self._members
        if own < (_dependence(real, self._ridge) + freedom / self._members) / 2:
            return 0.0, 0
        difference = synthetic - _raked(real, synthetic)
        if not self._within_sampling_error(difference, real, freedom):
            return 0.0, 0
        weight = difference / (real * (1 + self._noise) + self._ridge)
        return weight.ravel()[cells[: self.size]], freedom

    def _within_sampling_error(self, difference: Array, real: Array, freedom: int) -> bool:
        chi_square = (difference**2 / (real + self._ridge)).sum() / self._variance
        return bool(freedom > 0 and scipy.special.chdtrc(freedom, chi_square) >= BIAS_P)


def _dependence(shares: Array, ridge: float) -> float:
    """Pearson's chi-square against independence, divided by the sample size (phi squared)."""
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    return float(((shares - expected) ** 2 / (expected + ridge)).sum())


def _raked(table: Array, target: Array) -> Array:
    """Rescale `table` to the row and column sums of `target`, by iterative proportional fitting."""
    for axis in (0, 1) * 4:
        sums = table.sum(axis=axis, keepdims=True)
        table = table * target.sum(axis=axis, keepdims=True) / np.maximum(sums, 1e-300)
    return table


def _commonest(codes: Array, shares: Shares) -> Array:
    """Renumber the codes from the commonest down. All but the first `PAIR_BINS` share one."""
    order = np.argsort(-shares.of(codes)[0], kind="stable")
    return np.argsort(order).clip(max=PAIR_BINS)[codes]


def _blocks(columns: list[Array]) -> Iterator[list[Array]]:
    """Yield all columns at once if they have under `BLOCK` codes, or else in smaller groups."""
    ends = np.cumsum([codes.max() + 1 for codes in columns])
    block = ends // (BLOCK if ends.max(initial=0) < BLOCK else BLOCK // 4)
    for number in np.unique(block):
        yield [columns[j] for j in np.flatnonzero(block == number)]


def _pairs(columns: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """All pairs, or a sample of them on a wide table."""
    if columns * (columns - 1) // 2 <= MAX_PAIRS:
        return list(combinations(range(columns), 2))
    drawn = (sorted(rng.choice(columns, 2, replace=False)) for _ in range(MAX_PAIRS))
    return sorted({(first, second) for first, second in drawn})


def share_limit(coordinates: float, members: float) -> float:
    """The highest AUC that tracing can reach: Phi(sqrt(d / 2N)).

    d (`coordinates`) is the degrees of freedom of the frequencies, and N is the number of
    `members`.
    """
    return float(scipy.special.ndtr(np.sqrt(coordinates / (2 * members))))


def _seconds(work: Workload) -> float:
    pairs = min(work.columns**2 / 2, MAX_PAIRS) + 20 * work.columns
    return 0.1 + 6e-9 * pairs * (4 * work.candidates + work.synthetic)


TRACING = Attack(
    name="tracing",
    title="Tracing",
    phrase="tracing",
    explanation="Checks whether the synthetic table's shares lean towards a person's values. It "
    "finds members even when nobody is copied.",
    score=score,
    needs=("synthetic",),
    version=2,
    seconds=_seconds,
    memory=lambda work: 1e8 + 40 * work.columns * (work.synthetic + work.candidates),
)
