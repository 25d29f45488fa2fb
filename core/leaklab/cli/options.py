"""The commands' flags. Each field of a settings model becomes one, with its help.

Values reach the model as text, so that it can report every problem at once.
"""

import csv
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from rich.markup import escape
from typer import Option

from leaklab.utils.messages import InputError

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

RUNNING, VERDICT = "Running", "Verdict"
Command = Callable[..., None]
_SPELLINGS = {
    "targets": ("--targets", "--target"),
    "defences": ("--defence", "--defences"),
    "losses": ("--loss", "--losses"),
    "bob_snr_db": ("--bob-snr",),
    "eve_snr_db": ("--eve-snr",),
    "options": ("--set",),
}
"""The flags that are not spelt as their fields are."""


def flag(panel: str | None, text: str, *names: str, metavar: str | None = None) -> Any:
    """A Typer option with this help `text`, listed under the heading `panel`."""
    return Option(
        *names, help=escape(text), rich_help_panel=panel, show_default=False, metavar=metavar
    )


def load_plug_ins(sources: list[str] | None) -> None:
    from leaklab.plug_ins.loading import load_sources

    load_sources(sources or ())


PlugIns = Annotated[
    list[str] | None,
    flag(
        RUNNING,
        "Load an SDV synthesizer, or a Python file that adds generators, target models or attacks.",
        metavar="FILE",
    ),
]
Cache = Annotated[
    Path | None, flag(RUNNING, "The folder for results, imported tables and cached work.")
]
Scheduler = Annotated[str | None, flag(RUNNING, "A Dask scheduler, such as tcp://host:8786.")]
Force = Annotated[
    bool, flag(RUNNING, "Replace files that LeakLab did not write, or that were edited.", "--force")
]


@dataclass(frozen=True)
class RunOptions:
    """The flags of every command that computes. They reach it as its `running` argument."""

    jobs: Annotated[int | None, flag(RUNNING, "Processes to run. Default: one per core.")] = None
    scheduler: Scheduler = None
    cache: Cache = None
    out: Annotated[Path | None, flag(RUNNING, "Also save the result in this folder.")] = None
    force: Force = False
    keep_nothing: Annotated[
        bool,
        flag(RUNNING, "Keep no table, result or cached work, except in --out.", "--keep-nothing"),
    ] = False


@dataclass(frozen=True)
class FieldsOf:
    """Annotates a command's `settings` argument, which receives the flags that the user gave.

    There is a flag for each field of `model`, given as "module:Name", but for those in `without`.
    """

    model: str
    without: Collection[str] = ()


def split(text: str) -> list[str]:
    """Split a comma-separated list. An item that holds a comma must be in double quotes."""
    items = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def with_all_flags(command: Command, explained: bool) -> Command:
    """Wrap a command so that Typer sees flags in place of its `settings` and `running` arguments.

    The settings' help text is built only if `explained`, because the registries load slowly.
    """
    own = inspect.signature(command).parameters
    if "settings" not in own:
        return command
    _, source = get_args(own["settings"].annotation)
    model = resolve_name(source.model)
    fields = {name: f for name, f in model.model_fields.items() if name not in source.without}
    run_flags = inspect.signature(RunOptions).parameters

    def wrapped(**values: Any) -> None:
        typed = {name: values.pop(name) for name in fields}
        used = {name: value for name, value in typed.items() if value is not None}
        values["settings"] = {name: _parse(name, fields[name], used[name]) for name in used}
        if "running" in own:
            values["running"] = RunOptions(**{name: values.pop(name) for name in run_flags})
        command(**values)

    inherited_last = sorted(fields, key=lambda name: name not in model.__annotations__)
    groups = {
        "settings": [_parameter(name, fields[name], explained) for name in inherited_last],
        "running": list(run_flags.values()),
    }
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in groups.get(name, [own[name]])
    ]
    vars(wrapped)["__signature__"] = inspect.Signature(parameters)
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped


