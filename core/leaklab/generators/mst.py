"""OpenDP's MST (McKenna, Miklau and Sheldon 2021): a private tree of pairs of columns."""

from pydantic import Field

from leaklab.generators.base import Generator, Training
from leaklab.generators.private import Bins, privacy_notes
from leaklab.utils.arrays import Output, Progress
from leaklab.utils.settings import Settings

LIBRARIES = ("mbi", "opendp", "polars")


class MstSettings(Settings):
    bins: Bins = 16
    delta: float = Field(
        default=1e-6,
        ge=1e-15,
        le=1e-3,
        title="δ",
        description="The guarantee is (ε, δ)-differential privacy. Keep δ well below 1 / N.",
    )


def generate(
    training: Training, settings: MstSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    from opendp.extras.mbi import MST

    from leaklab.generators.opendp_wrapper import synthesise

    return synthesise(MST, training, settings.bins, seed, progress, epsilon, settings.delta)


ENTRY = Generator(
    name="mst",
    title="MST (private)",
    explanation="Privately picks a tree of the most related pairs of columns, and samples from "
    "their noisy counts, with (ε, δ)-differential privacy.",
    phrase="OpenDP's MST, with (ε, δ)-differential privacy",
    colour="indigo",
    generate=generate,
    seconds=lambda work: 4 + 0.02 * work.columns**2 + 2e-7 * work.rows * work.columns,
    memory=lambda work: 4e8,
    settings=MstSettings,
    axes=("epsilon",),
    private=True,
    slow=True,
    notes=privacy_notes("mst"),
    libraries=LIBRARIES,
    extra="dp",
)
