"""`study.json`: what a saved result is, how it was made, and the checksums of its files."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from leaklab.base.errors import InputError
from leaklab.base.files import json_bytes, seal_holds, sealed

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
