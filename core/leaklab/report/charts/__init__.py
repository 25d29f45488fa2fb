"""Functions that build `Chart` descriptions from a result."""

from importlib import import_module
from types import ModuleType

from leaklab.execution.results import Result


def module_for_kind(result: Result) -> ModuleType | None:
    """The module that presents a release, wiretap or search result. None for other kinds.

    Each has the functions `verdict`, `table`, `charts` and `methods`, which take the result.
    """
    kind = result.manifest.kind
    return import_module(f"{__name__}.{kind}") if kind in ("release", "wiretap", "search") else None
