"""Record linkage (Fellegi and Sunter, 1969), between the synthetic table and a list of real people.

The attacker has the synthetic table and the candidates' full records. Sharing a common value with a
synthetic row says nothing, and sharing a rare one says much, unless someone else fits it as well.
"""

import numpy as np

from leaklab.attacks.base import Attack, AttackInput, Workload
from leaklab.attacks.links import NEIGHBOURS, Linker
from leaklab.utils.arrays import Array, Output, Progress

ROUNDS = 5
"""The rounds of expectation maximisation. More would overfit the weights."""


def score(given: AttackInput, progress: Progress) -> Output:
    """Score each candidate by the summed evidence of their links to synthetic rows.

    The output's `twin` is the index of each candidate's most strongly linked synthetic row, or -1.
    """
    linker = Linker(given.columns, given.candidates)
    size, done = len(linker.counts), 0
    sums, shares, neighbours, repeats = np.zeros(()), [], [], []
    best, twin = np.zeros(size), np.full(size, -1)
    for rows, links in linker.link(given.synthetic):
        counts = given.counts[rows]
        layers = [links.evidence, *np.log1p(links.odds), *links.share, *links.claim]
        sums = sums + np.array([_total(links.real, layer, counts, size) for layer in layers])
        np.maximum.at(best, links.real, links.evidence)
        row, neighbour = np.nonzero(links.evidence == best[links.real])
        twin[links.real[row, neighbour]] = rows[row]
        shares.append(links.share.mean(axis=0, dtype=np.float32))
        neighbours.append(links.real.astype(np.int32))
        repeats.append(counts)
        done += len(rows)
        progress(done / len(given.synthetic), "")
    weight = _mixture_weights(neighbours, shares, repeats, linker.counts)
    signals = np.column_stack([*sums[1:], best, weight, linker.counts]).astype(np.float32)
    return {
        "scores": sums[0][linker.number],
        "signals": signals[linker.number],
        "twin": twin[linker.number],
    }


def _total(real: Array, values: Array, counts: Array, size: int) -> Array:
    """For each real row, the sum of `values` over its links, weighted by `counts`."""
    return np.bincount(real.ravel(), (values * counts[:, None]).ravel(), size)


def _mixture_weights(
    neighbours: list[Array], shares: list[Array], repeats: list[Array], people: Array
) -> Array:
    """Estimate by expectation maximisation how many synthetic rows each real person gave rise to.

    Each row is assumed to come from one person. Someone who explains many rows is also credited
    with the ambiguous ones, which lowers the estimates of similar people.
    """
    weight, floor = np.ones(len(people)), 0.1 * sum(map(np.sum, repeats)) / people.sum()
    for _ in range(ROUNDS):
        found = np.full(len(people), floor)
        for real, share, counts in zip(neighbours, shares, repeats, strict=True):
            credit = share * weight[real]
            credit /= (credit * people[real]).sum(axis=1, keepdims=True)
            found += _total(real, credit, counts, len(people))
        weight = found
    return weight


def _seconds(work: Workload) -> float:
    return 0.8 + work.synthetic * work.columns * (1.5e-6 + 5e-11 * work.candidates)


LINKAGE = Attack(
    name="linkage",
    title="Record linkage",
    phrase="record linkage",
    explanation="Matches synthetic rows to real people. The rarer a shared value is, the more it "
    "counts. It finds copies even when they are disguised.",
    score=score,
    needs=("synthetic",),
    seconds=_seconds,
    memory=lambda work: 3e8 + 8 * NEIGHBOURS * work.synthetic,
    risk="linking",
    version=2,
)
