"""What a generator is given, and how one is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from leaklab.base.arrays import Array
from leaklab.base.settings import Settings
from leaklab.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Training:
    """A generator's training data: the members' coded rows, each to be seen `repeats` times.

    `people` says whose each row is. `others` holds the rows of as many other people, for the
    negative control alone.
    """

    schema: Schema
    members: Array
    repeats: int
    people: Array
    others: Array

    @property
    def size(self) -> int:
        """Rows in the repeated table, which is also the number of rows to generate."""
        return len(self.members) * self.repeats

    def repeated(self, rng: np.random.Generator) -> Array:
        """The repeated table, shuffled."""
        return self.members[rng.permutation(self.size) % len(self.members)]


@dataclass(frozen=True)
class Workload:
    """The sizes that a generator's cost depends on. `width` is that of a one-hot row."""

    members: int
    rows: int
    columns: int
    width: int
    epochs: int


@dataclass(frozen=True)
class Generator:
    """A registry entry. Its `settings` drive the widgets, the command line and the cache key.

    function: "module:name" of `generate(training, settings, seed, progress, **axes) -> Output`,
        whose output holds `rows`. It may hold `counts`, how often each row occurs, and `losses`
        with a line for each epoch.
    seconds: its time on the reference machine.
    axes: which of the study's `epochs` and `epsilon` it takes.
    stand_in: the generator that reference models use in its place, when it is slow.
    train: for a resumable fit, "module:name" of `train(training, settings, seed, progress, epochs,
        checkpoint) -> checkpoint`. `function` then receives the `checkpoint` in place of `epochs`.
    train_settings: the part of `settings` that `train` reads. Changing the rest retrains nothing.
    extra: the optional install that provides its first library.
    note: what its results should always be shown with.
    plug_in: a user's own function, which `function` receives under that name.
    """

    title: str
    description: str
    function: str
    seconds: Callable[[Workload], float]
    settings: type[Settings] = Settings
    axes: tuple[str, ...] = ()
    stand_in: str | None = None
    libraries: tuple[str, ...] = ()
    version: int | str = 1
    train: str | None = None
    train_settings: type[Settings] | None = None
    extra: str | None = None
    note: str = ""
    plug_in: Any = None
