"""A label with ten classes against one with two: the default study, predicting bands of age."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import cold_study, compile_forests, report
from leaklab.data.stored import shipped_dataset

FLAGS = ("--label=age", "--sensitive=RAC1P", "--protected=Black", "--n=5000", "--m=100000")


def study(classes: int) -> tuple[float, float]:
    frame = shipped_dataset("acs-ma-2018").frame
    bands = pd.qcut(frame["AGEP"], classes).astype(str)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bands.parquet"
        frame.drop(columns="AGEP").assign(age=bands).to_parquet(path)
        return cold_study(f"--data={path}", *FLAGS)


def main() -> None:
    compile_forests()
    (two, _), (ten, memory) = study(2), study(10)
    report(
        "Ten classes over two", f"{ten / two:.2f}x ({ten:.1f} against {two:.1f} s)", "at most 3x"
    )
    report("Largest process", f"{memory:,.0f} MB", "under 1,000 MB")
