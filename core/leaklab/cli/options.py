"""The flags that say how to run a command. Those that say what to run come from `settings`."""

import csv
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from rich.markup import escape
from typer import Option

RUNNING, VERDICT = "Running", "Verdict"


def flag(panel: str | None, text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(
        *names, help=escape(text), rich_help_panel=panel, show_default=False, metavar=metavar
    )


PlugIns = Annotated[
    list[str] | None,
    flag(
        RUNNING,
        "A Python file that registers generators, or an SDV synthesizer's name.",
        metavar="FILE",
    ),
]
Cache = Annotated[Path | None, flag(RUNNING, "The folder for results, tables and stages.")]
Scheduler = Annotated[str | None, flag(RUNNING, "A Dask scheduler, such as tcp://host:8786.")]
Force = Annotated[
    bool, flag(RUNNING, "Replace files that LeakLab did not write, or that were edited.", "--force")
]


def split(text: str) -> list[str]:
    """A comma-separated list. An item that holds a comma goes in double quotes."""
    items = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def add_flags(command: Callable[..., Any], added: list[inspect.Parameter], instead_of: str) -> None:
    """Show Typer these flags in the place of one parameter of the function that `command` wraps."""
    shown = []
    for own in inspect.signature(command).parameters.values():
        shown += added if own.name == instead_of else [own]
    by_name = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in shown]
    vars(command)["__signature__"] = inspect.Signature(by_name)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in by_name}
