"""Starting workers ahead of their tasks. This module imports nothing heavy."""

from collections.abc import Iterable

from leaklab.runs import processes
from leaklab.runs.machine import worker_count

_MOST_AHEAD = 4
_ALWAYS_NEEDED = ("leaklab.data.schema", "leaklab.scoring.statistics")
SLOW_TO_LOAD = ("leaklab.scoring.forest.preload", "sklearn.tree")
"""What a study's first tasks would otherwise wait for."""


def start_workers(modules: Iterable[str] = (), cores_in_use: int = 0) -> None:
    """They import `modules` on the other cores, while the caller imports and plans."""
    count = min(worker_count(None, 0) - cores_in_use, _MOST_AHEAD)
    processes.warm_up(count, [*_ALWAYS_NEEDED, *modules])
