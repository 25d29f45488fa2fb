"""ctgan-fast against SDV's CTGAN, on one thread."""

import statistics
import time
import warnings
from typing import Any

import numpy as np
import torch

from benchmarks.measuring import report
from leaklab import load
from leaklab.data.folds import outer_folds
from leaklab.data.shipped import shipped_table
from leaklab.generators.ctgan_fast import FastCtganSettings
from leaklab.generators.ctgan_fast.model import Model
from leaklab.generators.sdv_wrapper import to_frame
from leaklab.protocol.steps.generation import training_data
from leaklab.scoring.statistics import Estimate

STEPS, EPOCHS = 50, 5


def main() -> None:
    from ctgan import CTGAN

    torch.set_num_threads(1)
    training = training_data(outer_folds(shipped_table("acs-ma-2018"), 5000, 0)[0], STEPS // 10)
    fast, ours, ends = Model(training, FastCtganSettings(), 0, None), [], []

    class Timed(CTGAN):
        """SDV's model updates its losses once an epoch, so the two take turns there."""

        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name == "loss_values" and value is not None:
                start = time.perf_counter()
                fast.train_epoch()
                ends.append((start, time.perf_counter()))
                ours.append(ends[-1][1] - start)

    frame = to_frame(training.schema, training.repeated(np.random.default_rng(0)))
    with warnings.catch_warnings(action="ignore"):
        Timed(epochs=EPOCHS, enable_gpu=False).fit(frame, list(frame.select_dtypes(object)))
    theirs = [ends[k + 1][0] - ends[k][1] for k in range(EPOCHS)]
    slow, quick = (statistics.median(times) / STEPS * 1000 for times in (theirs, ours))
    report("Steps per second", f"{slow / quick:.2f}x ({quick:.1f} against {slow:.1f} ms)", "2.5x")

    scores = load("every-generator").scores
    folds = scores.groupby(["generator", "metric", "fold"])["value"].mean()
    for metric in ("utility", "label_fidelity", "quality", "mia"):
        sdv, own = (folds[name, metric].to_numpy() for name in ("ctgan", "ctgan-fast"))
        gap = Estimate.from_folds(own - sdv)
        reach = "{:+.3f} to {:+.3f}".format(*gap.interval())
        measured = f"{own.mean():.3f} - {sdv.mean():.3f} = {gap.mean:+.4f} ({reach})"
        target = "within 0.02" if metric == "mia" else "-0.02 or more, or 0 in the interval"
        report(f"{metric}, shipped folds at 20 epochs", measured, target)
