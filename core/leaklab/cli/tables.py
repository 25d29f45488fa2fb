"""`leaklab tables`: the copies of users' tables that LeakLab keeps."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from leaklab.base.errors import InputError, refuse, unknown
from leaklab.base.phrases import counted, listed
from leaklab.cli import options
from leaklab.cli.options import flag, split
from leaklab.cli.terminal import print_table, say

if TYPE_CHECKING:
    from leaklab.base.home import Home


def tables(
    delete: Annotated[
        str | None,
        flag(None, "Delete these, with all results and stages made from them.", metavar="NAME,..."),
    ] = None,
    related: Annotated[
        bool, flag(None, "Also delete the rest of their audits, and other imports.", "--related")
    ] = False,
    as_json: Annotated[bool, flag(None, "Print the list as JSON.", "--json")] = False,
    cache: options.Cache = None,
) -> None:
    """List the tables that LeakLab keeps a copy of, or delete some."""
    from leaklab.base.home import Home

    if related and delete is None:
        raise InputError("--related goes with --delete NAME.")
    if delete is None:
        _list(Home.locate(cache), as_json)
    else:
        _delete(Home.locate(cache), split(delete) or [delete], related)


def _list(home: "Home", as_json: bool) -> None:
    import pandas as pd

    from leaklab.data.imported import kept_tables

    kept = kept_tables(home)
    if as_json:
        typer.echo(json.dumps([asdict(table) for table in kept], indent=2))
        return
    say(f"{counted(len(kept), 'table')} kept in {home.tables}", "bold", stderr=False)
    if kept:
        rows = [(one.name, one.title, f"{one.rows:,}", f"{one.columns:,}") for one in kept]
        print_table(pd.DataFrame(rows, columns=["Name", "From", "Rows", "Columns"]))


def _delete(home: "Home", names: list[str], related: bool) -> None:
    from leaklab.data.imported import description_path, kept_tables
    from leaklab.store.store import Store

    kept = [table.name for table in kept_tables(home)]
    refuse(unknown("kept table", name, kept) for name in names if name not in kept)
    staying: list[str] = []
    for name in names:
        if description_path(name, home):  # It may have gone with a related one.
            gone = Store(home).forget_table(name, related)
            staying += (table.name for table in gone.staying)
            results = counted(len(gone.results), "result")
            say(f"Deleted {listed(t.name for t in gone.tables)}, and {results}.", stderr=False)
    if left := [name for name in dict.fromkeys(staying) if description_path(name, home)]:
        say(f"Still kept, and about the same people: {listed(left, 30)}.", "yellow", stderr=False)
