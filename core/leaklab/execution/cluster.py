"""The executor that sends tasks to a Dask cluster. Inputs and outputs travel with the tasks."""

import time
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from leaklab.execution.executors import Packer, unsendable
from leaklab.execution.processes import WORKER_DIED, Worker, keep_warm, take_worker
from leaklab.execution.tasks import Task, library_versions
from leaklab.execution.worker_main import Outcome
from leaklab.utils.errors import InputError


class DaskExecutor:
    """`warm` is as for a `LocalExecutor`."""

    def __init__(self, address: str, *, warm: bool = True) -> None:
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
        self._unsent: dict[str, Outcome] = {}
        self._warm, self._packer = warm, Packer()
        self._topic = f"leaklab-{uuid.uuid4().hex}"
        self._client.subscribe_topic(self._topic, self._heard)

    @property
    def slots(self) -> int:
        if self._client.status != "running":
            raise ConnectionError("The connection to the Dask scheduler was lost.")
        return len(self._client.nthreads())

    def start(self, task: Task, arguments: dict[str, Any]) -> None:
        try:
            packed = self._packer.pack(task.function, arguments)
        except Exception as error:  # A plug-in may hold anything.
            self._unsent[task.key] = unsendable(error)
            return
        parcel = _Parcel(self._topic, task, packed, self._warm)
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
        outcomes, self._unsent = self._unsent, {}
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


class _Parcel:
    """One packed call. A Dask worker hands it to a process of its own, which it can end.

    Dask itself cannot stop a running thread, and some training never looks up from its work.
    """

    def __init__(
        self, topic: str, task: Task, packed: tuple[bytes, dict[int, bytes]], warm: bool
    ) -> None:
        self.topic, self.key, self.packed, self.warm = topic, task.key, packed, warm
        self.versions = library_versions(("leaklab", "numpy", *task.libraries))

    def __call__(self) -> Outcome:
        from distributed import get_worker

        here = library_versions(self.versions)
        for name, wanted in self.versions.items():
            if here[name].partition("+")[0] != wanted.partition("+")[0]:
                return Outcome(failure=f"A Dask worker has {name} {here[name]}, not {wanted}.")
        host, process = get_worker(), take_worker() if self.warm else Worker()

        def progress(done: float, text: str) -> None:
            host.log_event(self.topic, [self.key, done, text])

        with ThreadPoolExecutor(1) as line:
            running = line.submit(process.run, *self.packed, progress)
            while not wait([running], timeout=0.2).done:
                state = host.state.tasks.get(f"{self.topic}-{self.key}")
                if state is None or state.state == "cancelled":
                    process.close()
        if self.warm and process.alive:
            keep_warm(process)
        else:
            process.close()
        return running.result()
