"""Generators, behind one registry. Their libraries are imported only in the workers."""

import re

from leaklab.base.errors import InputError
from leaklab.generators.base import Generator, Workload
from leaklab.generators.options import (
    CartSettings,
    CtganSettings,
    DpSettings,
    FastCtganSettings,
    TvaeSettings,
)
from leaklab.generators.plug_in import PlugIn, Sampler

_SDV = ("sdv", "ctgan", "rdt", "torch", "scikit-learn")


def _copying(work: Workload) -> float:
    return 0.02 + 6e-9 * work.rows * work.columns


def _steps(work: Workload, seconds: float) -> float:
    """Training time, from that of one step on 500 rows that are 100 wide."""
    return work.epochs * max(1, work.rows / 500) * seconds * (0.4 + 0.006 * work.width)


def _preparing(work: Workload) -> float:
    return 1 + 1e-5 * work.rows * work.columns


GENERATORS: dict[str, Generator] = {
    "identity": Generator(
        "Real data",
        "The repeated table itself: the baseline that every generator is compared with.",
        "leaklab.generators.identity:generate",
        lambda work: 0.02 + 5e-8 * work.members * work.columns,
    ),
    "cart": Generator(
        "Sequential trees",
        "Draws each column from a decision tree fitted on the columns before it. It takes about "
        "a second, and memorises more as rows repeat.",
        "leaklab.generators.cart:generate",
        lambda work: 0.05 + work.columns * (2.5e-7 * work.rows + 1.5e-6 * work.members),
        CartSettings,
        libraries=("scikit-learn",),
    ),
    "ctgan": Generator(
        "CTGAN (SDV)",
        "The original study's generator: SDV's own conditional GAN. It is slow.",
        "leaklab.generators.ctgan:generate",
        lambda work: _preparing(work) + _steps(work, 0.09),
        CtganSettings,
        axes=("epochs",),
        stand_in="cart",
        libraries=_SDV,
    ),
    "ctgan-fast": Generator(
        "CTGAN (fast)",
        "The same model, losses and defaults as CTGAN, written for speed. It can pause, resume "
        "and serve several epoch counts from one training run.",
        "leaklab.generators.ctgan_fast.model:generate",
        lambda work: 0.3 + 1e-5 * work.rows + _steps(work, 0.03),
        FastCtganSettings,
        axes=("epochs",),
        stand_in="cart",
        libraries=("torch", "scikit-learn"),
        train="leaklab.generators.ctgan_fast.model:train",
        train_settings=CtganSettings,
    ),
    "tvae": Generator(
        "TVAE (SDV)",
        "SDV's variational autoencoder. It tends to shrink small groups.",
        "leaklab.generators.tvae:generate",
        lambda work: _preparing(work) + _steps(work, 0.02),
        TvaeSettings,
        axes=("epochs",),
        stand_in="cart",
        libraries=_SDV,
    ),
    "copula": Generator(
        "Gaussian copula (SDV)",
        "Each column's own distribution, joined by one correlation matrix.",
        "leaklab.generators.copula:generate",
        lambda work: 2 * _preparing(work),
        stand_in="cart",
        libraries=("sdv", "rdt", "copulas"),
    ),
    "dp": Generator(
        "Private marginals (OpenDP)",
        "Samples from noisy counts of each column against the label, with differential privacy. "
        "A smaller epsilon means more noise.",
        "leaklab.generators.dp:generate",
        lambda work: 0.5 + 15 * _copying(work) + 2e-6 * work.members * work.columns,
        DpSettings,
        axes=("epsilon",),
        libraries=("opendp",),
        extra="dp",
        note="dp gets one row of each member, once, whatever M is. Its noise is unseeded by "
        "design, so its scores change when it is computed again.",
    ),
    "disjoint": Generator(
        "Other people (control)",
        "Real rows of N other people, repeated in the same way. It knows nothing about the "
        "members, so every membership attack must score chance.",
        "leaklab.generators.disjoint:generate",
        lambda work: 0.02 + 5e-8 * work.members * work.columns,
        stand_in="identity",
    ),
    "independent": Generator(
        "Shuffled columns (floor)",
        "Each column shuffled on its own: the floor for utility and quality.",
        "leaklab.generators.independent:generate",
        lambda work: 15 * _copying(work),
    ),
}


def register_generator(
    name: str, function: Sampler, *, version: int | str = 1, cheap: bool = False
) -> None:
    """Offer your own generator to studies run from this process.

    `function(real, rows, seed)` gets the repeated table as a data frame, and returns one with the
    same columns and about `rows` rows. Editing the function renews its cached outputs; raise
    `version` when something that it imports changes. With `cheap`, reference models use it too.
    """
    if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name):
        raise InputError("A generator's name is up to 40 letters, digits, - and _.")
    if name == "synthetic" or (name in GENERATORS and not GENERATORS[name].plug_in):
        raise InputError(f"'{name}' is a built-in generator. Choose another name.")
    if not callable(function):
        raise InputError(f"The generator '{name}' must be a function.")
    GENERATORS[name] = Generator(
        name,
        "A generator of your own.",
        "leaklab.generators.plug_in:generate",
        _preparing,
        stand_in=None if cheap else "cart",
        version=version,
        plug_in=PlugIn(function),
    )
