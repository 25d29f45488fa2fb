"""`leaklab export`: a result as figures, tables and text for a paper."""

from pathlib import Path
from typing import Annotated

import typer

from leaklab.base.errors import refuse
from leaklab.cli import options
from leaklab.cli.options import flag, split
from leaklab.cli.terminal import say
from leaklab.figures.drawing.presets import DEFAULT_PRESET, PRESETS


def export(
    result: Annotated[
        str,
        typer.Argument(metavar="RESULT", help="A result's folder or zip, or an example's name."),
    ],
    out: Annotated[Path, flag(None, "The folder to write to.")],
    preset: Annotated[str, typer.Option(help=f"{', '.join(PRESETS)}.")] = DEFAULT_PRESET,
    arms: Annotated[str | None, flag(None, "Only these arms, as named in scores.csv.")] = None,
    title: Annotated[str | None, flag(None, "A title for the main figure.")] = None,
    relabel: Annotated[
        list[str] | None, flag(None, "Replace a text in the figures.", metavar="OLD=>NEW")
    ] = None,
    records: Annotated[
        bool, flag(None, "Add the most exposed records and the synthetic tables.", "--records")
    ] = False,
    cache: options.Cache = None,
) -> None:
    """Write figures, LaTeX and CSV tables, a methods paragraph and an offline report."""
    from leaklab.api import load
    from leaklab.base.home import Home
    from leaklab.figures.export import bundle

    refuse(f"--relabel takes OLD=>NEW (got '{one}')." for one in relabel or [] if "=>" not in one)
    found = load(result, cache=cache)
    bundle.check_folder(found, out, records=records)
    files = bundle.export_files(
        found,
        preset=preset,
        arms=split(arms) if arms else None,
        title=title,
        labels=dict(one.split("=>", 1) for one in relabel or []),
        home=Home.locate(cache) if records else None,
    )
    bundle.write_files(files, out)
    say(f"Wrote {len(files)} files. Start with {out / 'report.html'}", stderr=False)
