"""The built-in generators' settings, apart from the heavy libraries that use them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from leaklab.base.errors import InputError
from leaklab.base.settings import Settings, Several

_Layers = Annotated[Several[Annotated[int, Field(ge=1, le=4096)]], Field(min_length=1)]
_Rate = Annotated[float, Field(gt=0, le=1)]
_Batch = Annotated[
    int, Field(ge=2, le=100_000, title="Batch size", description="Rows in each training step.")
]
_Noise = Annotated[
    int, Field(ge=1, le=2048, title="Noise size", description="Random inputs for each row.")
]


class CartSettings(Settings):
    leaf: int = Field(
        default=100,
        ge=1,
        title="Smallest leaf",
        description="In rows of the repeated table. A leaf no larger than the repeat count can "
        "hold a single person, and cart then only copies members.",
    )


class CtganSettings(Settings):
    batch_size: _Batch = 500
    pac: int = Field(
        default=10,
        ge=1,
        le=100,
        title="Rows per pack",
        description="The critic judges rows in packs.",
    )
    embedding_dim: _Noise = 128
    generator_dim: _Layers = Field(default=(256, 256), title="Generator layers")
    discriminator_dim: _Layers = Field(default=(256, 256), title="Critic layers")
    generator_lr: _Rate = Field(default=2e-4, title="Generator learning rate")
    discriminator_lr: _Rate = Field(default=2e-4, title="Critic learning rate")
    discriminator_steps: int = Field(
        default=1, ge=1, le=20, title="Critic steps per generator step"
    )
    log_frequency: bool = Field(
        default=True,
        title="Log-frequency conditions",
        description="Train more often on rare categories.",
    )

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        if self.batch_size % 2 or self.batch_size % self.pac:
            raise InputError(
                f"batch_size must be even and a multiple of pac ({self.pac}), "
                f"but is {self.batch_size}."
            )
        return self


class FastCtganSettings(CtganSettings):
    average_weights: bool = Field(
        default=False,
        title="Averaged weights",
        description="Sample from a running average of the generator's weights. It is not part of "
        "CTGAN, and usually matches column shapes better. Switching it retrains nothing.",
    )
    real_frequencies: bool = Field(
        default=False,
        title="Sample at real frequencies",
        description="SDV samples with the conditions of training, which favour rare categories. "
        "This keeps their real shares instead. Switching it retrains nothing.",
    )


class TvaeSettings(Settings):
    batch_size: _Batch = 500
    embedding_dim: _Noise = 128
    compress_dims: _Layers = Field(default=(128, 128), title="Encoder layers")
    decompress_dims: _Layers = Field(default=(128, 128), title="Decoder layers")


class DpSettings(Settings):
    bins: int = Field(
        default=16, ge=2, le=200, title="Bins", description="Equal ranges for each number and date."
    )
