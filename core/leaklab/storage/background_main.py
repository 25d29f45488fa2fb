"""Inside a background process: take each job's lock at once, and run one job after another."""

import gc
import json
import os
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from filelock import BaseFileLock

from leaklab.execution import processes
from leaklab.execution.processes import SLOW_TO_LOAD, start_workers
from leaklab.execution.worker_main import private_streams
from leaklab.storage.jobs import Job, gate
from leaklab.utils.paths import StoragePaths

_Request = StoragePaths | tuple[Job, BaseFileLock] | None
"""A home to get ready for, a locked job, or None once the dashboard has let go."""


def serve() -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # Pages stay quick while every core computes.
    gc.set_threshold(50_000)
    requests, answers = private_streams()
    waiting: SimpleQueue[_Request] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, answers, waiting), daemon=True).start()
    while request := waiting.get():
        if isinstance(request, StoragePaths):
            start_workers(SLOW_TO_LOAD)
            from leaklab.storage.runner import prepare

            prepare(request)
            continue
        job, lock = request
        try:
            _run(job)
        except Exception:  # The job's report has the reason.
            traceback.print_exc()
        finally:
            lock.release()
        _say(answers, b"idle")
    processes.retire_all()
    os._exit(0)


def _listen(requests: IO[bytes], answers: IO[bytes], waiting: SimpleQueue[_Request]) -> None:
    """A thread of its own, so that the dashboard never waits for imports."""
    try:
        for line in requests:
            kept, disposable, classroom, name = json.loads(line)
            paths = StoragePaths(Path(kept), Path(disposable), classroom)
            if name is None:
                waiting.put(paths)
                continue
            job = Job(paths, name)
            (lock := job.lock()).acquire()
            _say(answers, b"locked")
            waiting.put((job, lock))
    finally:
        waiting.put(None)


def _run(job: Job) -> None:
    with gate(job.paths):
        first, request = not job.ahead(), job.request
    if first and not request["scheduler"] and not request["plug_ins"]:
        start_workers(SLOW_TO_LOAD if request["kind"] == "study" else ())
    from leaklab.storage.runner import run_job

    run_job(job, watched=True)


def _say(answers: IO[bytes], word: bytes) -> None:
    with suppress(OSError):  # The dashboard has gone.
        os.write(answers.fileno(), word + b"\n")
