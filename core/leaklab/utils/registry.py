"""Registries: the generators, attacks, targets, defences and metrics that LeakLab knows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Generic, Self, TypeVar

from leaklab.utils.errors import unknown
from leaklab.utils.settings import Settings, changed_values


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    """A generator, attack, target, defence or metric. Code asks the entry, never its name.

    name: what it is called in settings and result files.
    title: what it is called on a page.
    explanation: one line for a newcomer.
    version: raise it whenever a change alters a score. Saved results then show as outdated.
    libraries: those whose versions its cached outputs depend on.
    settings: its own settings. Each becomes a widget, a `--set` flag and an axis to sweep.
    chosen: for a target or an attack, the settings that differ from their defaults in one arm.
    origin: for a plug-in, the file or the package that it comes from.
    renew: for a plug-in, returns the entry with the version that its code has now.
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
        """A sentence for each name that is not here."""
        return (unknown(self.noun, name, self) for name in names if name not in self)


def entries_of(package: str, modules: Iterable[str]) -> list[Any]:
    """The `ENTRY` of each of a package's modules."""
    return [import_module(f"{package}.{module}").ENTRY for module in modules]


@dataclass(frozen=True)
class LazyImport:
    """The function "module:name", imported when it is called because its libraries are heavy."""

    path: str

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        module, _, name = self.path.partition(":")
        return getattr(import_module(module), name)(*arguments, **named)
