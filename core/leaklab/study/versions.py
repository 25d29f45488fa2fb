"""Which version of each step made a result, and whether any has changed since."""

from collections.abc import Iterable

from leaklab.adversarial import settings as release
from leaklab.execution.results import Manifest
from leaklab.metrics.registry import METRICS
from leaklab.study.settings import registries
from leaklab.utils.messages import listing
from leaklab.utils.settings import Entry

STEPS = {
    "generation": 1,
    "target": 1,
    "defence": 1,
    "utility": 2,
    "quality": 3,
    "copies": 2,
    "attack": 1,
    "judge": 2,
    "statistics": 2,
}
"""The version of each step.

Raise one whenever a change alters that step's output, so that cached outputs are computed again.
"""
AUDIT_STEPS = {
    "detection": 2,
    "blind control": 3,
    "risks": 3,
    "carriers": 1,
    "near copies": 1,
    "audit copies": 2,
    "verdict": 4,
}
SEARCH_STEPS = {"search": 2}


def versions_of(kind: str, entries: Iterable[Entry]) -> dict[str, int | str]:
    """The current versions of a kind of work's steps and of `entries`, for `Manifest.versions`."""
    if kind in ("release", "wiretap"):
        return dict(release.VERSIONS)
    steps = STEPS | {"audit": AUDIT_STEPS, "search": AUDIT_STEPS | SEARCH_STEPS}.get(kind, {})
    return {f"{name} step": version for name, version in steps.items()} | {
        f"{entry.name} {type(entry).__name__.lower()}": entry.version for entry in entries
    }


def outdated(manifest: Manifest) -> list[str]:
    """The names of what has changed since a result was computed, such as "the statistics step".

    Results in format 1 record no versions, so every step counts as version 1. A plug-in that is not
    registered in this process is assumed to be unchanged.
    """
    entries = [entry for one in (*registries().values(), METRICS) for entry in one.values()]
    now = versions_of(manifest.kind, entries)
    then = manifest.versions or dict.fromkeys(versions_of(manifest.kind, []), 1)
    return [f"the {name}" for name, version in then.items() if now.get(name, version) != version]


def outdated_warning(manifest: Manifest, subject: str = "") -> str:
    """The warning to show with an outdated result, or an empty string if the result is current."""
    if not (changes := outdated(manifest)):
        return ""
    subject = subject or f"'{manifest.name}'"
    return (
        f"{subject} is outdated: since it was made, {listing(changes)} changed. Its "
        "numbers are as they were saved. To recompute them, run it again, or press Recompute in "
        "the dashboard."
    )
