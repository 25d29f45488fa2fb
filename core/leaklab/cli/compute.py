"""The commands that compute, from their flags to their printed result and exit status."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaklab.cli.options import (
    RUNNING,
    VERDICT,
    Cache,
    Force,
    PlugIns,
    Scheduler,
    add_flags,
    flag,
    load_plug_ins,
    overridden,
    with_settings,
)
from leaklab.cli.terminal import say
from leaklab.utils.errors import InputError

if TYPE_CHECKING:
    from leaklab.execution.results import Result
    from leaklab.utils.paths import StoragePaths
    from leaklab.utils.settings import Settings

FAILED, NO_PASS, INTERRUPTED = 1, 3, 130
"""Exit statuses."""


@dataclass(frozen=True)
class RunOptions:
    """The flags of every command that computes."""

    jobs: Annotated[int | None, flag(RUNNING, "Processes to run. Default: one per core.")] = None
    scheduler: Scheduler = None
    cache: Cache = None
    out: Annotated[Path | None, flag(RUNNING, "Also save the result in this folder.")] = None
    force: Force = False
    keep_nothing: Annotated[
        bool,
        flag(RUNNING, "Keep no table, result or cached work, except in --out.", "--keep-nothing"),
    ] = False


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags of `RunOptions` to a command, which receives them as its `running` argument."""
    flags = inspect.signature(RunOptions).parameters

    @functools.wraps(command)
    def wrapped(**values: Any) -> None:
        from leaklab.execution.processes import FOR_SCORING, start_workers

        running = RunOptions(**{name: values.pop(name) for name in flags})
        if not running.scheduler and running.jobs is None and not values.get("plug_in"):
            # Start the workers early, so that their imports overlap with this process's.
            start_workers(FOR_SCORING, cores_in_use=1)
        command(running=running, **values)

    add_flags(wrapped, list(flags.values()), instead_of="running")
    return wrapped


def run_and_report(
    work: "Settings",
    running: RunOptions,
    *,
    as_json: bool = False,
    gate: bool = False,
    records: bool = False,
) -> None:
    """Run the work, print its result, and save it in `--out` if that is given.

    Exits with status 3 if `gate` is true and the verdict is not a pass, or else with 1 if any part
    failed. The parts that finished are still shown and saved.
    """
    from leaklab.api.progress import where_kept, working_paths
    from leaklab.cli import printing
    from leaklab.utils.paths import StoragePaths

    if running.out:
        _check_out(work, running.out, force=running.force)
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


def _check_out(work: "Settings", folder: Path, *, force: bool) -> None:
    """Refuse a folder where saving could lose files, before any work is done."""
    from leaklab.report.export.html import ETHICS_PAGE
    from leaklab.report.export.release_folder import check_release_folder
    from leaklab.storage.folders import check_destination
    from leaklab.storage.kinds import kind_of

    if (kind := kind_of(work)) == "search":
        check_release_folder(folder, force=force)
    else:
        check_destination(folder, kind, (ETHICS_PAGE,) if kind == "audit" else (), force=force)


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
            say(f"The synthetic data to share: {folder / release_folder.RELEASE}")
        say(f"The report: {folder / release_folder.REPORT}")
        return
    also = {ETHICS_PAGE: ethics_page(result).encode()} if result.verdict else {}
    exposed = exposed_files(result, records) if records else {}
    save_result(result, folder, force=force, also=also | exposed)
    say(f"Saved in {folder}")
    if also:
        say(f"One page for an ethics board: {folder / ETHICS_PAGE}")
    if exposed:
        say(
            "The most exposed people (real data) and their closest synthetic rows: "
            f"{folder / RECORDS}"
        )


@with_settings("leaklab.study.settings:Study")
@with_run_options
def run(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", show_default=False)
    ] = None,
    preset: Annotated[
        str | None, flag(None, "Start from the original study's settings: paper or paper-sweep.")
    ] = None,
    plug_in: PlugIns = None,
    *,
    settings: dict[str, Any],
    running: RunOptions,
) -> None:
    """Compare generators with real data. Flags override the study file, which overrides presets."""
    from leaklab.storage import study_file
    from leaklab.storage.kinds import kind_in, work_from

    load_plug_ins(plug_in)
    start = study_file.preset(preset) if preset else {}
    start |= study_file.read_study(study) if study else {}
    if settings:  # A changed study must not keep the name of the one it started from.
        start.pop("name", None)
    values = overridden(start, settings)
    run_and_report(work_from(kind_in(values), values), running)


@with_settings("leaklab.audit.settings:Audit", without=["data"])
@with_run_options
def audit(
    train: Annotated[str, flag(None, "The real rows that the generator saw.", metavar="FILE")],
    plug_in: PlugIns = None,
    *,
    settings: dict[str, Any],
    gate: Annotated[
        bool, flag(VERDICT, "Exit with status 3 unless the verdict is pass.", "--gate")
    ] = False,
    as_json: Annotated[bool, flag(VERDICT, "Print only the verdict, as JSON.", "--json")] = False,
    records: Annotated[
        bool,
        flag(
            VERDICT,
            "Save the most exposed people and their closest synthetic rows in --out.",
            "--records",
        ),
    ] = False,
    running: RunOptions,
) -> None:
    """Attack a synthetic table made by any tool, and give a verdict: pass, review or fail."""
    from leaklab.audit.settings import Audit

    if records and not running.out:
        raise InputError("--records needs --out, the folder to save them in.")
    load_plug_ins(plug_in)
    work = Audit(data=train, **settings)
    run_and_report(work, running, as_json=as_json, gate=gate, records=records)


@with_settings(
    "leaklab.search.settings:Search",
    without=["data", "attacks", "forest", "mia_model", "references"],
)
@with_run_options
def synthesize(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The real table.")],
    plug_in: PlugIns = None,
    *,
    settings: dict[str, Any],
    records: Annotated[
        bool,
        flag(
            VERDICT,
            "Record in --out which real rows were used for training, ranking and the audit.",
            "--records",
        ),
    ] = False,
    running: RunOptions,
) -> None:
    """Find the most useful synthetic table that passes an audit. Exits with 3 if none does."""
    from leaklab.search.settings import Search

    if not running.out:
        raise InputError("Name the folder for the release and its report with --out.")
    load_plug_ins(plug_in)
    run_and_report(Search(data=file, **settings), running, gate=True, records=records)


@with_settings("leaklab.adversarial.settings:Release", without=["source"])
@with_run_options
def release(
    source: Annotated[str, typer.Argument(metavar="digits|gaussian|pair")],
    *,
    settings: dict[str, Any],
    running: RunOptions,
) -> None:
    """Train adversarial release mechanisms (PPAN), and measure leakage against distortion."""
    from leaklab.adversarial.settings import Release

    run_and_report(Release(source=source, **settings), running)


@with_settings("leaklab.adversarial.settings:Wiretap")
@with_run_options
def wiretap(*, settings: dict[str, Any], running: RunOptions) -> None:
    """Train codes that send a digit image to Bob but hide its label from the eavesdropper, Eve."""
    from leaklab.adversarial.settings import Wiretap

    run_and_report(Wiretap(**settings), running)
