"""The background process that runs jobs, and keeps going if the tab or the dashboard is closed.

The dashboard sends it one line for each job. It answers "locked" once it holds the job's lock, and
"idle" when the job has ended. Then it waits for the next job with its imports done (it stays
"warm"). It imports nothing heavy until it has answered, so that the dashboard never waits for
imports.
"""

import gc
import json
import os
import subprocess
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from filelock import BaseFileLock

from leaklab.execution import processes
from leaklab.execution.processes import FOR_SCORING, WarmPool, start_workers
from leaklab.execution.worker_main import private_streams
from leaklab.storage.jobs import Job, liveness_lock
from leaklab.utils.files import private_file, private_folder
from leaklab.utils.paths import StoragePaths

_LOG = "leaklab-runner.log"
_Request = StoragePaths | tuple[Job, BaseFileLock] | None
"""A request to the process: storage paths to warm up for, a locked job to run, or None to exit."""
_idle: WarmPool["_Runner"] = WarmPool()
_busy: set["_Runner"] = set()


class _Runner:
    """The dashboard's handle on one background process."""

    def __init__(self, paths: StoragePaths) -> None:
        self.paths, self.context = paths, _context(paths)
        with private_file(private_folder(paths.jobs) / _LOG, "ab" if _busy else "wb") as log:
            self.process: Any = subprocess.Popen(
                processes.python_command(__name__),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Detach from the terminal, with a new session or, on Windows, its own console.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def send(self, job: str | None) -> None:
        paths = self.paths
        line = json.dumps([str(paths.kept), str(paths.disposable), paths.classroom, job])
        with suppress(OSError):  # If the process has died, `answers` will notice.
            self.process.stdin.write(line.encode() + b"\n")
            self.process.stdin.flush()

    def answers(self, word: bytes) -> bool:
        """Wait for the process's next answer, and return whether it is `word`.

        Any other answer means that the process has died, so it is closed.
        """
        if self.process.stdout.readline().strip() != word:
            self.close()
        return not self.process.stdout.closed

    def close(self) -> None:
        with suppress(OSError):
            self.process.stdin.close()
        self.process.stdout.close()
        threading.Thread(target=self.process.wait, daemon=True).start()


def launch(job: Job) -> None:
    """Hand the job to a background process, and return once that process holds the job's lock."""
    reusable = not job.request["plug_ins"]  # A plug-in may be edited between two jobs.
    for warm in (reusable, False):  # A warm process may have died a moment ago.
        runner = (_idle.take(_context(job.paths)) if warm else None) or _Runner(job.paths)
        runner.send(job.id)
        if runner.answers(b"locked"):
            _busy.add(runner)
            threading.Thread(target=_await_end, args=(runner, reusable), daemon=True).start()
            return
    job.write_report("failed", reason=f"The background process did not start. See jobs/{_LOG}.")


def warm_up(paths: StoragePaths) -> None:
    """Start a background process ahead of the next job, unless there already is one."""
    with _idle.lock:
        if not (_busy or _idle.processes):
            runner = _Runner(paths)
            runner.send(None)
            _idle.keep(runner)


def retire() -> None:
    """End the warm process, if there is one."""
    _idle.close()


def _context(paths: StoragePaths) -> object:
    return paths, processes.inherited_context()


def _await_end(runner: _Runner, reusable: bool) -> None:
    idle = runner.answers(b"idle")
    with _idle.lock:
        if idle and reusable:
            retire()  # One warm process is enough, because jobs run one at a time.
            _idle.keep(runner)
        else:
            runner.close()
        _busy.discard(runner)


def serve() -> None:
    """The main function of the background process."""
    if hasattr(os, "nice"):
        os.nice(5)  # Pages stay quick while every core computes.
    gc.set_threshold(50_000)
    requests, answers = private_streams()
    waiting: SimpleQueue[_Request] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, answers, waiting), daemon=True).start()
    while request := waiting.get():
        if isinstance(request, StoragePaths):
            start_workers(FOR_SCORING)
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
        _answer(answers, b"idle")
    processes.IDLE_WORKERS.close()
    os._exit(0)


def _listen(requests: IO[bytes], answers: IO[bytes], waiting: SimpleQueue[_Request]) -> None:
    try:
        for line in requests:
            kept, disposable, classroom, name = json.loads(line)
            paths = StoragePaths(Path(kept), Path(disposable), classroom)
            if name is None:
                waiting.put(paths)
                continue
            job = Job(paths, name)
            (lock := job.lock()).acquire()
            _answer(answers, b"locked")
            waiting.put((job, lock))
    finally:
        waiting.put(None)


def _run(job: Job) -> None:
    with liveness_lock(job.paths):
        first, request = not job.ahead(), job.request
    if first and not request["scheduler"] and not request["plug_ins"]:
        start_workers(FOR_SCORING if request["kind"] == "study" else ())
    from leaklab.storage.runner import run_job

    run_job(job, watched=True)


def _answer(answers: IO[bytes], word: bytes) -> None:
    with suppress(OSError):  # The dashboard has gone.
        os.write(answers.fileno(), word + b"\n")
