"""What a generator is given, how one is declared, and what the neural ones share."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from leaklab.data.schema import Schema
from leaklab.utils.arrays import Array, Output
from leaklab.utils.messages import InputError, unknown
from leaklab.utils.settings import Entry, LazyImport, Settings, Several

GENERATOR_AXES = ("epochs", "epsilon")
"""The study's settings that a generator receives if it lists them among its `axes`."""
MAX_LOSS_ROWS = 2_000
"""The most members' rows, and the most non-members' rows, used for each epoch's recorded loss."""
HELD_OUT_LOSSES = ("members_loss", "non_members_loss")
"""The `loss_names` of a generator that records its loss on `Training.rows_for_loss`."""
BFLOAT16 = "cpu-bfloat16"
_DEVICE_NOTES = {
    "cpu": "on the CPU, in float32.",
    BFLOAT16: "on the CPU, with matrix products in bfloat16.",
    "cuda": "on a CUDA GPU, which is not certain to be deterministic: a seed may give other rows.",
    "mps": "on Apple's MPS, which is not certain to be deterministic: a seed may give other rows.",
}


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


def chosen_device(bfloat16: bool = False) -> str:
    """The device named by the LEAKLAB_DEVICE variable, or else the CPU. A GPU is never the default.

    `bfloat16` says that the generator supports that type. It is then the default on a CPU that has
    it.
    """
    from llvmlite.binding import get_host_cpu_features

    offered = BFLOAT16 if get_host_cpu_features().get("avx512bf16") else "cpu"
    name = os.environ.get("LEAKLAB_DEVICE", "").strip().lower() or offered
    if name not in _DEVICE_NOTES:
        raise InputError(f"LEAKLAB_DEVICE: {unknown('device', name, _DEVICE_NOTES)}")
    return "cpu" if name == BFLOAT16 and not bfloat16 else name


def device_notes(
    name: str, bfloat16: bool = False
) -> Callable[[Sequence[GeneratorUse]], Iterator[str]]:
    """Build a neural generator's `notes` function, which says which device it runs on."""

    def notes(uses: Sequence[GeneratorUse]) -> Iterator[str]:
        yield f"{name} is computed {_DEVICE_NOTES[chosen_device(bfloat16)]}"

    return notes


SDV_LIBRARIES = ("sdv", "ctgan", "rdt", "torch", "scikit-learn")
GAN_LOSSES = ("generator_loss", "critic_loss")
sdv_generate = LazyImport("leaklab.generators.sdv_wrapper:generate")
Layers = Annotated[Several[Annotated[int, Field(ge=1, le=4096)]], Field(min_length=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Batch = Annotated[
    int, Field(ge=2, le=100_000, title="Batch size", description="Rows in each training step.")
]
Noise = Annotated[
    int, Field(ge=1, le=2048, title="Noise size", description="Random inputs for each row.")
]


def training_seconds(work: Workload, step: float) -> float:
    """Estimated training seconds. `step` is the time for one batch of 500 rows, 100 values wide."""
    return work.epochs * max(1, work.rows / 500) * step * (0.4 + 0.006 * work.width)


def network_memory(work: Workload) -> float:
    return 5e8 + 2.5e5 * work.width


def sdv_memory(work: Workload) -> float:
    """Estimated bytes for an SDV network, which holds several one-hot copies of the table."""
    return network_memory(work) + 32 * work.width * work.rows
