"""The floor for utility and quality: each column of the repeated table shuffled on its own.

It is no floor for privacy: it keeps each column's shares exactly, which is what tracing reads.
"""

import numpy as np

from leaklab.generators.base import Generator, Training, shuffling_seconds
from leaklab.utils.arrays import Output, Progress
from leaklab.utils.settings import Settings


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    rng = np.random.default_rng(seed)
    return {"rows": rng.permuted(np.tile(training.members, (training.repeats, 1)), axis=0)}


ENTRY = Generator(
    name="independent",
    title="Shuffled columns (floor)",
    explanation="Each column shuffled on its own: the floor for utility and quality. It copies no "
    "one, but it keeps the members' shares and rare values, so it can still leak.",
    phrase="each column shuffled on its own",
    role="control",
    colour="olive",
    generate=generate,
    seconds=shuffling_seconds,
)
