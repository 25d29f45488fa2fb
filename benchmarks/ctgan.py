"""ctgan-fast against SDV's CTGAN: an epoch on one thread, and the shipped example's scores."""

import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import joblib
import numpy as np
import torch

from benchmarks.measuring import report
from leaklab import load
from leaklab.data.folds import outer_folds
from leaklab.data.stored import shipped_table
from leaklab.generators.base import chosen_device
from leaklab.generators.ctgan import CtganSettings
from leaklab.generators.ctgan_fast.model import Model, fit_modes
from leaklab.generators.sdv_wrapper import to_frame
from leaklab.metrics.statistics import Estimate
from leaklab.study.steps import training_data

EPOCHS = 5
CASES = [("acs-ma-2018", 5_000, 5, 1), ("adult", 2_000, 10, 2)]
"""A table, N, the repeats, and how many workers train at once."""


def step_times(table: str, n: int, repeats: int, epochs: int = EPOCHS) -> tuple[float, float]:
    """The CPU milliseconds of a step of SDV's and of ours. The two take turns at an epoch each."""
    from ctgan import CTGAN

    torch.set_num_threads(1)
    training = training_data(outer_folds(shipped_table(table), n, 0)[0], repeats)
    device, turns = chosen_device(bfloat16=True), []
    fast = Model(training, fit_modes(training, 0), CtganSettings(), 0, device)

    class Timed(CTGAN):
        """SDV's model updates its losses once an epoch."""

        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name == "loss_values" and value is not None:
                start = time.process_time()
                fast.train_epoch(fast.step)
                turns.append((start, time.process_time()))

    frame = to_frame(training.schema.columns, training.repeated(np.random.default_rng(0)))
    with warnings.catch_warnings(action="ignore"), joblib.parallel_config(backend="sequential"):
        Timed(epochs=epochs, enable_gpu=False).fit(frame, list(frame.select_dtypes(object)))
    theirs = statistics.median(turns[k + 1][0] - turns[k][1] for k in range(epochs))
    ours = statistics.median(end - start for start, end in turns)
    return 1000 * theirs / fast.steps, 1000 * ours / fast.steps


def main() -> None:
    for table, n, repeats, workers in CASES:
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            timings = [pool.submit(step_times, table, n, repeats) for _ in range(workers)]
            slow, quick = np.mean([timing.result() for timing in timings], axis=0)
        measured = f"{slow / quick:.2f}x ({quick:.1f} against {slow:.1f} ms a step)"
        report(f"An epoch on {table}, {chosen_device(bfloat16=True)}", measured, "3.5x, then 5x")

    scores = load("census-generators").scores
    folds = scores.groupby(["generator", "metric", "fold"])["value"].mean()
    for metric in ("utility", "label_fidelity", "quality", "mia"):
        sdv, own = (folds[name, metric].to_numpy() for name in ("ctgan", "ctgan-fast"))
        gap = Estimate.from_folds(own - sdv)
        reach = "{:+.3f} to {:+.3f}".format(*gap.interval())
        measured = f"{own.mean():.3f} - {sdv.mean():.3f} = {gap.mean:+.4f} ({reach})"
        target = "within 0.02" if metric == "mia" else "-0.02 or more, or 0 in the interval"
        report(f"{metric}, shipped folds at 20 epochs", measured, target)
