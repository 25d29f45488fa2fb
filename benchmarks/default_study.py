"""The default study, cold, and a visit to the dashboard, against the first release."""

import json
import tempfile
from pathlib import Path

from benchmarks.measuring import (
    ROOT,
    cold_study,
    compile_forests,
    faster,
    first_release,
    python,
    report,
)
from leaklab import Study
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths


def main() -> None:
    compile_forests()
    with tempfile.TemporaryDirectory() as cache:
        estimate = Store(StoragePaths.locate(cache)).estimate(Study(seed=1)).seconds
    with first_release() as old:
        (before, _), (now, memory) = cold_study(source=old), cold_study()
        report("Cold", faster(before, now), "2.5x, then 4x")
        report("Largest process", f"{memory:,.0f} MB", "under 1,000 MB")
        report("Estimate over actual, on a new machine", f"{estimate / now:.2f}", "0.5 to 2")
        theirs, hasty, ours = visit(old, 0), visit(ROOT, 0), visit(ROOT, 10)
    for what, times in (("Run pressed at once", hasty), ("Run after 10 s", ours)):
        seconds = times["first boxes"]
        measured = f"{seconds:.1f} s, 1/{before / seconds:.1f} of the old study"
        report(f"First boxes, {what}", measured, "1/8")
    small = faster(theirs["small study"], ours["small study"])
    report("A small study, the visit's second", small, "3x")


def visit(source: Path, reading: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        printed = python("-P", ROOT / "benchmarks" / "visitor.py", cache, reading, source=source)[2]
    return json.loads(printed)
