"""Timing a command, watching its memory, and printing a line."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def python(*arguments: object) -> tuple[float, float, str]:
    """Wall seconds, the peak megabytes of its largest process, and what it printed."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | ONE_THREAD)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, *(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak / 1e6, process.stdout.read()


def report(what: str, measured: str, target: str = "") -> None:
    print(f"  {what:<44}{measured:<46}{target and 'target: ' + target}", flush=True)
