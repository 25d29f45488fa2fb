"""Time estimates: each task's reference cost, corrected by what this machine has measured."""

import time
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from leaklab.base.files import read_json, write_json
from leaklab.base.home import Home
from leaklab.runs.tasks import Task

START_UP = 2.5
"""Reference seconds for workers to start."""
_PROBE_SECONDS = 0.012
_LEAST_EVIDENCE = 20.0


class Timings:
    """For each cost name, the seconds measured here and the reference seconds of the same tasks."""

    def __init__(self, home: Home) -> None:
        self._path = home.disposable / "timings.json"
        self._totals = {
            name: pair
            for name, pair in read_json(self._path).items()
            if isinstance(pair, list) and [type(x) is float and x > 0 for x in pair] == [True] * 2
        }

    def record(self, task: Task, seconds: float) -> None:
        name, reference = task.cost
        if seconds > 0 and reference > 0:
            measured, expected = self._totals.get(name, (0.0, 0.0))
            self._totals[name] = [0.9 * measured + seconds, 0.9 * expected + reference]

    def save(self) -> None:
        write_json(self._path, self._totals, durable=False)

    def seconds(self, task: Task) -> float:
        """Timings count in proportion to the work behind them, next to the size of this task.

        A tiny study is mostly overhead, and says little about ten minutes of training.
        """
        name, reference = task.cost
        weight = max(reference, 1.0)
        measured, expected = self._totals.get(name, (0.0, 0.0))
        return reference * (measured + weight * self._pace(reference)) / (expected + weight)

    def start_up(self) -> float:
        return START_UP * self._pace(START_UP)

    def remaining(self, tasks: Sequence[Task], workers: int, done: Mapping[str, float]) -> float:
        """Wall seconds for ordered tasks, of which some have the given fractions `done`."""
        total = 0.0
        chain: dict[str, float] = {}
        for task in tasks:
            left = self.seconds(task) * (1 - done.get(task.key, 0))
            total += left
            chain[task.key] = left + max((chain.get(p.key, 0) for p in task.parents), default=0)
        return max([total / max(workers, 1), *chain.values()])

    def _pace(self, reference: float) -> float:
        """Seconds here for each reference second, over all kinds of task."""
        weight = max(4 * reference, _LEAST_EVIDENCE)
        measured = sum(pair[0] for pair in self._totals.values())
        expected = sum(pair[1] for pair in self._totals.values())
        return float((measured + weight * _probe()) / (expected + weight))


@cache
def _probe() -> float:
    """This machine's pace before any stage has run on it, from a few small sorts."""
    values = np.random.default_rng(0).random(100_000)
    times = []
    for _ in range(3):
        start = time.thread_time()
        values.argsort(kind="stable")
        times.append(time.thread_time() - start)
    return max(0.5, float(np.mean(times)) / _PROBE_SECONDS)  # Some clocks tick every 16 ms.
