"""The first fold of a study, computed in this process, for measurements that need no interval."""

import tempfile
from typing import Any

import pandas as pd

from benchmarks.in_process import Outputs
from leaklab import Study
from leaklab.study.planner import build_study_plan
from leaklab.utils.paths import StoragePaths


def one_fold(**settings: Any) -> pd.DataFrame:
    """A row for each arm: its choices, its scores, and the CPU `seconds` of its generator."""
    with tempfile.TemporaryDirectory() as folder:
        plan = build_study_plan(Study(**{"attacks": "mia"} | settings), StoragePaths.locate(folder))
    output = Outputs()
    rows = []
    for arm_fold in (arm_fold for arm_fold in plan.arm_folds if arm_fold.number == 0):
        scores = {
            name.removeprefix("score:"): values.mean()
            for step, task in arm_fold.goals.items()
            if step != "chance"
            for name, values in output(task).items()
            if name.startswith("score:")
        }
        rows.append({**arm_fold.arm, **scores, "seconds": output.seconds[arm_fold.synthetic.key]})
    return pd.DataFrame(rows)
