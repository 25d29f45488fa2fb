"""The files of a saved result: `study.json`, with its checksums, and the tables."""

import io
import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from leaklab.utils.errors import InputError, raise_if_errors
from leaklab.utils.files import checksum, json_bytes, seal_holds, sealed

FORMAT_VERSION = 2
MANIFEST = "study.json"
VERDICT = "verdict.json"


class NewerFormat(InputError):
    """Nothing is wrong with the result, so it must not be treated as damaged."""


class Manifest(BaseModel, frozen=True):
    """The contents of `study.json`.

    kind: "study", "audit", "release" or "wiretap".
    settings: the work's settings as JSON; they repeat the run.
    data: the data's `name`, `title` and `fingerprint`, and other facts about it.
    versions: the version of each of LeakLab's own steps and registry entries that made it.
    plug_ins: the file or package that each plug-in came from, by the plug-in's name.
    voiding: those of the `warnings` under which finding no leak means nothing.
    verdict: an audit's verdict, as in `verdict.json`.
    failures: the reason for each part that failed, by the part's name.
    frames: the names of the tables saved beside the manifest.
    checksums: the SHA-256 of each file saved beside the manifest. Format 1 has none.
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
    plug_ins: dict[str, str] = {}
    notes: list[str] = []
    warnings: list[str] = []
    voiding: list[str] = []
    verdict: dict[str, Any] | None = None
    failures: dict[str, str] = {}
    frames: list[str] = []
    checksums: dict[str, str] = {}

    def to_bytes(self) -> bytes:
        return json_bytes(sealed(self.model_dump(mode="json")))


def read_manifest(folder: Path) -> Manifest:
    damaged = InputError(f"The {MANIFEST} of '{folder.name}' is damaged, or was edited.")
    try:
        raw = json.loads((folder / MANIFEST).read_bytes())
        if raw["format_version"] > FORMAT_VERSION:
            raise NewerFormat(
                f"The {MANIFEST} of '{folder.name}' was saved by a newer LeakLab (format "
                f"{raw['format_version']}; this one reads up to {FORMAT_VERSION}). Upgrade to "
                "open it."
            )
        manifest = Manifest.model_validate(raw)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"'{folder.name}' is not a saved result: it has no {MANIFEST}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {MANIFEST} in '{folder.name}': {error.strerror}.") from None
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
        raise damaged from None
    if (manifest.format_version != 1 or "checksum" in raw) and not seal_holds(raw):
        raise damaged
    stems = [*manifest.frames, *(name.rpartition(".")[0] for name in manifest.checksums)]
    if not all(stem.isidentifier() for stem in stems):
        raise InputError(f"The {MANIFEST} of '{folder.name}' names a file outside its folder.")
    return manifest


_CSV_FRAMES = {"scores", "summary", "tests", "tradeoff"}
_TEXT_COLUMNS = ["arm", "baseline", "generator", "target", "defence", "metric"]
_WHOLE_COLUMNS = ["n", "m", "rows", "epochs", "fold", "split", "seed"]
_SCORED = "scores summary tests overall leaks copies unmeasured groups"
_DRAWN = "losses guesses roc rates exposure columns pairs pair_cells"
FRAMES = {
    "study": f"{_SCORED} {_DRAWN} training".split(),
    "audit": f"{_SCORED} {_DRAWN} detection risks carriers".split(),
    "release": ["tradeoff", "adversaries", "optimum", "pictures", "confusion"],
    "wiretap": ["tradeoff", "adversaries", "channels", "pictures", "confusion"],
}
"""The frames that each kind of result may have, so that a folder is checked before computing."""


def frame_file(name: str) -> str:
    return f"{name}.csv" if name in _CSV_FRAMES else f"{name}.parquet"


def frame_bytes(name: str, frame: pd.DataFrame) -> bytes:
    if name in _CSV_FRAMES:
        return frame.to_csv(index=False, lineterminator="\n").encode()
    return frame.to_parquet(index=False, compression="zstd")


def read_frames(folder: Path, manifest: Manifest) -> dict[str, pd.DataFrame]:
    frames = {name: _read_frame(folder, name, manifest) for name in manifest.frames}
    if not manifest.checksums:
        try:
            raise_if_errors(
                damaged(file, folder) for file in _disagreeing(frames, manifest.complete)
            )
        except (KeyError, TypeError):
            raise InputError(damaged("One of the CSV files", folder)) from None
    return frames


def damaged(file: str, folder: Path) -> str:
    return f"{file} in '{folder.name}' is missing, damaged or was edited."


def _read_frame(folder: Path, name: str, manifest: Manifest) -> pd.DataFrame:
    file = frame_file(name)
    try:
        content = (folder / file).read_bytes()
        if manifest.checksums and manifest.checksums.get(file) != checksum(content):
            raise ValueError("another checksum")
        if name not in _CSV_FRAMES:
            return pd.read_parquet(io.BytesIO(content), use_threads=False)
        if not content.endswith(b"\n"):
            raise ValueError("cut short")
        return pd.read_csv(
            io.BytesIO(content),
            dtype=dict.fromkeys(_TEXT_COLUMNS, "object") | dict.fromkeys(_WHOLE_COLUMNS, "Int64"),
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
        )
    except (OSError, ValueError, TypeError, KeyError, NotImplementedError):
        raise InputError(damaged(file, folder)) from None


def _disagreeing(frames: Mapping[str, pd.DataFrame], complete: bool) -> Iterator[str]:
    """Format 1 has no checksums, but its tables overlap enough to show that lines were lost."""
    if "tradeoff" in frames:
        if set(frames["adversaries"]["point"]) - set(frames["tradeoff"]["point"]):
            yield "tradeoff.csv"
        return
    key = ["arm", "metric"]
    summary, tests = frames["summary"].set_index(key), frames["tests"].set_index(key)
    means = frames["scores"].groupby([*key, "fold"])["value"].mean().groupby(key).mean()
    if not means.index.isin(summary.index).all():
        yield "summary.csv"
    elif not summary.index.isin(means.index).all():
        yield "scores.csv"
    elif not np.allclose(means.reindex(summary.index), summary["mean"], rtol=0, atol=1e-6):
        yield "scores.csv or summary.csv"
    # Format 1 compared every arm but the real data, on every measure that both had but this one.
    real = (summary["generator"] == "identity") & (summary["defence"] == "none")
    metric = summary.index.get_level_values("metric")
    arms_with = real.groupby("metric").transform("sum")
    compared = ~real & (metric != "quality_shuffled") & (arms_with == arms_with.max())
    if complete and not summary.index[compared].isin(tests.index).all():
        yield "tests.csv"
