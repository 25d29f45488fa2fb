"""The atlas: finished studies over a grid of N and M, shipped so that the dial never waits.

Each is one zip in `cache/atlas`, which holds a manifest and Parquet tables, and is named after its
place. `scripts/make_atlas.py` says what the grid is, and computes it.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from leaklab.execution.results import MANIFEST, Manifest, Result
from leaklab.storage.jobs import Status
from leaklab.storage.migrations import outdated
from leaklab.utils.errors import InputError
from leaklab.utils.files import atomic_file
from leaklab.utils.once import in_turn
from leaklab.utils.paths import app_root

LESSON = "atlas-lesson"
"""The study behind the Learn page, with the frames of `protocol.teaching`."""
SHUFFLED = "atlas-shuffled"
"""A study of the control that shuffles each column, for the Learn page too."""
_NAME = re.compile(r"atlas-n(?P<n>\d+)-m(?P<m>\d+)")


class Place(NamedTuple):
    n: int
    m: int

    @property
    def name(self) -> str:
        return f"atlas-n{self.n}-m{self.m}"


def atlas_dir() -> Path:
    return app_root() / "cache" / "atlas"


@cache
def names() -> frozenset[str]:
    return frozenset(path.stem for path in atlas_dir().glob("atlas-*.zip"))


@cache
def places() -> list[Place]:
    found = filter(None, map(_NAME.fullmatch, names()))
    return sorted(Place(int(match["n"]), int(match["m"])) for match in found)


@in_turn
@cache
def read(name: str) -> Result:
    """One of `names`, shared by all callers. None of them may change it."""
    manifest = Manifest.model_validate_json(_member(name, MANIFEST))
    return Result(manifest, _Frames(name, manifest.frames))


def status(name: str) -> Status:
    manifest = read(name).manifest
    facts = manifest.model_dump(include={"kind", "name", "created", "settings"})
    return Status(name, "finished", example=True, outdated=tuple(outdated(manifest)), **facts)


def write(name: str, result: Result) -> None:
    manifest = result.amend(frames=sorted(result.frames), checksums={}).manifest
    with (
        atomic_file(path := atlas_dir() / f"{name}.zip") as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(MANIFEST, manifest.to_bytes())
        for key, frame in result.frames.items():
            archive.writestr(f"{key}.parquet", frame.to_parquet(index=False, compression="zstd"))
    path.chmod(0o644)


class _Frames(Mapping[str, pd.DataFrame]):
    """Each table is read when it is first asked for: the dial needs few of each study's."""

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
    """The zip's own checksum reveals damage."""
    try:
        with zipfile.ZipFile(atlas_dir() / f"{name}.zip") as archive:
            return archive.read(member)
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name}.zip in '{atlas_dir()}' is missing or damaged. Install LeakLab again."
        ) from None
