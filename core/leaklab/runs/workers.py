"""Where tasks run: what an executor offers, and the one on this machine's cores."""

import os
import threading
import time
import warnings
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any, Protocol

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from leaklab.base.arrays import Output, Progress
from leaklab.runs.tasks import Task, resolve

# One thread each: cores are never oversubscribed, and sums add up in the same order everywhere.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)
WORKER_DIED = "Its worker process was killed, perhaps for lack of memory."


@dataclass(frozen=True)
class Outcome:
    """A task's output and the seconds that it took, or the reason that it failed."""

    output: Output | None = None
    seconds: float = 0.0
    failure: str = ""


class Executor(Protocol):
    progress: dict[str, tuple[float, str]]
    """What each task last reported, by key."""

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""

    def start(self, task: Task, arguments: dict[str, Any]) -> None: ...

    def finished(self, timeout: float) -> dict[str, Outcome]:
        """The tasks that have ended since the last call, by key. Waits a while for one."""

    def close(self) -> None:
        """Stop at once, abandoning what still runs."""


def call(function: str, arguments: dict[str, Any], progress: Progress) -> Outcome:
    """Run one task inside a worker."""
    try:
        run = resolve(function)
        start = time.perf_counter()
        return Outcome(run(progress=progress, **arguments), time.perf_counter() - start)
    except MemoryError:
        return Outcome(failure="It ran out of memory.")
    except Exception as error:  # Whatever one generator raises, the others' results must stand.
        return Outcome(failure=f"{type(error).__name__}: {error}"[:600])


class LocalExecutor:
    """One single-process joblib pool for each slot, so a worker's death fails its own task only."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.progress: dict[str, tuple[float, str]] = {}
        self._idle: list[_Worker] = []
        self._busy: dict[Future[Outcome], tuple[str, _Worker]] = {}
        # joblib replaces a worker whose memory has grown, and then warns that it did.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

    def start(self, task: Task, arguments: dict[str, Any]) -> None:
        worker = self._idle.pop() if self._idle else _Worker()
        try:
            future = worker.pool.submit(_call_here, task.key, task.function, arguments)
        except BrokenProcessPool:  # It died while idle, which costs no task anything.
            worker.close()
            return self.start(task, arguments)
        self._busy[future] = task.key, worker
        return None

    def finished(self, timeout: float) -> dict[str, Outcome]:
        done, _ = wait(self._busy, timeout, FIRST_COMPLETED)
        for _, worker in self._busy.values():
            while worker.line.poll():
                key, *report = worker.line.recv()
                self.progress[key] = tuple(report)
        outcomes = {}
        for future in done:
            key, worker = self._busy.pop(future)
            if error := future.exception():
                worker.close()
                died = isinstance(error, BrokenProcessPool)
                outcomes[key] = Outcome(failure=WORKER_DIED if died else str(error)[:600])
            else:
                self._idle.append(worker)
                outcomes[key] = future.result()
        return outcomes

    def close(self) -> None:
        for worker in [*self._idle, *(worker for _, worker in self._busy.values())]:
            worker.close()


class _Worker:
    def __init__(self) -> None:
        self.line, self._far_end = Pipe()
        self.pool = ProcessPoolExecutor(
            1, initializer=_join, initargs=(self._far_end,), env=_ONE_THREAD
        )

    def close(self) -> None:
        self.pool.shutdown(kill_workers=True)
        self.line.close()
        self._far_end.close()


_line: Any = None


def _join(line: Any) -> None:
    """Keep the line to the runner, and exit as soon as it closes, however the runner ended."""
    global _line
    _line = line

    def watch() -> None:
        with suppress(EOFError, OSError):
            line.recv()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _call_here(key: str, function: str, arguments: dict[str, Any]) -> Outcome:
    return call(function, arguments, lambda done, text: _line.send((key, float(done), text)))
