"""CTGAN (Xu, Skoularidou, Cuesta-Infante and Veeramachaneni, 2019), written for speed."""

from functools import partial

from pydantic import Field

from leaklab.generators import base
from leaklab.generators.base import Generator, chosen_device, device_notes
from leaklab.generators.ctgan import CtganSettings
from leaklab.utils.settings import LazyImport


class FastCtganSettings(CtganSettings):
    average_weights: bool = Field(
        default=False,
        title="Averaged weights",
        description="Sample from a running average of the generator's weights. This is not part of "
        "CTGAN, and usually matches each column's distribution better. Changing it needs no "
        "retraining.",
    )
    real_frequencies: bool = Field(
        default=False,
        title="Sample at real frequencies",
        description="Sample categories at their real frequencies. Otherwise rare ones are "
        "favoured, as in training and in SDV. Changing this needs no retraining.",
    )


ENTRY = Generator(
    name="ctgan-fast",
    title="CTGAN (fast)",
    explanation="The same model, losses and defaults as CTGAN, written for speed. It can pause, "
    "resume and serve several epoch counts from one training run.",
    phrase="LeakLab's implementation of CTGAN",
    colour="pink",
    generate=LazyImport(f"{__name__}.model:generate"),
    train=LazyImport(f"{__name__}.model:train"),
    seconds=lambda work: 0.3 + 1e-5 * work.rows + base.training_seconds(work, 0.03),
    memory=base.network_memory,
    settings=FastCtganSettings,
    train_settings=CtganSettings,
    axes=("epochs",),
    loss_names=base.GAN_LOSSES,
    device=partial(chosen_device, bfloat16=True),
    slow=True,
    notes=device_notes("ctgan-fast", bfloat16=True),
    version=3,
    libraries=("torch", "scikit-learn"),
)
