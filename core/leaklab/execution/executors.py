"""Where tasks run: on this machine's cores, or on a Dask cluster."""

import io
import logging
import time
import uuid
import warnings
from abc import ABC, abstractmethod
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any

import cloudpickle

from leaklab.data.schema import Table
from leaklab.execution.processes import (
    WORKER_DIED,
    PickledCall,
    Worker,
    release_worker,
    take_worker,
)
from leaklab.execution.tasks import Task, library_versions
from leaklab.execution.worker_main import PROTOCOL, Outcome
from leaklab.utils.messages import InputError

_DASK_LOGGERS = ("distributed", "tornado.application")
_SCHEDULER_LOST = "The connection to the Dask scheduler was lost."


class Executor(ABC):
    """Runs tasks in other processes.

    warm: reuse idle workers from earlier studies, and keep these workers for later ones. That is
        only safe for LeakLab's own code: a plug-in may be edited after a worker has imported it.
    progress: the fraction done and the status text that each task last reported, by task key.
    """

    def __init__(self, warm: bool) -> None:
        self.warm = warm
        self.progress: dict[str, tuple[float, str]] = {}
        self._pickled: dict[Table, bytes] = {}
        self._unsent: dict[str, Outcome] = {}

    def start(self, task: Task, arguments: dict[str, Any]) -> None:
        try:
            call = self._pickle(task.function, arguments)
        except Exception as error:  # A plug-in may hold objects that cannot be pickled.
            reason = f"It cannot be sent to a worker process: {error}"
            self._unsent[task.key] = Outcome(failure=reason[:600])
        else:
            self._submit(task, call)

    def finished(self, timeout: float) -> dict[str, Outcome]:
        """Wait up to `timeout` seconds for a task to end, and return new outcomes by task key."""
        unsent, self._unsent = self._unsent, {}
        return unsent or self._wait(timeout)

    @abstractmethod
    def slots(self) -> int:
        """How many tasks can run at once."""

    @abstractmethod
    def close(self) -> None:
        """Stop at once, abandoning what still runs."""

    @abstractmethod
    def _submit(self, task: Task, call: PickledCall) -> None: ...

    @abstractmethod
    def _wait(self, timeout: float) -> dict[str, Outcome]: ...

    def _pickle(self, function: str, arguments: dict[str, Any]) -> PickledCall:
        """Pickle a call separately from its tables, which are large and shared by many tasks."""
        file, pickled, tables = io.BytesIO(), self._pickled, {}

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, value: Any) -> int | None:
                if not isinstance(value, Table):
                    return None
                if value not in pickled:
                    pickled[value] = cloudpickle.dumps(value, PROTOCOL)
                tables[id(value)] = pickled[value]
                return id(value)

        Pickler(file, PROTOCOL).dump((function, arguments))
        return PickledCall(file.getvalue(), tables)


class LocalExecutor(Executor):
    """Runs tasks on this machine, in up to `workers` processes."""

    def __init__(self, workers: int, *, warm: bool = True) -> None:
        super().__init__(warm)
        self._slots, self._threads = workers, ThreadPoolExecutor(workers)
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._busy: dict[Future[Outcome], tuple[str, Worker]] = {}

    def slots(self) -> int:
        return self._slots

    def _submit(self, task: Task, call: PickledCall) -> None:
        def progress(done: float, text: str) -> None:
            self.progress[task.key] = done, text

        worker = self._worker()
        self._busy[self._threads.submit(worker.run, call, progress)] = task.key, worker

    def _wait(self, timeout: float) -> dict[str, Outcome]:
        outcomes = {}
        for future in wait(self._busy, timeout, FIRST_COMPLETED).done:
            key, worker = self._busy.pop(future)
            self._idle.append(worker)
            outcomes[key] = future.result()
        return outcomes

    def close(self) -> None:
        # Not by `_busy`: Ctrl+C may come after a worker is given a task and before it is listed.
        for worker in self._workers:
            release_worker(worker, self.warm and worker in self._idle)
        self._workers, self._idle, self._busy = [], [], {}
        self._threads.shutdown()

    def _worker(self) -> Worker:
        while self._idle:
            if (worker := self._idle.pop()).alive:
                return worker
            worker.close()
        self._workers.append(take_worker() if self.warm else Worker())
        return self._workers[-1]


