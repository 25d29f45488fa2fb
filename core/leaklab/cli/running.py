"""Running any kind of work from the terminal: its progress, its printed result, its exit status."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaklab.cli.options import RUNNING, Cache, Force, Scheduler, add_flags, flag
from leaklab.cli.terminal import say

if TYPE_CHECKING:
    from leaklab.execution.results import Result
    from leaklab.utils.paths import StoragePaths
    from leaklab.utils.settings import Settings

FAILED, NO_PASS, INTERRUPTED = 1, 3, 130
"""Exit statuses."""


@dataclass(frozen=True)
class Running:
    """The flags of every command that computes."""

    jobs: Annotated[int | None, flag(RUNNING, "Worker processes; one for each core.")] = None
    scheduler: Scheduler = None
    cache: Cache = None
    out: Annotated[Path | None, flag(RUNNING, "Also save the result in this folder.")] = None
    force: Force = False
    keep_nothing: Annotated[
        bool, flag(RUNNING, "Keep no table, stage or result, except in --out.", "--keep-nothing")
    ] = False


def with_running(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `Running`, which arrive as its `running`."""
    flags = inspect.signature(Running).parameters

    @functools.wraps(command)
    def wrapped(**values: Any) -> None:
        from leaklab.execution.processes import start_workers

        running = Running(**{name: values.pop(name) for name in flags})
        if not running.scheduler and running.jobs is None and not values.get("plug_in"):
            start_workers(cores_in_use=1)  # They do their imports while this process does its own.
        command(running=running, **values)

    add_flags(wrapped, list(flags.values()), instead_of="running")
    return wrapped


def run_and_report(
    work: "Settings",
    running: Running,
    *,
    as_json: bool = False,
    gate: bool = False,
    records: bool = False,
) -> None:
    """Exits with 1 if any part failed. The parts that finished are still shown and saved."""
    from leaklab.api.progress import where_kept, working_paths
    from leaklab.cli import printing
    from leaklab.report.export.html import ETHICS_PAGE
    from leaklab.report.export.release_folder import check_release_folder
    from leaklab.storage.folders import check_destination
    from leaklab.storage.kinds import kind_of
    from leaklab.utils.paths import StoragePaths

    if running.out and kind_of(work) == "search":
        check_release_folder(running.out, force=running.force)
    elif running.out:
        also = (ETHICS_PAGE,) if kind_of(work) == "audit" else ()
        check_destination(running.out, kind_of(work), also, force=running.force)
    with working_paths(StoragePaths.locate(running.cache), work, running.keep_nothing) as paths:
        result = compute(work, paths, running.jobs, running.scheduler)
        if as_json:
            printing.print_verdict_json(result)
        else:
            printing.print_result(result)
        printing.print_failures(result)
        if running.out:
            _save(result, running.out, paths if records else None, force=running.force)
        if not running.keep_nothing and (kept := where_kept(result, paths, "--keep-nothing")):
            say(kept)
    if gate and (result.verdict or {}).get("verdict") != "pass":
        raise typer.Exit(NO_PASS)
    if not result.manifest.complete:
        raise typer.Exit(FAILED)


def compute(
    work: "Settings",
    paths: "StoragePaths",
    jobs: int | None,
    scheduler: str | None,
    again: bool = False,
) -> "Result":
    from leaklab.api.progress import run_with_progress
    from leaklab.storage.store import Store, Unfinished

    try:
        return run_with_progress(Store(paths), work, jobs, scheduler, again=again)
    except Unfinished as error:
        say(str(error), "red")
        raise typer.Exit(FAILED) from None
    except KeyboardInterrupt:
        say("Stopped. The same command resumes from any finished stages that were kept.")
        raise typer.Exit(INTERRUPTED) from None


def _save(result: "Result", folder: Path, records: "StoragePaths | None", *, force: bool) -> None:
    from leaklab.report.export import release_folder
    from leaklab.report.export.html import ETHICS_PAGE, ethics_page
    from leaklab.report.export.people import RECORDS, exposed_files
    from leaklab.storage.folders import save_result

    if result.manifest.kind == "search":
        release_folder.write_release_folder(result, folder, records, force=force)
        if "release" in result.frames:
            say(f"To hand on: {folder / release_folder.RELEASE}")
        say(f"The report: {folder / release_folder.REPORT}")
        return
    also = {ETHICS_PAGE: ethics_page(result).encode()} if result.verdict else {}
    exposed = exposed_files(result, records) if records else {}
    save_result(result, folder, force=force, also=also | exposed)
    say(f"Saved in {folder}")
    if also:
        say(f"One page for an ethics board: {folder / ETHICS_PAGE}")
    if exposed:
        say(f"The most exposed people and their twins, which are real data: {folder / RECORDS}")
