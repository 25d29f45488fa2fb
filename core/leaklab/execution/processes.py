"""Starting child processes, and keeping idle ones for reuse. This module imports nothing heavy."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import psutil

from leaklab.execution.worker_main import PROTOCOL, Outcome

IDLE_SECONDS = 300.0
"""How long an idle process is kept "warm", that is, with its imports done, for the next study."""
WORKER_DIED = "Its worker process was killed, perhaps for lack of memory."
FOR_SCORING = ("leaklab.study.steps", "leaklab.models.forest.preload")
"""Modules that workers import early, because the first tasks would wait for them."""
FOR_DRAWING = ("leaklab.plots.paper", "matplotlib.backends.backend_pdf")
_MAX_STARTED_EARLY = 4
_MAX_IDLE_BYTES = 700 * 1024**2
# One thread each: cores are never oversubscribed, and sums add up in the same order everywhere.
_THREADED = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")
_ONE_THREAD = dict.fromkeys(
    [
        *(f"{name}_NUM_THREADS" for name in _THREADED),
        "VECLIB_MAXIMUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ],
    "1",
)
# glibc's allocator then reuses freed arrays instead of mapping new pages, which saves about 5%.
_REUSE_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_TOP_PAD_": str(16 << 20),
}


@cache
def memory_limit() -> int:
    """Bytes of memory, within a container's limit if there is one."""
    limit = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


def worker_count(asked: int | None, bytes_each: int) -> int:
    """How many workers to start: `asked`, or else one per core, but no more than fit in memory."""
    return max(1, min(asked or _cores(), int(0.8 * memory_limit()) // max(bytes_each, 1)))


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(min(cpu_count(), psutil.cpu_count(logical=False) or os.cpu_count() or 1))


def inherited_context() -> object:
    """The state that a child process inherits. An idle child is reused only if it matches."""
    own = {name: value for name, value in os.environ.items() if name.startswith("LEAKLAB_")}
    return os.getpid(), os.path.realpath("."), list(sys.path), own


class ChildProcess:
    """A Python process with this `sys.path` that runs `module.serve()`, using a `ParentPipe`.

    `context` says what it may be reused for; see `WarmPool.take`. `options` go to `Popen`.
    """

    def __init__(self, module: str, context: object, **options: Any) -> None:
        code = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import serve; serve()"
        self.context = context
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", code, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **options,
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def send(self, message: object) -> None:
        with suppress(OSError, ValueError):  # If the process has died, `receive` will notice.
            pickle.dump(message, self.process.stdin, PROTOCOL)
            self.process.stdin.flush()

    def receive(self) -> Any:
        """Wait for the process's next message. Returns None if it has died."""
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return None

    def close(self) -> None:
        """Close the pipes, which tells the process to exit. This does not wait for it."""
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                pipe.close()
        if self.alive:
            threading.Thread(target=self.process.wait, daemon=True).start()


class PickledCall(NamedTuple):
    """A task's function and arguments, and separately the tables that they refer to, by id."""

    call: bytes
    tables: dict[int, bytes]


class Worker(ChildProcess):
    """One process that runs one task at a time, so that its death fails that task only."""

    def __init__(self, context: object = None) -> None:
        environment = _REUSE_MEMORY | os.environ | _ONE_THREAD
        super().__init__("leaklab.execution.worker_main", context, env=environment)
        self._tables: set[int] = set()

    @property
    def memory(self) -> int:
        try:
            return int(psutil.Process(self.process.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def run(self, pickled: PickledCall, progress: Callable[[float, str], object]) -> Outcome:
        """Send a call and wait for its outcome. A worker gets each table only once."""
        new_tables = {k: table for k, table in pickled.tables.items() if k not in self._tables}
        self.send(("call", (pickled.call, new_tables)))
        self._tables |= new_tables.keys()
        while message := self.receive():
            if isinstance(message, Outcome):
                return message
            progress(*message)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=2)
        self.close()
        return Outcome(failure=_cause_of_death(self.process.returncode))

    def forget(self) -> None:
        """Drop the tables of the study that has ended."""
        self._tables.clear()
        self.send(("forget", None))

    def close(self) -> None:
        """Kill the worker at once, with any process that its task started."""
        children = []
        if self.alive:
            with suppress(psutil.Error):
                children = psutil.Process(self.process.pid).children(recursive=True)
        for process in (self.process, *children):
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()
        super().close()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"Its worker process ended with exit status {status} instead of returning a result."
    if -status == signal.SIGKILL:
        return WORKER_DIED
    return f"Its worker process was ended by a signal: {signal.strsignal(-status)}."


P = TypeVar("P", bound=ChildProcess)


class WarmPool(Generic[P]):
    """Idle processes that have done their imports. Each is closed after `IDLE_SECONDS`."""

    def __init__(self) -> None:
        self.processes: dict[P, threading.Timer] = {}
        self.lock = threading.RLock()
        atexit.register(self.close)
        if hasattr(os, "register_at_fork"):  # A fork must not talk to its parent's processes.
            os.register_at_fork(after_in_child=self.processes.clear)

    def take(self, context: object) -> P | None:
        """Take an idle process that was started in this context, or return None.

        Dead processes, and those from another context, are closed as they are met.
        """
        with self.lock:
            for process in list(self.processes):
                if process.alive and process.context == context:
                    self.processes.pop(process).cancel()
                    return process
                self._close(process)
        return None

    def keep(self, process: P) -> None:
        timer = threading.Timer(IDLE_SECONDS, self._close, [process])
        timer.daemon = True
        with self.lock:
            self.processes[process] = timer
            timer.start()

    def close(self) -> None:
        for process in list(self.processes):
            self._close(process)

    def _close(self, process: P) -> None:
        with self.lock:
            if timer := self.processes.pop(process, None):
                timer.cancel()
                process.close()


IDLE_WORKERS: WarmPool[Worker] = WarmPool()


def take_worker(group: str = "") -> Worker:
    """Take an idle worker that has served only this `group` of tasks, or else start a new one."""
    context = inherited_context(), group
    return IDLE_WORKERS.take(context) or Worker(context)


def release_worker(worker: Worker, warm: bool = True) -> None:
    """Keep the worker for a later study if `warm` and it uses little memory. Otherwise end it."""
    if warm and worker.alive and worker.memory <= _MAX_IDLE_BYTES:
        worker.forget()
        IDLE_WORKERS.keep(worker)
    else:
        worker.close()


def start_workers(modules: Iterable[str], cores_in_use: int = 0) -> None:
    """Start workers that import `modules` on the other cores, while the caller plans."""
    count = min(worker_count(None, 0) - cores_in_use, _MAX_STARTED_EARLY)
    for worker in [take_worker() for _ in range(count)]:
        worker.send(("import", list(modules)))
        release_worker(worker)


@contextmanager
def clean_exit_on_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP run the block's clean-up, and only then end the process.

    A signal that the program already handles or ignores, as under `nohup`, is left alone.
    """
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not interrupt the clean-up.
            raise SystemExit(128 + number)

    numbers = [one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP")]
    in_main_thread = threading.current_thread() is threading.main_thread()
    free = [one for one in numbers if in_main_thread and signal.getsignal(one) == signal.SIG_DFL]
    try:
        for number in free:
            signal.signal(number, stop)
        yield
    finally:
        for number in free:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
