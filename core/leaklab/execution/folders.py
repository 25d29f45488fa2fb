"""Writing into a folder of the user's: all or nothing, and never over the user's own work."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from leaklab.execution.manifest import MANIFEST, frame_bytes, frame_file, read_frames, read_manifest
from leaklab.utils.errors import InputError, raise_if_errors
from leaklab.utils.files import checksum, json_bytes, move, read_json
from leaklab.utils.phrases import listed

LEDGER = ".leaklab-files.json"
"""The checksum of each file that LeakLab wrote in the folder, by its path."""
_COPYING_SECONDS = 1.0


def check_folder(folder: Path, names: Iterable[str], *, force: bool = False) -> None:
    """Refuse to write these files, by their paths in `folder`, if that could lose something."""
    paths = {name: folder / name for name in names}
    raise_if_errors(problem for path in paths.values() if (problem := _obstacle(path.absolute())))
    taken = [name for name, path in paths.items() if os.path.lexists(path)]
    if force or not taken:
        return
    if theirs := sorted(set(taken) - untouched_files(folder)):
        raise InputError(
            f"This would replace {listed(theirs, most=40)} in '{folder}', which LeakLab did not "
            "write, or which changed since it did. Choose another folder, or replace them with "
            "--force (force=True in Python)."
        )


def write_folder(
    folder: Path, files: Mapping[str, bytes], *, force: bool = False, beside: bool = False
) -> None:
    """Put `files` in the place of all that LeakLab wrote there before, or `beside` the rest of it.

    The user's own files stay, and so do those of LeakLab's that the user has edited.
    """
    checksums = {name: checksum(content) for name, content in files.items()}
    changed = [name for name in files if file_checksum(folder / name) != checksums[name]]
    check_folder(folder, changed, force=force)
    earlier = untouched_files(folder)
    staying = {name: file_checksum(folder / name) for name in earlier} if beside else {}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _swap(folder, {LEDGER: json_bytes(staying | checksums), **files}, earlier - staying.keys())
    except OSError as error:
        raise InputError(f"Cannot write to '{folder}': {error.strerror or error}.") from None


def untouched_files(folder: Path) -> set[str]:
    """The paths in `folder` that are still as LeakLab wrote them."""
    recorded, found = list(read_json(folder / LEDGER).items()), set()
    with suppress(InputError):  # A copy of a result may lack the ledger, which is hidden.
        checksums = read_manifest(folder).checksums
        recorded += checksums.items()
        found = {MANIFEST} if checksums else _untouched_format_1(folder)
    inside = ((name, expected) for name, expected in recorded if expected and _inside(name))
    return found | {name for name, expected in inside if file_checksum(folder / name) == expected}


def file_checksum(path: Path) -> str | None:
    """None if there is no such file to read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _untouched_format_1(folder: Path) -> set[str]:
    """Without checksums: the result opens whole, and its manifest is still its newest file.

    A CSV file must also be spelt as LeakLab spells it. What else an export wrote is not known.
    """
    frames = read_frames(folder, read_manifest(folder))
    latest = (folder / MANIFEST).stat().st_mtime + _COPYING_SECONDS
    found = {MANIFEST}
    for name, frame in frames.items():
        path = folder / frame_file(name)
        respelt = path.suffix == ".csv" and path.read_bytes() != frame_bytes(name, frame)
        if path.stat().st_mtime <= latest and not respelt:
            found.add(path.name)
    return found


def _inside(name: str) -> bool:
    path = PureWindowsPath(name)  # It knows both kinds of slash, and drives.
    return not path.anchor and ".." not in path.parts


def _obstacle(path: Path) -> str | None:
    """What not even `force` gets past."""
    nearest = next(parent for parent in path.parents if os.path.lexists(parent))
    if not os.path.isdir(nearest):  # noqa: PTH112 - a Path raises where it may not look.
        return f"'{nearest}' is a file, where a folder is needed. Choose another folder."
    if not os.access(nearest, os.W_OK | os.X_OK):
        return f"'{nearest}' is not a folder that can be written to. Choose another folder."
    if path.is_dir():
        return f"'{path}' is a folder, where a file is needed. Choose another folder."
    return None


def _swap(folder: Path, files: Mapping[str, bytes], earlier: set[str]) -> None:
    """Write everything aside, then exchange it for the old files by renaming, or undo that.

    The manifest leaves first and arrives last, and the ledger the other way round. So even after a
    kill the folder never opens as a mixture of two results, and can be written again.
    """
    work = Path(tempfile.mkdtemp(prefix=".leaklab-", dir=folder))
    order = sorted({*files, *earlier}, key=lambda name: (name == MANIFEST, name != LEDGER))
    leaving = [name for name in reversed(order) if os.path.lexists(folder / name)]
    steps = [(folder / name, work / "old" / name) for name in leaving]
    steps += [(work / "new" / name, folder / name) for name in order if name in files]
    done: list[tuple[Path, Path]] = []
    try:
        for name, content in files.items():
            _write(work / "new" / name, content)
        for source, target in steps:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, target))
            move(source, target)
    except BaseException:
        for source, target in reversed(done):
            if not os.path.lexists(source):
                move(target, source)
        shutil.rmtree(work, ignore_errors=True)  # Not reached if an old file could not go back.
        raise
    shutil.rmtree(work, ignore_errors=True)
    for parent in {(folder / name).parent for name in leaving} - {folder}:
        with suppress(OSError):
            parent.rmdir()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
