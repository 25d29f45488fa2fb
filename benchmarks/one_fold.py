"""The first fold of a study, computed in this process, for measurements that need no interval."""

import tempfile
from typing import Any

import pandas as pd

from benchmarks.in_process import Outputs
from leaklab import Study
from leaklab.study.planner import lay_out_study
from leaklab.utils.paths import StoragePaths


def one_fold(**settings: Any) -> pd.DataFrame:
    """A row for each arm: its choices, its scores, and the CPU `seconds` of its generator."""
    with tempfile.TemporaryDirectory() as folder:
        layout = lay_out_study(Study(**{"attacks": "mia"} | settings), StoragePaths.locate(folder))
    output = Outputs()
    rows = []
    for cell in (cell for cell in layout.cells if cell.number == 0):
        scores = {
            name.removeprefix("score:"): values.mean()
            for step, task in cell.goals.items()
            if step != "chance"
            for name, values in output(task).items()
            if name.startswith("score:")
        }
        rows.append({**cell.arm, **scores, "seconds": output.seconds[cell.synthetic.key]})
    return pd.DataFrame(rows)
