"""A job's own process, which outlives the page, the tab and the dashboard that asked for it."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from leaklab.base.home import Home
from leaklab.store.jobs import Job


def launch(job: Job) -> None:
    """Start the job's process, and return once it holds the job's lock."""
    home = job.home
    place = [str(home.kept), str(home.disposable), "classroom" * home.classroom, job.id]
    with (job.folder / "log.txt").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *place],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    if process.stdout:
        with process.stdout:
            process.stdout.readline()
    threading.Thread(target=process.wait, daemon=True).start()


def _main(kept: str, disposable: str, classroom: str, name: str) -> None:
    job = Job(Home(Path(kept), Path(disposable), bool(classroom)), name)
    with job.lock():
        print("locked", flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        if hasattr(os, "nice"):
            os.nice(5)  # Pages stay quick while every core computes.
        from leaklab.store.runner import run_job

        run_job(job)


if __name__ == "__main__":
    _main(*sys.argv[1:])
