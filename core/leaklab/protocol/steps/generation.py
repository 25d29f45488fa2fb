"""The generation stage: overfitting control, then a generator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.folds import Fold
from leaklab.data.rows import compact, distinct
from leaklab.generators.base import Training
from leaklab.runs.tasks import resolve


def training_data(fold: Fold, repeats: int) -> Training:
    table, members = fold.table, fold.members
    people = table.person_of_row[members]
    return Training(table.schema, table.values[members], repeats, people, table.values[fold.others])


def train(fold: Fold, repeats: int, generator: str, **arguments: Any) -> Output:
    """One chunk of a resumable fit. Its output is a checkpoint."""
    return resolve(generator)(training_data(fold, repeats), **arguments)


def generate(fold: Fold, repeats: int, generator: str, **arguments: Any) -> Output:
    """A generator's output as distinct `rows` and their `counts`."""
    return as_stage(resolve(generator)(training_data(fold, repeats), **arguments))


def as_stage(made: Output) -> Output:
    if np.isinf(made["rows"]).any():
        raise ValueError("the generator's output holds an infinite number")
    if not np.isfinite(made.get("losses", 0)).all():
        raise ValueError("training diverged: its loss is not a number. Try a lower learning rate")
    rows, counts = distinct(made["rows"], made.get("counts"))
    return made | {"rows": compact(rows), "counts": counts}


@dataclass(frozen=True, eq=False)
class GivenRows:
    """A synthetic table that was made elsewhere."""

    rows: Array
    fingerprint: str


def take(given: GivenRows, progress: Progress) -> Output:
    return as_stage({"rows": given.rows})
