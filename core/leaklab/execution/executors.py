"""Where tasks run: what an executor offers, and the one on this machine's cores."""

import io
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Protocol

import cloudpickle

from leaklab.data.schema import Table
from leaklab.execution.processes import Worker, keep_warm, take_worker
from leaklab.execution.tasks import Task
from leaklab.execution.worker_main import PROTOCOL, Outcome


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


class Packer:
    """Pickles calls apart from their tables, which are large and the same in task after task."""

    def __init__(self) -> None:
        self._pickled: dict[Table, bytes] = {}

    def pack(self, function: str, arguments: dict[str, Any]) -> tuple[bytes, dict[int, bytes]]:
        """The call, and the tables that it refers to by number."""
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
        return file.getvalue(), tables


def unsendable(error: Exception) -> Outcome:
    return Outcome(failure=f"It cannot be sent to a worker process: {error}"[:600])


class LocalExecutor:
    """A worker process for each slot.

    warm: take workers that earlier studies left, and leave these for later ones. That is only
        safe for LeakLab's own code: a plug-in may be edited while a worker still holds it.
    """

    def __init__(self, slots: int, *, warm: bool = True) -> None:
        self.slots, self._warm = slots, warm
        self.progress: dict[str, tuple[float, str]] = {}
        self._idle: list[Worker] = []
        self._busy: dict[Future[Outcome], tuple[str, Worker]] = {}
        self._lines, self._packer = ThreadPoolExecutor(slots), Packer()

    def start(self, task: Task, arguments: dict[str, Any]) -> None:
        def progress(done: float, text: str) -> None:
            self.progress[task.key] = done, text

        worker = self._worker()
        try:
            call, tables = self._packer.pack(task.function, arguments)
        except Exception as error:  # A plug-in may hold anything.
            future = self._lines.submit(unsendable, error)
        else:
            future = self._lines.submit(worker.run, call, tables, progress)
        self._busy[future] = task.key, worker

    def finished(self, timeout: float) -> dict[str, Outcome]:
        outcomes = {}
        for future in wait(self._busy, timeout, FIRST_COMPLETED).done:
            key, worker = self._busy.pop(future)
            self._idle.append(worker)
            outcomes[key] = future.result()
        return outcomes

    def close(self) -> None:
        for _, worker in self._busy.values():
            worker.close()
        for worker in self._idle:
            if self._warm and worker.alive:
                keep_warm(worker)
            else:
                worker.close()
        self._idle, self._busy = [], {}
        self._lines.shutdown()

    def _worker(self) -> Worker:
        while self._idle:
            if (worker := self._idle.pop()).alive:
                return worker
            worker.close()
        return take_worker() if self._warm else Worker()
