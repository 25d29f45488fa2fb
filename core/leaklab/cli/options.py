"""The flags that several commands share."""

import csv
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from leaklab.base.errors import refuse

COLUMNS, READING, PROTOCOL, RUNNING = "Columns", "Reading a file", "Protocol", "Running"


def flag(panel: str | None, text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, rich_help_panel=panel, show_default=False, metavar=metavar)


# Numbers arrive as text, so that the settings can report every problem at once.
Seed = Annotated[str | None, flag(RUNNING, "Everything random follows from it; 0.", metavar="INT")]
Name = Annotated[str | None, flag(RUNNING, "What to call the result.")]
Cache = Annotated[Path | None, flag(RUNNING, "The folder for results, tables and stages.")]
Scheduler = Annotated[str | None, flag(RUNNING, "A Dask scheduler, such as tcp://host:8786.")]
Attacks = Annotated[str | None, flag(None, "Any of mia, aia, lira, rmia, dcr, domias.")]
Targets = Annotated[
    str | None, flag(PROTOCOL, "Any of forest, logistic, boosting, mlp.", "--targets", "--target")
]
SensitiveAsInput = Annotated[
    bool | None, flag(PROTOCOL, "Let the target read the attribute.", "--sensitive-as-input")
]
MiaModel = Annotated[str | None, flag(PROTOCOL, "threshold or forest, for the loss attack.")]
References = Annotated[
    str | None, flag(PROTOCOL, "Reference models for lira and rmia; 8.", metavar="INT")
]

_TABLE_FLAGS: dict[str, tuple[type, Any]] = {
    "label": (str, flag(COLUMNS, "The column to predict.")),
    "positive": (list, flag(COLUMNS, "Its positive values, or a threshold such as '>=10'.")),
    "sensitive": (str, flag(COLUMNS, "The column that an attacker tries to infer.")),
    "protected": (list, flag(COLUMNS, "Its protected values, or a threshold such as '<25'.")),
    "person": (str, flag(COLUMNS, "The column that names a row's person, or identical-rows.")),
    "drop": (list, flag(COLUMNS, "Columns to leave out.")),
    "categorical": (list, flag(COLUMNS, "Columns to read as categories.")),
    "numeric": (list, flag(COLUMNS, "Columns to read as numbers.")),
    "dates": (list, flag(COLUMNS, "Columns to read as dates.")),
    "task": (
        str,
        flag(READING, "For census data: employment, income, coverage, mobility, travel."),
    ),
    "delimiter": (str, flag(READING, "comma, semicolon, tab, bar, space or any character.")),
    "encoding": (str, flag(READING, "The text's encoding, such as cp1251.")),
    "header": (bool, flag(READING, "Whether row one names the columns.", "--header/--no-header")),
    "skip_rows": (int, flag(READING, "Rows above the table, blank ones included.")),
    "sheet": (str, flag(READING, "The sheet of a workbook, or the file inside a zip.")),
    "decimal": (str, flag(READING, "point or comma, for numbers such as 1,234.")),
    "date_order": (str, flag(READING, "day-first or month-first, for dates such as 01/02/2024.")),
    "exact_text": (bool, flag(READING, "Keep Yes and yes apart.", "--exact-text")),
}


def split(text: str | None) -> list[str] | None:
    """A comma-separated list. An item that holds a comma goes in double quotes."""
    if text is None:
        return None
    items = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def given(**values: Any) -> dict[str, Any]:
    """The flags that were used."""
    return {name: value for name, value in values.items() if value is not None}


def with_table_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags of `DataSpec` to a command, which gets those that were used as `table`."""

    @functools.wraps(command)
    def wrapped(**values: Any) -> None:
        table = {name: values.pop(name) for name in _TABLE_FLAGS}
        table |= {name: split(table[name]) for name, (t, _) in _TABLE_FLAGS.items() if t is list}
        command(table=given(**table), **values)

    flags = {
        name: Annotated[(str if kind is list else kind) | None, option]
        for name, (kind, option) in _TABLE_FLAGS.items()
    }
    add_flags(wrapped, flags, instead_of="table")
    return wrapped


def add_flags(command: Callable[..., Any], flags: dict[str, Any], instead_of: str = "") -> None:
    """Show Typer these annotated flags after those of the function that `command` wraps."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != instead_of]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in flags.items()
    ]
    vars(command)["__signature__"] = inspect.Signature([*own, *added])
    command.__annotations__ = {p.name: p.annotation for p in [*own, *added]}


def generator_options(assignments: list[str], before: Any) -> dict[str, dict[str, Any]]:
    """`--set cart.leaf=50`, on top of the options of a study file."""
    options = {name: dict(values) for name, values in dict(before).items()}
    malformed = []
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        generator, dot, setting = key.strip().partition(".")
        if equals and dot:
            values = value.split(",") if "," in value else value
            options.setdefault(generator, {})[setting.replace("-", "_")] = values
        else:
            malformed.append(f"--set takes GENERATOR.SETTING=VALUE (got '{assignment}').")
    refuse(malformed)
    return options
