"""A differentially private table for one label: the budget goes mostly to a model of that label.

1. Noisy counts give each column's shares, and the strongest relations between the other columns.
2. A logistic or linear regression of the label is trained by gradient descent with clipped, noisy
   gradients (Abadi et al. 2016). It learns the label's relation to all columns at once, with far
   less noise than counts would need.
3. The other columns are sampled from their counts, and the model gives the label.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from leaklab.generators import mst
from leaklab.generators.base import Generator, Training, Use
from leaklab.generators.private import PrivateSettings, binned_table, privacy_notes
from leaklab.generators.private.regression import Features, draw_classes, draw_numbers
from leaklab.utils.arrays import Output, Progress

COLUMNS_SHARE, PAIRS_SHARE = 0.2, 0.25
"""Of the budget that the domains leave. The rest trains the model."""
MAX_PAIR_NOISE = 0.01
"""No more pairs are measured than leave each count's noise below this share of the people."""


class SupervisedSettings(PrivateSettings):
    steps: int = Field(
        default=30,
        ge=2,
        le=300,
        title="Gradient steps",
        description="They share one budget, so more steps are each noisier.",
    )


def generate(
    training: Training, settings: SupervisedSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    table = binned_table(training, settings, seed, epsilon)
    accountant, label, budget = table.accountant, len(table.sizes) - 1, table.accountant.left
    table.measure_columns(COLUMNS_SHARE * budget)
    inputs = [i for i in range(label) if table.sizes[i] > 1]
    noise = accountant.deviation(1, PAIRS_SHARE * budget) / accountant.people
    pairs = min(len(inputs) - 1, int((MAX_PAIR_NOISE / noise) ** 2))
    table.measure_forest(inputs, pairs, PAIRS_SHARE * budget)
    model = table.fit()
    rows = table.decode(model.sample(accountant.people * training.repeats, table.rng))

    progress(0.5, "training the model of the label")
    features = Features(table, model)
    if features.width and len(np.unique(rows[:, label])) > 1:
        draw = draw_classes if training.schema.columns[label].categorical else draw_numbers
        rows[:, label] = draw(table, features, rows, settings.steps)
    return {"rows": rows}


def _notes(uses: Sequence[Use]) -> Iterator[str]:
    yield (
        f"The table of dp-supervised is made for one label, '{uses[0].schema.names[-1]}'. It keeps "
        "at most the strongest relations between the other columns, so it serves other analyses "
        "badly. Its classes are easier to predict than the real ones: test a model on real rows."
    )
    yield from privacy_notes("dp-supervised", uses)


ENTRY = Generator(
    name="dp-supervised",
    title="Private, for one label",
    explanation="Spends its privacy budget on how the label depends on the other columns, with "
    "(ε, δ)-differential privacy. Its table is made for predicting that one label.",
    phrase="noisy marginals and a regression of the label, with (ε, δ)-differential privacy "
    "through OpenDP",
    colour="lime",
    generate=generate,
    seconds=lambda work: (
        mst.ENTRY.seconds(work) + 3e-8 * (work.rows + 9 * work.members) * work.width
    ),
    memory=lambda work: mst.ENTRY.memory(work) + 16 * work.members * work.width,
    settings=SupervisedSettings,
    axes=("epsilon",),
    private=True,
    needs_label=True,
    notes=_notes,
    libraries=("opendp",),
)
