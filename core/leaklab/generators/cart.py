"""Sequential trees, after the synthpop method (Nowok, Raab and Dibben, 2016).

Each column is drawn from the members who share a leaf of a tree fitted on the columns before it.
"""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from leaklab.data.features import Ranks
from leaklab.generators.base import Generator, GeneratorUse, Training
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.phrases import counted
from leaklab.utils.settings import Settings


class CartSettings(Settings):
    leaf: int = Field(
        default=100,
        ge=1,
        title="Smallest leaf",
        description="In rows of the repeated table. A leaf no larger than the repeat count can "
        "hold a single person, and cart then only copies members.",
    )


def generate(training: Training, settings: CartSettings, seed: int, progress: Progress) -> Output:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    rng = np.random.default_rng(seed)
    members, columns = training.members, training.schema.columns
    # A leaf of the repeated table holds every copy of its members, so the copies are not needed.
    leaf = math.ceil(settings.leaf / training.repeats)
    inputs = Ranks(members).where_needed(members).astype(np.float32)
    rows = np.empty((training.size, len(columns)))
    drawn = np.empty(rows.shape, dtype=np.float32)
    donors = rng.integers(len(members), size=training.size)
    for i, column in enumerate(columns):
        progress(i / len(columns), "")
        if i:
            kind = DecisionTreeClassifier if column.categorical else DecisionTreeRegressor
            tree = kind(min_samples_leaf=leaf, random_state=seed)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                tree.fit(
                    inputs[:, :i],
                    members[:, i] if column.categorical else _regression_target(members[:, i]),
                )
            donors = _same_leaf(tree.apply(inputs[:, :i]), tree.apply(drawn[:, :i]), rng)
        rows[:, i], drawn[:, i] = members[donors, i], inputs[donors, i]
    return {"rows": rows}


def _regression_target(values: Array) -> Array:
    """What a regression tree predicts: the standardised value, and whether it is missing."""
    missing = np.isnan(values)
    present = values[~missing] if not missing.all() else np.zeros(1)
    standard = np.where(missing, 0, values - present.mean()) / (present.std() or 1)
    return np.column_stack([standard, 2.0 * missing]) if missing.any() else standard


def _same_leaf(member_leaves: Array, leaves: Array, rng: np.random.Generator) -> Array:
    """For each leaf listed, one of its members at random."""
    sizes = np.bincount(member_leaves)
    starts = np.cumsum(sizes) - sizes
    return np.argsort(member_leaves, kind="stable")[starts[leaves] + rng.integers(sizes[leaves])]


def _notes(uses: Sequence[GeneratorUse]) -> Iterator[str]:
    for leaf in sorted({use.settings.leaf for use in uses}):
        copying = sorted({u.n for u in uses if u.settings.leaf == leaf and u.repeats >= leaf})
        if copying:
            yield (
                f"At N = {'; '.join(f'{n:,}' for n in copying)}, a person's repeats fill one of "
                f"cart's leaves ({counted(leaf, 'row')}), so cart only copies members."
            )
        own = (use for use in uses if use.settings.leaf == leaf)
        if unsplit := sorted({u.n for u in own if 2 * math.ceil(leaf / u.repeats) > u.n}):
            yield (
                f"At N = {'; '.join(f'{n:,}' for n in unsplit)}, the table is too small for two of "
                f"cart's leaves ({leaf:,} rows each). Its trees cannot split, so every column is "
                "drawn on its own and the output is noise. Raise M, or lower the leaf."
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
    seconds=lambda work: 0.05 + work.columns * (2.5e-7 * work.rows + 1.5e-6 * work.members),
    settings=CartSettings,
    notes=_notes,
    version=2,
    libraries=("scikit-learn",),
)
