"""An audit of 24,421 members and 50,000 rows, against the first release and at ten times that."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import ROOT, compile_forests, first_release, python, report
from leaklab.data.folds import Fold
from leaklab.data.shipped import shipped_table
from leaklab.generators import DEFAULT
from leaklab.study.steps import training_data

MEMBERS, ROWS = 24_421, 50_000
ROLES = ("--label=income", "--positive=>50K", "--sensitive=sex", "--protected=Female")


def main() -> None:
    compile_forests()
    with first_release() as old:
        (before, _), (now, memory) = _audit(1, old), _audit(1)
    report("Time", f"{now / before:.2f}x ({now:.0f} against {before:.0f} s)", "2x at most")
    report("Largest process", f"{memory:,.0f} MB", "under 2,000 MB")
    longer, larger = _audit(10)
    grown = f"{longer / now:.1f}x, {larger / memory:.1f}x ({longer:.0f} s, {larger:,.0f} MB)"
    report("Ten times the rows: time, memory", grown, "10x at most")


def _audit(times: int, source: Path = ROOT) -> tuple[float, float]:
    """All three tables are drawn alike from trees, so there is a detection limit to find."""
    table, everyone = shipped_table("adult"), np.arange(2 * MEMBERS)
    training = training_data(Fold(table, everyone, everyone[:1], len(everyone)), 3 * times)
    rows = DEFAULT.generate(training, DEFAULT.settings(leaf=300 * times), 0, lambda *_: None)[
        "rows"
    ]
    parts = np.split(rows, times * np.cumsum([MEMBERS, MEMBERS, ROWS]))
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--cache={folder}/cache", *ROLES]
        for name, part in zip(("train", "holdout", "synthetic"), parts, strict=False):
            table.schema.decode(part).to_csv(path := Path(folder, f"{name}.csv"), index=False)
            flags.append(f"--{name}={path}")
        return python("-m", "leaklab", "audit", *flags, source=source)[:2]
