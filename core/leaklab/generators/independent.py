"""A control that shuffles each column on its own, giving the lower bound for utility and quality.

It can still leak: it keeps each column's distribution exactly, which the tracing attack uses.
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
    explanation="Shuffles each column on its own, to show how a useless table scores on utility "
    "and quality. It copies no one, but keeps each column's values, so it can still leak.",
    phrase="each column shuffled on its own",
    role="control",
    colour="olive",
    generate=generate,
    seconds=shuffling_seconds,
)
