"""The executor that sends tasks to a Dask cluster. Inputs and outputs travel with the tasks."""

import threading
import time
import uuid
import warnings
from typing import Any

from leaklab.base.errors import InputError
from leaklab.runs.tasks import Task, library_versions, resolve
from leaklab.runs.workers import WORKER_DIED, Outcome, call

# Some generators seed global state, so a worker with several threads still runs one task at a time.
_ALONE = threading.Lock()


class DaskExecutor:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('A scheduler needs the dask extra: pip install ".[dask]"') from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at '{address}'. An address looks like tcp://host:8786."
            ) from None
        self.progress: dict[str, tuple[float, str]] = {}
        self._futures: dict[str, Any] = {}
        self._topic = f"leaklab-{uuid.uuid4().hex}"
        self._client.subscribe_topic(self._topic, self._heard)

    @property
    def slots(self) -> int:
        if self._client.status != "running":
            raise ConnectionError("The connection to the Dask scheduler was lost.")
        return len(self._client.nthreads())

    def start(self, task: Task, arguments: dict[str, Any]) -> None:
        versions = library_versions(("leaklab", "numpy", *task.libraries))
        parcel = _Parcel(self._topic, task.key, task.function, arguments, versions)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._futures[task.key] = self._client.submit(parcel, key=f"{self._topic}-{task.key}")

    def finished(self, timeout: float) -> dict[str, Outcome]:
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
                raise ConnectionError("The Dask scheduler dropped the work.")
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

    def _heard(self, event: tuple[float, list[Any]]) -> None:
        key, done, text = event[1]
        self.progress[key] = done, text


class _Abandoned(BaseException):
    """Ends a task that nobody waits for any more. Dask cannot stop a running thread itself."""


class _Parcel:
    """One call, opaque to Dask, which would otherwise search the arguments for task keys."""

    def __init__(
        self, topic: str, key: str, function: str, arguments: dict[str, Any], versions: Any
    ) -> None:
        self.topic, self.key, self.function = topic, key, function
        self.arguments, self.versions = arguments, versions

    def __call__(self) -> Outcome:
        from distributed import get_worker
        from threadpoolctl import threadpool_limits

        here = library_versions(self.versions)
        for name, wanted in self.versions.items():
            if here[name].partition("+")[0] != wanted.partition("+")[0]:
                return Outcome(failure=f"A Dask worker has {name} {here[name]}, not {wanted}.")
        worker = get_worker()

        def progress(done: float, text: str) -> None:
            state = worker.state.tasks.get(f"{self.topic}-{self.key}")
            if state is None or state.state == "cancelled":
                raise _Abandoned
            worker.log_event(self.topic, [self.key, float(done), text])

        resolve(self.function)  # The limit below only reaches libraries that are loaded.
        try:
            with _ALONE, threadpool_limits(1):
                return call(self.function, self.arguments, progress)
        except _Abandoned:
            return Outcome(failure="Cancelled.")
