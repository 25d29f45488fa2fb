"""The generation step: overfitting control, then a generator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.folds import Fold
from leaklab.data.rows import compact, distinct
from leaklab.generators.base import Generator, Training

LARGEST = float(np.finfo(np.float32).max)


def training_data(fold: Fold, repeats: int) -> Training:
    table, members = fold.table, fold.members
    people = table.person_of_row[members]
    others, held_out = table.values[fold.others], table.values[fold.test]
    return Training(table.schema, table.values[members], repeats, people, others, held_out)


def train(fold: Fold, repeats: int, generator: Generator, **arguments: Any) -> Output:
    """One chunk of a resumable fit. Its output is a checkpoint."""
    assert generator.train
    return generator.train(training_data(fold, repeats), **arguments)


def generate(fold: Fold, repeats: int, generator: Generator, **arguments: Any) -> Output:
    """A generator's output as distinct `rows` and their `counts`."""
    made = generator.generate(training_data(fold, repeats), **arguments)
    if "losses" in made:
        if not np.isfinite(made["losses"][:, 0]).all():
            raise ValueError(
                "training diverged: its loss is not a number. Try a lower learning rate"
            )
        made = made | {"loss_names": np.array(generator.loss_names)}
    wild = (np.abs(made["rows"]) > LARGEST).any(axis=0)
    if wild.any():
        name = fold.table.schema.names[wild.argmax()]
        raise ValueError(f"the generator's output holds a number beyond 3e38 in '{name}'")
    return _as_distinct(made)


@dataclass(frozen=True, eq=False)
class GivenRows:
    """A synthetic table that was made elsewhere."""

    rows: Array
    fingerprint: str


def take(given: GivenRows, progress: Progress) -> Output:
    return _as_distinct({"rows": given.rows})


def _as_distinct(made: Output) -> Output:
    rows, counts = distinct(made["rows"], made.get("counts"))
    return made | {"rows": compact(rows), "counts": counts}