def _panel(name: str) -> str | None:
    """The heading under which `--help` lists a setting."""
    from leaklab.data.spec import READING, ROLES

    panels = {"Reading a file": READING, "Columns": ROLES, RUNNING: ("name", "seed")}
    other = VERDICT if name.startswith("max_") or name == "key_columns" else None
    return next((panel for panel, names in panels.items() if name in names), other)


def overridden(settings: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the flags into the settings recursively, so `--set cart.leaf=50` keeps the rest."""
    merged = dict(settings)
    for name, value in flags.items():
        nested = isinstance(value, dict) and isinstance(settings.get(name), dict)
        merged[name] = overridden(settings[name], value) if nested else value
    return merged


def _parameter(name: str, field: "FieldInfo", explained: bool) -> inspect.Parameter:
    """The flag for one field, as a parameter in the signature that Typer reads."""
    names, parts = _spellings(name), list(_parts(field.annotation))
    kind: Any = str
    if dict in parts:
        kind, metavar = list[str], _assignment_form(parts)
    elif bool in parts:
        kind, metavar = bool, None
        if field.default is not False:
            names = (f"{names[0]}/--no-{names[0].removeprefix('--')}",)
    else:
        metavar = "INT" if int in parts else "NUMBER" if float in parts else "TEXT"
        if tuple in parts:
            metavar += ",..."
    option = flag(_panel(name), _help(name, field) if explained else "", *names, metavar=metavar)
    default = inspect.Parameter.empty if field.is_required() else None
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind | None, option],
    )


def _spellings(name: str) -> tuple[str, ...]:
    return _SPELLINGS.get(name, (f"--{name.replace('_', '-')}",))


def _parts(annotation: Any) -> Iterator[Any]:
    """The types in an annotation, outermost first, and the values that a `Literal` allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    yield origin or annotation
    if origin is Literal:
        yield from arguments
        return
    for argument in arguments[:1] if origin is Annotated else arguments:
        yield from _parts(argument)


def _help(name: str, field: "FieldInfo") -> str:
    from leaklab.plug_ins import all_entries
    from leaklab.study.settings import registries

    parts = list(_parts(field.annotation))
    sentences = [field.description or f"{field.title or name}."]
    if choices := list(registries().get(name, ())) or [p for p in parts if isinstance(p, str)]:
        sentences.append(f"{'Any' if tuple in parts else 'One'} of {', '.join(choices)}.")
    if name == "options":
        sentences += [
            f"{entry.name}: {', '.join(entry.settings.model_fields)}."
            for entry in all_entries().values()
            if entry.settings.model_fields
        ]
    defaults = field.default if isinstance(field.default, tuple) else (field.default,)
    shown = [str(d) for d in defaults if type(d) in (str, int, float) and d != ""]
    if shown and shown != choices:
        sentences.append(f"Default: {','.join(shown)}.")
    return " ".join(sentences)


def _parse(name: str, field: "FieldInfo", typed: Any) -> Any:
    """Split what the user typed into the list or dictionary that the field takes, if any."""
    parts = list(_parts(field.annotation))
    if dict in parts:
        return _assignments(name, typed, parts)
    return split(typed) if tuple in parts else typed


def _assignment_form(parts: list[Any]) -> str:
    return "NAME.SETTING=VALUE" if parts.count(dict) > 1 else "NAME=VALUES"


def _assignments(name: str, typed: list[str], parts: list[Any]) -> dict[str, Any]:
    """Parse assignments: `cart.leaf=25,100` becomes {"cart": {"leaf": ["25", "100"]}}."""
    found: dict[str, Any] = {}
    nested, problems = parts.count(dict) > 1, []
    for assignment in typed:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        values = split(text)
        value = values[0] if len(values) == 1 else values
        outer, dot, inner = key.partition(".")
        if not equals or (nested and not dot):
            form = _assignment_form(parts)
            problems.append(f"{_spellings(name)[0]} takes {form} (got '{assignment}').")
        elif nested:
            found.setdefault(outer, {})[inner.replace("-", "_")] = value
        else:
            found[key] = value
    if problems:
        raise InputError(*problems)
    return found
