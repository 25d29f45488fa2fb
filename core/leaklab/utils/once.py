"""Sharing one slow read among the dashboard's visitors."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def in_turn(cached: Callable[P, T]) -> Callable[P, T]:
    """Let one thread at a time into a cached function.

    A cache alone lets every caller that arrives before the first one is done repeat its work.
    """
    lock = threading.Lock()

    @wraps(cached)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        with lock:
            return cached(*arguments, **named)

    return call
