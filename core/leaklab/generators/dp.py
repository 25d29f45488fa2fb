"""Differentially private marginals of each column against the label, sampled as naive Bayes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from leaklab.generators.base import Generator, Training, shuffling_seconds
from leaklab.generators.private import BinnedTable, PrivateSettings, privacy_notes
from leaklab.generators.private.graphical_model import Clique
from leaklab.utils.arrays import Array, Output, Progress


class DpSettings(PrivateSettings):
    pure = True


def generate(
    training: Training, settings: DpSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    table = BinnedTable(training, settings, seed, epsilon)
    rng, label = table.rng, len(table.sizes) - 1
    pairs: list[Clique] = [(i, label) for i in range(label)] or [(label,)]
    joints = [np.atleast_2d(one.shares) for one in table.measure(pairs, table.accountant.left)]
    shares = label_shares(joints)
    drawn = np.empty((table.output_size, label + 1), dtype=int)
    drawn[:, label] = rng.choice(len(shares), len(drawn), p=shares)
    for value in np.flatnonzero(shares):
        chosen = np.flatnonzero(drawn[:, label] == value)
        for i, joint in enumerate(joints[:label]):
            conditional = nearest_distribution(joint[:, value] / shares[value])
            drawn[chosen, i] = rng.choice(len(conditional), len(chosen), p=conditional)
    return {"rows": table.decode(drawn)}


def label_shares(joints: Sequence[Array]) -> Array:
    """Estimate the label's distribution from the noisy joint tables of each column with the label.

    A table with fewer rows adds up less noise, so it gets more weight.
    """
    weights = [1 / len(joint) for joint in joints]
    return nearest_distribution(np.average([joint.sum(axis=0) for joint in joints], 0, weights))


def nearest_distribution(shares: Array) -> Array:
    """Noisy shares, projected onto the probability simplex."""
    ordered = np.sort(shares)[::-1]
    excess = ((np.cumsum(ordered) - 1) / np.arange(1, len(shares) + 1)).max()
    kept = np.maximum(shares - excess, 0)
    return kept / kept.sum()


ENTRY = Generator(
    name="dp",
    title="Private marginals",
    explanation="Samples from noisy counts of each column against the label, with differential "
    "privacy. A smaller epsilon means more noise.",
    phrase="differentially private marginals, through OpenDP",
    colour="violet",
    generate=generate,
    seconds=lambda work: 0.3 + shuffling_seconds(work) + 2e-6 * work.members * work.columns,
    settings=DpSettings,
    axes=("epsilon",),
    private=True,
    notes=partial(privacy_notes, "dp"),
    version=3,
    libraries=("opendp",),
)
