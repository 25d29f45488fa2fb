"""In-memory caches, shared by all dashboard sessions and emptied when a table is deleted."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from cachetools import LRUCache, cached, keys

F = TypeVar("F", bound=Callable[..., Any])
_memos: list[Any] = []


def memo(size: int, key: Callable[..., Hashable] = keys.hashkey) -> Callable[[F], F]:
    """Keep a function's last `size` results. Threads that ask for the same one compute it once."""

    def decorate(function: F) -> F:
        _memos.append(cached(LRUCache(size), key, condition=threading.Condition())(function))
        return cast(F, _memos[-1])

    return decorate


def per_result(function: F) -> F:
    """Cache a function of one `Result` until that result is garbage-collected.

    The cached value must not refer to the result, or the result would never be freed.
    """
    return cast(F, cached(WeakKeyDictionary(), lambda result: result)(function))


def clear_memos() -> None:
    """Empty every `memo`, so that nothing made from a deleted table stays in this process."""
    for function in _memos:
        function.cache_clear()
