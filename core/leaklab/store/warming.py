"""Starting workers ahead of their tasks. This module imports nothing heavy."""

from collections.abc import Iterable

from leaklab.runs import processes
from leaklab.runs.machine import worker_count

_MOST_AHEAD = 4
_ALWAYS_NEEDED = ("leaklab.data.schema", "leaklab.scoring.statistics")


def start_workers(modules: Iterable[str] = _ALWAYS_NEEDED, cores_in_use: int = 0) -> None:
    """They import `modules` on the other cores, while the caller imports and plans."""
    processes.warm_up(min(worker_count(None, 0) - cores_in_use, _MOST_AHEAD), modules)
