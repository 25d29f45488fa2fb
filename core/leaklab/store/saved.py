"""The folder of saved results. Each is replaced as a whole, so a reader never sees a mixture."""

import re
import shutil
import time
import uuid
from functools import lru_cache
from pathlib import Path

from leaklab.base.errors import InputError
from leaklab.base.home import Home, examples_dir
from leaklab.base.once import in_turn
from leaklab.runs.results import MANIFEST, Result, read_result


def check_id(name: str) -> str:
    """Names arrive from addresses, so none may reach outside the store."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", name):
        raise InputError("That is not the name of a study or an example.")
    return name


def result_folder(home: Home, name: str) -> Path:
    """Where the saved result or the example of this name is, or will be."""
    example = examples_dir() / check_id(name)
    return example if (example / MANIFEST).exists() else home.results / name


def names_in(folder: Path) -> list[str]:
    return sorted(path.parent.name for path in folder.glob(f"[!.]*/{MANIFEST}"))


def publish(result: Result, folder: Path) -> None:
    draft, old = (folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}") for _ in range(2))
    try:
        result.save(draft)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        for spent in (draft, old):
            shutil.rmtree(spent, ignore_errors=True)


def fetch(folder: Path) -> Result | None:
    """The result in a folder that a runner may be replacing. Callers must not change its frames."""
    for last_try in (False, False, False, True):
        if stamp := _stamp(folder):
            try:
                result = _read(folder, stamp)
                if stamp == _stamp(folder):
                    return result
            except InputError:
                if last_try:
                    raise
        elif not any(folder.parent.glob(f".{folder.name}.*")):
            break
        time.sleep(0.02)
    return None


def _stamp(folder: Path) -> tuple[int, int] | None:
    try:
        facts = (folder / MANIFEST).stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_mtime_ns


@in_turn
@lru_cache(maxsize=32)
def _read(folder: Path, _stamp: tuple[int, int]) -> Result:
    return read_result(folder)
