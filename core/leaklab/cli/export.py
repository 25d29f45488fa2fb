"""`leaklab export`: one result or several as figures, tables and text for a paper."""

from pathlib import Path
from typing import Annotated

import typer

from leaklab.cli import options
from leaklab.cli.compute import compute
from leaklab.cli.options import flag, split
from leaklab.cli.terminal import say
from leaklab.execution.processes import FOR_DRAWING, start_workers
from leaklab.plots.presets import DEFAULT_PRESET, PRESETS
from leaklab.utils.errors import raise_if_errors

_RESULTS = "A result's folder or zip, or an example's name. Several make one figure and one table."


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
    plug_in: options.PlugIns = None,
    force: options.Force = False,
    cache: options.Cache = None,
) -> None:
    """Write figures, LaTeX and CSV tables, a methods paragraph and an offline report."""
    start_workers(FOR_DRAWING)  # Early, so that the workers' imports overlap with those below.
    from leaklab.api import find
    from leaklab.report.export import bundle
    from leaklab.report.selection import select
    from leaklab.storage.kinds import work_of
    from leaklab.storage.migrations import outdated_warning
    from leaklab.utils.paths import StoragePaths

    raise_if_errors(
        f"--relabel takes OLD=>NEW (got '{one}')." for one in relabel or [] if "=>" not in one
    )
    options.load_plug_ins(plug_in)
    paths = StoragePaths.locate(cache)
    found = [find(result, paths) for result in results]
    if recompute:
        found = [compute(work_of(one.manifest), paths, None, None, again=True) for one in found]
    shown = select(
        found,
        arms=split(arms) if arms else None,
        attack=attack,
        attribute=attribute,
        baseline=baseline,
        labels=dict(one.split("=>", 1) for one in relabel or []),
    )
    made = bundle.prepare(
        shown, preset=preset, title=title, all_paths=[paths] * len(found) * records
    )
    made.write(out, force=force)
    for warning in filter(None, [*(outdated_warning(one.manifest) for one in found), made.warning]):
        say(f"Warning: {warning}", "yellow")
    say(f"Wrote {len(made.names)} files. Start with {out / bundle.REPORT}", stderr=False)
