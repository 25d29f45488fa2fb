"""Where things are kept on disk."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from leaklab.utils.files import private_folder
from leaklab.utils.messages import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
_TEMPORARY = "leaklab-keep-nothing-"


def app_root() -> Path:
    """The folder with `app.py`, `pages/` and the examples: in the package, or the checkout."""
    packaged = _PACKAGE / "_app"
    return packaged if (packaged / "app.py").exists() else _PACKAGE.parents[1]


def examples_dir() -> Path:
    return app_root() / "cache" / "examples"


@dataclass(frozen=True)
class StoragePaths:
    """The folders of a store, where LeakLab saves tables, results and cached work.

    `kept` holds what must never be lost, and `disposable` what can be computed again. `public`
    holds the census downloads, if they are not in `kept`. A `classroom` store is shared by the
    visitors of a dashboard, and has limits.
    """

    kept: Path
    disposable: Path
    classroom: bool = False
    public: Path | None = None

    @classmethod
    def locate(cls, cache: str | Path | None = None, *, classroom: bool = False) -> "StoragePaths":
        """Find the store: `cache`, $LEAKLAB_CACHE, the checkout's `cache/` or the user's folders.

        The first that applies is used. Classroom mode gets its own subfolders, so that students
        cannot reach the owner's work.
        """
        chosen = cache or os.environ.get("LEAKLAB_CACHE")
        if chosen:
            kept = disposable = Path(chosen).expanduser().resolve()
        elif app_root().parent != _PACKAGE:
            kept = disposable = app_root() / "cache"
        else:
            kept = platformdirs.user_data_path("leaklab", appauthor=False)
            disposable = platformdirs.user_cache_path("leaklab", appauthor=False)
        if classroom:
            kept, disposable = kept / "classroom", disposable / "classroom"
        return cls(kept, disposable, classroom)

    def forbid_in_classroom(self, action: str) -> None:
        if self.classroom:
            raise InputError(f"{action} is switched off in the classroom.")

    @contextmanager
    def temporary(self, tables: Iterable[str] = ()) -> Iterator["StoragePaths"]:
        """Yield a temporary store with copies of the named `tables`, and erase it afterwards."""
        _erase_abandoned()
        made = tempfile.TemporaryDirectory(prefix=_TEMPORARY)
        try:
            folder, wanted = Path(made.name).resolve(), set(tables)
            with made, FileLock(folder / "in-use.lock"):
                paths = StoragePaths(folder, folder, public=self.kept)
                private_folder(paths.tables)
                for path in self.tables.glob("*.*"):
                    if path.stem in wanted:
                        shutil.copy(path, paths.tables)
                yield paths
        finally:
            made.cleanup()  # Again, in case a signal interrupted it.

    @property
    def results(self) -> Path:
        return self.kept / "results"

    @property
    def jobs(self) -> Path:
        return self.kept / "jobs"

    @property
    def tables(self) -> Path:
        return self.kept / "tables"

    @property
    def downloads(self) -> Path:
        return (self.public or self.kept) / "downloads"

    @property
    def stages(self) -> Path:
        return self.disposable / "stages"


def _erase_abandoned() -> None:
    """Erase the temporary stores of processes that were killed, and so hold no lock."""
    for tables in Path(tempfile.gettempdir()).glob(f"{_TEMPORARY}*/tables"):
        with suppress(OSError):  # In use, or another account's.
            with FileLock(tables.parent / "in-use.lock", timeout=0):
                pass
            shutil.rmtree(tables.parent)
