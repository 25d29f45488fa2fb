"""A result in the terminal: its answer first, with whatever weakens it, and then the evidence."""

import json
import sys

import typer

from leaklab.base.home import Home
from leaklab.base.phrases import listed
from leaklab.cli.terminal import print_paragraph, print_table, say
from leaklab.data.census.survey import Survey
from leaklab.data.imported import kept_tables
from leaklab.figures.text.digest import digest
from leaklab.figures.text.headline import headline
from leaklab.runs.cache import tables_of
from leaklab.runs.results import Result

_STYLES = {"leak": "bold red", "caution": "bold yellow", "clear": "bold green", "": "bold"}


def print_result(result: Result) -> None:
    top = headline(result)
    if top.verdict:
        print_paragraph(f"{top.verdict.upper()}: {top.text}", _STYLES[top.tone])
        print_paragraph(f"\nWhat to do: {top.advice}")
    else:
        print_paragraph(f"{top.name}\n", "bold")
        print_paragraph(top.text, _STYLES[top.tone])
    for warning in (*top.caveats, *top.warnings):
        print_paragraph(f"Warning: {warning}", "yellow")
    for part in digest(result):
        if isinstance(part, str):
            print_paragraph(part)
        elif not part.empty:
            print_table(part)
    for place, note in enumerate(result.manifest.notes):
        print_paragraph(f"Note: {note}" if place else f"\nNote: {note}", "dim")
    if not sys.stdout.isatty():  # Whoever sends the result to a file still sees them.
        _print_warnings(result)


def print_verdict_json(result: Result) -> None:
    typer.echo(json.dumps(result.manifest.model_dump(mode="json")["verdict"], indent=2))
    _print_warnings(result)


def print_failures(result: Result) -> None:
    for part, reason in result.manifest.failures.items():
        say(f"Failed: {part}. {reason}", "red")


def print_kept_copies(result: Result, home: Home) -> None:
    titles = {table.name: table.title for table in kept_tables(home)}
    read = tables_of(result.manifest.settings)
    if own := [name for name in read if name in titles and not Survey.named(name)]:
        say(
            f"A copy of {listed(dict.fromkeys(titles[name] for name in own))} is kept in "
            f"{home.tables}, for your account only. To delete it: leaklab tables --delete {own[0]}"
            f"{' --related' if own[1:] else ''}. To keep none next time, add --keep-nothing."
        )


def _print_warnings(result: Result) -> None:
    for warning in result.manifest.warnings:
        say(f"Warning: {warning}", "yellow")
