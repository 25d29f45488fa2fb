"""The commands that compute and export results, from their flags to their exit status."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leaklab.cli import options
from leaklab.cli.options import VERDICT, FieldsOf, PlugIns, RunOptions, flag, load_plug_ins
from leaklab.cli.printing import print_result, print_verdict_json, say
from leaklab.plots.presets import DEFAULT_PRESET, PRESETS
from leaklab.utils.messages import InputError, raise_if_errors

if TYPE_CHECKING:
    from leaklab.execution.results import Result
    from leaklab.utils.paths import StoragePaths
    from leaklab.utils.settings import Settings

FAILED, NO_PASS, INTERRUPTED = 1, 3, 130
"""Exit statuses."""
_RESULTS = "A result's folder or zip, or an example's name. Several make one figure and one table."


def _start_workers(running: RunOptions, plug_ins: list[str] | None = None) -> None:
    """Start the default local workers early, so that their imports overlap with this process's."""
    from leaklab.execution.processes import FOR_SCORING, start_workers

    if not running.scheduler and running.jobs is None and not plug_ins:
        start_workers(FOR_SCORING, cores_in_use=1)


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
    from leaklab.utils.paths import StoragePaths

    if running.out:
        _check_out(work, running.out, force=running.force)
    with working_paths(StoragePaths.locate(running.cache), work, running.keep_nothing) as paths:
        result = _compute(work, paths, running.jobs, running.scheduler)
        if as_json:
            print_verdict_json(result)
        else:
            print_result(result)
        for part, reason in result.manifest.failures.items():
            say(f"Failed: {part}. {reason}", "red")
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


def _compute(
    work: "Settings",
    paths: "StoragePaths",
    jobs: int | None,
    scheduler: str | None,
    again: bool = False,
) -> "Result":
    from leaklab.api.progress import run_with_progress
    from leaklab.storage.store import Unfinished

    try:
        return run_with_progress(paths, work, jobs, scheduler, again=again)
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


def run(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", show_default=False)
    ] = None,
    preset: Annotated[
        str | None, flag(None, "Start from the original study's settings: paper or paper-sweep.")
    ] = None,
    plug_in: PlugIns = None,
    *,
    settings: Annotated[dict, FieldsOf("leaklab.study.settings:Study")],
    running: RunOptions,
) -> None:
    """Compare generators with real data. Flags override the study file, which overrides presets."""
    _start_workers(running, plug_in)
    from leaklab.storage import study_file
    from leaklab.storage.kinds import kind_in, work_from

    load_plug_ins(plug_in)
    start = study_file.preset(preset) if preset else {}
    start |= study_file.read_study(study) if study else {}
    if settings:  # A changed study must not keep the name of the one it started from.
        start.pop("name", None)
    values = options.overridden(start, settings)
    run_and_report(work_from(kind_in(values), values), running)


def audit(
    train: Annotated[str, flag(None, "The real rows that the generator saw.", metavar="FILE")],
    plug_in: PlugIns = None,
    *,
    settings: Annotated[dict, FieldsOf("leaklab.audit.settings:Audit", without=["data"])],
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
    _start_workers(running, plug_in)
    load_plug_ins(plug_in)
    work = Audit(data=train, **settings)
    run_and_report(work, running, as_json=as_json, gate=gate, records=records)


def synthesize(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The real table.")],
    plug_in: PlugIns = None,
    *,
    settings: Annotated[
        dict,
        FieldsOf(
            "leaklab.search.settings:Search",
            without=["data", "attacks", "forest", "mia_model", "references"],
        ),
    ],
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
    _start_workers(running, plug_in)
    load_plug_ins(plug_in)
    run_and_report(Search(data=file, **settings), running, gate=True, records=records)


def release(
    source: Annotated[str, typer.Argument(metavar="digits|gaussian|pair")],
    *,
    settings: Annotated[dict, FieldsOf("leaklab.adversarial.settings:Release", without=["source"])],
    running: RunOptions,
) -> None:
    """Train adversarial release mechanisms (PPAN), and measure leakage against distortion."""
    from leaklab.adversarial.settings import Release

    _start_workers(running)
    run_and_report(Release(source=source, **settings), running)


def wiretap(
    *,
    settings: Annotated[dict, FieldsOf("leaklab.adversarial.settings:Wiretap")],
    running: RunOptions,
) -> None:
    """Train codes that send a digit image to Bob but hide its label from the eavesdropper, Eve."""
    from leaklab.adversarial.settings import Wiretap

    _start_workers(running)
    run_and_report(Wiretap(**settings), running)


def export(
    results: Annotated[list[str], typer.Argument(metavar="RESULT...", help=_RESULTS)],
    out: Annotated[Path, flag(None, "The folder to write to.")],
    preset: Annotated[
        str, typer.Option(help=f"The figures' size and style: {', '.join(PRESETS)}.")
    ] = DEFAULT_PRESET,
    arms: Annotated[
        str | None,
        flag(None, "Show only these generators and settings, such as identity,ctgan,epochs=300."),
    ] = None,
    baseline: Annotated[
        str | None, flag(None, "The generator to compare with, in place of real data.")
    ] = None,
    attack: Annotated[
        str | None, flag(None, "The membership attack to draw in figures that show only one.")
    ] = None,
    attribute: Annotated[
        str | None,
        flag(None, "The attribute attack to draw: aia_strong, or the original study's aia."),
    ] = None,
    title: Annotated[str | None, flag(None, "A title for the main figure.")] = None,
    relabel: Annotated[
        list[str] | None, flag(None, "Replace a text in figures and tables.", metavar="OLD=>NEW")
    ] = None,
    records: Annotated[
        bool, flag(None, "Add the most exposed records and the synthetic tables.", "--records")
    ] = False,
    recompute: Annotated[
        bool, flag(None, "First recompute each result with the installed code.", "--recompute")
    ] = False,
    plug_in: PlugIns = None,
    force: options.Force = False,
    cache: options.Cache = None,
) -> None:
    """Write figures, LaTeX and CSV tables, a methods paragraph and an offline report."""
    from leaklab.execution.processes import FOR_DRAWING, start_workers

    start_workers(FOR_DRAWING)  # Early, so that the workers' imports overlap with those below.
    from leaklab.api import find
    from leaklab.report.export import bundle
    from leaklab.report.selection import select
    from leaklab.storage.kinds import work_of
    from leaklab.study.versions import outdated_warning
    from leaklab.utils.paths import StoragePaths

    raise_if_errors(
        f"--relabel takes OLD=>NEW (got '{one}')." for one in relabel or [] if "=>" not in one
    )
    load_plug_ins(plug_in)
    paths = StoragePaths.locate(cache)
    found = [find(result, paths) for result in results]
    if recompute:
        found = [_compute(work_of(one.manifest), paths, None, None, again=True) for one in found]
    shown = select(
        found,
        arms=options.split(arms) if arms else None,
        attack=attack,
        attribute=attribute,
        baseline=baseline,
        labels=dict(one.split("=>", 1) for one in relabel or []),
    )
    all_paths = [paths] * len(found) if records else []
    made = bundle.prepare(shown, preset=preset, title=title, all_paths=all_paths)
    made.write(out, force=force)
    for warning in filter(None, [*(outdated_warning(one.manifest) for one in found), made.warning]):
        say(f"Warning: {warning}", "yellow")
    say(f"Wrote {len(made.names)} files. Start with {out / bundle.REPORT}", stderr=False)
