"""AIM (McKenna et al. 2022), a differentially private generator built on noisy marginals.

Each round measures the joint counts of the pair of columns that the model fits worst.
"""

from functools import partial

import numpy as np
from pydantic import Field

from leaklab.generators import mst
from leaklab.generators.base import Generator, Training
from leaklab.generators.private import (
    MIN_SAMPLE,
    SELECTION_SHARE,
    BinnedTable,
    PrivateSettings,
    privacy_notes,
)
from leaklab.generators.private.graphical_model import JunctionTree
from leaklab.utils.arrays import Output, Progress

MAX_CELLS = 65_536
"""The most cells that pairs of columns may add to the model. Fitting time grows with them."""
ROUND_ITERATIONS = 60
"""Fitting iterations after each round. A rough fit is enough to select the next pair."""


class AimSettings(PrivateSettings):
    rounds: int = Field(
        default=2,
        ge=1,
        le=16,
        title="Rounds for each column",
        description="The most rounds to run for each column. The AIM paper uses 16, which takes "
        "much longer.",
    )


def generate(
    training: Training, settings: AimSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    table = BinnedTable(training, settings, seed, epsilon)
    accountant, sizes = table.accountant, np.array(table.sizes)
    table.measure_columns(mst.COLUMNS_SHARE * accountant.left)
    allowed = np.triu(np.outer(sizes > 1, sizes > 1), 1)
    # Each round spends this share of the budget, and the last one spends all that is left.
    share = accountant.left / (settings.rounds * len(sizes))
    model = table.fit(ROUND_ITERATIONS)
    while accountant.left > 1e-9 and allowed.any():
        progress(1 - accountant.left, f"fitting {len(table.marginals)} marginals")
        if accountant.left < 2 * share:
            share = accountant.left
        measuring = share * (1 - SELECTION_SHARE)
        scores = table.pair_scores(model, accountant.deviation(1, measuring))
        pair = table.select_pair(scores, allowed, share * SELECTION_SHARE)
        cliques = [*(marginal.clique for marginal in table.marginals), pair]
        if JunctionTree(table.sizes, cliques).cells > MAX_CELLS + sizes.sum():
            allowed[pair] = False
            continue
        before = table.histogram(model.sample(MIN_SAMPLE, table.rng), pair) / MIN_SAMPLE
        [measured] = table.measure([pair], measuring)
        model = table.fit(ROUND_ITERATIONS)
        # If the measurement moved the model by less than its noise, halve the noise of later ones.
        if np.abs(model.shares(pair) - before).mean() <= np.sqrt(2 / np.pi) * measured.deviation:
            share *= 4
    return {"rows": table.sample(table.fit(), table.output_size)}


ENTRY = Generator(
    name="aim",
    title="AIM (private)",
    explanation="Fits a model to noisy counts, adding in each round the pair of columns that the "
    "model fits worst. It has (ε, δ)-differential privacy. It is slower than MST, and usually fits "
    "better.",
    phrase="AIM over pairs of columns, with (ε, δ)-differential privacy through OpenDP",
    colour="wine",
    generate=generate,
    seconds=lambda work: 0.5 + 0.001 * work.columns**3 + 2e-7 * work.rows * work.columns,
    memory=mst.ENTRY.memory,
    settings=AimSettings,
    axes=("epsilon",),
    private=True,
    slow=True,
    notes=partial(privacy_notes, "aim"),
    version=2,
    libraries=("opendp",),
)
