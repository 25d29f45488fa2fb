"""How often a small study finds a leak in real rows of other people, where there is none."""

import tempfile
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks.in_process import Outputs
from benchmarks.measuring import report
from leaklab import Study
from leaklab.attacks import ATTACKS
from leaklab.data.sources import pin
from leaklab.data.stored import shipped_table
from leaklab.metrics.statistics import ALPHA
from leaklab.study.assembly import assemble
from leaklab.study.planner import build_study_plan
from leaklab.utils.paths import StoragePaths

STUDIES, PEOPLE, N = 200, 400, 120


def main() -> None:
    alarms = sum(Parallel(n_jobs=-1)(delayed(alarm)(seed) for seed in range(STUDIES)))
    report("Leaks found by any membership attack", f"{alarms} of {STUDIES}", "about 1% at most")


def alarm(seed: int) -> bool:
    table = shipped_table("adult")
    people = table.schema.decode(np.random.default_rng(seed).permutation(table.values)[:PEOPLE])
    attacks = [name for name, attack in ATTACKS.items() if attack.ranks_people]
    settings = {"generators": "disjoint", "attacks": attacks, "references": 2, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        paths, study = (
            StoragePaths.locate(folder),
            Study(data=people, label="income", n=N, m=N, **settings),
        )
        plan = build_study_plan(pin(study, paths), paths)
    control, output = (
        [arm_fold for arm_fold in plan.arm_folds if arm_fold.arm.generator.needs_others],
        Outputs(),
    )
    outputs = {task.key: output(task) for arm_fold in control for task in arm_fold.goals.values()}
    result = assemble(replace(plan, arm_folds=control), outputs, {})
    assert result
    return bool(result.frames["leaks"]["p_corrected"].min() < ALPHA)
