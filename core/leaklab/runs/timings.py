"""Time estimates: each task's reference cost, corrected by what this machine has measured."""

import statistics
import time
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from leaklab.base.files import read_json, write_json
from leaklab.base.home import Home
from leaklab.runs.tasks import Task

START_UP = 4.0
"""Reference seconds for workers to start."""
_PROBE_SECONDS = 0.012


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
            self._totals[name] = [0.8 * measured + seconds, 0.8 * expected + reference]
            write_json(self._path, self._totals)

    def seconds(self, task: Task) -> float:
        name, reference = task.cost
        if name not in self._totals:
            return reference * self._pace()
        measured, expected = self._totals[name]
        return reference * measured / expected

    def start_up(self) -> float:
        return START_UP * self._pace()

    def remaining(self, tasks: Sequence[Task], workers: int, done: Mapping[str, float]) -> float:
        """Wall seconds for ordered tasks, of which some have the given fractions `done`."""
        total = 0.0
        chain: dict[str, float] = {}
        for task in tasks:
            left = self.seconds(task) * (1 - done.get(task.key, 0))
            total += left
            chain[task.key] = left + max((chain.get(p.key, 0) for p in task.parents), default=0)
        return max([total / max(workers, 1), *chain.values()])

    def _pace(self) -> float:
        ratios = [measured / expected for measured, expected in self._totals.values()]
        return statistics.median(ratios) if len(ratios) >= 3 else _probe()


@cache
def _probe() -> float:
    """This machine's pace before any stage has run on it, from a few small sorts."""
    values = np.random.default_rng(0).random(100_000)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        values.argsort(kind="stable")
        times.append(time.perf_counter() - start)
    return min(times) / _PROBE_SECONDS
