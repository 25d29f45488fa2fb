"""OpenDP's AIM (McKenna et al. 2022): round by round, it measures the pair that it fits worst."""

from functools import partial

from pydantic import Field

from leaklab.generators.base import Generator, Training
from leaklab.generators.mst import LIBRARIES, MstSettings
from leaklab.generators.private import Cells, privacy_notes
from leaklab.utils.arrays import Output, Progress

MEGABYTES = 0.5
"""The model's size, unless the table is very wide. Fitting takes time in proportion."""


class AimSettings(MstSettings):
    rounds: int = Field(
        default=2,
        ge=1,
        le=16,
        title="Rounds for each column",
        description="At most. The paper has 16, which takes much longer.",
    )


def generate(
    training: Training, settings: AimSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    from opendp.extras.mbi import AIM

    from leaklab.generators.opendp_wrapper import synthesise

    sizes = Cells(training.schema, settings.bins).sizes
    rounds = settings.rounds * len(sizes)
    # The first round may fill its share of the size, and stops if single columns already do.
    size = max(MEGABYTES, rounds * 2 * sum(sizes) * 8 / 2**20)
    algorithm = partial(AIM, queries=2, rounds=rounds, max_size=size)
    return synthesise(algorithm, training, settings.bins, seed, progress, epsilon, settings.delta)


ENTRY = Generator(
    name="aim",
    title="AIM (private)",
    explanation="Round by round, privately measures the pair of columns that it fits worst, with "
    "(ε, δ)-differential privacy. It is slower than MST, and usually fits better.",
    phrase="OpenDP's AIM over pairs of columns, with (ε, δ)-differential privacy",
    colour="wine",
    generate=generate,
    seconds=lambda work: 4 + 0.006 * work.columns**3 + 2e-7 * work.rows * work.columns,
    memory=lambda work: 5e8,
    settings=AimSettings,
    axes=("epsilon",),
    private=True,
    slow=True,
    notes=privacy_notes("aim"),
    libraries=LIBRARIES,
    extra="dp",
)
