"""The default study, cold, against a plain script. Both use every core."""

import tempfile
import textwrap

from benchmarks.measuring import python, report
from leaklab import Study
from leaklab.base.home import Home
from leaklab.store.store import Store


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        store = Store(Home.locate(cache))
        first = store.estimate(Study()).seconds
        ours, memory, _ = python("-m", "leaklab", "run", "--cache", cache)
        timed = store.estimate(Study(seed=1)).seconds
    plain, _, means = python("-m", "benchmarks.plain_study")
    report("Speed", f"{plain / ours:.2f}x ({ours:.1f} against {plain:.1f} s)", "2x")
    report("Largest process", f"{memory:,.0f} MB", "under 1,000 MB")
    report("Estimate over actual, on a new machine", f"{first / ours:.2f}", "0.5 to 2")
    report("Estimate over actual, after one study", f"{timed / ours:.2f}", "0.5 to 2")
    print(textwrap.indent(f"The plain script's means:\n{means}", "  "), end="")
