"""Sequential trees, after the synthpop method (Nowok, Raab and Dibben, 2016).

Each column is drawn from the members who share a leaf of a tree fitted on the columns before it.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from leaklab.generators.base import Generator, GeneratorUse, Training
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.messages import counted
from leaklab.utils.settings import Settings


class CartSettings(Settings):
    leaf: int = Field(
        default=100,
        ge=1,
        title="Smallest leaf",
        description="The fewest training rows in a tree's leaf, counting repeats. If each person "
        "is repeated this often, a leaf can hold just one person, and cart only copies members.",
    )


def generate(training: Training, settings: CartSettings, seed: int, progress: Progress) -> Output:
    from leaklab.models.forest.histogram import binned, leaves

    rng = np.random.default_rng(seed)
    members, columns = training.members, training.schema.columns
    # All copies of a member fall in one leaf, so fit on one copy each and scale the leaf size down.
    leaf, count = math.ceil(settings.leaf / training.repeats), len(members)
    bins, values = binned(members)
    cells = np.empty((len(columns), count + training.size))  # The members, then the new rows.
    cells[:, :count] = members.T
    for i, column in enumerate(columns):
        progress(i / len(columns), "")
        found = np.zeros(cells.shape[1], np.intp)  # Each row's leaf. The first column has only one.
        if i:
            target = members[:, i] if column.categorical else _regression_target(members[:, i])
            tree_seed, inputs = int(rng.integers(2**63)), (bins[:, :i], values[:i])
            found = leaves(*inputs, target, cells[:i], tree_seed, column.categorical, leaf)
        cells[i, count:] = cells[i, _same_leaf(found[:count], found[count:], rng)]
    return {"rows": cells[:, count:].T}


def _regression_target(values: Array) -> Array:
    """Standardise the values, and put missing ones below all others, so trees can learn them."""
    missing = np.isnan(values)
    present = values[~missing] if not missing.all() else np.zeros(1)
    standard = (values - present.mean()) / (present.std() or 1)
    return np.where(missing, np.nanmin(standard, initial=0) - 2, standard)


def _same_leaf(member_leaves: Array, leaves: Array, rng: np.random.Generator) -> Array:
    """For each of `leaves`, the index of a random member in that leaf."""
    sizes = np.bincount(member_leaves)
    starts = np.cumsum(sizes) - sizes
    return np.argsort(member_leaves, kind="stable")[starts[leaves] + rng.integers(sizes[leaves])]


def _notes(uses: Sequence[GeneratorUse]) -> Iterator[str]:
    for leaf in sorted({use.settings.leaf for use in uses}):
        own = [use for use in uses if use.settings.leaf == leaf]
        if copying := sorted({use.n for use in own if use.repeats >= leaf}):
            yield (
                f"At N = {'; '.join(f'{n:,}' for n in copying)}, a person's repeats fill one of "
                f"cart's leaves ({counted(leaf, 'row')}), so cart only copies members."
            )
        if unsplit := sorted({u.n for u in own if 2 * math.ceil(leaf / u.repeats) > u.n}):
            yield (
                f"At N = {'; '.join(f'{n:,}' for n in unsplit)}, the table is too small for two of "
                f"cart's leaves ({leaf:,} rows each). Its trees cannot split, so every column is "
                "drawn on its own and the output is noise. Raise M, or lower the leaf size."
            )


ENTRY = Generator(
    name="cart",
    title="Sequential trees",
    explanation="Draws each column from a decision tree fitted on the columns before it. It takes "
    "about a second, and memorises more as rows repeat.",
    phrase="sequential decision trees",
    colour="orange",
    searched=lambda repeats: {"leaf": [people * repeats for people in (25, 100, 400)]},
    larger_is_safer=True,
    generate=generate,
    seconds=lambda work: 0.05 + work.columns * (8e-8 * work.rows + 8e-7 * work.members),
    settings=CartSettings,
    notes=_notes,
    version=3,
    libraries=("numba",),
)
