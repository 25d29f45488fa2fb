"""What a caller must hear of a result, as Python's own warnings."""

import warnings
from pathlib import Path
from traceback import extract_stack

from leaklab.runs.results import Result
from leaklab.store.formats import outdated_warning

_PACKAGE = Path(__file__).parents[1]


class LeakLabWarning(UserWarning):
    """A caution about the data or a figure, a failed arm, or an outdated result."""


def warn_of(result: Result) -> None:
    manifest = result.manifest
    failed = (f"'{name}' failed: {reason}" for name, reason in manifest.failures.items())
    warn(outdated_warning(manifest), *manifest.warnings, *failed)


def warn(*texts: str) -> None:
    """Each warning points at the caller's own line."""
    inside = [Path(frame.filename).is_relative_to(_PACKAGE) for frame in extract_stack()][::-1]
    level = next((place for place, ours in enumerate(inside, 1) if not ours), 1)
    for text in filter(None, texts):
        warnings.warn(text, LeakLabWarning, stacklevel=level)
