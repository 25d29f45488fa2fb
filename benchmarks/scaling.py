"""One fold of the default study, at ten times M and at ten times the table."""

import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace

import pandas as pd

from benchmarks.measuring import python, report
from leaklab import Study
from leaklab.data.sources import pin
from leaklab.data.stored import shipped_dataset
from leaklab.execution.cache import StageCache
from leaklab.execution.executors import LocalExecutor
from leaklab.execution.scheduler import Execution, Timings
from leaklab.study.planner import build_study_plan, plan_study
from leaklab.utils.paths import StoragePaths


def main() -> None:
    default: tuple[float, float] | None = None
    for name, sizes in {"Default": (1, 1), "10x M": (10, 1), "10x table": (1, 10)}.items():
        _, memory, printed = python("-m", "benchmarks.scaling", *sizes)
        seconds = float(printed)
        default = default or (seconds, memory)
        measured = f"{seconds / default[0]:.1f}x ({seconds:.0f} s), "
        measured += f"{memory / default[1]:.1f}x ({memory:,.0f} MB)"
        report(f"{name}: time, memory", measured, "at most 10x" if name != "Default" else "")


def one_fold(m_times: int, table_times: int, paths: StoragePaths) -> float:
    frame = pd.concat([shipped_dataset("acs-ma-2018").frame] * table_times)
    roles = {
        "label": "employed",
        "positive": "Employed",
        "sensitive": "RAC1P",
        "protected": "Black",
    }
    study = pin(Study(data=frame, n=5000, m=100_000 * m_times, **roles), paths)
    arm_folds = [
        arm_fold for arm_fold in build_study_plan(study, paths).arm_folds if arm_fold.number == 0
    ]
    plan = replace(
        plan_study(study, paths),
        goals=[t for arm_fold in arm_folds for t in arm_fold.goals.values()],
    )
    start = time.perf_counter()
    with closing(LocalExecutor(1)) as executor:
        execution = Execution(plan.goals, StageCache(paths.stages), executor, Timings(paths))
        while not execution.done:
            execution.step(0.25)
    assert not execution.failures, execution.failures
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        print(one_fold(int(sys.argv[1]), int(sys.argv[2]), StoragePaths.locate(cache)))
