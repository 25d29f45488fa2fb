"""Registries: the generators, attacks, targets, defences and metrics that LeakLab knows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

from leaklab.utils.errors import unknown


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    """All that is known of one thing. Other code asks the entry, and never compares names.

    name: what it is called in settings and result files.
    title: what it is called on a page.
    explanation: one line for a newcomer.
    version: raise it whenever a change alters a score. Saved results then show as outdated.
    libraries: those whose versions its cached outputs depend on.
    """

    name: str
    title: str
    explanation: str
    version: int | str = 1
    libraries: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        """What stands for the entry in a task's cache key."""
        return f"{type(self).__name__}/{self.name}/{self.version}"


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
