"""No generator at all: the repeated table itself, which is the real-data baseline."""

import numpy as np

from leaklab.generators.base import Generator, Training, copying_seconds
from leaklab.utils.arrays import Output, Progress
from leaklab.utils.settings import Settings


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    return {"rows": training.members, "counts": np.full(len(training.members), training.repeats)}


ENTRY = Generator(
    name="identity",
    title="Real data",
    explanation="The members' real rows, repeated, with no generator. Every generator is compared "
    "with this baseline.",
    phrase="the repeated real rows, as the baseline",
    role="baseline",
    colour="blue",
    generate=generate,
    seconds=copying_seconds,
    real_rows=True,
)
