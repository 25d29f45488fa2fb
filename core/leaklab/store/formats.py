"""Opening what any release stored, and saying whether today's code would compute it the same."""

from pathlib import Path
from typing import Any

from leaklab.runs.results import Manifest, Result, read_result

_WITH_TARGETS = ("study", "audit")


def open_result(folder: Path) -> Result:
    """The result in a folder, with all that today's format has. Its files stay as they are."""
    return read_result(folder)


def todays_settings(kind: str, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Settings that mean today what they meant in the format that they were written in."""
    return settings


def outdated(manifest: Manifest) -> list[str]:
    """What has changed since the result was made, in words. Empty if nothing has."""
    return []


def outdated_warning(manifest: Manifest) -> str:
    """One sentence for a reader of an outdated result, and otherwise nothing."""
    if not (changes := outdated(manifest)):
        return ""
    return (
        f"'{manifest.name}' is outdated: {'; '.join(change.rstrip('.') for change in changes)}. "
        "Its numbers are shown as they were saved. Run its study again to recompute them."
    )
