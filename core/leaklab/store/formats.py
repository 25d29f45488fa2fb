"""Opening what any release stored, and saying whether today's code would compute it the same."""

from pathlib import Path
from typing import Any

from leaklab.base.errors import InputError
from leaklab.base.phrases import listing
from leaklab.protocol.versions import outdated as outdated
from leaklab.runs.results import FORMAT_VERSION, Manifest, Result, read_result

FORMAT_1_SETTINGS = {"forest": "scikit-learn"}
"""What studies and audits always did before it became a choice, and is no longer the default."""


def open_result(folder: Path) -> Result:
    """The result in a folder, with all that today's format has. Its files stay as they are."""
    result = read_result(folder)
    if result.manifest.format_version == 1:
        from leaklab.protocol.assembly.upgrade import from_format_1

        try:
            result = from_format_1(result)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            raise InputError(f"The result in '{folder.name}' is incomplete or damaged.") from None
    return result.amend(format_version=FORMAT_VERSION)


def todays_settings(kind: str, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Settings that mean today what they meant in the format that they were written in."""
    if format_version == 1 and kind in ("study", "audit"):
        return FORMAT_1_SETTINGS | settings
    return settings


def outdated_warning(manifest: Manifest, subject: str = "") -> str:
    """One sentence for a reader of an outdated result, and otherwise nothing."""
    if not (changes := outdated(manifest)):
        return ""
    subject = subject or f"'{manifest.name}'"
    return (
        f"{subject} is outdated: since it was made, {listing(changes)} changed. Its "
        "numbers are as they were saved. To recompute them, run it again, or press Recompute in "
        "the dashboard."
    )
