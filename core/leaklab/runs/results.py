"""Saved results: a folder with `study.json` and a few tables. Nothing in it is executable."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from leaklab.base.errors import InputError
from leaklab.base.files import atomic_file, write_json

FORMAT_VERSION = 1
MANIFEST = "study.json"
_CSV_FRAMES = {"scores", "summary", "tests", "tradeoff"}
_TEXT_COLUMNS = ["arm", "baseline", "generator", "target", "defence", "metric"]
_WHOLE_COLUMNS = ["n", "m", "rows", "epochs", "fold", "split"]


class Manifest(BaseModel, frozen=True):
    """The contents of `study.json`.

    kind: "study", "audit", "release" or "wiretap".
    settings: the work's settings as JSON; they repeat the run.
    data: the data's `name`, `title` and `fingerprint`, and other facts about it.
    versions: the version of each of LeakLab's own steps and registry entries that made it.
    voiding: those of the `warnings` under which finding no leak means nothing.
    verdict: an audit's verdict, as in `verdict.json`.
    failures: the reason for each part that failed, by the part's name.
    frames: the names of the tables saved beside the manifest.
    """

    format_version: int = FORMAT_VERSION
    kind: str
    name: str
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    complete: bool = True
    settings: dict[str, Any]
    data: dict[str, Any]
    libraries: dict[str, str] = {}
    versions: dict[str, int | str] = {}
    notes: list[str] = []
    warnings: list[str] = []
    voiding: list[str] = []
    verdict: dict[str, Any] | None = None
    failures: dict[str, str] = {}
    frames: list[str] = []


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a piece of work found. `frames` holds every table by name; see docs/formats.md."""

    manifest: Manifest
    frames: Mapping[str, pd.DataFrame]

    @property
    def scores(self) -> pd.DataFrame:
        """Every score, by arm, metric, fold and attack split."""
        return self.frames["scores"]

    @property
    def summary(self) -> pd.DataFrame:
        """Each arm's means, 95% intervals and tests against chance."""
        return self.frames["summary"]

    @property
    def tests(self) -> pd.DataFrame:
        """Each arm against its real-data baseline."""
        return self.frames["tests"]

    def amend(self, **changes: Any) -> "Result":
        """A copy with some of the manifest's fields changed."""
        return replace(self, manifest=self.manifest.model_copy(update=changes))

    def save(self, folder: str | Path) -> None:
        """Write the result into `folder`, the manifest last. Other files there are left alone."""
        for name, frame in self.frames.items():
            with atomic_file(Path(folder) / frame_file(name)) as file:
                if name in _CSV_FRAMES:
                    frame.to_csv(file, index=False, lineterminator="\n")
                else:
                    frame.to_parquet(file, index=False, compression="zstd")
        manifest = self.manifest.model_dump(mode="json") | {"frames": sorted(self.frames)}
        write_json(Path(folder) / MANIFEST, manifest)

    def __repr__(self) -> str:
        return f"<Result {self.manifest.name!r}: {', '.join(self.frames)}>"


def frame_file(name: str) -> str:
    return f"{name}.csv" if name in _CSV_FRAMES else f"{name}.parquet"


def read_manifest(folder: Path) -> Manifest:
    try:
        raw = json.loads((folder / MANIFEST).read_bytes())
        if raw["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"'{folder.name}' was saved by a newer LeakLab (format {raw['format_version']}; "
                f"this one reads up to {FORMAT_VERSION}). Upgrade to open it."
            )
        manifest = Manifest.model_validate(raw)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"'{folder.name}' is not a saved result: it has no {MANIFEST}.") from None
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
        raise InputError(f"The {MANIFEST} of '{folder.name}' is damaged.") from None
    if not all(name.isidentifier() for name in manifest.frames):
        raise InputError(f"The {MANIFEST} of '{folder.name}' names a file outside its folder.")
    return manifest


def read_result(folder: Path) -> Result:
    manifest = read_manifest(folder)
    return Result(manifest, {name: _read_frame(folder, name) for name in manifest.frames})


def _read_frame(folder: Path, name: str) -> pd.DataFrame:
    try:
        content = io.BytesIO((folder / frame_file(name)).read_bytes())
        if name not in _CSV_FRAMES:
            return pd.read_parquet(content)
        return pd.read_csv(
            content,
            dtype=dict.fromkeys(_TEXT_COLUMNS, "object") | dict.fromkeys(_WHOLE_COLUMNS, "Int64"),
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
        )
    except (OSError, ValueError, TypeError):
        raise InputError(f"{frame_file(name)} in '{folder.name}' is missing or damaged.") from None
