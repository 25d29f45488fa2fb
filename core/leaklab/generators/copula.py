"""SDV's Gaussian copula."""

from functools import partial

from leaklab.generators import base
from leaklab.generators.base import Generator, preparing_seconds

ENTRY = Generator(
    name="copula",
    title="Gaussian copula (SDV)",
    explanation="Fits a distribution to each column, and links the columns through one "
    "correlation matrix.",
    phrase="SDV's Gaussian copula",
    colour="sky",
    generate=partial(base.sdv_generate, "GaussianCopulaSynthesizer"),
    seconds=lambda work: 2 * preparing_seconds(work),
    slow=True,
    version=2,
    libraries=("sdv", "rdt", "copulas"),
)
