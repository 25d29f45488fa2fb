"""Writing a folder: all or nothing, and never over a file that LeakLab did not write."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from leaklab.execution.results import MANIFEST, Result
from leaklab.storage.migrations import open_result, untouched_in_format_1
from leaklab.storage.result_files import (
    FRAMES,
    VERDICT,
    content_id,
    frame_file,
    read_manifest,
    result_files,
)
from leaklab.study.small_cells import pool_small_cells
from leaklab.utils.files import checksum, file_checksum, json_bytes, move, private_file, read_json
from leaklab.utils.messages import InputError, listed, raise_if_errors

LEDGER = ".leaklab-files.json"
"""The name of the hidden file that lists each file LeakLab wrote in a folder, with its checksum."""
DRAFT = ".leaklab-draft-"
"""The name prefix of the hidden folder in which new files wait until all are written."""


def save_result(
    result: Result, folder: Path, *, force: bool = False, also: Mapping[str, bytes] | None = None
) -> None:
    """Write a result, and the extra files in `also`, into a folder that the user chose.

    If the folder already holds the same result, the files that LeakLab wrote there before are kept.
    Otherwise they are removed.
    """
    result = pool_small_cells(result)
    files = {**(also or {}), **result_files(result)}
    there = result_in(folder)
    same = there is not None and content_id(there) == content_id(result)
    write_folder(folder, files, force=force, keep_earlier=same)


def result_in(folder: Path) -> Result | None:
    """The result that a folder holds, or None if it holds none that opens."""
    with suppress(InputError):
        return open_result(folder)
    return None


def check_destination(
    folder: Path, kind: str, also: tuple[str, ...] = (), *, force: bool = False
) -> None:
    """Before computing, refuse a folder where a result of this kind could not be saved."""
    names = [*map(frame_file, FRAMES[kind]), MANIFEST, *also]
    check_folder(folder, [*names, VERDICT] if kind == "audit" else names, force=force)


def check_folder(folder: Path, names: Iterable[str], *, force: bool = False) -> None:
    """Raise an `InputError` if the files `names` cannot be written safely in `folder`.

    Unless `force` is set, replacing a file that LeakLab did not write, or that has been edited
    since, counts as unsafe.
    """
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
    folder: Path, files: Mapping[str, bytes], *, force: bool = False, keep_earlier: bool = False
) -> None:
    """Write `files`, and remove the files that LeakLab wrote there before, unless `keep_earlier`.

    The user's own files stay, and so do LeakLab's files that the user has edited.
    """
    checksums = {name: checksum(content) for name, content in files.items()}
    changed = [name for name in files if file_checksum(folder / name) != checksums[name]]
    check_folder(folder, changed, force=force)
    earlier = untouched_files(folder)
    staying = {name: file_checksum(folder / name) for name in earlier} if keep_earlier else {}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ledger = {LEDGER: json_bytes(staying | checksums)}
        replace_files(folder, {**ledger, **files}, earlier - staying.keys())
    except OSError as error:
        raise InputError(f"Cannot write to '{folder}': {error.strerror or error}.") from None


def untouched_files(folder: Path) -> set[str]:
    """The paths in `folder` that are still as LeakLab wrote them."""
    recorded, found = list(read_json(folder / LEDGER).items()), set()
    with suppress(InputError):  # A copy of a result may lack the ledger, which is hidden.
        checksums = read_manifest(folder).checksums
        recorded += checksums.items()
        found = {MANIFEST} if checksums else untouched_in_format_1(folder)
    inside = ((name, expected) for name, expected in recorded if expected and _inside(name))
    return found | {name for name, expected in inside if file_checksum(folder / name) == expected}


def replace_files(
    folder: Path,
    files: Mapping[str, bytes],
    earlier: Collection[str],
    *,
    private: bool = False,
    durable: bool = True,
) -> None:
    """Replace the `earlier` files with `files`, and undo everything if any step fails.

    The new files are written to a draft folder, and then moved into place. The manifest is moved
    out first and moved in last, and the ledger the other way round. So even if the process is
    killed, the folder never opens as a mixture of two results, and can be written again.
    """
    draft = Path(tempfile.mkdtemp(prefix=DRAFT, dir=folder))
    order = sorted({*files, *earlier}, key=lambda name: (name == MANIFEST, name != LEDGER))
    leaving = [name for name in reversed(order) if os.path.lexists(folder / name)]
    steps = [(folder / name, draft / "old" / name) for name in leaving]
    steps += [(draft / "new" / name, folder / name) for name in order if name in files]
    done: list[tuple[Path, Path]] = []
    try:
        for name, content in files.items():
            (path := draft / "new" / name).parent.mkdir(parents=True, exist_ok=True)
            with private_file(path) if private else path.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for source, target in steps:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, target))
            move(source, target)
    except BaseException:
        for source, target in reversed(done):
            if not os.path.lexists(source):
                move(target, source)
        shutil.rmtree(draft, ignore_errors=True)  # Not reached if an old file could not go back.
        raise
    shutil.rmtree(draft, ignore_errors=True)
    for parent in {(folder / name).parent for name in leaving} - {folder}:
        with suppress(OSError):
            parent.rmdir()


def _inside(name: str) -> bool:
    """Whether a recorded path stays inside its folder."""
    path = PureWindowsPath(name)  # A Windows path understands both slashes, and drive letters.
    return not path.anchor and ".." not in path.parts


def _obstacle(path: Path) -> str | None:
    """The reason that a file cannot be written even with `force`, or None if it can be."""
    nearest = next(parent for parent in path.parents if os.path.lexists(parent))
    if not os.path.isdir(nearest):  # noqa: PTH112 - Path.is_dir raises if access is denied.
        return f"'{nearest}' is a file, where a folder is needed. Choose another folder."
    if not os.access(nearest, os.W_OK | os.X_OK):
        return f"'{nearest}' is not a folder that can be written to. Choose another folder."
    if path.is_dir():
        return f"'{path}' is a folder, where a file is needed. Choose another folder."
    return None
