"""`leaklab inspect`: how a table is read, and what a study would make of it."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaklab.base.phrases import printable
from leaklab.cli import options
from leaklab.cli.settings import with_settings
from leaklab.cli.terminal import console, print_table, say
from leaklab.data.spec import DataSpec

if TYPE_CHECKING:
    from leaklab.data.dataset import Dataset


@with_settings(DataSpec, without=["data"])
def inspect(
    data: Annotated[str, typer.Argument(metavar="FILE", help="A file, or a table's name.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for a program.")] = False,
    cache: options.Cache = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Show how a table is read. With a label and an attribute, check it for a study."""
    from leaklab.base.home import Home
    from leaklab.data.inspection import inspect_table
    from leaklab.data.sources import fetch, load_dataset

    spec = DataSpec(data=data, **settings)
    home = Home.locate(cache)
    with console(stderr=True).status("Reading") as status:
        fetch(spec, home, lambda _, words: status.update(printable(words)))
        dataset = load_dataset(spec, home)
        report = inspect_table(dataset, spec)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
    else:
        _show(dataset, report)


def _show(dataset: "Dataset", report: dict[str, Any]) -> None:
    from leaklab.data.inspection import columns_table

    size = f"{report['rows']:,} rows, {len(report['columns']):,} columns"
    say(f"{report['title']}: {size}", "bold", stderr=False)
    print_table(columns_table(dataset))
    for key, start, style in (
        ("study", "", None),
        ("notes", "Note: ", None),
        ("warnings", "Warning: ", "yellow"),
        ("questions", "To settle: ", "bold yellow"),
    ):
        for sentence in report[key]:
            say(start + sentence, style, stderr=False)
