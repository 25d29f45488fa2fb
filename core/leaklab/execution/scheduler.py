"""Running a plan's tasks as their inputs become ready, and estimating the time left."""

import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from leaklab.execution.cache import StageCache
from leaklab.execution.executors import Executor
from leaklab.execution.tasks import Task, in_order
from leaklab.utils.arrays import Output
from leaklab.utils.files import read_json, write_json
from leaklab.utils.paths import StoragePaths

_START_UP_SECONDS = 2.5
"""The seconds that workers take to start on the reference machine."""
_PROBE_SECONDS = 0.012
"""The seconds that the sort in `_probe` takes on the reference machine."""
_PRIOR_SECONDS = 20.0
"""The least weight of `_probe` against real timings, in seconds of measured work."""
_RECENT_BYTES = 64 * 1024**2
"""How much of the latest outputs stays in memory, so that the next tasks need not read it back."""


class Timings:
    """Estimates how long tasks take on this machine, from the timings of earlier tasks.

    For each name in `Task.cost` it stores two decaying totals: the seconds measured here, and the
    seconds expected for the same tasks on the reference machine.
    """

    def __init__(self, paths: StoragePaths) -> None:
        self._path = paths.disposable / ".leaklab-timings.json"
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
        """The task's expected time on this machine, corrected by past timings.

        Each timing is weighted by how much work it measured. A tiny study is mostly overhead, and
        says little about ten minutes of training.
        """
        name, reference = task.cost
        weight = max(reference, 1.0)
        measured, expected = self._totals.get(name, (0.0, 0.0))
        return reference * (measured + weight * self._pace(reference)) / (expected + weight)

    def start_up(self) -> float:
        return _START_UP_SECONDS * self._pace(_START_UP_SECONDS)

    def remaining(self, tasks: Sequence[Task], workers: int, done: Mapping[str, float]) -> float:
        """Estimate the wall time that `workers` need for these tasks, given in dependency order.

        It is at least the time of the critical path. `done` holds the fraction already done of any
        tasks that are running, by task key.
        """
        total = 0.0
        path_seconds: dict[str, float] = {}
        for task in tasks:
            left = self.seconds(task) * (1 - done.get(task.key, 0))
            total += left
            before = max((path_seconds.get(parent.key, 0) for parent in task.parents), default=0)
            path_seconds[task.key] = before + left
        return max([total / max(workers, 1), *path_seconds.values()])

    def _pace(self, reference: float) -> float:
        """How many seconds this machine takes for one reference second, over all kinds of task."""
        weight = max(4 * reference, _PRIOR_SECONDS)
        measured = sum(pair[0] for pair in self._totals.values())
        expected = sum(pair[1] for pair in self._totals.values())
        return float((measured + weight * _probe()) / (expected + weight))


@cache
def _probe() -> float:
    """This machine's time relative to the reference machine's, from timing a few small sorts."""
    values = np.random.default_rng(0).random(100_000)
    times = []
    for _ in range(3):
        start = time.thread_time()
        values.argsort(kind="stable")
        times.append(time.thread_time() - start)
    return max(0.5, float(np.mean(times)) / _PROBE_SECONDS)  # Some clocks tick every 16 ms.


