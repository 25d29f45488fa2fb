"""Differentially private marginals: each column against the label, counted by OpenDP.

The members are read once, through one OpenDP measurement with pure epsilon-DP. Everything after it
is post-processing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leaklab.generators.base import Generator, Training, shuffling_seconds
from leaklab.generators.private import REPLACE_ONE, Bins, Cells, privacy_notes
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.settings import Settings


class DpSettings(Settings):
    bins: Bins = 16


def generate(
    training: Training, settings: DpSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    cells, rng = Cells(training.schema, settings.bins), np.random.default_rng(seed)
    members = cells.of_members(training)
    tables, people = noisy_tables(members, cells.sizes, epsilon), len(members)
    shares = label_shares(tables, people)
    drawn = np.empty((people * training.repeats, len(cells.sizes)), dtype=int)
    drawn[:, -1] = rng.choice(len(shares), len(drawn), p=shares)
    for label in np.flatnonzero(shares):
        chosen = np.flatnonzero(drawn[:, -1] == label)
        for i, table in enumerate(tables):
            odds = nearest_shares(table[:, label], shares[label] * people)
            drawn[chosen, i] = rng.choice(len(odds), len(chosen), p=odds)
    return {"rows": cells.values(drawn, rng)}


def noisy_tables(members: Array, sizes: Sequence[int], epsilon: float) -> list[Array]:
    """For each column but the label, the noisy count of each cell (down) and label (across)."""
    *inputs, labels = sizes
    starts = np.cumsum(inputs) - inputs
    places = (starts + members[:, :-1]) * labels + members[:, -1:]
    noisy = np.array(measurement(sizes, epsilon)(places.ravel().tolist()), dtype=float)
    return np.split(noisy.reshape(-1, labels), starts[1:])


def measurement(sizes: Sequence[int], epsilon: float) -> Any:
    """Noisy counts. A person is in one of them for each column but the label."""
    import opendp.prelude as dp

    dp.enable_features("contrib")
    *inputs, labels = sizes
    space = dp.vector_domain(dp.atom_domain(T=int)), dp.symmetric_distance()
    places = list(range(labels * sum(inputs)))
    counts = space >> dp.t.then_count_by_categories(places, null_category=False, TOA="i64")
    distance = REPLACE_ONE * len(inputs)
    return dp.binary_search_chain(
        lambda scale: counts >> dp.m.then_laplace(scale),
        d_in=distance,
        d_out=float(epsilon),
        bounds=(0.5 * distance / epsilon, 2.0 * distance / epsilon),
    )


def label_shares(tables: Sequence[Array], people: int) -> Array:
    """Small tables sum less noise, so they count for more."""
    weights = [1 / len(table) for table in tables]
    return nearest_shares(np.average([table.sum(axis=0) for table in tables], 0, weights), people)


def nearest_shares(counts: Array, total: float) -> Array:
    """The nearest counts that are not negative and add up to `total`, as shares."""
    ordered = np.sort(counts)[::-1]
    excess = ((np.cumsum(ordered) - total) / np.arange(1, len(counts) + 1)).max()
    kept = np.maximum(counts - excess, 0)
    return kept / kept.sum()


ENTRY = Generator(
    name="dp",
    title="Private marginals",
    explanation="Samples from noisy counts of each column against the label, with differential "
    "privacy. A smaller epsilon means more noise.",
    phrase="differentially private marginals, through OpenDP",
    colour="violet",
    generate=generate,
    seconds=lambda work: 0.5 + shuffling_seconds(work) + 2e-6 * work.members * work.columns,
    settings=DpSettings,
    axes=("epsilon",),
    private=True,
    notes=privacy_notes("dp"),
    version=2,
    libraries=("opendp",),
    extra="dp",
)