class DaskExecutor(Executor):
    """Runs tasks on a Dask cluster. Inputs and outputs travel with them, so no disk is shared."""

    def __init__(self, address: str, *, warm: bool = True) -> None:
        super().__init__(warm)
        try:
            from distributed import Client
        except ImportError:
            raise InputError('A scheduler needs the dask extra: pip install ".[dask]"') from None
        # Silence Dask, which logs many tracebacks when the scheduler is lost. We report that once.
        names = [name for name in logging.root.manager.loggerDict if name.startswith(_DASK_LOGGERS)]
        self._log_levels = {log: log.level for log in map(logging.getLogger, names)}
        for log in self._log_levels:
            log.setLevel(logging.CRITICAL + 1)
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            self._restore_logging()
            raise InputError(
                f"No Dask scheduler answers at '{address}'. An address looks like tcp://host:8786."
            ) from None
        self._futures: dict[str, Any] = {}
        self._topic = f"leaklab-{uuid.uuid4().hex}"
        self._client.subscribe_topic(self._topic, self._note_progress)

    def slots(self) -> int:
        with suppress(OSError, CancelledError):
            if self._client.status == "running":
                return len(self._client.nthreads())
        raise ConnectionError(_SCHEDULER_LOST)

    def _submit(self, task: Task, call: PickledCall) -> None:
        versions = library_versions(("leaklab", "numpy", *task.libraries))
        # As a partial, because Dask would search separate arguments for its own keys and futures.
        run = partial(_run_on_dask_worker, call, self._topic, task.key, versions, self.warm)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._futures[task.key] = self._client.submit(run, key=f"{self._topic}-{task.key}")

    def _wait(self, timeout: float) -> dict[str, Outcome]:
        from distributed import KilledWorker

        deadline = time.monotonic() + timeout
        while not (done := [key for key, future in self._futures.items() if future.done()]):
            if time.monotonic() > deadline:
                break
            time.sleep(0.02)
        outcomes = {}
        for key in done:
            future = self._futures[key]
            if future.cancelled():
                raise ConnectionError(_SCHEDULER_LOST)
            try:
                outcomes[key] = future.result(timeout=60)
            except TimeoutError:  # Its worker died holding the output, and Dask is redoing it.
                continue
            except KilledWorker:
                outcomes[key] = Outcome(failure=WORKER_DIED)
            except Exception as error:
                outcomes[key] = Outcome(failure=f"A Dask worker could not run it: {error}"[:600])
            self._futures.pop(key).release()
        return outcomes

    def close(self) -> None:
        self._client.close()
        self._restore_logging()

    def _restore_logging(self) -> None:
        for log, level in self._log_levels.items():
            log.setLevel(level)

    def _note_progress(self, event: tuple[float, list[Any]]) -> None:
        key, done, text = event[1]
        self.progress[key] = done, text


def _run_on_dask_worker(
    call: PickledCall, topic: str, key: str, versions: dict[str, str], warm: bool
) -> Outcome:
    """Run a call in a child process of the Dask worker, so that it can be killed.

    Dask itself cannot stop a running thread, and some training code never checks for cancellation.
    Unless `warm`, the child process serves only this run's tasks.
    """
    from distributed import get_worker

    here = library_versions(versions)
    for name, wanted in versions.items():
        if here[name].partition("+")[0] != wanted.partition("+")[0]:
            return Outcome(failure=f"A Dask worker has {name} {here[name]}, not {wanted}.")
    host, child = get_worker(), take_worker("" if warm else topic)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(child.run, call, lambda *now: host.log_event(topic, [key, *now]))
        while not wait([running], timeout=0.2).done:
            state = host.state.tasks.get(f"{topic}-{key}")
            if state is None or state.state == "cancelled":
                child.close()
    release_worker(child)
    return running.result()
