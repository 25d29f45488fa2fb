"""Finished stages on disk. They are disposable: a missing or damaged one is computed again."""

import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leaklab.base.arrays import Output
from leaklab.base.files import atomic_file
from leaklab.base.home import Home
from leaklab.runs.tasks import Task, digest


def tables_of(settings: dict[str, Any]) -> list[str]:
    """The names of the tables that some settings read."""
    return [str(settings[key]) for key in ("data", "holdout", "synthetic") if settings.get(key)]


@dataclass(frozen=True)
class StageCache:
    """The stages derived from some tables. They share a folder, so they can be erased together."""

    folder: Path

    @classmethod
    def of(cls, home: Home, settings: dict[str, Any]) -> "StageCache":
        return cls(home.stages / ("+".join(map(_tag, tables_of(settings))) or "other"))

    def path(self, task: Task) -> Path:
        return self.folder / f"{task.key}.npz"

    def has(self, task: Task) -> bool:
        return self.path(task).exists()

    def load(self, task: Task) -> Output | None:
        """The task's output, or None. The archive's checksums reveal a damaged one."""
        try:
            with self.path(task).open("rb") as file, np.load(file, allow_pickle=False) as archive:
                return dict(archive)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, EOFError, TypeError, RuntimeError, zipfile.BadZipFile):
            self.drop(task)
            return None

    def save(self, task: Task, output: Output) -> None:
        with atomic_file(self.path(task)) as file:
            np.savez(file, allow_pickle=False, **output)

    def drop(self, task: Task) -> None:
        self.path(task).unlink(missing_ok=True)

    def missing(self, goals: Sequence[Task]) -> list[Task]:
        """The tasks still to run for these goals, each after those that it needs."""
        found: dict[str, Task] = {}
        seen: set[str] = set()
        stack = [(goal, False) for goal in reversed(goals)]
        while stack:
            task, expanded = stack.pop()
            if expanded:
                found[task.key] = task
            elif task.key not in seen:
                seen.add(task.key)
                if not self.has(task):
                    stack += [(task, True), *((parent, False) for parent in reversed(task.parents))]
        return list(found.values())


def erase_stages(home: Home, table: str = "") -> None:
    """Erase the stages derived from one table, or all of them."""
    for folder in home.stages.glob(f"*{_tag(table)}*" if table else "*"):
        shutil.rmtree(folder, ignore_errors=True)


def stages_size(home: Home) -> int:
    size = 0
    for path in home.stages.glob("*/*.npz"):
        try:
            size += path.stat().st_size
        except FileNotFoundError:  # A running study has just dropped it.
            continue
    return size


def _tag(table: str) -> str:
    return digest(table)[:12]
