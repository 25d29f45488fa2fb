"""SDV's own CTGAN: the original study's generator, and the reference for `ctgan-fast`."""

from sdv.single_table import CTGANSynthesizer

from leaklab.base.arrays import Output, Progress
from leaklab.generators.base import Training
from leaklab.generators.options import CtganSettings
from leaklab.generators.sdv_wrapper import synthesise


def generate(
    training: Training, settings: CtganSettings, seed: int, progress: Progress, epochs: int
) -> Output:
    rows, synthesizer = synthesise(
        CTGANSynthesizer, training, seed, progress, epochs=epochs, enable_gpu=True, **dict(settings)
    )
    losses = synthesizer.get_loss_values()[["Generator Loss", "Discriminator Loss"]]
    return {"rows": rows, "losses": losses.to_numpy(dtype=float)}
