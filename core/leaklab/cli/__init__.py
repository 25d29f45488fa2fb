"""The `leaklab` command. Progress goes to standard error and results to standard output."""

import sys
from importlib import metadata
from typing import Annotated

import typer

from leaklab.cli import app, compute, export, tables
from leaklab.cli.terminal import say, tolerate_any_encoding
from leaklab.utils.errors import InputError

BAD_INPUT = 2
commands = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _command in (
    app.app,
    compute.run,
    tables.inspect,
    compute.audit,
    compute.synthesize,
    export.export,
    tables.tables,
    compute.release,
    compute.wiretap,
):
    commands.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"LeakLab {metadata.version('leaklab')}")
        raise typer.Exit


@commands.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train on synthetic data instead of real data: what do you lose, and what stops leaking?"""


def main() -> None:
    tolerate_any_encoding()
    try:
        commands(prog_name="leaklab")
    except InputError as error:
        for problem in error.problems:
            say(f"Error: {problem}", "red")
        sys.exit(BAD_INPUT)
