"""The negative control: real rows of other people. No membership attack may beat chance on it."""

import numpy as np

from leaklab.generators.base import Generator, Training, copying_seconds
from leaklab.utils.arrays import Output, Progress
from leaklab.utils.settings import Settings


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    return {"rows": training.others, "counts": np.full(len(training.others), training.repeats)}


ENTRY = Generator(
    name="disjoint",
    title="Other people (control)",
    explanation="Real rows of N other people, repeated as the members are. They say nothing about "
    "the members, so no membership attack should do better than guessing.",
    phrase="real rows of other people, as a negative control",
    role="control",
    colour="grey",
    generate=generate,
    seconds=copying_seconds,
    real_rows=True,
    needs_others=True,
)
