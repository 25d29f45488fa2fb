"""Running any kind of work from the terminal: its progress, its printed result, its exit status."""

import functools
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaklab.base.errors import InputError
from leaklab.cli.options import RUNNING, Cache, Scheduler, add_flags, flag
from leaklab.cli.terminal import console, print_table, printable, say

if TYPE_CHECKING:
    from leaklab.base.settings import Settings
    from leaklab.runs.results import Result
    from leaklab.store.jobs import Status

_LOG_EVERY = 15.0  # Seconds between lines, when standard error is not a terminal.
_FLAGS = {
    "jobs": Annotated[int | None, flag(RUNNING, "Worker processes; one for each core.")],
    "scheduler": Scheduler,
    "cache": Cache,
    "out": Annotated[Path | None, flag(RUNNING, "Also save the result in this folder.")],
}


def runs_work(describe: Callable[..., "Settings"]) -> Callable[..., None]:
    """Make a command that runs the work `describe` returns, with the flags for how to run it."""

    @functools.wraps(describe)
    def command(**values: Any) -> None:
        how = {name: values.pop(name) for name in _FLAGS}
        _run_and_report(describe(**values), **how)

    add_flags(command, _FLAGS)
    return command


def _run_and_report(
    work: "Settings",
    *,
    cache: Path | None,
    jobs: int | None,
    scheduler: str | None,
    out: Path | None,
) -> None:
    """Exits with 1 if any part failed. The parts that finished are still shown and saved."""
    from leaklab.base.home import Home
    from leaklab.store.store import Store, Unfinished

    if out:
        _check_out(out)
    try:
        result = _with_progress(Store(Home.locate(cache)), work, jobs, scheduler)
    except Unfinished as error:
        say(str(error), "red")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        say("Stopped. The same command resumes from the finished stages.")
        raise typer.Exit(130) from None
    _print(result)
    if out:
        try:
            result.save(out)
        except OSError as error:
            raise InputError(f"Cannot write to '{out}': {error.strerror}.") from None
        say(f"Saved in {out}")
    for part, reason in result.manifest.failures.items():
        say(f"Failed: {part}. {reason}", "red")
    if not result.manifest.complete:
        raise typer.Exit(1)


def _check_out(out: Path) -> None:
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--out must be a folder that can be written to, and '{out}' is not.")


def _with_progress(
    store: Any, work: "Settings", jobs: int | None, scheduler: str | None
) -> "Result":
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    from leaklab.data.sources import pin
    from leaklab.data.spec import DataSpec
    from leaklab.figures.text.words import duration

    screen = console(stderr=True)
    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    next_line = time.monotonic() + 1
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        line = bar.add_task("Preparing", total=1)

        def show(done: float, text: str) -> None:
            nonlocal next_line
            bar.update(line, completed=done, description=printable(text))
            if not screen.is_terminal and time.monotonic() > next_line:
                say(f"{done:4.0%} {text}")
                next_line = time.monotonic() + _LOG_EVERY

        def watch(status: "Status") -> None:
            left = f"about {duration(status.seconds_left)} left" if status.seconds_left else ""
            waiting = f"Queued behind {status.ahead}" if status.ahead else ""
            show(status.fraction, " | ".join(filter(None, [waiting, left, *status.activities[:1]])))

        if isinstance(work, DataSpec):
            work = pin(work, store.home, show)
        estimate = store.estimate(work, jobs)
        if estimate.seconds > 60 and not scheduler:
            for note in estimate.notes:
                screen.print(printable(f"Note: {note}"))
            screen.print(f"This should take about {duration(estimate.seconds)}.")
        return store.run(work, jobs, scheduler, watch)


def _print(result: "Result") -> None:
    from leaklab.figures.text.digest import digest

    say(result.manifest.name, "bold", stderr=False)
    for part in digest(result):
        if isinstance(part, str):
            console().print(printable(part))
        elif not part.empty:
            print_table(part)
    for note in result.manifest.notes:
        say(f"Note: {note}", stderr=False)
    for warning in result.manifest.warnings:
        say(f"Warning: {warning}", "yellow")
