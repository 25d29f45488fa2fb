"""Where torch computes. It is chosen when a study is planned, and is part of each task's key."""

import os
from collections.abc import Callable, Iterator, Sequence

from leaklab.base.errors import InputError, unknown
from leaklab.generators.base import Use

BFLOAT16 = "cpu-bfloat16"
_SAID = {
    "cpu": "on the CPU, in float32.",
    BFLOAT16: "on the CPU, with matrix products in bfloat16.",
    "cuda": "on a CUDA GPU, which is not certain to be deterministic: a seed may give other rows.",
    "mps": "on Apple's MPS, which is not certain to be deterministic: a seed may give other rows.",
}


def chosen_device(bfloat16: bool = False) -> str:
    """What LEAKLAB_DEVICE names, and otherwise the CPU: a GPU is never picked unasked.

    With `bfloat16` the generator can use that type, and does so if the processor has it.
    """
    from numpy._core._multiarray_umath import __cpu_features__ as features

    offered = BFLOAT16 if features.get("AVX512BF16") else "cpu"
    name = os.environ.get("LEAKLAB_DEVICE", "").strip().lower() or offered
    if name not in _SAID:
        raise InputError(f"LEAKLAB_DEVICE: {unknown('device', name, _SAID)}")
    return "cpu" if name == BFLOAT16 and not bfloat16 else name


def device_notes(name: str, bfloat16: bool = False) -> Callable[[Sequence[Use]], Iterator[str]]:
    def notes(uses: Sequence[Use]) -> Iterator[str]:
        yield f"{name} is computed {_SAID[chosen_device(bfloat16)]}"

    return notes
