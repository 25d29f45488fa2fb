"""SDV's tabular variational autoencoder."""

from functools import partial

from pydantic import Field

from leaklab.generators import base
from leaklab.generators.base import Generator, chosen_device, device_notes, preparing_seconds
from leaklab.utils.settings import Settings


class TvaeSettings(Settings):
    batch_size: base.Batch = 500
    embedding_dim: base.Noise = 128
    compress_dims: base.Layers = Field(default=(128, 128), title="Encoder layers")
    decompress_dims: base.Layers = Field(default=(128, 128), title="Decoder layers")


ENTRY = Generator(
    name="tvae",
    title="TVAE (SDV)",
    explanation="SDV's variational autoencoder. It tends to make rare categories rarer.",
    phrase="SDV's TVAE",
    colour="red",
    generate=partial(base.sdv_generate, "TVAESynthesizer"),
    seconds=lambda work: preparing_seconds(work) + base.training_seconds(work, 0.02),
    memory=base.sdv_memory,
    settings=TvaeSettings,
    axes=("epochs",),
    loss_names=("training_loss",),
    device=chosen_device,
    slow=True,
    notes=device_notes("tvae"),
    version=2,
    libraries=base.SDV_LIBRARIES,
)
