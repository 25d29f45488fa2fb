"""Starting worker processes, and keeping idle ones warm. This module imports nothing heavy."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from leaklab.execution.worker_main import PROTOCOL, Outcome


@cache
def memory_limit() -> int:
    """Bytes of memory, within a container's limit if there is one."""
    limit = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


def worker_count(asked: int | None, bytes_each: int) -> int:
    """One worker for each core unless `asked`, and no more than fit in memory together."""
    return max(1, min(asked or _cores(), int(0.8 * memory_limit()) // max(bytes_each, 1)))


@cache
def _cores() -> int:
    import joblib

    return int(min(joblib.cpu_count(), psutil.cpu_count(logical=False) or os.cpu_count() or 1))


IDLE_SECONDS = 300.0
"""How long a warm process waits for the next study."""
WORKER_DIED = "Its worker process was killed, perhaps for lack of memory."
_MAX_IDLE_BYTES = 700 * 1024**2
# One thread each: cores are never oversubscribed, and sums add up in the same order everywhere.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)


def python_command(module: str) -> list[str]:
    """A Python process that finds modules where this one does, and calls the module's `serve`."""
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import serve; serve()"
    return [sys.executable, "-c", code, *map(str, sys.path)]


def surroundings() -> object:
    """What a child inherits. A warm one is used again only while that stays the same."""
    own = {name: value for name, value in os.environ.items() if name.startswith("LEAKLAB_")}
    return os.getpid(), os.path.realpath("."), list(sys.path), own


class Worker:
    """One process that runs one task at a time, so that its death fails that task only."""

    def __init__(self) -> None:
        self.surroundings = surroundings()
        self._tables: set[int] = set()
        self._process: Any = subprocess.Popen(
            python_command("leaklab.execution.worker_main"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory(self) -> int:
        try:
            return int(psutil.Process(self._process.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def run(
        self, call: bytes, tables: Mapping[int, bytes], progress: Callable[[float, str], object]
    ) -> Outcome:
        """Wait for the outcome of a packed call. Each of its tables travels only once."""
        self._tell(
            "call", (call, {k: table for k, table in tables.items() if k not in self._tables})
        )
        self._tables |= tables.keys()
        try:
            while not isinstance(message := pickle.load(self._process.stdout), Outcome):
                progress(*message)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=2)
            self.close()
            return Outcome(failure=_cause_of_death(self._process.returncode))
        return message

    def preload(self, modules: Iterable[str]) -> None:
        self._tell("import", list(modules))

    def forget(self) -> None:
        """Drop the tables of the study that has ended."""
        self._tables.clear()
        self._tell("forget", None)

    def close(self) -> None:
        """End it at once, with any process that its task started."""
        if self.alive:
            with suppress(psutil.Error):
                children = psutil.Process(self._process.pid).children(recursive=True)
                self._process.kill()
                for child in children:
                    with suppress(psutil.Error):
                        child.kill()
            self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()

    def _tell(self, what: str, content: object) -> None:
        with suppress(OSError, ValueError):  # A death shows when the answer is read.
            pickle.dump((what, content), self._process.stdin, PROTOCOL)
            self._process.stdin.flush()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"Its worker process ended with exit status {status} instead of returning a result."
    if -status == signal.SIGKILL:
        return WORKER_DIED
    return f"Its worker process was ended by a signal: {signal.strsignal(-status)}."


_warm: dict[Worker, threading.Timer] = {}
_changing = threading.RLock()


def take_worker() -> Worker:
    """A warm worker if there is one, and otherwise a new one."""
    with _changing:
        for worker in list(_warm):
            if worker.alive and worker.surroundings == surroundings():
                _warm.pop(worker).cancel()
                return worker
            _retire(worker)
    return Worker()


def keep_warm(worker: Worker) -> None:
    if worker.memory > _MAX_IDLE_BYTES:
        return worker.close()
    worker.forget()
    timer = threading.Timer(IDLE_SECONDS, _retire, [worker])
    timer.daemon = True
    with _changing:
        _warm[worker] = timer
    return timer.start()


def warm_up(count: int, modules: Iterable[str] = ()) -> None:
    """Have this many workers start, and import `modules`, ahead of their first task."""
    for worker in [take_worker() for _ in range(count)]:
        keep_warm(worker)
        worker.preload(modules)


@atexit.register
def retire_all() -> None:
    for worker in list(_warm):
        _retire(worker)


def _retire(worker: Worker) -> None:
    with _changing:
        if timer := _warm.pop(worker, None):
            timer.cancel()
            worker.close()


if hasattr(os, "register_at_fork"):  # A fork of the owner must not talk to the owner's workers.
    os.register_at_fork(after_in_child=_warm.clear)


_MAX_AHEAD = 4
_ALWAYS_NEEDED = ("leaklab.data.schema", "leaklab.metrics.statistics")
SLOW_TO_LOAD = ("leaklab.models.forest.preload", "sklearn.tree")
"""What a study's first tasks would otherwise wait for."""


def start_workers(modules: Iterable[str] = (), cores_in_use: int = 0) -> None:
    """They import `modules` on the other cores, while the caller imports and plans."""
    count = min(worker_count(None, 0) - cores_in_use, _MAX_AHEAD)
    warm_up(count, [*_ALWAYS_NEEDED, *modules])
