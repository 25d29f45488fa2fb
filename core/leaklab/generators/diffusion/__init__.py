"""Denoising diffusion for mixed columns, after TabDDPM (Kotelnikov et al. 2023)."""

from pydantic import Field

from leaklab.generators import base
from leaklab.generators.base import HELD_OUT_LOSSES, Generator, chosen_device, device_notes
from leaklab.utils.settings import LazyImport, Settings


class DenoiserSettings(Settings):
    layers: base.Layers = Field(default=(256, 256, 256), title="Layers")
    batch_size: base.Batch = 500
    learning_rate: base.Rate = Field(default=0.003, title="Learning rate")


class DiffusionSettings(DenoiserSettings):
    steps: int = Field(
        default=20,
        ge=2,
        le=1000,
        title="Denoising steps",
        description="The steps that turn noise into a row. More steps are slower and more "
        "precise. Changing this needs no retraining.",
    )


ENTRY = Generator(
    name="diffusion",
    title="Diffusion",
    explanation="A network learns to take noise out of rows, and makes new ones from pure noise. "
    "It fits better than CTGAN, and memorises when it trains long on few people.",
    phrase="denoising diffusion for mixed columns, after TabDDPM",
    colour="purple",
    generate=LazyImport(f"{__name__}.model:generate"),
    train=LazyImport(f"{__name__}.model:train"),
    seconds=lambda work: 2 + 1.6e-4 * work.rows + base.training_seconds(work, 0.01),
    memory=base.network_memory,
    settings=DiffusionSettings,
    train_settings=DenoiserSettings,
    axes=("epochs",),
    loss_names=HELD_OUT_LOSSES,
    device=chosen_device,
    slow=True,
    notes=device_notes("diffusion"),
    version=2,
    libraries=("torch",),
)
