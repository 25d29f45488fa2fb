"""Differentially private marginals: each column against the label, counted by OpenDP.

The members are read once, through one OpenDP measurement. Everything after it is post-processing.
The guarantee is pure epsilon-DP for replacing one person, so each person gives one row, once.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.settings import Settings
from leaklab.data.schema import Column, Schema
from leaklab.generators.base import Generator, Training, Use, shuffling_seconds

REPLACE_ONE = 2
"""Replacing a person is one removal and one addition."""


class DpSettings(Settings):
    bins: int = Field(
        default=16, ge=2, le=200, title="Bins", description="Equal ranges for each number and date."
    )


def generate(
    training: Training, settings: DpSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    schema, rng = training.schema, np.random.default_rng(seed)
    _, first = np.unique(training.people, return_index=True)
    members = training.members[first]
    inputs = schema.columns[:-1]
    sizes = [_cell_count(column, settings.bins) for column in inputs]
    starts = 2 * (np.cumsum(sizes) - sizes)
    cells = [
        start + 2 * _cell(column, members[:, i], settings.bins) + members[:, -1].astype(int)
        for i, (column, start) in enumerate(zip(inputs, starts, strict=True))
    ]
    release = measurement(schema, settings.bins, epsilon)
    noisy = np.array(release(np.concatenate(cells).tolist()), dtype=float)
    tables = [table.reshape(-1, 2) for table in np.split(noisy, starts[1:])]

    # Small tables sum less noise, so they count for more in the label's share.
    totals = np.average(
        [table.sum(axis=0) for table in tables], axis=0, weights=1 / np.array(sizes)
    )
    shares = _shares(totals, len(members))
    rows = np.empty((training.size, len(schema.columns)))
    rows[:, -1] = rng.choice(2, training.size, p=shares)
    for label in np.flatnonzero(shares):
        chosen = np.flatnonzero(rows[:, -1] == label)
        for i, (column, table) in enumerate(zip(inputs, tables, strict=True)):
            odds = _shares(table[:, label], shares[label] * len(members))
            drawn = rng.choice(len(odds), len(chosen), p=odds)
            rows[chosen, i] = _value(column, drawn, settings.bins, rng)
    return {"rows": rows}


def measurement(schema: Schema, bins: int, epsilon: float) -> Any:
    """Noisy counts of cells. A person is in one cell for each column but the label."""
    import opendp.prelude as dp

    dp.enable_features("contrib")
    inputs = schema.columns[:-1]
    cells = list(range(2 * sum(_cell_count(column, bins) for column in inputs)))
    space = dp.vector_domain(dp.atom_domain(T=int)), dp.symmetric_distance()
    counts = space >> dp.t.then_count_by_categories(cells, null_category=False, TOA="i64")
    distance = REPLACE_ONE * len(inputs)
    return dp.binary_search_chain(
        lambda scale: counts >> dp.m.then_laplace(scale),
        d_in=distance,
        d_out=float(epsilon),
        bounds=(0.5 * distance / epsilon, 2.0 * distance / epsilon),
    )


def _edges(column: Column, bins: int) -> Array:
    low, high = column.bounds or (0.0, 0.0)
    if column.integer:
        return np.unique(np.linspace(low, high + 1, bins + 1).round())
    return np.linspace(low, high, bins + 1)


def _cell_count(column: Column, bins: int) -> int:
    if column.categorical:
        return len(column.categories)
    return len(_edges(column, bins)) - 1 + column.has_missing


def _cell(column: Column, values: Array, bins: int) -> Array:
    if column.categorical:
        return values.astype(int)
    edges = _edges(column, bins)
    return np.where(np.isnan(values), len(edges) - 1, np.digitize(values, edges[1:-1]))


def _value(column: Column, cells: Array, bins: int, rng: np.random.Generator) -> Array:
    if column.categorical:
        return cells
    edges = np.append(_edges(column, bins), np.nan)
    values = edges[cells] + rng.random(len(cells)) * (edges[cells + 1] - edges[cells])
    return np.floor(values) if column.integer else values


def _shares(counts: Array, total: float) -> Array:
    """The nearest counts that are not negative and add up to `total`, as shares."""
    ordered = np.sort(counts)[::-1]
    excess = ((np.cumsum(ordered) - total) / np.arange(1, len(counts) + 1)).max()
    kept = np.maximum(counts - excess, 0)
    return kept / kept.sum()


def _notes(uses: Sequence[Use]) -> Iterator[str]:
    yield (
        "dp gets one row of each member, once, whatever M is. Its noise is unseeded by design, so "
        "its scores change when it is computed again."
    )
    if not uses[0].schema.public_domain:
        yield (
            "dp is not formally private here: the columns' categories and ranges were read off the "
            "rows. Declare them under 'domains' to get the guarantee."
        )


ENTRY = Generator(
    name="dp",
    title="Private marginals (OpenDP)",
    explanation="Samples from noisy counts of each column against the label, with differential "
    "privacy. A smaller epsilon means more noise.",
    phrase="differentially private marginals, through OpenDP",
    colour="violet",
    generate=generate,
    seconds=lambda work: 0.5 + shuffling_seconds(work) + 2e-6 * work.members * work.columns,
    settings=DpSettings,
    axes=("epsilon",),
    notes=_notes,
    libraries=("opendp",),
    extra="dp",
)
