"""Saved results: a folder with `study.json` and a few tables. Nothing in it is executable."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from leaklab.execution.folders import check_folder, file_checksum, write_folder
from leaklab.execution.manifest import (
    FORMAT_VERSION,
    FRAMES,
    MANIFEST,
    VERDICT,
    Manifest,
    damaged,
    frame_bytes,
    frame_file,
    read_frames,
    read_manifest,
)
from leaklab.utils.errors import InputError, raise_if_errors
from leaklab.utils.files import checksum, json_bytes

__all__ = [
    "FORMAT_VERSION",
    "MANIFEST",
    "Manifest",
    "Result",
    "check_destination",
    "frame_file",
    "read_manifest",
    "read_result",
]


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

    @property
    def verdict(self) -> dict[str, Any] | None:
        """An audit's verdict, as in `verdict.json`. Other results have none."""
        return self.manifest.verdict

    def amend(self, **changes: Any) -> "Result":
        """A copy with some of the manifest's fields changed."""
        return replace(self, manifest=self.manifest.model_copy(update=changes))

    def files(self) -> dict[str, bytes]:
        """The content of each file of the saved result, the manifest last."""
        files = {frame_file(name): frame_bytes(name, frame) for name, frame in self.frames.items()}
        if self.verdict is not None:
            files[VERDICT] = json_bytes(self.manifest.model_dump(mode="json")["verdict"])
        checksums = {name: checksum(files[name]) for name in sorted(files)}
        saved = self.amend(frames=sorted(self.frames), checksums=checksums)
        return files | {MANIFEST: saved.manifest.to_bytes()}

    def save(
        self, folder: str | Path, *, force: bool = False, also: Mapping[str, bytes] | None = None
    ) -> None:
        """Write the result into `folder`, and `also` further files: all of it or nothing.

        A file that LeakLab did not write, or that was edited since, is replaced only with `force`.
        An export of the same study stays beside it, and that of another goes with its result.
        """
        folder, same = Path(folder).expanduser(), False
        with suppress(InputError):
            there, own = read_manifest(folder), self.manifest
            same = (there.settings, there.versions) == (own.settings, own.versions)
        write_folder(folder, {**(also or {}), **self.files()}, force=force, beside=same)

    def __repr__(self) -> str:
        return f"<Result {self.manifest.name!r}: {', '.join(self.frames)}>"


def check_destination(
    folder: Path, kind: str, also: tuple[str, ...] = (), *, force: bool = False
) -> None:
    """Before computing, refuse a folder where a result of this kind could not be saved."""
    names = [*map(frame_file, FRAMES[kind]), MANIFEST, *also]
    if kind == "audit":
        names.append(VERDICT)
    check_folder(folder, names, force=force)


def read_result(folder: Path) -> Result:
    """The result as it was saved. `store.formats.open_result` also brings it up to date."""
    manifest = read_manifest(folder)
    # The manifest repeats the verdict, so only a verdict file that says something else matters.
    if VERDICT in manifest.checksums and (folder / VERDICT).exists():
        raise_if_errors(
            damaged(file, folder) for file in changed_files(folder, manifest) if file == VERDICT
        )
    return Result(manifest, read_frames(folder, manifest))


def changed_files(folder: Path, manifest: Manifest) -> list[str]:
    """The files beside a manifest that no longer match their checksums."""
    return [
        name
        for name, expected in manifest.checksums.items()
        if file_checksum(folder / name) != expected
    ]
