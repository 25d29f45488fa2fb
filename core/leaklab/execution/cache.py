"""Finished stages on disk. They are disposable: a missing or damaged one is computed again."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leaklab.execution.tasks import Task, digest, in_order
from leaklab.utils.arrays import Output
from leaklab.utils.files import atomic_file, erase
from leaklab.utils.paths import StoragePaths

TABLE_SETTINGS = ("data", "holdout", "synthetic")


def tables_of(settings: dict[str, Any]) -> list[str]:
    """The names of the tables that some settings read."""
    return [str(settings[key]) for key in TABLE_SETTINGS if settings.get(key)]


@dataclass(frozen=True)
class StageCache:
    """The stages derived from some tables. They share a folder, so they can be erased together."""

    folder: Path

    @classmethod
    def of(cls, paths: StoragePaths, settings: dict[str, Any]) -> "StageCache":
        return cls(paths.stages / ("+".join(map(_tag, tables_of(settings))) or "other"))

    def path(self, task: Task) -> Path:
        return self.folder / f"{task.key}.npz"

    def has(self, task: Task) -> bool:
        return self.path(task).exists()

    def load(self, task: Task) -> Output | None:
        """The task's output, or None. The archive's checksums reveal a damaged one."""
        try:
            with zipfile.ZipFile(self.path(task)) as archive:
                # Each member is read to its end, which is where its checksum is compared.
                members = {name: archive.read(name) for name in archive.namelist()}
                if archive.comment not in (b"", str(len(members)).encode()):
                    raise zipfile.BadZipFile("its list of members is damaged")
            return {name[:-4]: np.load(io.BytesIO(content)) for name, content in members.items()}
        except FileNotFoundError:
            return None
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            self.drop(task)
            return None

    def save(self, task: Task, output: Output) -> None:
        with (
            atomic_file(self.path(task), durable=False) as file,
            zipfile.ZipFile(file, "w") as archive,
        ):
            archive.comment = str(len(output)).encode()
            for name, values in output.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values, allow_pickle=False)

    def drop(self, task: Task) -> None:
        erase(self.path(task))

    def missing(self, goals: Sequence[Task]) -> list[Task]:
        """The tasks still to run for these goals, each after those that it needs."""
        cached = {path.stem for path in self.folder.glob("*.npz")}
        return in_order(goals, skip=lambda task: task.key in cached)


def erase_stages(paths: StoragePaths, table: str = "") -> None:
    """Erase the stages derived from one table, or all of them."""
    for folder in paths.stages.glob(f"*{_tag(table)}*" if table else "*"):
        with suppress(OSError):  # A running study has just added a stage.
            erase(folder)


def stages_size(paths: StoragePaths) -> int:
    size = 0
    for path in paths.stages.glob("*/*.npz"):
        try:
            size += path.stat().st_size
        except FileNotFoundError:  # A running study has just dropped it.
            continue
    return size


def _tag(table: str) -> str:
    return digest(table)[:12]
