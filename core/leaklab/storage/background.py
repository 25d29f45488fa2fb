"""The process that runs a job, and outlives the page, the tab and the dashboard that asked for it.

Afterwards it stays warm for that dashboard's next job, until it is idle too long or orphaned.
"""

import json
import subprocess
import threading
from contextlib import suppress
from typing import Any

from leaklab.execution import processes
from leaklab.storage.jobs import Job
from leaklab.utils.files import private_file, private_folder
from leaklab.utils.paths import StoragePaths

_spare: "_Runner | None" = None
_changing = threading.RLock()
_busy: set["_Runner"] = set()


class _Runner:
    """The dashboard's end of `background_main`."""

    def __init__(self, paths: StoragePaths) -> None:
        self.place = paths, processes.surroundings()
        self.timer: threading.Timer | None = None
        with private_file(private_folder(paths.jobs) / "log.txt", "ab" if _busy else "wb") as log:
            self.process: Any = subprocess.Popen(
                processes.python_command("leaklab.storage.background_main"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Out of the terminal's reach: a session of its own, or on Windows a console.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def tell(self, job: str | None) -> None:
        paths = self.place[0]
        line = json.dumps([str(paths.kept), str(paths.disposable), paths.classroom, job])
        with suppress(OSError):  # Its death shows when its answer is read.
            self.process.stdin.write(line.encode() + b"\n")
            self.process.stdin.flush()

    def said(self, word: bytes) -> bool:
        return bool(self.process.stdout.readline().strip() == word)

    def dismiss(self) -> None:
        with suppress(OSError):
            self.process.stdin.close()
        self.process.stdout.close()
        threading.Thread(target=self.process.wait, daemon=True).start()


def launch(job: Job) -> None:
    """Hand the job to a process, and return once that holds the job's lock."""
    reusable = not job.request["plug_ins"]  # A plug-in may be edited between two jobs.
    runner = _take_spare(job.paths) if reusable else None
    if runner is None or not _accepts(runner, job):
        runner = _Runner(job.paths)
        if not _accepts(runner, job):
            return
    _busy.add(runner)
    threading.Thread(target=_afterwards, args=(runner, reusable), daemon=True).start()


def warm_up(paths: StoragePaths) -> None:
    """Start a warm process, unless there is one. It costs nothing to ask again."""
    with _changing:
        if not (_busy or _spare):
            runner = _Runner(paths)
            runner.tell(None)
            _keep(runner)


def retire() -> None:
    """End the warm process, if there is one."""
    _take_spare(None)


def _accepts(runner: _Runner, job: Job) -> bool:
    runner.tell(job.id)
    if runner.said(b"locked"):
        return True
    runner.dismiss()
    return False


def _afterwards(runner: _Runner, reusable: bool) -> None:
    idle = runner.said(b"idle")
    with _changing:
        _busy.discard(runner)
        if idle and reusable:
            _keep(runner)
        else:
            runner.dismiss()


def _keep(runner: _Runner) -> None:
    global _spare
    retire()
    _spare, runner.timer = runner, threading.Timer(processes.IDLE_SECONDS, retire)
    runner.timer.daemon = True
    runner.timer.start()


def _take_spare(paths: StoragePaths | None) -> _Runner | None:
    """The warm process if it suits `paths`. One that does not is ended."""
    global _spare
    with _changing:
        runner, _spare = _spare, None
    if runner is None:
        return None
    if runner.timer:
        runner.timer.cancel()
    if runner.place == (paths, processes.surroundings()) and runner.process.poll() is None:
        return runner
    runner.dismiss()
    return None
