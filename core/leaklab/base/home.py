"""Where things are kept on disk."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]


def app_root() -> Path:
    """The folder with `app.py`, `pages/` and the examples: the checkout, else the package's."""
    packaged = _PACKAGE / "_app"
    return packaged if (packaged / "app.py").exists() else _PACKAGE.parents[1]


def examples_dir() -> Path:
    return app_root() / "cache" / "examples"


@dataclass(frozen=True)
class Home:
    """`kept` holds what must never be lost, and `disposable` what can be computed again."""

    kept: Path
    disposable: Path
    classroom: bool = False

    @classmethod
    def locate(cls, cache: str | Path | None = None, *, classroom: bool = False) -> "Home":
        """`cache`, else $LEAKLAB_CACHE, else the checkout's `cache/`, else the user's folders.

        A classroom gets subfolders of its own, so the owner's work is out of its reach.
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
            return cls(kept / "classroom", disposable / "classroom", classroom=True)
        return cls(kept, disposable)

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
        return self.kept / "downloads"

    @property
    def stages(self) -> Path:
        return self.disposable / "stages"
