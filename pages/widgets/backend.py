"""The pages' access to stored results, the visitor's identity, and a cache that visitors share."""

import os
import re
import secrets
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import streamlit as st

from leaklab.execution.results import Result
from leaklab.storage import precomputed_grid
from leaklab.storage.jobs import Status
from leaklab.storage.store import Store
from leaklab.utils.memo import memo
from leaklab.utils.messages import InputError
from leaklab.utils.paths import StoragePaths
from leaklab.utils.serving import CLASSROOM, SCHEDULER

P = ParamSpec("P")
T = TypeVar("T")
COOKIE = "leaklab_visitor"
DEPENDENCIES = "dependencies"
"""The session key of the checks that `depends_on` collects while a page is drawn."""


def classroom() -> bool:
    return bool(os.environ.get(CLASSROOM))


def store() -> Store:
    return Store(StoragePaths.locate(classroom=classroom()))


def scheduler() -> str | None:
    """The address of the Dask scheduler that this visitor's runs go to, if any."""
    return st.session_state.get("scheduler", os.environ.get(SCHEDULER)) or None


def visitor() -> str:
    """The visitor's id in a classroom, which decides who may cancel a study. A cookie keeps it."""
    if not classroom():
        return ""
    known = str(st.context.cookies.get(COOKIE, ""))
    valid = re.fullmatch(r"[0-9a-f]{32}", known)
    return str(st.session_state.setdefault("visitor", known if valid else secrets.token_hex(16)))


def status(name: str) -> Status:
    """The status of a saved result, an example, or one of the dial's precomputed studies."""
    if name in precomputed_grid.names():
        return precomputed_grid.status(name)
    try:
        return store().status(name)
    except InputError:  # A URL can hold a name that no result could have.
        return Status("", "absent")


def result(name: str) -> Result | None:
    """The result of that name. Visitors share it, so nobody may change it."""
    if name in precomputed_grid.names():
        return precomputed_grid.read(name)
    return store().shared_result(name)


def depends_on(exists: Callable[[], bool]) -> None:
    """Declare that the page shows something which another tab or a command could delete.

    Once `exists` is false, the page is drawn again by itself and its downloads are refused.
    """
    if not classroom():
        st.session_state[DEPENDENCIES].append(exists)


def depends_on_result(shown: Status) -> None:
    name = shown.id
    if not shown.example:
        depends_on(lambda: status(name).state != "absent")


def was_deleted() -> bool:
    """Whether something on this page has been deleted since the page was drawn."""
    return not all(exists() for exists in st.session_state[DEPENDENCIES])


def cached(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Call `function` with these arguments, and cache the value for all visitors.

    The value is shared, so callers must not change it. Results and charts among the arguments are
    compared by identity.
    """
    return _call(function, *arguments, **named)


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        value = list(value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


@memo(1024, key=lambda *arguments, **named: _hashable([arguments, named]))
def _call(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    return function(*arguments, **named)
