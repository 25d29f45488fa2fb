"""The store's saved results, which can be read while a runner replaces them."""

import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from leaklab.execution.results import MANIFEST, Manifest, Result
from leaklab.execution.tasks import digest
from leaklab.storage.folders import DRAFT, LEDGER, replace_files
from leaklab.storage.jobs import Status
from leaklab.storage.migrations import open_manifest, open_result
from leaklab.storage.result_files import (
    FRAMES,
    VERDICT,
    NewerFormat,
    damaged,
    files_named,
    frame_file,
    read_manifest,
    result_files,
)
from leaklab.study.versions import outdated
from leaklab.utils.files import (
    atomic_file,
    checksum,
    erase_files,
    file_checksum,
    move,
    private_folder,
)
from leaklab.utils.memo import memo
from leaklab.utils.messages import InputError, raise_if_errors
from leaklab.utils.paths import StoragePaths, examples_dir

T = TypeVar("T")
_Stamp = tuple[object, ...]
"""The names, sizes and dates of a folder's files. It changes whenever they do."""
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
_HASHED_NAME = re.compile(r"[0-9a-f]{12}")
"""The name of a folder that LeakLab made, even if its manifest can no longer be read."""


def is_id(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def check_id(name: str) -> str:
    """Refuse a name that could reach outside the store. Names arrive from web addresses."""
    if not is_id(name):
        raise InputError("That is not the name of a study or an example.")
    return name


def result_folder(paths: StoragePaths, name: str) -> Path:
    """Where the saved result or the example of this name is, or will be."""
    example = examples_dir() / check_id(name)
    return example if (example / MANIFEST).exists() else paths.results / name


def names_in(folder: Path) -> list[str]:
    """The folders in `folder` whose names a result or a job could have."""
    try:
        with os.scandir(folder) as entries:
            return sorted(e.name for e in entries if e.is_dir() and is_id(e.name))
    except (FileNotFoundError, NotADirectoryError):
        return []


def example_folders() -> list[Path]:
    return [examples_dir() / name for name in names_in(examples_dir())]


def own_files(folder: Path) -> set[str]:
    """The names of the files that belong to the result in a folder.

    There are none if its `study.json` was written by another program.
    """
    try:
        return files_named(read_manifest(folder))
    except InputError as error:
        if not (isinstance(error, NewerFormat) or _HASHED_NAME.fullmatch(folder.name)):
            return set()
        frames = {frame_file(name) for names in FRAMES.values() for name in names}
        return {MANIFEST, VERDICT, *frames}


def publish(result: Result, folder: Path) -> None:
    """Save a result in the store, in place of any that the folder holds."""
    files, earlier = result_files(result), own_files(private_folder(folder))
    replace_files(folder, files, earlier, private=True, durable=result.manifest.complete)


def erase_result(folder: Path) -> None:
    """Delete a result's own files, and its folder if nothing else is in it."""
    if names := own_files(folder):
        for draft in folder.glob(f"{DRAFT}*"):
            shutil.rmtree(draft, ignore_errors=True)
        erase_files(folder, [MANIFEST, LEDGER, *names])


def set_aside(folder: Path) -> None:
    """Move a result to another id, because a newer one is about to take its place."""
    name = checksum((folder / MANIFEST).read_bytes())[:12]
    while folder.with_name(name).exists():
        name = digest(name)[:12]
    move(folder, folder.with_name(name))


def rename_result(folder: Path, title: str) -> None:
    renamed = read_manifest(folder).model_copy(update={"name": title})
    with atomic_file(folder / MANIFEST) as file:
        file.write(renamed.to_bytes())


def fetch(folder: Path) -> Result | None:
    """Read the result in a folder into a new object, or return None if there is no result."""
    return _read_consistently(folder, lambda folder, _: open_result(folder))


def fetch_shared(folder: Path) -> Result | None:
    """Read the result in a folder into a cached object that callers share and must not change."""
    return _read_consistently(folder, _shared_result)


def checked_manifest(folder: Path) -> Manifest | None:
    """A result's manifest, after checking all its files. Damage raises an `InputError`."""
    return _read_consistently(folder, _checked_manifest)


def listed_manifest(folder: Path) -> Manifest | None:
    """Read a result's manifest, without checking its other files."""
    try:
        facts = (folder / MANIFEST).stat()
        return _manifest(folder, (facts.st_ino, facts.st_mtime_ns, facts.st_size))
    except (OSError, InputError):
        return checked_manifest(folder)


def finished_status(name: str, manifest: Manifest, *, example: bool) -> Status:
    facts = manifest.model_dump(include={"kind", "name", "created", "settings"})
    changes = tuple(outdated(manifest))
    return Status(name, "finished", fraction=1.0, example=example, outdated=changes, **facts)


def saved_status(folder: Path, *, checked: bool = False) -> tuple[Status, bool]:
    """The status of the result in a folder, and whether it is complete and undamaged.

    Unless `checked`, only its manifest is read.
    """
    status = Status(folder.name, "absent", example=folder.parent == examples_dir())
    try:
        if (manifest := listed_manifest(folder)) is None:
            return status, False
        status = finished_status(folder.name, manifest, example=status.example)
        if checked:
            checked_manifest(folder)
    except InputError as error:
        if not own_files(folder):
            return status, False
        name = status.name or folder.name
        return replace(status, state="failed", name=name, reason=str(error), damaged=True), False
    return status, manifest.complete


def _read_consistently(folder: Path, read: Callable[[Path, _Stamp], T]) -> T | None:
    """Call `read`, and again if the folder changed meanwhile. None if it holds no result."""
    for _ in range(50):
        if stamp := _stamp(folder):
            try:
                found = read(folder, stamp)
            except InputError:
                if stamp == _stamp(folder):
                    raise
            else:
                if stamp == _stamp(folder):
                    return found
        elif not (_being_written(folder) or _stamp(folder)):
            break
        time.sleep(0.02)
    return None


def _being_written(folder: Path) -> bool:
    """Whether a result is being written now. An older draft was left by a killed process."""
    with suppress(OSError):
        return any(time.time() - one.stat().st_mtime < 5 for one in folder.glob(f"{DRAFT}*"))
    return False


def _stamp(folder: Path) -> _Stamp:
    try:
        with os.scandir(folder) as entries:
            files = {entry.name: entry.stat() for entry in entries if entry.is_file()}
    except OSError:
        return ()
    if MANIFEST not in files:
        return ()
    return tuple((name, f.st_ino, f.st_mtime_ns, f.st_size) for name, f in sorted(files.items()))


@memo(64)
def _shared_result(folder: Path, _stamp: _Stamp) -> Result:
    return open_result(folder)


@memo(1024)
def _manifest(folder: Path, _stamp: _Stamp) -> Manifest:
    return open_manifest(folder)


@memo(256)
def _checked_manifest(folder: Path, stamp: _Stamp) -> Manifest:
    manifest = open_manifest(folder)
    if not manifest.checksums:  # Without checksums, the only check is to read the whole result.
        _shared_result(folder, stamp)
    changed = (
        name for name, was in manifest.checksums.items() if file_checksum(folder / name) != was
    )
    raise_if_errors(damaged(name, folder) for name in changed)
    return manifest
