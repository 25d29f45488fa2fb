"""PPAN as a defence: U is the target's probability, and S the sensitive attribute.

Scores are put into bands, and the mechanism learns how likely each band is to be released as each
other. Both groups share the released values, so no fine detail can tell them apart.
"""

import numpy as np

from leaklab.adversarial.defences import Mechanism
from leaklab.adversarial.discrete import learn_table
from leaklab.adversarial.trainer import Weighted
from leaklab.utils.arrays import Array

_WEIGHT = 0.1
"""Nats of leakage that one unit of distortion is worth."""


def fit_with_attribute(scores: Array, sensitive: Array, labels: Array, seed: int) -> Mechanism:
    return _fit(scores, sensitive, labels, sees="both")


def fit_score_only(scores: Array, sensitive: Array, labels: Array, seed: int) -> Mechanism:
    return _fit(scores, sensitive, labels, sees="useful")


def _fit(scores: Array, sensitive: Array, labels: Array, sees: str) -> Mechanism:
    """Distortion is the squared error plus the balanced share of right decisions overturned.

    Putting a wrong decision right earns nothing, so the mechanism is not paid to be a new model.
    """
    groups, labels = sensitive.astype(int), labels.astype(int)
    edges = _band_edges(scores, smallest_group=np.bincount(groups, minlength=2).min())
    bands = np.searchsorted(edges, scores)
    sizes = np.bincount(bands, minlength=len(edges) + 1)
    middles = np.convolve([0, *edges, 1], [0.5, 0.5], mode="valid")
    means = np.bincount(bands, scores, len(sizes)) / np.maximum(sizes, 1)
    levels = np.where(sizes > 0, means, middles)

    def total(values: Array) -> Array:
        return np.bincount(2 * bands + groups, values, 2 * len(levels)).reshape(-1, 2)

    def balanced(classes: Array) -> Array:
        return 1 / np.bincount(classes)[classes] / len(np.unique(classes))

    # One imagined person per group, spread over the bands, keeps unseen cases near their score.
    share = total(np.full(len(scores), 1 / len(scores))) + 1 / (len(scores) * len(levels))
    right = total(balanced(labels) * ((scores > 0.5) == labels))
    error = (levels[:, None, None] - levels) ** 2
    overturned = (levels[:, None, None] > 0.5) != (levels > 0.5)
    cost = share[..., None] * error + right[..., None] * overturned
    # The groups count equally, as they do in the attack's balanced accuracy.
    joint = total(balanced(groups))
    table = learn_table(joint, cost, Weighted(_WEIGHT), sees=sees, steps=600, adversary_steps=3)
    cumulative = table.channel.cumsum(axis=2)[..., :-1]

    def release(scores: Array, sensitive: Array, rng: np.random.Generator) -> Array:
        group = sensitive.astype(int) if sees == "both" else 0
        limits = cumulative[np.searchsorted(edges, scores), group]
        return levels[(limits < rng.random((len(scores), 1))).sum(axis=1)]

    return release


def _band_edges(scores: Array, smallest_group: int) -> Array:
    """Upper edges: quantiles where scores are dense, even steps where not, and always 0.5.

    A small group gets few bands, or the mechanism would learn its sample and not its distribution.
    """
    halves = int(np.clip(np.sqrt(smallest_group) / 6, 1, 10))
    steps = np.arange(1, 2 * halves) / (2 * halves)
    edges = np.union1d(steps, np.quantile(scores, steps, method="lower"))
    return edges[edges < 1]
