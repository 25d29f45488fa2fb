"""`leaklab inspect` and `leaklab tables`: how a table is read, and which copies are kept."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaklab.cli import options
from leaklab.cli.options import FieldsOf, flag, split
from leaklab.cli.printing import console, print_table, say
from leaklab.utils.messages import InputError, counted, listed, printable, raise_if_errors, unknown

if TYPE_CHECKING:
    from leaklab.data.dataset import Dataset
    from leaklab.utils.paths import StoragePaths


def inspect(
    data: Annotated[str, typer.Argument(metavar="FILE", help="A file, or a table's name.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for a program.")] = False,
    cache: options.Cache = None,
    *,
    settings: Annotated[dict, FieldsOf("leaklab.data.spec:DataSpec", without=["data"])],
) -> None:
    """Show how a table is read. With a label and an attribute, check that it suits a study."""
    from leaklab.data.inspection import inspect_table
    from leaklab.data.sources import fetch, load_dataset
    from leaklab.data.spec import DataSpec
    from leaklab.utils.paths import StoragePaths

    spec = DataSpec(data=data, **settings)
    paths = StoragePaths.locate(cache)
    with console(stderr=True).status("Reading") as status:
        fetch(spec, paths, lambda _, words: status.update(printable(words)))
        dataset = load_dataset(spec, paths)
        report = inspect_table(dataset, spec)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
    else:
        _show(dataset, report, spec.person)


def _show(dataset: "Dataset", report: dict[str, Any], person: str | None) -> None:
    from leaklab.data.inspection import columns_table

    size = f"{report['rows']:,} rows, {len(report['columns']):,} columns"
    say(f"{report['title']}: {size}", "bold", stderr=False)
    print_table(columns_table(dataset, person))
    for key, start, style in (
        ("study", "", None),
        ("notes", "Note: ", None),
        ("warnings", "Warning: ", "yellow"),
        ("questions", "To settle: ", "bold yellow"),
    ):
        for sentence in report[key]:
            say(start + sentence, style, stderr=False)


def tables(
    delete: Annotated[
        str | None,
        flag(
            None,
            "Delete these tables, and all results and cached work made from them.",
            metavar="NAME,...",
        ),
    ] = None,
    related: Annotated[
        bool,
        flag(
            None,
            "Also delete tables audited with them, and other imports of the same file.",
            "--related",
        ),
    ] = False,
    as_json: Annotated[bool, flag(None, "Print the list as JSON.", "--json")] = False,
    cache: options.Cache = None,
) -> None:
    """List the tables that LeakLab keeps a copy of, or delete some."""
    from leaklab.utils.paths import StoragePaths

    if related and delete is None:
        raise InputError("--related goes with --delete NAME.")
    if delete is None:
        _list(StoragePaths.locate(cache), as_json)
    else:
        _delete(StoragePaths.locate(cache), split(delete) or [delete], related)


def _list(paths: "StoragePaths", as_json: bool) -> None:
    import pandas as pd

    from leaklab.data.stored import kept_tables

    kept = kept_tables(paths)
    if as_json:
        typer.echo(json.dumps([asdict(table) for table in kept], indent=2))
        return
    say(f"{counted(len(kept), 'table')} kept in {paths.tables}", "bold", stderr=False)
    if kept:
        rows = [(one.name, one.title, f"{one.rows:,}", f"{one.columns:,}") for one in kept]
        print_table(pd.DataFrame(rows, columns=["Name", "From", "Rows", "Columns"]))


def _delete(paths: "StoragePaths", names: list[str], related: bool) -> None:
    from leaklab.data.stored import description_path, kept_tables
    from leaklab.storage.store import Store

    kept = [table.name for table in kept_tables(paths)]
    raise_if_errors(unknown("kept table", name, kept) for name in names if name not in kept)
    staying: list[str] = []
    for name in names:
        if description_path(name, paths):  # It may have gone with a related one.
            gone = Store(paths).forget_table(name, related)
            staying += (table.name for table in gone.staying)
            results = counted(len(gone.results), "result")
            say(f"Deleted {listed(t.name for t in gone.tables)}, and {results}.", stderr=False)
    if left := [name for name in dict.fromkeys(staying) if description_path(name, paths)]:
        say(
            "These related tables are still kept, and may hold the same people: "
            f"{listed(left, 30)}.",
            "yellow",
            stderr=False,
        )
