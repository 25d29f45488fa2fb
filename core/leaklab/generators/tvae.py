"""SDV's tabular variational autoencoder."""

from pydantic import Field

from leaklab.base.arrays import Output, Progress
from leaklab.base.settings import Settings
from leaklab.generators import neural
from leaklab.generators.base import Generator, Training, preparing_seconds


class TvaeSettings(Settings):
    batch_size: neural.Batch = 500
    embedding_dim: neural.Noise = 128
    compress_dims: neural.Layers = Field(default=(128, 128), title="Encoder layers")
    decompress_dims: neural.Layers = Field(default=(128, 128), title="Decoder layers")


def generate(
    training: Training, settings: TvaeSettings, seed: int, progress: Progress, epochs: int
) -> Output:
    from sdv.single_table import TVAESynthesizer

    from leaklab.generators.sdv_wrapper import synthesise

    rows, _ = synthesise(TVAESynthesizer, training, seed, progress, epochs=epochs, **dict(settings))
    return {"rows": rows}


ENTRY = Generator(
    name="tvae",
    title="TVAE (SDV)",
    explanation="SDV's variational autoencoder. It tends to shrink small groups.",
    phrase="SDV's TVAE",
    colour="red",
    generate=generate,
    seconds=lambda work: preparing_seconds(work) + neural.training_seconds(work, 0.02),
    memory=neural.sdv_memory,
    settings=TvaeSettings,
    axes=("epochs",),
    slow=True,
    libraries=neural.SDV_LIBRARIES,
)
