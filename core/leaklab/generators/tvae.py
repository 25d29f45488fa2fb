"""SDV's tabular variational autoencoder."""

from functools import partial

from pydantic import Field

from leaklab.generators import neural
from leaklab.generators.base import Generator, preparing_seconds
from leaklab.generators.neural import chosen_device, device_notes
from leaklab.utils.settings import Settings


class TvaeSettings(Settings):
    batch_size: neural.Batch = 500
    embedding_dim: neural.Noise = 128
    compress_dims: neural.Layers = Field(default=(128, 128), title="Encoder layers")
    decompress_dims: neural.Layers = Field(default=(128, 128), title="Decoder layers")


ENTRY = Generator(
    name="tvae",
    title="TVAE (SDV)",
    explanation="SDV's variational autoencoder. It tends to make rare categories rarer.",
    phrase="SDV's TVAE",
    colour="red",
    generate=partial(neural.sdv_generate, "TVAESynthesizer"),
    seconds=lambda work: preparing_seconds(work) + neural.training_seconds(work, 0.02),
    memory=neural.sdv_memory,
    settings=TvaeSettings,
    axes=("epochs",),
    loss_names=("training_loss",),
    device=chosen_device,
    slow=True,
    notes=device_notes("tvae"),
    version=2,
    libraries=neural.SDV_LIBRARIES,
)
