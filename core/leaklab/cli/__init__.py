"""The `leaklab` command. Progress goes to standard error and results to standard output.

These modules import the slow parts of LeakLab only inside a command, so that help and usage errors
appear at once.
"""

import atexit
import gc
import sys
from collections.abc import Collection
from typing import Annotated

import typer

from leaklab.cli import app, compute, tables
from leaklab.cli.options import with_all_flags
from leaklab.cli.printing import say, tolerate_any_encoding
from leaklab.utils.messages import InputError

BAD_INPUT = 2
COMMANDS = (
    app.app,
    compute.run,
    tables.inspect,
    compute.audit,
    compute.synthesize,
    compute.export,
    tables.tables,
    compute.release,
    compute.wiretap,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"LeakLab {metadata.version('leaklab')}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train on synthetic data instead of real data: what do you lose, and what stops leaking?"""


def parser(arguments: Collection[str]) -> typer.Typer:
    """Build the Typer app. To start faster, only a command named in `arguments` gets its flags."""
    made = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    made.callback()(_overview)
    for command in COMMANDS:
        add = made.command(command.__name__, help=command.__doc__)
        asked = command.__name__ in arguments
        add(with_all_flags(command, "--help" in arguments) if asked else lambda: None)
    return made


def main() -> None:
    gc.set_threshold(400_000)  # Imports make many objects and little garbage.
    atexit.register(gc.freeze)  # Skip garbage collection at exit, to quit sooner.
    tolerate_any_encoding()
    try:
        parser(sys.argv[1:])(prog_name="leaklab")
    except InputError as error:
        for problem in error.problems:
            say(f"Error: {problem}", "red")
        sys.exit(BAD_INPUT)
