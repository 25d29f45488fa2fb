"""The files of a saved result: `study.json` with its checksums, and a file for each table."""

import io
import json
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from leaklab.execution.results import FORMAT_VERSION, MANIFEST, Manifest, Result
from leaklab.execution.tasks import digest
from leaklab.utils.files import checksum, checksum_matches, file_checksum, json_bytes
from leaklab.utils.messages import InputError

VERDICT = "verdict.json"
_CSV_FRAMES = {"scores", "summary", "tests", "tradeoff"}
_TEXT_COLUMNS = ["arm", "baseline", "generator", "target", "defence", "metric"]
_WHOLE_COLUMNS = ["n", "m", "rows", "epochs", "fold", "split", "seed"]
_SCORED = "scores summary tests overall leaks copies unmeasured groups"
_DRAWN = "losses guesses roc rates exposure columns pairs pair_cells share_limit copied_columns"
FRAMES = {
    "study": f"{_SCORED} {_DRAWN} training".split(),
    "audit": f"{_SCORED} {_DRAWN} detection risks carriers".split(),
    "search": ["candidates", "release", "release_file"],
    "release": ["tradeoff", "adversaries", "optimum", "pictures", "confusion"],
    "wiretap": ["tradeoff", "adversaries", "channels", "pictures", "confusion"],
}
"""The frames that each kind of result may have, used to check an output folder before computing."""


class NewerFormat(InputError):
    """Raised for a result that a newer LeakLab saved. Such a result must not be replaced."""


def frame_file(name: str) -> str:
    return f"{name}.csv" if name in _CSV_FRAMES else f"{name}.parquet"


def frame_bytes(name: str, frame: pd.DataFrame) -> bytes:
    if name in _CSV_FRAMES:
        return frame.to_csv(index=False, lineterminator="\n").encode()
    return frame.to_parquet(index=False, compression="zstd")


def result_files(result: Result) -> dict[str, bytes]:
    """The content of each file of the saved result, by name, with the manifest last."""
    files = {frame_file(name): frame_bytes(name, frame) for name, frame in result.frames.items()}
    if result.verdict is not None:
        files[VERDICT] = json_bytes(result.manifest.model_dump(mode="json")["verdict"])
    checksums = {name: checksum(files[name]) for name in sorted(files)}
    saved = result.amend(frames=sorted(result.frames), checksums=checksums)
    return files | {MANIFEST: saved.manifest.to_bytes()}


def content_id(result: Result) -> str:
    """A hash of a result's settings, code versions, data and scores, whatever its name.

    Two results count as the same result if their hashes are equal.
    """
    facts = result.manifest.model_dump(mode="json", include={"kind", "settings", "versions"})
    facts["settings"].pop("name", None)
    # Only the numbers count, because an export escapes the texts for spreadsheets.
    scores = result.frames.get("scores", result.frames.get("tradeoff", pd.DataFrame()))
    numbers = scores.select_dtypes("number").astype(float).dropna(axis=1, how="all")
    figures = numbers.get("value", numbers)
    fingerprint = result.manifest.data.get("fingerprint")
    return digest([facts, fingerprint, figures.to_csv(index=False)])[:12]


def read_result(folder: Path) -> Result:
    """The result exactly as it was saved. `migrations.open_result` also upgrades it."""
    manifest = read_manifest(folder)
    # The manifest holds the verdict too, so the verdict file may be missing, but not changed.
    verdict = file_checksum(folder / VERDICT)
    if verdict and verdict != manifest.checksums.get(VERDICT, verdict):
        raise InputError(damaged(VERDICT, folder))
    return Result(manifest, {name: _read_frame(folder, name, manifest) for name in manifest.frames})


def read_manifest(folder: Path) -> Manifest:
    """Read `study.json`. Raises an `InputError` if it is absent, damaged or too new."""
    broken = InputError(f"The {MANIFEST} of '{folder.name}' is damaged, or was edited.")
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
        raise broken from None
    has_checksum = manifest.format_version != 1 or "checksum" in raw
    if has_checksum and not checksum_matches(raw):
        raise broken
    stems = [*manifest.frames, *(name.rpartition(".")[0] for name in manifest.checksums)]
    if not all(stem.isidentifier() for stem in stems):
        raise InputError(f"The {MANIFEST} of '{folder.name}' names a file outside its folder.")
    return manifest


def files_named(manifest: Manifest) -> set[str]:
    """The names of the files that make up a result, with the manifest itself."""
    return {MANIFEST, *manifest.checksums, *map(frame_file, manifest.frames)}


def damaged(file: str, folder: Path) -> str:
    """The error message for a file that cannot be trusted."""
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
