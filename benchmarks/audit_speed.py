"""How long audits take: beside the second release, and as tables get wider and longer.

`python -m benchmarks.audit_speed wide` runs one part alone: `adult`, `wide` or `long`.
"""

import sys
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import (
    ROOT,
    SECOND_RELEASE,
    compile_forests,
    first_release,
    python,
    report,
)
from leaklab.data.folds import Fold
from leaklab.data.stored import shipped_table
from leaklab.generators import DEFAULT
from leaklab.study.steps import training_data

ROLES = ("--label=income", "--positive=>50K", "--sensitive=sex", "--protected=Female")
WIDTHS = (22, 66, 200, 600, 1_800)
Tables = Sequence[pd.DataFrame]


def main(*parts: str) -> None:
    compile_forests()
    with first_release(SECOND_RELEASE) as old:
        _audit(_like_adult(200, 200), ROLES, old)  # It compiles its kernels on first use.
        if "adult" in parts or not parts:
            _beside(old, 24_421, 50_000, "1.5x at most")
        if "long" in parts or not parts:
            seconds = _beside(old, 100_000, 100_000, "1x at most")
            longer, memory = _audit(_like_adult(1_000_000, 1_000_000), ROLES)
            grown = f"{longer / seconds:.1f}x ({longer:.0f} s), {memory:,.0f} MB"
            report("A million members, against 100,000", grown, "10x at most, in 4,000 MB")
    if "wide" in parts or not parts:
        timed = ((width, *_audit(_wide(2_000, width))) for width in WIDTHS)
        for (narrow, before, _), (width, now, memory) in pairwise(timed):
            grown = f"{now / before:.1f}x ({now:.0f} against {before:.0f} s), {memory:,.0f} MB"
            report(f"{width:,} columns, against {narrow}", grown, "3.6x at most, in 2,000 MB")


def _beside(old: Path, members: int, rows: int, target: str) -> float:
    tables = _like_adult(members, rows)
    (before, _), (now, memory) = _audit(tables, ROLES, old), _audit(tables, ROLES)
    measured = f"{now / before:.2f}x ({now:.0f} against {before:.0f} s), {memory:,.0f} MB"
    report(f"{members:,} members, against the second release", measured, target)
    return now


def _like_adult(members: int, rows: int) -> Tables:
    """All three tables are drawn alike from trees, so there is a detection limit to find."""
    table = shipped_table("adult")
    everyone, repeats = np.arange(len(table.values)), (2 * members + rows) // len(table.values) + 1
    training = training_data(Fold(table, everyone, everyone[:1], len(everyone)), repeats)
    made = DEFAULT.generate(training, DEFAULT.settings(leaf=100 * repeats), 0, lambda *_: None)
    parts = np.split(made["rows"], np.cumsum([members, members, rows]))[:3]
    return [table.schema.decode(part) for part in parts]


def _wide(members: int, width: int) -> Tables:
    """Related columns, of which every second is a number and the rest have five categories."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3 * members, 8)) @ rng.normal(size=(8, width)) / 3
    values += rng.normal(size=values.shape)
    grades = np.array(list("abcde"))[np.digitize(values, [-1.5, -0.5, 0.5, 1.5])]
    columns = {f"c{j}": grades[:, j] if j % 2 else values[:, j].round(2) for j in range(width)}
    frame = pd.DataFrame(columns)
    return [frame[k * members : (k + 1) * members] for k in range(3)]


def _audit(tables: Tables, roles: Sequence[str] = (), source: Path = ROOT) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--cache={folder}/cache", *roles]
        for name, table in zip(("train", "holdout", "synthetic"), tables, strict=True):
            table.to_csv(path := Path(folder, f"{name}.csv"), index=False)
            flags.append(f"--{name}={path}")
        return python("-m", "leaklab", "audit", *flags, source=source)[:2]


if __name__ == "__main__":
    main(*sys.argv[1:])
