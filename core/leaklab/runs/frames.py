"""A result's tables as files: CSV for those that people open themselves, and else Parquet."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from leaklab.base.errors import InputError, refuse
from leaklab.base.files import checksum
from leaklab.runs.manifest import Manifest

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
            refuse(damaged(file, folder) for file in _disagreeing(frames, manifest.complete))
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
