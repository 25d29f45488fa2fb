"""Precomputed studies over a grid of N and M, so that the Compare page's sliders never wait.

Each position of the grid is one zip in `cache/grid`, with a manifest and Parquet tables.
`scripts/make_grid.py` fills it one generator at a time, so a position may lack a generator, and its
generators may have been scored by different versions of LeakLab.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from leaklab.execution.results import MANIFEST, Manifest, Result
from leaklab.storage.jobs import Status
from leaklab.storage.saved import finished_status
from leaklab.study.versions import outdated
from leaklab.utils.files import atomic_file
from leaklab.utils.memo import memo
from leaklab.utils.messages import InputError
from leaklab.utils.paths import app_root

LESSON = "grid-lesson"
"""The study behind the Learn page, with the tables of `study.lesson`."""
SHUFFLED = "grid-shuffled"
"""A study of the control that shuffles each column, for the Learn page too."""
SETTINGS: dict[str, Any] = {"attacks": ("mia", "aia", "strongest"), "references": 2}
"""The settings that the studies at all positions of the grid share."""
GENERATORS, EPOCHS = ("cart", "ctgan-fast"), 50
"""The generators that the Compare page shows at first beside real data, and their epochs."""
ARM_VERSIONS = "arm_versions"
"""The key in a position's `manifest.data` under which each arm has its `Manifest.versions`."""
_NAME = re.compile(r"grid-n(?P<n>\d+)-m(?P<m>\d+)")


class Place(NamedTuple):
    """A position of the grid: `n` people, repeated to `m` rows."""

    n: int
    m: int

    @property
    def name(self) -> str:
        return f"grid-n{self.n}-m{self.m}"


ORIGINAL = Place(5_000, 100_000)
"""The original study's N and M, at which the Compare page's sliders start."""


def folder() -> Path:
    return app_root() / "cache" / "grid"


@cache
def names() -> frozenset[str]:
    """The name of each shipped study: the positions, `LESSON` and `SHUFFLED`."""
    return frozenset(path.stem for path in folder().glob("grid-*.zip"))


@cache
def places() -> list[Place]:
    """The positions that have a study, by rising N and then M."""
    found = filter(None, map(_NAME.fullmatch, names()))
    return sorted(Place(int(match["n"]), int(match["m"])) for match in found)


@memo(64)
def read(name: str) -> Result:
    """Read a shipped study by name. It is cached and shared, so callers must not change it."""
    return load(name)


def load(name: str) -> Result:
    """Read a shipped study by name from its file, bypassing the cache of `read`."""
    manifest = Manifest.model_validate_json(_member(name, MANIFEST))
    return Result(manifest, _LazyFrames(name, manifest.frames))


def status(name: str) -> Status:
    """The status of a shipped study, as the store gives it for a saved one."""
    return finished_status(name, read(name).manifest, example=True)


def versions_of(result: Result, arm: str) -> dict[str, int | str]:
    """The versions of the steps, the generator and the attacks that scored one arm."""
    manifest, own = result.manifest, f"{arm.split()[0]} generator"
    versions = manifest.data.get(ARM_VERSIONS, {}).get(arm, manifest.versions)
    return {key: v for key, v in versions.items() if key == own or not key.endswith(" generator")}


def changed_since(result: Result, arm: str) -> list[str]:
    """What has changed since one arm was scored, such as "the statistics step"."""
    return outdated(result.amend(versions=versions_of(result, arm)).manifest)


def write(name: str, result: Result) -> None:
    """Write `result` to the grid's folder under this name, replacing any study of that name."""
    manifest = result.amend(frames=sorted(result.frames), checksums={}).manifest
    with (
        atomic_file(path := folder() / f"{name}.zip") as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(MANIFEST, manifest.to_bytes())
        for key, frame in result.frames.items():
            archive.writestr(f"{key}.parquet", frame.to_parquet(index=False, compression="zstd"))
    path.chmod(0o644)


class _LazyFrames(Mapping[str, pd.DataFrame]):
    """A study's frames, each read on first use, because the Compare page needs only a few."""

    def __init__(self, name: str, keys: list[str]) -> None:
        self._name, self._frames = name, dict.fromkeys(keys)

    def __getitem__(self, key: str) -> pd.DataFrame:
        if self._frames[key] is None:
            content = io.BytesIO(_member(self._name, f"{key}.parquet"))
            self._frames[key] = pd.read_parquet(content, use_threads=False)
        return self._frames[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)


def _member(name: str, member: str) -> bytes:
    """Read one file from a study's zip. Raises an `InputError` if it is missing or damaged."""
    try:
        with zipfile.ZipFile(folder() / f"{name}.zip") as archive:
            return archive.read(member)
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name}.zip in '{folder()}' is missing or damaged. Install LeakLab again."
        ) from None