class Execution:
    """One run of a set of tasks. Call `step` until `done`.

    The goals' `outputs` and `failures` are filled in as tasks end.
    """

    def __init__(
        self, goals: Sequence[Task], cache: StageCache, executor: Executor, timings: Timings
    ) -> None:
        self._cache, self._executor, self._timings = cache, executor, timings
        self._goals = {goal.key: goal for goal in goals}
        self.failures: dict[str, str] = {}
        self._running: dict[str, Task] = {}
        self._destinations: dict[str, Path | None] = {}
        self._slots = 1
        self._recent: LRUCache[str, Output] = LRUCache(_RECENT_BYTES, _size)
        self._list_work()
        self._cost = sum(task.cost[1] for task in in_order(goals))

    @property
    def done(self) -> bool:
        return not self._todo

    @property
    def fraction(self) -> float:
        """The share of the whole plan that is done, in this run or an earlier one."""
        done = self._fractions()
        left = sum(task.cost[1] * (1 - done.get(key, 0)) for key, task in self._todo.items())
        return max(0.0, 1 - left / self._cost) if self._cost else 1.0

    @property
    def seconds_left(self) -> float:
        return self._timings.remaining(list(self._todo.values()), self._slots, self._fractions())

    @property
    def activities(self) -> list[str]:
        """A few words for each running task, such as "ctgan, fold 2: training, epoch 3"."""
        reports = self._executor.progress
        if not self._running and not self._slots:
            return ["Waiting for a worker"]
        return [
            ", ".join(filter(None, [task.stage, reports.get(key, (0, ""))[1]]))
            for key, task in self._running.items()
        ]

    def step(self, timeout: float) -> None:
        """Start the tasks that are ready, and wait up to `timeout` seconds for one to end."""
        self._start_ready()
        for key, outcome in self._executor.finished(timeout).items():
            task = self._running.pop(key)
            if self._destinations.pop(key) != self._cache.path(task):
                continue  # An input was erased while it ran, so it stays to be done.
            if outcome.output is None:
                self._todo.pop(key, None)
                self.failures[key] = outcome.failure
                self._fail_dependents()
            else:
                self._cache.save(task, outcome.output)
                self._finish(task, outcome.output)
                self._timings.record(task, outcome.seconds)
        self._start_ready()  # No worker waits while the caller reports or saves.

    def _start_ready(self) -> None:
        self._slots = self._executor.slots()
        while len(self._running) < self._slots and (task := self._next_ready()):
            if self._cache.has(task):  # Its recomputed inputs match those of a cached output.
                if (output := self._cache.load(task)) is not None:
                    self._finish(task, output)
                    continue
            elif (arguments := self._arguments(task)) is not None:
                self._executor.start(task, arguments)
                self._running[task.key] = task
                self._destinations[task.key] = self._cache.path(task)
                continue
            self._list_work()  # A stage was damaged or erased.

    def _list_work(self) -> None:
        """List the tasks still to run, reading the cache afresh.

        The goals' outputs are loaded again too, so that none was computed from an input that has
        since been replaced.
        """
        self._cache.refresh()
        loaded = {key: self._cache.load(goal) for key, goal in self._goals.items()}
        self.outputs = {key: output for key, output in loaded.items() if output is not None}
        wanted = [goal for key, goal in self._goals.items() if key not in self.outputs]
        tasks = [*self._cache.missing(wanted), *wanted]  # Another process may just have cached one.
        self._todo = {task.key: task for task in tasks if task.key not in self.failures}
        self._fail_dependents()

    def _fail_dependents(self) -> None:
        """Fail each task that needs a failed one, with the same reason."""
        for key, task in list(self._todo.items()):
            if failed := [parent.key for parent in task.parents if parent.key in self.failures]:
                self.failures[key] = self.failures[failed[0]]
                del self._todo[key]

    def _next_ready(self) -> Task | None:
        for key, task in self._todo.items():
            if key not in self._running and not any(p.key in self._todo for p in task.parents):
                return task
        return None

    def _arguments(self, task: Task) -> dict[str, Any] | None:
        """The task's arguments with its inputs loaded, or None if an input has been lost."""
        cache, recent = self._cache, self._recent
        loaded = {p.key: recent.get(cache.checksum(p)) or cache.load(p) for p in task.parents}
        if any(output is None for output in loaded.values()) or not cache.path(task):
            return None
        return {
            **task.arguments,
            **{
                name: loaded[need.key] if isinstance(need, Task) else [loaded[t.key] for t in need]
                for name, need in task.inputs.items()
            },
        }

    def _finish(self, task: Task, output: Output) -> None:
        self._todo.pop(task.key, None)
        if _size(output) <= _RECENT_BYTES:
            self._recent[self._cache.checksum(task)] = output
        if task.key in self._goals:
            self.outputs[task.key] = output
        for parent in task.parents:
            waiting = (need.key for other in self._todo.values() for need in other.parents)
            if parent.transient and parent.key not in waiting:
                self._cache.drop(parent)

    def _fractions(self) -> dict[str, float]:
        return {key: self._executor.progress.get(key, (0.0, ""))[0] for key in self._running}


def _size(output: Output) -> int:
    return sum(values.nbytes for values in output.values())
