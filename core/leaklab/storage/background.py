"""The background process that runs jobs, and keeps going if the tab or the dashboard is closed.

The dashboard sends it each `Job`. It answers "locked" once it holds the job's lock, and "idle" when
the job has ended. Then it waits for the next job with its imports done (it stays "warm"). It
imports nothing heavy until it has answered, so that the dashboard never waits for imports.
"""

import gc
import os
import subprocess
import threading
import traceback
from queue import SimpleQueue

from filelock import BaseFileLock

from leaklab.execution.processes import (
    FOR_SCORING,
    IDLE_WORKERS,
    ChildProcess,
    WarmPool,
    inherited_context,
    start_workers,
)
from leaklab.execution.worker_main import ParentPipe
from leaklab.storage.jobs import Job, liveness_lock
from leaklab.utils.files import private_file, private_folder
from leaklab.utils.paths import StoragePaths

_LOG = "leaklab-runner.log"
_idle: WarmPool[ChildProcess] = WarmPool()
_busy: set[ChildProcess] = set()


def launch(job: Job) -> None:
    """Hand the job to a background process, and return once that process holds the job's lock."""
    reusable = not job.request["plug_ins"]  # A plug-in may be edited between two jobs.
    for warm in (reusable, False):  # A warm process may have died a moment ago.
        runner = (_idle.take(_context(job.paths)) if warm else None) or _start(job.paths)
        runner.send(job)
        if runner.receive() == "locked":
            _busy.add(runner)
            threading.Thread(target=_await_end, args=(runner, reusable), daemon=True).start()
            return
        runner.close()
    job.write_report("failed", reason=f"The background process did not start. See jobs/{_LOG}.")


def warm_up(paths: StoragePaths) -> None:
    """Start a background process ahead of the next job, unless there already is one."""
    with _idle.lock:
        if not (_busy or _idle.processes):
            runner = _start(paths)
            runner.send(paths)
            _idle.keep(runner)


def retire() -> None:
    """End the warm process, if there is one."""
    _idle.close()


def _context(paths: StoragePaths) -> object:
    return paths, inherited_context()


def _start(paths: StoragePaths) -> ChildProcess:
    with private_file(private_folder(paths.jobs) / _LOG, "ab" if _busy else "wb") as log:
        return ChildProcess(
            __name__,
            _context(paths),
            stderr=log,
            # Detach from the terminal, with a new session or, on Windows, its own console.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def _await_end(runner: ChildProcess, reusable: bool) -> None:
    idle = runner.receive() == "idle"
    with _idle.lock:
        if idle and reusable:
            retire()  # One warm process is enough, because jobs run one at a time.
            _idle.keep(runner)
        else:
            runner.close()
        _busy.discard(runner)


def serve() -> None:
    """The main function of the background process. If the dashboard goes, it ends its job first."""
    if hasattr(os, "nice"):
        os.nice(5)  # Pages stay quick while every core computes.
    gc.set_threshold(50_000)
    dashboard = ParentPipe()
    # Paths to warm up for, a job with its lock held, or None to exit.
    requests: SimpleQueue[StoragePaths | tuple[Job, BaseFileLock] | None] = SimpleQueue()

    def accept(request: StoragePaths | Job) -> None:
        """Lock a job and answer at once, even if the main thread is still warming up."""
        if isinstance(request, Job):
            (lock := request.lock()).acquire()
            dashboard.send("locked")
            requests.put((request, lock))
        else:
            requests.put(request)

    dashboard.listen(accept, on_close=lambda: requests.put(None))
    while request := requests.get():
        if isinstance(request, StoragePaths):
            start_workers(FOR_SCORING)
            from leaklab.storage.runner import preload

            preload(request)
        else:
            _run(*request)
            dashboard.send("idle")
    IDLE_WORKERS.close()
    os._exit(0)


def _run(job: Job, lock: BaseFileLock) -> None:
    try:
        with liveness_lock(job.paths):
            first, request = not job.ahead(), job.request
        if first and not request["scheduler"] and not request["plug_ins"]:
            start_workers(FOR_SCORING if request["kind"] == "study" else ())
        from leaklab.storage.runner import run_job

        run_job(job, watched=True)
    except Exception:  # The job's report has the reason.
        traceback.print_exc()
    finally:
        lock.release()
