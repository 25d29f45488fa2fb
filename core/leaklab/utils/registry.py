"""Registries: the generators, attacks, targets, defences and metrics that LeakLab knows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, Generic, Self, TypeVar

from leaklab.utils.errors import unknown
from leaklab.utils.settings import Settings, changed_values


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
    renew: for a plug-in, a function that returns the entry with its version recomputed.
    """

    name: str
    title: str
    explanation: str
    version: int | str = 1
    libraries: tuple[str, ...] = ()
    settings: type[Settings] = Settings
    chosen: Mapping[str, Any] = field(default_factory=dict)
    origin: str = ""
    renew: Callable[[Any], Any] = lambda entry: entry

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
