"""How much this machine can do at once."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def memory_limit() -> int:
    """Bytes of memory, within a container's limit if there is one."""
    limit = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


def worker_count(asked: int | None, bytes_each: int) -> int:
    """One worker for each core unless `asked`, and no more than fit in memory together."""
    return max(1, min(asked or _cores(), int(0.8 * memory_limit()) // max(bytes_each, 1)))


@cache
def _cores() -> int:
    import joblib

    return int(min(joblib.cpu_count(), psutil.cpu_count(logical=False) or os.cpu_count() or 1))
