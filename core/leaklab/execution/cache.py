"""The disk cache of task outputs ("stages"). A missing or damaged one is computed again."""

import hashlib
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from leaklab.execution.tasks import Task, digest, in_order
from leaklab.utils.arrays import Output
from leaklab.utils.files import atomic_file, erase_files
from leaklab.utils.paths import StoragePaths

TABLE_SETTINGS = ("data", "holdout", "synthetic")
_CHECKSUM_LENGTH = 32
_OWN_FOLDER = re.compile(r"other|[0-9a-f]{12}(\+[0-9a-f]{12})*")
_OWN_FILE = re.compile(r"[0-9a-f]{32}\.npz|\.[0-9a-f]{32}\.npz\.[0-9a-f]{8}\.tmp")


def tables_of(settings: dict[str, Any]) -> list[str]:
    """The names of the tables that some settings read."""
    return [str(settings[key]) for key in TABLE_SETTINGS if settings.get(key)]


class StageCache:
    """The cached task outputs for one set of tables, in one folder so they can be erased together.

    A stage's file is named by its task's key and the checksums of its inputs. So when an unseeded
    generator runs again and gives another table, nothing computed from the old table is found.
    An instance remembers the checksums that it has read: use one for one piece of work.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._checksums: dict[str, str] = {}

    @classmethod
    def of(cls, paths: StoragePaths, settings: dict[str, Any]) -> "StageCache":
        return cls(paths.stages / ("+".join(map(_tag, tables_of(settings))) or "other"))

    def path(self, task: Task) -> Path | None:
        """The file for the task's output, or None while one of its inputs is not cached."""
        if not all(map(self.has, task.sources)):
            return None
        inputs = [self._checksums[source.key] for source in task.sources]
        return self.folder / f"{digest([task.key, inputs]) if inputs else task.key}.npz"

    def has(self, task: Task) -> bool:
        return bool(self.checksum(task))

    def checksum(self, task: Task) -> str:
        """The checksum of the task's cached output, or "". It is stored as the zip's comment."""
        if task.key not in self._checksums and (path := self.path(task)):
            with suppress(OSError), path.open("rb") as file:
                file.seek(-_CHECKSUM_LENGTH, os.SEEK_END)
                self._checksums[task.key] = file.read().decode("latin-1")
        return self._checksums.get(task.key, "")

    def joint_checksum(self, tasks: Sequence[Task]) -> str:
        """One checksum for the cached outputs of all these tasks."""
        return digest(list(map(self.checksum, tasks)))[:16]

    def load(self, task: Task) -> Output | None:
        """The task's output, or None if it is missing, damaged or has just been replaced."""
        expected, path = self.checksum(task), self.path(task)
        if not (expected and path):
            return None
        try:
            with zipfile.ZipFile(path) as archive:
                output = {
                    name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                    for name in archive.namelist()
                }
                if archive.comment != _checksum(output).encode():
                    raise zipfile.BadZipFile("another checksum")
            if archive.comment.decode() == expected:
                return output
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            self.drop(task)
        self.refresh()
        return None

    def save(self, task: Task, output: Output) -> None:
        """Write the task's output to the cache. Its inputs must be cached already."""
        path, checksum = self.path(task), _checksum(output)
        assert path
        with atomic_file(path, durable=False) as file, zipfile.ZipFile(file, "w") as archive:
            archive.comment = checksum.encode()
            for name, values in output.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values, allow_pickle=False)
        self._checksums[task.key] = checksum

    def drop(self, task: Task) -> None:
        if path := self.path(task):
            erase_files(self.folder, [path.name], keep_folder=True)
        self._checksums.pop(task.key, None)

    def refresh(self) -> None:
        """Forget the checksums read so far, because the folder has changed."""
        self._checksums.clear()

    def missing(self, goals: Sequence[Task]) -> list[Task]:
        """The uncached tasks that these goals need, in dependency order."""
        return in_order(goals, skip=self.has)


def stage_files(paths: StoragePaths, table: str = "") -> Iterator[Path]:
    """Yield the cache files for one table, or for all tables. Other files are skipped."""
    for folder in paths.stages.glob(f"*{_tag(table)}*" if table else "*"):
        if _OWN_FOLDER.fullmatch(folder.name):
            yield from [path for path in folder.glob("*") if _OWN_FILE.fullmatch(path.name)]


def erase_stages(paths: StoragePaths, table: str = "") -> None:
    for path in stage_files(paths, table):
        erase_files(path.parent, [path.name])


def stages_size(paths: StoragePaths) -> int:
    size = 0
    for path in stage_files(paths):
        with suppress(FileNotFoundError):  # A running study has just dropped it.
            size += path.stat().st_size
    return size


def _checksum(output: Output) -> str:
    hashed = hashlib.sha256()
    for name, values in sorted(output.items()):
        hashed.update(f"{name}/{values.dtype.str}/{values.shape}".encode())
        hashed.update(values.tobytes())
    return hashed.hexdigest()[:_CHECKSUM_LENGTH]


def _tag(table: str) -> str:
    """What stands for a table in the name of a cache folder."""
    return digest(table)[:12]
