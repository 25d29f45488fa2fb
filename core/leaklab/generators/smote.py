"""imbalanced-learn's SMOTE as it is used to "anonymise": oversample, and keep only the new rows.

A new row lies between a member and one of their nearest neighbours with the same label, and takes
its categories from a vote of those neighbours (SMOTE-NC, Chawla et al. 2002).
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from leaklab.generators.base import Generator, GeneratorUse, Training
from leaklab.generators.common_values import CommonValueCodes
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed
from leaklab.utils.settings import Settings

ROWS_PER_CALL = 50_000


class SmoteSettings(Settings):
    neighbours: int = Field(
        default=5,
        ge=1,
        le=50,
        title="Neighbours",
        description="A new row lies between a member and one of this many nearest neighbours.",
    )


def generate(training: Training, settings: SmoteSettings, seed: int, progress: Progress) -> Output:
    members, columns = training.members, training.schema.columns
    # Each class is oversampled separately. A numeric label is an ordinary column, with one class.
    width = len(columns) - columns[-1].categorical
    classes = members[:, -1] if columns[-1].categorical else np.zeros(len(members))
    common = CommonValueCodes(training.schema, members, all_missing=True)
    numeric = [i for i in range(width) if not columns[i].categorical]
    inputs = np.column_stack([members[:, :width], common.encode(members)])
    categorical = ~np.isin(np.arange(inputs.shape[1]), numeric)
    # SMOTE takes no missing number, and its distances need numbers in comparable units.
    masked = np.ma.masked_invalid(members[:, numeric])
    numbers = np.where(masked.mask, np.ma.median(masked, axis=0).filled(0), masked.data)
    spread = numbers.std(axis=0)
    inputs[:, numeric] = (numbers - numbers.mean(axis=0)) / np.where(spread, spread, 1)

    labels, rows = np.repeat(np.sort(classes), training.repeats), np.empty((0, inputs.shape[1]))
    for label, count in zip(*np.unique(labels, return_counts=True), strict=True):
        for start in range(0, count, ROWS_PER_CALL):
            progress(len(rows) / training.size, "")
            size, own = min(ROWS_PER_CALL, count - start), derive_seed(seed, len(rows))
            new = _oversample(inputs, categorical, classes == label, size, settings.neighbours, own)
            rows = np.concatenate([rows, new])
    # Undo the scaling by interpolation, so that a copied value is restored exactly.
    for i, values in zip(numeric, numbers.T, strict=True):
        rows[:, i] = np.interp(rows[:, i], np.sort(inputs[:, i]), np.sort(values))
    rows, codes = np.column_stack([rows[:, :width], labels])[:, : len(columns)], rows[:, width:]
    rows = common.restore(rows, codes)
    return {"rows": np.where([column.integer for column in columns], rows.round(), rows)}


def _oversample(
    inputs: Array, categorical: Array, chosen: Array, size: int, neighbours: int, seed: int
) -> Array:
    """Generate `size` new rows by SMOTE, from the rows of `inputs` that `chosen` marks."""
    from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC

    count = int(chosen.sum())
    if count == 1:  # One row has no neighbour to interpolate with, so it is copied.
        return np.repeat(inputs[chosen], size, axis=0)
    if chosen.all():  # The library insists on a second class, from which nothing is drawn.
        inputs, chosen = np.concatenate([inputs, inputs[:1]]), np.append(chosen, False)
    options: dict[str, Any] = {
        "sampling_strategy": {1: count + size},
        "k_neighbors": min(neighbours, count - 1),
        "random_state": seed,
    }
    if categorical.all():
        sampler = SMOTEN(**options)
    elif categorical.any():
        sampler = SMOTENC(np.flatnonzero(categorical).tolist(), **options)
    else:
        sampler = SMOTE(**options)
    return sampler.fit_resample(inputs, chosen.astype(int))[0][len(inputs) :].astype(float)


def _notes(uses: Sequence[GeneratorUse]) -> Iterator[str]:
    if any(use.repeats > 1 for use in uses):
        yield (
            "smote gets each member once, whatever M is, and makes M rows. In the repeated table, "
            "a member's nearest neighbours would be their own copies."
        )


ENTRY = Generator(
    name="smote",
    title="SMOTE",
    explanation="Makes each row between a member and a near neighbour. It was meant to balance "
    "classes, and is often taken for a way to anonymise.",
    phrase="imbalanced-learn's SMOTE, keeping only the new rows",
    colour="brown",
    generate=generate,
    seconds=lambda work: 1 + 6e-6 * work.rows * work.columns + 1.5e-8 * work.members**2,
    memory=lambda work: 5e8 + 64 * work.width * min(work.rows, ROWS_PER_CALL),
    settings=SmoteSettings,
    slow=True,
    notes=_notes,
    version=2,
    libraries=("imbalanced-learn", "scikit-learn"),
)
