"""A result in the terminal: its answer first, with whatever weakens it, and then the evidence."""

import json
import sys

import typer

from leaklab.cli.terminal import print_paragraph, print_table, say
from leaklab.execution.results import Result
from leaklab.report.digest import digest
from leaklab.report.headline import headline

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


def _print_warnings(result: Result) -> None:
    for warning in result.manifest.warnings:
        say(f"Warning: {warning}", "yellow")
