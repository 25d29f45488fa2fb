"""The negative control: real rows of other people. No membership attack may beat chance on it."""

import numpy as np

from leaklab.generators.base import Training
from leaklab.runs.tasks import Output, Progress
from leaklab.settings import Settings


def generate(training: Training, settings: Settings, seed: int, progress: Progress) -> Output:
    return {"rows": training.others, "counts": np.full(len(training.others), training.repeats)}
