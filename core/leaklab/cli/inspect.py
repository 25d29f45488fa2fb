"""`leaklab inspect`: how a table is read, and what a study would make of it."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaklab.cli import options, reading_options
from leaklab.cli.options import split

if TYPE_CHECKING:
    from leaklab.data.dataset import Dataset


def inspect(
    data: Annotated[str, typer.Argument(metavar="FILE", help="A file, or a table's name.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for a program.")] = False,
    label: options.Label = None,
    positive: options.Positive = None,
    sensitive: options.Sensitive = None,
    protected: options.Protected = None,
    person: options.Person = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    dates: reading_options.Dates = None,
    task: reading_options.Task = None,
    delimiter: reading_options.Delimiter = None,
    encoding: reading_options.Encoding = None,
    header: reading_options.Header = None,
    skip_rows: reading_options.SkipRows = None,
    sheet: reading_options.Sheet = None,
    decimal: reading_options.Decimal = None,
    date_order: reading_options.DateOrder = None,
    exact_text: reading_options.ExactText = None,
    cache: options.Cache = None,
) -> None:
    """Show how a table is read. With a label and an attribute, check it for a study."""
    from rich.console import Console

    from leaklab.data.inspection import inspect_table
    from leaklab.data.sources import fetch, load_dataset
    from leaklab.data.spec import DataSpec
    from leaklab.runs.home import Home

    spec = DataSpec(
        data=data,
        label=label,
        positive=split(positive),
        sensitive=sensitive,
        protected=split(protected),
        person=person,
        drop=split(drop),
        categorical=split(categorical),
        numeric=split(numeric),
        dates=split(dates),
        task=task,
        delimiter=delimiter,
        encoding=encoding,
        header=header,
        skip_rows=skip_rows,
        sheet=sheet,
        decimal=decimal,
        date_order=date_order,
        exact_text=bool(exact_text),
    )
    home = Home.locate(cache)
    with Console(stderr=True).status("Reading") as status:
        fetch(spec, home, lambda _, words: status.update(words))
        dataset = load_dataset(spec, home)
        report = inspect_table(dataset, spec)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
    else:
        _show(dataset, report)


def _show(dataset: "Dataset", report: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)
    size = f"{report['rows']:,} rows, {len(report['columns']):,} columns"
    console.print(_printable(f"{report['title']}: {size}"), style="bold")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Column", overflow="fold")
    table.add_column("Kind", no_wrap=True)
    table.add_column("Missing", justify="right", no_wrap=True)
    table.add_column("Distinct", justify="right", no_wrap=True)
    table.add_column("Values", overflow="fold")
    for column in report["columns"]:
        name = column["name"]
        title = f"{name} ({dataset.titles[name]})" if name in dataset.titles else name
        counts = (f"{column[key]:,}" for key in ("missing", "distinct"))
        table.add_row(_printable(title), column["kind"], *counts, _printable(dataset.examples(name)))
    console.print(table)
    for key, start, style in (
        ("study", "", None),
        ("notes", "Note: ", None),
        ("warnings", "Warning: ", "yellow"),
        ("questions", "To settle: ", "bold yellow"),
    ):
        for sentence in report[key]:
            console.print(_printable(start + sentence), style=style, soft_wrap=True)


def _printable(text: str) -> str:
    """A file's text must not reach the terminal as control sequences."""
    return "".join(char if char.isprintable() else "?" for char in text)
