"""Timing a command, watching its memory, and printing a line."""

import compileall
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import psutil

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "9bd4026"
SECOND_RELEASE = "62a82ca"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def first_release(commit: str = FIRST_RELEASE) -> Iterator[Path]:
    """A copy of an earlier release's source, from this repository's history."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", "--format=zip", commit], cwd=ROOT)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        compileall.compile_dir(folder, quiet=1)
        yield Path(folder)


def python(
    *arguments: object, source: Path = ROOT, allowed: tuple[int, ...] = (0,)
) -> tuple[float, float, str]:
    """Wall seconds, the peak megabytes of its largest process, and what it printed.

    It imports the LeakLab of the checkout `source`. Its exit status must be `allowed`.
    """
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(source / "core")}
    process = psutil.Popen(command, stdout=PIPE, stderr=PIPE, text=True, env=environment)
    while True:
        with suppress(subprocess.TimeoutExpired):
            printed, errors = process.communicate(timeout=0.2)
            break
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, *(member.memory_info().rss for member in family))
    if process.returncode not in allowed:
        raise RuntimeError(f"{command} failed:\n{errors}")
    return time.perf_counter() - start, peak / 1e6, printed


def cold_study(*flags: object, source: Path = ROOT) -> tuple[float, float]:
    """The seconds and peak megabytes of `leaklab run` with an empty cache.

    Its seed is not the default, whose study is a shipped example and so is never computed.
    """
    with tempfile.TemporaryDirectory() as cache:
        command = ["-m", "leaklab", "run", "--seed=1", f"--cache={cache}", *flags]
        return python(*command, source=source)[:2]


def compile_forests() -> None:
    """As installing does, so that no timing includes it."""
    for folder in ("core", "pages"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    python("-m", "leaklab.models.forest.preload")


def faster(before: float, now: float) -> str:
    return f"{before / now:.2f}x ({now:.3g} against {before:.3g} s)"


def report(what: str, measured: str, target: str = "") -> None:
    print(f"  {what:<44}{measured:<46}{target and 'target: ' + target}", flush=True)
