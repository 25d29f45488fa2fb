"""What a finished plan produces: a `Manifest` of facts, and named tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel, Field

from leaklab.utils.files import json_bytes, with_checksum

FORMAT_VERSION = 3
MANIFEST = "study.json"


class Manifest(BaseModel, frozen=True):
    """The contents of `study.json`.

    kind: "study", "audit", "search", "release" or "wiretap".
    settings: the work's settings as JSON, which are enough to repeat the run.
    data: the data's `name`, `title` and `fingerprint`, and other facts about it.
    versions: the version of each of LeakLab's own steps and registry entries that made it.
    plug_ins: the file or package that each plug-in came from, by the plug-in's name.
    voiding: the critical `warnings`. If there are any, finding no leak proves nothing.
    verdict: an audit's verdict, as in `verdict.json`.
    failures: the reason for each part that failed, by the part's name.
    stage_checksums: identifies the cached tables and scores behind it; see `Plan.served`.
    frames: the names of the tables saved beside the manifest.
    checksums: the SHA-256 of each file saved beside the manifest.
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
    stage_checksums: dict[str, str] = {}
    frames: list[str] = []
    checksums: dict[str, str] = {}

    def to_bytes(self) -> bytes:
        return json_bytes(with_checksum(self.model_dump(mode="json")))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a piece of work found. `frames` holds every table by name; see docs/formats.md."""

    manifest: Manifest
    frames: Mapping[str, pd.DataFrame]

    @property
    def scores(self) -> pd.DataFrame:
        """Every score, by `arm` (a generator with its settings), metric, fold and attack split."""
        return self.frames["scores"]

    @property
    def summary(self) -> pd.DataFrame:
        """The mean, 95% interval and test against chance of each metric, for each `arm`."""
        return self.frames["summary"]

    @property
    def tests(self) -> pd.DataFrame:
        """The significance tests of each `arm` against its baseline, by default real data."""
        return self.frames["tests"]

    @property
    def verdict(self) -> dict[str, Any] | None:
        """An audit's verdict, as in `verdict.json`. Other results have none."""
        return self.manifest.verdict

    def amend(self, **changes: Any) -> Self:
        """Return a copy with the manifest's fields in `changes` changed.

        Example:
            result.amend(name="Pilot").save("pilot")
        """
        return replace(self, manifest=self.manifest.model_copy(update=changes))

    def __repr__(self) -> str:
        return f"<Result {self.manifest.name!r}: {', '.join(self.frames)}>"
