"""Frozen, validated settings, and the registries of entries, such as generators, that own them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import product
from pkgutil import resolve_name
from typing import Annotated, Any, Generic, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from leaklab.utils.messages import InputError, unknown

T = TypeVar("T")
MAX_ARMS = 400


def _as_tuple(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's values, without importing NumPy.
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(value)
    return () if value is None else (value,)


Several = Annotated[tuple[T, ...], BeforeValidator(_as_tuple)]
"""A tuple that also accepts a single value or a list."""


class Settings(BaseModel):
    """The base class of all settings. Bad values raise a single `InputError` that lists them all.

    A field's `title` and `description` are its label and help text wherever it is offered.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            details = error.errors()
            # Pydantic drops a list's invalid items and then calls it too short. Skip that error.
            inside = {detail["loc"][0] for detail in details if detail["loc"][1:]}
            details = [d for d in details if d["type"] != "too_short" or d["loc"][0] not in inside]
            problems = [line for detail in details for line in self._explain(detail)]
            # Cross-field validators run only if every field is valid, so retry without bad ones.
            bad = {detail["loc"][0] for detail in details if detail["loc"]}
            if bad & values.keys():
                try:
                    type(self)(**{key: value for key, value in values.items() if key not in bad})
                except InputError as more:
                    problems += [p for p in more.problems if not p.endswith("is required.")]
            raise InputError(*dict.fromkeys(problems)) from None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with the settings in `changes` changed.

        Example:
            leaklab.Study(n=500).replace(seed=1)
        """
        return type(self)(**{**dict(self), **changes})

    @classmethod
    def _explain(cls, detail: Mapping[str, Any]) -> tuple[str, ...]:
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return cause.problems
        name = str(detail["loc"][0]) if detail["loc"] else ""
        if detail["type"] == "extra_forbidden":
            return (unknown("setting", name, cls.model_fields),)
        if detail["type"] == "missing":
            return (f"The setting '{name}' is required.",)
        message = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
        message = message.replace("a valid integer", "a whole number").split(", unable to")[0]
        return (f"{name}: {message} (got {detail['input']!r})." if name else message,)


def swept(model: type[Settings], given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the given settings that are swept, meaning that they hold a list of values to try.

    A setting that is itself a list, such as layer widths, takes a list of lists.
    """
    found = {}
    for name, value in given.items():
        if name in model.model_fields and _is_list(value):
            takes_list = get_origin(model.model_fields[name].annotation) in (tuple, list)
            if not takes_list or (len(value) and all(map(_is_list, value))):
                found[name] = list(_as_tuple(value))
    return found


def check_count(combinations: int) -> None:
    if combinations > MAX_ARMS:
        raise InputError(
            f"These lists multiply to {combinations:,} combinations, and the most is {MAX_ARMS}."
        )


def changed_values(settings: Settings, mode: str = "python") -> dict[str, Any]:
    """Return the values that differ from their defaults.

    They are compared by `repr`, because scikit-learn treats 1 and 1.0 differently.
    """
    model = type(settings)
    defaults = model(**dict(model())).model_dump(mode=mode)
    values = sorted(settings.model_dump(mode=mode).items())
    return {name: value for name, value in values if repr(value) != repr(defaults[name])}


def without_defaults(model: type[Settings], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings that differ from their defaults, as JSON values.

    A setting may hold a list of values to try. Every combination of those values is validated.
    """
    lists = swept(model, given)
    if empty := [name for name, values in lists.items() if not values]:
        raise InputError(*(f"Give at least one value for {name}." for name in empty))
    check_count(math.prod(map(len, lists.values())))
    choices = [
        model(**_with_nulls(model, {**given, **dict(zip(lists, values, strict=True))}))
        for values in product(*lists.values())
    ]
    changed = changed_values(choices[0], "json")
    dumps = [choice.model_dump(mode="json") for choice in choices]
    for name in lists:
        values = list({repr(dump[name]): dump[name] for dump in dumps}.values())
        if len(values) > 1:
            numbers = all(isinstance(value, int | float) for value in values)
            changed[name] = sorted(values) if numbers else values
    return dict(sorted(changed.items()))


def _with_nulls(model: type[Settings], given: Mapping[str, Any]) -> dict[str, Any]:
    """Replace the text "none" with None in optional settings, since flags and TOML have no null."""
    optional = {k for k, f in model.model_fields.items() if type(None) in get_args(f.annotation)}
    return {k: None if k in optional and str(v).lower() == "none" else v for k, v in given.items()}


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    """A registered generator, attack, target model, defence or metric.

    Code should decide what to do from an entry's fields, never by testing its name.

    name: what it is called in settings and result files.
    title: what it is called on a page.
    explanation: one line for a newcomer.
    version: raise it whenever a change alters a score. Saved results then show as outdated.
    libraries: the packages whose versions affect its outputs, and so its cache keys.
    settings: its own settings. Each becomes a widget, a `--set` flag and an axis to sweep.
    chosen: for a target or an attack, the non-default settings of one configuration in a sweep.
    origin: for a plug-in, the file or the package that it comes from.
    """

    name: str
    title: str
    explanation: str
    version: int | str = 1
    libraries: tuple[str, ...] = ()
    settings: type[Settings] = Settings
    chosen: Mapping[str, Any] = field(default_factory=dict)
    origin: str = ""

    @property
    def plug_in(self) -> bool:
        return bool(self.origin)

    @property
    def fingerprint(self) -> str:
        """The text that identifies this entry, its version and its settings in a cache key."""
        return f"{type(self).__name__}/{self.name}/{self.version}{self.chosen or ''}"

    def configured(self, settings: Settings) -> Self:
        """A copy whose `chosen` holds these values of its settings."""
        chosen = changed_values(settings)
        return replace(self, chosen=chosen) if chosen else self


E = TypeVar("E", bound=Entry)


class Registry(dict[str, E], Generic[E]):
    """Entries by name, in the order in which they are offered. `noun` says what one of them is."""

    def __init__(self, noun: str, entries: Iterable[E]) -> None:
        super().__init__((entry.name, entry) for entry in entries)
        self.noun = noun

    def add(self, *entries: E) -> None:
        self.update((entry.name, entry) for entry in entries)

    def problems(self, names: Iterable[str]) -> Iterator[str]:
        """Return an error message for each name that is not registered."""
        return (unknown(self.noun, name, self) for name in names if name not in self)


def entries_of(package: str, modules: Iterable[str]) -> list[Any]:
    """The `ENTRY` of each of a package's modules."""
    return [import_module(f"{package}.{module}").ENTRY for module in modules]


@dataclass(frozen=True)
class LazyImport:
    """A function, given as "module:name", that is imported only when called, to start faster."""

    path: str

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return resolve_name(self.path)(*arguments, **named)
