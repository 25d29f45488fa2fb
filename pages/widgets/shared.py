"""Charts and sentences that are worked out once, for every visitor and every run of a page."""

import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from cachetools import LRUCache, cached

P = ParamSpec("P")
T = TypeVar("T")


def once(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """`function(*arguments)`, which nobody may change. Results and charts count by identity."""
    found: T = _call(function, *arguments, **named)
    return found


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        value = list(value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


@cached(
    LRUCache(maxsize=1024),
    key=lambda *arguments, **named: _frozen([arguments, named]),
    condition=threading.Condition(),
)
def _call(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    return function(*arguments, **named)
