"""Running any kind of work from the terminal: its progress, its printed result, its exit status."""

import functools
import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaklab.cli.options import RUNNING, Cache, Force, Scheduler, add_flags, flag
from leaklab.cli.terminal import console, print_table, printable, say

if TYPE_CHECKING:
    from leaklab.base.settings import Settings
    from leaklab.runs.results import Result
    from leaklab.store.jobs import Status

_LOG_EVERY = 15.0  # Seconds between lines, when standard error is not a terminal.


@dataclass(frozen=True)
class Running:
    """The flags of every command that computes."""

    jobs: Annotated[int | None, flag(RUNNING, "Worker processes; one for each core.")] = None
    scheduler: Scheduler = None
    cache: Cache = None
    out: Annotated[Path | None, flag(RUNNING, "Also save the result in this folder.")] = None
    force: Force = False


def with_running(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `Running`, which arrive as its `running`."""
    flags = inspect.signature(Running).parameters

    @functools.wraps(command)
    def wrapped(**values: Any) -> None:
        command(running=Running(**{name: values.pop(name) for name in flags}), **values)

    add_flags(wrapped, list(flags.values()), instead_of="running")
    return wrapped


def run_and_report(work: "Settings", running: Running) -> None:
    """Exits with 1 if any part failed. The parts that finished are still shown and saved."""
    from leaklab.base.home import Home
    from leaklab.runs.results import check_destination
    from leaklab.store.kinds import kind_of
    from leaklab.store.store import Store, Unfinished

    if running.out:
        check_destination(running.out, kind_of(work), force=running.force)
    try:
        store = Store(Home.locate(running.cache))
        result = _with_progress(store, work, running.jobs, running.scheduler)
    except Unfinished as error:
        say(str(error), "red")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        say("Stopped. The same command resumes from the finished stages.")
        raise typer.Exit(130) from None
    _print(result)
    if running.out:
        result.save(running.out, force=running.force)
        say(f"Saved in {running.out}")
    for part, reason in result.manifest.failures.items():
        say(f"Failed: {part}. {reason}", "red")
    if not result.manifest.complete:
        raise typer.Exit(1)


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
