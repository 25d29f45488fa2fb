"""SDV's Gaussian copula."""

from sdv.single_table import GaussianCopulaSynthesizer

from leaklab.base.arrays import Output, Progress
from leaklab.base.settings import Settings
from leaklab.generators.base import Training
from leaklab.generators.sdv_wrapper import synthesise


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    return {"rows": synthesise(GaussianCopulaSynthesizer, training, seed, progress)[0]}
