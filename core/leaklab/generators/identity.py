"""No generator at all: the repeated table itself, which is the real-data baseline."""

import numpy as np

from leaklab.base.arrays import Output, Progress
from leaklab.base.settings import Settings
from leaklab.generators.base import Training


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    return {"rows": training.members, "counts": np.full(len(training.members), training.repeats)}
