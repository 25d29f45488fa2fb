"""File helpers for the store: owner-only permissions, atomic writes and checksums."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

T = TypeVar("T")
OWNER_ONLY = 0o600
_PATIENCE = 5.0 if os.name == "nt" else 0.0


def private_folder(folder: Path) -> Path:
    """Make the folder, and any missing parent, closed to other accounts."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def private_file(path: Path, mode: str = "wb") -> Any:
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, OWNER_ONLY))


@contextmanager
def atomic_file(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Open a temporary, owner-only file that replaces `path` if the block ends without an error.

    With `durable=False` it is not synced to disk, which is quicker, but a power cut may damage it.
    """
    draft = private_folder(path.parent) / f".{path.name}.{uuid.uuid4().hex[:8]}.tmp"
    try:
        with private_file(draft) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def with_retries(action: Callable[[], T]) -> T:
    """Call `action`. On Windows, which cannot rename or delete an open file, retry for a while."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder."""
    with_retries(lambda: source.replace(target))


def erase_files(folder: Path, names: Iterable[str], *, keep_folder: bool = False) -> None:
    """Delete the named files if they exist and, unless `keep_folder`, the folder if empty."""
    for name in names:
        with suppress(FileNotFoundError, NotADirectoryError):
            with_retries((folder / name).unlink)
    if not keep_folder:
        with suppress(OSError):
            folder.rmdir()


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    with atomic_file(path, durable=durable) as file:
        file.write(json_bytes(value))


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON object from a file, or return an empty one if the file is absent or damaged."""
    try:
        value = json.loads(with_retries(path.read_bytes))
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_checksum(path: Path) -> str | None:
    """The file's SHA-256, or None if there is no such file to read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def with_checksum(value: dict[str, Any]) -> dict[str, Any]:
    """The JSON object with a `checksum` entry, which is the hash of its other entries."""
    rest = {key: item for key, item in value.items() if key != "checksum"}
    return rest | {"checksum": checksum(json.dumps(rest, sort_keys=True).encode())}


def checksum_matches(value: dict[str, Any]) -> bool:
    """Whether the object's `checksum` entry matches its other entries."""
    return value.get("checksum") == with_checksum(value)["checksum"]
