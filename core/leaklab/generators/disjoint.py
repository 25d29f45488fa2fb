"""The negative control: real rows of other people. No membership attack may beat chance on it."""

import numpy as np

from leaklab.base.arrays import Output, Progress
from leaklab.base.settings import Settings
from leaklab.generators.base import Training


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    return {"rows": training.others, "counts": np.full(len(training.others), training.repeats)}
