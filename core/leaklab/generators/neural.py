"""What the neural generators share: kinds of setting, and their cost."""

from typing import Annotated

from pydantic import Field

from leaklab.base.registry import OnUse
from leaklab.base.settings import Several
from leaklab.generators.base import Workload

SDV_LIBRARIES = ("sdv", "ctgan", "rdt", "torch", "scikit-learn")
GAN_LOSSES = ("generator_loss", "critic_loss")
sdv_generate = OnUse("leaklab.generators.sdv_wrapper:generate")
Layers = Annotated[Several[Annotated[int, Field(ge=1, le=4096)]], Field(min_length=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Batch = Annotated[
    int, Field(ge=2, le=100_000, title="Batch size", description="Rows in each training step.")
]
Noise = Annotated[
    int, Field(ge=1, le=2048, title="Noise size", description="Random inputs for each row.")
]


def training_seconds(work: Workload, step: float) -> float:
    """From the seconds of one step on 500 rows that are 100 wide."""
    return work.epochs * max(1, work.rows / 500) * step * (0.4 + 0.006 * work.width)


def network_memory(work: Workload) -> float:
    return 5e8 + 2.5e5 * work.width


def sdv_memory(work: Workload) -> float:
    """SDV one-hot encodes the whole table, in doubles, several times."""
    return network_memory(work) + 32 * work.width * work.rows
