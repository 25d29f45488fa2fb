"""`leaklab run`: a study from flags, a study file or a preset."""

from pathlib import Path
from typing import Annotated, Any

import typer

from leaklab.cli.options import PlugIns, flag
from leaklab.cli.running import Running, run_and_report, with_running
from leaklab.cli.settings import overridden, with_settings
from leaklab.generators.plug_ins.loading import name_plug_ins
from leaklab.store import study_file
from leaklab.store.kinds import kind_in, work_from
from leaklab.study import Study


@with_settings(Study)
@with_running
def run(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", show_default=False)
    ] = None,
    preset: Annotated[str | None, flag(None, f"One of {', '.join(study_file.PRESETS)}.")] = None,
    plug_in: PlugIns = None,
    *,
    settings: dict[str, Any],
    running: Running,
) -> None:
    """Compare generators with real data. Flags override the study file, and that the preset."""
    name_plug_ins(plug_in or ())
    start = study_file.preset(preset) if preset else {}
    start |= study_file.read_study(study) if study else {}
    if settings:  # A changed study must not keep the name of the one it started from.
        start.pop("name", None)
    values = overridden(start, settings)
    run_and_report(work_from(kind_in(values), values), running)
