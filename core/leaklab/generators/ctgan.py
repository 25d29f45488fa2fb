"""SDV's own CTGAN: the original study's generator, and the reference for `ctgan-fast`."""

from functools import partial
from typing import Self

from pydantic import Field, model_validator

from leaklab.generators import base
from leaklab.generators.base import Generator, chosen_device, device_notes, preparing_seconds
from leaklab.utils.messages import InputError
from leaklab.utils.settings import Settings


class CtganSettings(Settings):
    batch_size: base.Batch = 500
    pac: int = Field(
        default=10,
        ge=1,
        le=100,
        title="Rows per pack",
        description="How many rows the critic (the GAN's discriminator) scores together.",
    )
    embedding_dim: base.Noise = 128
    generator_dim: base.Layers = Field(default=(256, 256), title="Generator layers")
    discriminator_dim: base.Layers = Field(default=(256, 256), title="Critic layers")
    generator_lr: base.Rate = Field(default=2e-4, title="Generator learning rate")
    discriminator_lr: base.Rate = Field(default=2e-4, title="Critic learning rate")
    discriminator_steps: int = Field(
        default=1, ge=1, le=20, title="Critic steps per generator step"
    )
    log_frequency: bool = Field(
        default=True,
        title="Log-frequency conditions",
        description="When this is on, training draws rare categories more often than they occur.",
    )

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        if self.batch_size % 2 or self.batch_size % self.pac:
            raise InputError(
                f"batch_size must be even and a multiple of pac ({self.pac}), "
                f"but is {self.batch_size}."
            )
        return self


ENTRY = Generator(
    name="ctgan",
    title="CTGAN (SDV)",
    explanation="The original study's generator: SDV's own conditional GAN. It is slow.",
    phrase="SDV's CTGAN",
    colour="green",
    generate=partial(base.sdv_generate, "CTGANSynthesizer"),
    seconds=lambda work: preparing_seconds(work) + base.training_seconds(work, 0.09),
    memory=base.sdv_memory,
    settings=CtganSettings,
    axes=("epochs",),
    loss_names=base.GAN_LOSSES,
    device=chosen_device,
    slow=True,
    notes=device_notes("ctgan"),
    version=2,
    libraries=base.SDV_LIBRARIES,
)
