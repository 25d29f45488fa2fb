"""What a generator is given, and how one is declared."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from leaklab.data.schema import Schema
from leaklab.utils.arrays import Array, Output
from leaklab.utils.registry import Entry
from leaklab.utils.settings import Settings

GENERATOR_AXES = ("epochs", "epsilon")
"""The study's settings that a generator receives if it lists them among its `axes`."""
MAX_LOSS_ROWS = 2_000
"""The most members' rows, and the most non-members' rows, used for each epoch's recorded loss."""
HELD_OUT_LOSSES = ("members_loss", "non_members_loss")
"""The `loss_names` of a generator that records its loss on `Training.rows_for_loss`."""


@dataclass(frozen=True, eq=False)
class Training:
    """A generator's training data.

    `members` holds the training people's rows, coded as numbers, each to be seen `repeats` times.
    `people` gives the person that each row belongs to. `others` holds the rows of as many other
    people, and only the negative control (`disjoint`) reads it. `held_out` holds non-members' rows,
    on which a loss may be measured. Nothing may be learnt from them, not even when to stop.
    """

    schema: Schema
    members: Array
    repeats: int
    people: Array
    others: Array
    held_out: Array

    @property
    def size(self) -> int:
        """Rows in the repeated table, which is also the number of rows to generate."""
        return len(self.members) * self.repeats

    def repeated(self, rng: np.random.Generator) -> Array:
        """The repeated table, shuffled."""
        return self.members[rng.permutation(self.size) % len(self.members)]

    def rows_for_loss(self) -> tuple[Array, Array]:
        """The members' and the non-members' rows whose loss is recorded after each epoch."""
        members, held_out = (
            rows[:: math.ceil(len(rows) / MAX_LOSS_ROWS) or 1]
            for rows in (self.members, self.held_out)
        )
        return members, held_out


@dataclass(frozen=True)
class Workload:
    """The sizes that a generator's cost depends on. `width` is that of a one-hot row."""

    members: int
    rows: int
    columns: int
    width: int
    epochs: int


@dataclass(frozen=True)
class GeneratorUse:
    """The table and the settings that a generator runs with. Its `notes` are written from these."""

    schema: Schema
    settings: Any
    n: int
    repeats: int
    epsilon: float | None = None


def copying_seconds(work: Workload) -> float:
    """The estimated time to return real rows as they are."""
    return 0.02 + 5e-8 * work.members * work.columns


def shuffling_seconds(work: Workload) -> float:
    """The estimated time to draw each cell of the output at random."""
    return 0.3 + 9e-8 * work.rows * work.columns


def preparing_seconds(work: Workload) -> float:
    """The estimated time for a library to convert the table, before any training."""
    return 1 + 1e-5 * work.rows * work.columns


@dataclass(frozen=True, kw_only=True, eq=False)
class Generator(Entry):
    """A registry entry. Its `settings` drive the widgets, the command line and the cache key.

    generate: `generate(training, settings, seed, progress, **axes) -> Output`, whose output holds
        `rows`. It may hold `counts`, how often each row occurs, and `losses` with a row for each
        epoch and a column for each of `loss_names`.
    role: "baseline" for real data, "control" for a table that shows what a score looks like with no
        signal, and otherwise "generator".
    phrase: a short description of it, for a report's methods paragraph.
    colour: the name of its palette colour, which every chart uses.
    seconds, memory: estimate its run time on the reference machine, and the bytes that it needs on
        top of the table.
    axes: the settings of the study itself that it takes, such as `epochs`.
    loss_names: what its `losses` are called in the `training` frame.
    device: for a torch generator, returns the `device` to pass to `generate` and `train`.
    private: it is differentially private, and so unseeded. It makes `repeats` rows for each person.
    slow: it is too slow for an attack's reference models, which use `cart` instead.
    real_rows: its output is real rows, repeated.
    needs_others: it reads `Training.others`.
    needs_label: its table is made for predicting the label.
    train: for a resumable fit, `train(training, settings, seed, progress, epochs, checkpoint) ->
        checkpoint`. `generate` then receives the `checkpoint` in place of `epochs`.
    train_settings: the part of `settings` that `train` reads. Changing the rest retrains nothing.
    searched: given the number of repeats, returns the values of its settings that `leaklab
        synthesize` tries. The smallest is tried first, unless `larger_is_safer`.
    notes: given its `GeneratorUse`s, returns the notes that a result must show about it.
    """

    generate: Callable[..., Output]
    role: Literal["baseline", "control", "generator"] = "generator"
    phrase: str = ""
    colour: str = ""
    seconds: Callable[[Workload], float] = preparing_seconds
    memory: Callable[[Workload], float] = lambda work: 0
    axes: tuple[str, ...] = ()
    loss_names: tuple[str, ...] = ()
    device: Callable[[], str] | None = None
    private: bool = False
    slow: bool = False
    real_rows: bool = False
    needs_others: bool = False
    needs_label: bool = False
    train: Callable[..., Output] | None = None
    train_settings: type[Settings] | None = None
    searched: Callable[[int], dict[str, list[Any]]] = lambda repeats: {}
    larger_is_safer: bool = False
    notes: Callable[[Sequence[GeneratorUse]], Iterable[str]] = lambda uses: ()
