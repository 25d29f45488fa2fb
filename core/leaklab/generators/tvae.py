"""SDV's tabular variational autoencoder."""

from sdv.single_table import TVAESynthesizer

from leaklab.base.arrays import Output, Progress
from leaklab.generators.base import Training
from leaklab.generators.options import TvaeSettings
from leaklab.generators.sdv_wrapper import synthesise


def generate(
    training: Training, settings: TvaeSettings, seed: int, progress: Progress, epochs: int
) -> Output:
    rows, _ = synthesise(TVAESynthesizer, training, seed, progress, epochs=epochs, **dict(settings))
    return {"rows": rows}
