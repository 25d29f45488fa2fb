"""The commands that compute: `run`, `audit`, `synthesize`, `release` and `wiretap`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from leaklab.cli.options import VERDICT, PlugIns, flag, load_plug_ins, overridden, with_settings
from leaklab.cli.running import Running, run_and_report, with_running
from leaklab.utils.errors import InputError


@with_settings("leaklab.study.settings:Study")
@with_running
def run(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", show_default=False)
    ] = None,
    preset: Annotated[str | None, flag(None, "The original study: paper or paper-sweep.")] = None,
    plug_in: PlugIns = None,
    *,
    settings: dict[str, Any],
    running: Running,
) -> None:
    """Compare generators with real data. Flags override the study file, and that the preset."""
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
@with_running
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
        bool, flag(VERDICT, "Save the most exposed people and their twins in --out.", "--records")
    ] = False,
    running: Running,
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
@with_running
def synthesize(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The real table.")],
    plug_in: PlugIns = None,
    *,
    settings: dict[str, Any],
    records: Annotated[
        bool, flag(VERDICT, "Save which real row was in which part, in --out.", "--records")
    ] = False,
    running: Running,
) -> None:
    """Find the most useful synthetic table that passes an audit. Exits with 3 if none does."""
    from leaklab.search.settings import Search

    if not running.out:
        raise InputError("Name the folder for the release and its report with --out.")
    load_plug_ins(plug_in)
    run_and_report(Search(data=file, **settings), running, gate=True, records=records)


@with_settings("leaklab.adversarial.settings:Release", without=["source"])
@with_running
def release(
    source: Annotated[str, typer.Argument(metavar="digits|gaussian|pair")],
    *,
    settings: dict[str, Any],
    running: Running,
) -> None:
    """Train adversarial release mechanisms (PPAN), and measure leakage against distortion."""
    from leaklab.adversarial.settings import Release

    run_and_report(Release(source=source, **settings), running)


@with_settings("leaklab.adversarial.settings:Wiretap")
@with_running
def wiretap(*, settings: dict[str, Any], running: Running) -> None:
    """Train codes that carry a digit to Bob and hide its label from Eve."""
    from leaklab.adversarial.settings import Wiretap

    run_and_report(Wiretap(**settings), running)
