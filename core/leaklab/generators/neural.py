"""What the neural generators share: their device, their kinds of setting and their cost."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

from pydantic import Field

from leaklab.generators.base import GeneratorUse, Workload
from leaklab.utils.errors import InputError, unknown
from leaklab.utils.registry import LazyImport
from leaklab.utils.settings import Several

BFLOAT16 = "cpu-bfloat16"
_DEVICE_NOTES = {
    "cpu": "on the CPU, in float32.",
    BFLOAT16: "on the CPU, with matrix products in bfloat16.",
    "cuda": "on a CUDA GPU, which is not certain to be deterministic: a seed may give other rows.",
    "mps": "on Apple's MPS, which is not certain to be deterministic: a seed may give other rows.",
}


def chosen_device(bfloat16: bool = False) -> str:
    """The device named by the LEAKLAB_DEVICE variable, or else the CPU. A GPU is never the default.

    `bfloat16` says that the generator supports that type. It is then the default on a CPU that has
    it.
    """
    from numpy._core._multiarray_umath import __cpu_features__ as features

    offered = BFLOAT16 if features.get("AVX512BF16") else "cpu"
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
