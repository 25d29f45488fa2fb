"""Carrying out a plan: start each task when its inputs are ready, and cache what comes back."""

from typing import Any

from cachetools import LRUCache

from leaklab.base.arrays import Output
from leaklab.runs.cache import StageCache
from leaklab.runs.tasks import Plan, Task, in_order
from leaklab.runs.timings import Timings
from leaklab.runs.workers import Executor

_RECENT_BYTES = 64 * 1024**2


class Execution:
    """Call `step` until `done`. The goals' `outputs` and `failures` grow on the way."""

    def __init__(self, plan: Plan, cache: StageCache, executor: Executor, timings: Timings) -> None:
        self._cache, self._executor, self._timings = cache, executor, timings
        self._goals = {goal.key: goal for goal in plan.goals}
        loaded = {key: cache.load(goal) for key, goal in self._goals.items()}
        self.outputs = {key: output for key, output in loaded.items() if output is not None}
        self.failures: dict[str, str] = {}
        self._running: dict[str, Task] = {}
        self._slots = 1
        self._recent: LRUCache[str, Output] = LRUCache(_RECENT_BYTES, _size)
        self._list_work()
        self._cost = sum(task.cost[1] for task in in_order(plan.goals))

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
        self._start_ready()
        for key, outcome in self._executor.finished(timeout).items():
            task = self._running.pop(key)
            self._todo.pop(key, None)
            if outcome.output is None:
                self.failures[key] = outcome.failure
                self._spread_failures()
            else:
                self._keep(task, outcome.output)
                self._timings.record(task, outcome.seconds)
        self._start_ready()  # No worker waits while the caller reports or saves.

    def _start_ready(self) -> None:
        self._slots = self._executor.slots
        while len(self._running) < self._slots and (task := self._next()):
            arguments = self._arguments(task)
            if arguments is None:  # An input was damaged or erased, so it is work again.
                self._list_work()
            else:
                self._executor.start(task, arguments)
                self._running[task.key] = task

    def _list_work(self) -> None:
        wanted = [goal for key, goal in self._goals.items() if key not in self.outputs]
        for goal in wanted:  # Goals come through `_keep`, even if another process cached one since.
            self._cache.drop(goal)
        missing = self._cache.missing(wanted)
        self._todo = {task.key: task for task in missing if task.key not in self.failures}
        self._spread_failures()

    def _spread_failures(self) -> None:
        for key, task in list(self._todo.items()):
            if failed := [parent.key for parent in task.parents if parent.key in self.failures]:
                self.failures[key] = self.failures[failed[0]]
                del self._todo[key]

    def _next(self) -> Task | None:
        for key, task in self._todo.items():
            if key not in self._running and not any(p.key in self._todo for p in task.parents):
                return task
        return None

    def _arguments(self, task: Task) -> dict[str, Any] | None:
        loaded = {p.key: self._recent.get(p.key) or self._cache.load(p) for p in task.parents}
        if any(output is None for output in loaded.values()):
            return None
        return {
            **task.arguments,
            **{
                name: loaded[need.key] if isinstance(need, Task) else [loaded[t.key] for t in need]
                for name, need in task.inputs.items()
            },
        }

    def _keep(self, task: Task, output: Output) -> None:
        self._cache.save(task, output)
        if _size(output) <= _RECENT_BYTES:
            self._recent[task.key] = output
        if task.key in self._goals:
            self.outputs[task.key] = output
        for parent in task.parents:
            users = (
                other
                for other in self._todo.values()
                for need in other.parents
                if need.key == parent.key
            )
            if parent.transient and next(users, None) is None:
                self._cache.drop(parent)

    def _fractions(self) -> dict[str, float]:
        return {key: self._executor.progress.get(key, (0.0, ""))[0] for key in self._running}


def _size(output: Output) -> int:
    return sum(values.nbytes for values in output.values())
