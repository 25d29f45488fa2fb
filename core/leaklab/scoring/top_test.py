"""Does the top of a ranking hold too many members? A few copied people hardly move the AUC.

Both tests are exact when scores have nothing to do with membership: every order is then as likely.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from leaklab.base.arrays import Array
from leaklab.base.seeds import derive_seed
from leaklab.scoring.statistics import excess_p

SIZES = (10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000)
WEIGHTED_SHARE = 0.7
"""The part of the false-alarm rate that goes to the weighted test. The sizes share the rest."""
RIVALS = 10
"""The weights fall away past the rank by which this many non-members are expected."""


class Top(NamedTuple):
    """Of the `size` highest scores, `members` are members'. `p` allows for all that was tried."""

    members: int
    size: int
    p: float


def top_of_ranking(scores: Array, is_member: Array, seed: int) -> Top:
    """The count at each of several sizes, and one count in which higher ranks weigh more."""
    members = int(np.count_nonzero(is_member))
    others = len(scores) - members
    sizes, weights = _sizes(members, others), _weights(members, others)
    leading = is_member[_highest(scores, max(*sizes, len(weights)), seed)]
    found = np.cumsum(leading, dtype=np.int64)
    p, size = min((excess_p(found[k - 1], members, k - found[k - 1], others), k) for k in sizes)
    intruders = int(weights @ (leading[: len(weights)] == 0))
    tail = _lower_tail(members, others)
    weighted = tail[intruders] if intruders < len(tail) else 1.0
    corrected = min(1.0, weighted / WEIGHTED_SHARE, p * len(sizes) / (1 - WEIGHTED_SHARE))
    return Top(int(found[size - 1]), size, float(corrected))


def _highest(scores: Array, count: int, seed: int) -> Array:
    """The positions of the highest scores, in order. Ties break at random."""
    near = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    shuffled = np.random.default_rng(derive_seed(seed, "ties")).permutation(near)
    return shuffled[np.argsort(-scores[shuffled], kind="stable")[:count]]


@lru_cache(maxsize=64)
def _sizes(members: int, others: int) -> list[int]:
    """A size that could not be significant even if all were members would only cost power."""
    useful = [k for k in SIZES if k <= members / 2 and excess_p(k, members, 0, others) < 1e-3]
    return useful or [members]


@lru_cache(maxsize=64)
def _weights(members: int, others: int) -> Array:
    """A whole number for each rank from the top, down to the last that counts."""
    knee = RIVALS * (members + others) / others
    weights = np.round(5 * np.log1p((knee / np.arange(1, members + others + 1)) ** 2))
    return weights[weights > 0].astype(np.int64)


@lru_cache(maxsize=64)
def _lower_tail(members: int, others: int) -> Array:
    """The chance that non-members' weights sum to at most 0, 1, 2 and so on, up to their mean.

    Each rank is first given to a non-member independently, then the total is fixed at `others`.
    """
    weights, everyone = _weights(members, others), members + others
    share = others / everyone
    size = int(share * weights.sum()) + 1
    chance = np.zeros((size, size))  # By the number of non-members so far, and by their weight.
    chance[0, 0] = 1
    for weight, ranks in zip(*np.unique(weights, return_counts=True), strict=True):
        before, chance = chance, np.zeros_like(chance)
        taken = np.arange(min(ranks, (size - 1) // weight) + 1)
        for k, odds in enumerate(_binomial(taken, ranks, share)):
            chance[k:, k * weight :] += odds * before[: size - k, : size - k * weight]
    rest = _binomial(others - np.arange(size), everyone - len(weights), share)
    return np.cumsum(rest @ chance) / _binomial(np.array(others), everyone, share)


def _binomial(hits: Array, trials: int, share: float) -> Array:
    """The probability of each number of hits, and 0 for those that cannot be."""
    possible = hits.clip(0, trials)
    ways = -np.log(trials + 1) - special.betaln(trials - possible + 1, possible + 1)
    logs = ways + possible * np.log(share) + (trials - possible) * np.log1p(-share)
    return np.where(possible == hits, np.exp(logs), 0)
