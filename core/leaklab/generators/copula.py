"""SDV's Gaussian copula."""

from leaklab.base.arrays import Output, Progress
from leaklab.base.settings import Settings
from leaklab.generators.base import Generator, Training, preparing_seconds


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    from sdv.single_table import GaussianCopulaSynthesizer

    from leaklab.generators.sdv_wrapper import synthesise

    return {"rows": synthesise(GaussianCopulaSynthesizer, training, seed, progress)[0]}


ENTRY = Generator(
    name="copula",
    title="Gaussian copula (SDV)",
    explanation="Each column's own distribution, joined by one correlation matrix.",
    phrase="SDV's Gaussian copula",
    colour="sky",
    generate=generate,
    seconds=lambda work: 2 * preparing_seconds(work),
    slow=True,
    libraries=("sdv", "rdt", "copulas"),
)
