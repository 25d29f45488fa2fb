"""The folder of saved results. Each is replaced as a whole, so a reader never sees a mixture."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from leaklab.execution.manifest import damaged
from leaklab.execution.results import MANIFEST, Manifest, Result, changed_files, read_manifest
from leaklab.execution.tasks import digest
from leaklab.storage.migrations import open_result
from leaklab.utils.errors import InputError, raise_if_errors
from leaklab.utils.files import atomic_file, checksum, move
from leaklab.utils.memo import memo
from leaklab.utils.paths import StoragePaths, examples_dir

T = TypeVar("T")
_Stamp = tuple[object, ...]
"""Changes whenever the files do, so that it can key a memo."""


def check_id(name: str) -> str:
    """Names arrive from addresses, so none may reach outside the store."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", name):
        raise InputError("That is not the name of a study or an example.")
    return name


def result_folder(paths: StoragePaths, name: str) -> Path:
    """Where the saved result or the example of this name is, or will be."""
    example = examples_dir() / check_id(name)
    return example if (example / MANIFEST).exists() else paths.results / name


def names_in(folder: Path) -> list[str]:
    """The folders in `folder`, but for the hidden ones that are being written."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_dir()]
    except FileNotFoundError:
        return []
    return sorted(name for name in names if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", name))


def content_id(manifest: Manifest) -> str:
    """The id of a result that is kept for what it holds, and not as the answer to some settings."""
    return digest(manifest.model_dump(mode="json", exclude={"name", "checksums"}))[:12]


def publish(result: Result, folder: Path) -> None:
    draft, old = (folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}") for _ in range(2))
    try:
        for name, content in result.files().items():
            with atomic_file(draft / name, durable=result.manifest.complete) as file:
                file.write(content)
        if folder.exists():
            move(folder, old)
        move(draft, folder)
    finally:
        if old.exists() and not folder.exists():
            move(old, folder)
        for spent in (draft, old):
            shutil.rmtree(spent, ignore_errors=True)


def set_aside(folder: Path) -> None:
    """Keep a result under another id, because a newer one is about to take its place."""
    name = checksum((folder / MANIFEST).read_bytes())[:12]
    while folder.with_name(name).exists():
        name = digest(name)[:12]
    move(folder, folder.with_name(name))


def retitle(folder: Path, title: str) -> None:
    renamed = read_manifest(folder).model_copy(update={"name": title})
    with atomic_file(folder / MANIFEST) as file:
        file.write(renamed.to_bytes())


def fetch(folder: Path) -> Result | None:
    """The caller's own copy of the result in a folder that a runner may be replacing."""
    return _steady(folder, lambda folder, _: open_result(folder))


def fetch_shared(folder: Path) -> Result | None:
    """As `fetch`, but read once for all callers. None of them may change it."""
    return _steady(folder, _shared_result)


def sound_manifest(folder: Path) -> Manifest | None:
    """The shared manifest of a result, after checking its files. Damage raises an `InputError`."""
    return _steady(folder, _sound_manifest)


def listed_manifest(folder: Path) -> Manifest | None:
    """The shared manifest of a result, with no look at its other files."""
    try:
        facts = (folder / MANIFEST).stat()
        return _manifest(folder, (facts.st_ino, facts.st_mtime_ns, facts.st_size))
    except (OSError, InputError):
        return sound_manifest(folder)


def _steady(folder: Path, read: Callable[[Path, _Stamp], T]) -> T | None:
    """Read again if the folder changed meanwhile. None if it holds no result."""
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
        elif not _being_replaced(folder):
            break
        time.sleep(0.02)
    return None


def _being_replaced(folder: Path) -> bool:
    """Between the two renames of `publish` there are two hidden folders, and then the new one."""
    return len(list(folder.parent.glob(f".{folder.name}.*"))) > 1 or bool(_stamp(folder))


def _stamp(folder: Path) -> _Stamp:
    try:
        with os.scandir(folder) as entries:
            files = {entry.name: entry.stat() for entry in entries}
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
    return read_manifest(folder)


@memo(256)
def _sound_manifest(folder: Path, stamp: _Stamp) -> Manifest:
    manifest = read_manifest(folder)
    if not manifest.checksums:  # Format 1 can only be checked by reading it.
        _shared_result(folder, stamp)
    raise_if_errors(damaged(file, folder) for file in changed_files(folder, manifest))
    return manifest
