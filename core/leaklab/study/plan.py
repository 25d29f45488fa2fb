"""A study's tasks by arm and fold, and the gathering of their outputs by metric."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from leaklab.data.folds import Fold
from leaklab.data.schema import Table
from leaklab.execution.tasks import Task
from leaklab.metrics.base import Conditions
from leaklab.metrics.labels import label_of
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import NAN, Estimate
from leaklab.models.targets import Model
from leaklab.study.arms import Arm
from leaklab.study.settings import EvaluationConfig
from leaklab.study.versions import versions_of
from leaklab.utils.arrays import Array, Output
from leaklab.utils.registry import Entry


@dataclass(frozen=True, eq=False)
class ArmFold:
    """One arm in one fold of one seed.

    number: the fold's number.
    synthetic: the task that makes the synthetic table.
    goals: the tasks whose outputs are reported, by a step's or an attack's name.
    """

    arm: Arm
    seed: int
    number: int
    fold: Fold
    synthetic: Task
    goals: Mapping[str, Task]

    def served(self, part: Literal["table", "scores"]) -> tuple[str, list[Task]]:
        """The key in `Manifest.stage_checksums` for the table or the scores, and their tasks."""
        tasks = [self.synthetic] if part == "table" else list(self.goals.values())
        return f"{self.arm.name}/{self.seed}/{self.number}/{part}", tasks

    def finished(self, outputs: Mapping[str, Output]) -> dict[str, Output]:
        """The outputs of the goals that have ended, by name. `outputs` is by task key."""
        return {name: outputs[task.key] for name, task in self.goals.items() if task.key in outputs}


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """The tasks of a study or an audit, by arm and fold.

    facts: extra entries for the manifest's `data`, besides those taken from the table.
    """

    kind: str
    settings: EvaluationConfig
    table: Table
    arm_folds: Sequence[ArmFold]
    title: str
    notes: Sequence[str]
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def goals(self) -> list[Task]:
        """The tasks whose outputs are reported, in every arm and fold."""
        return [goal for arm_fold in self.arm_folds for goal in arm_fold.goals.values()]

    @cached_property
    def tasks(self) -> list[Task]:
        """Every task, the goals' inputs included."""
        found: dict[int, Task] = {}
        waiting = self.goals
        while waiting:
            if id(task := waiting.pop()) not in found:
                found[id(task)] = task
                waiting += task.parents
        return list(found.values())

    @property
    def versions(self) -> dict[str, int | str]:
        return dict(sorted(versions_of(self.kind, self._entries()).items()))

    @property
    def served(self) -> dict[str, list[Task]]:
        return dict(one for c in self.arm_folds for one in (c.served("table"), c.served("scores")))

    def _entries(self) -> Iterator[Entry]:
        for task in self.tasks:
            for value in task.arguments.values():
                if isinstance(entry := value.target if isinstance(value, Model) else value, Entry):
                    yield entry


FoldKey = tuple[int, int]
"""A seed, and a fold's number."""
Goals = Mapping[str, Output]
Found = dict[Arm, dict[FoldKey, Goals]]
"""The outputs of the finished tasks, by arm, fold and goal."""


@dataclass
class Measure:
    """The values of one metric in one arm, gathered over the folds.

    `splits`, `counts`, `resampled` and `p` hold the parts of a step's output that
    `metrics.bootstrap` describes. An attack split that could not be scored is NaN in `splits`, and
    is left out of everything else. `fewer_side` is the number of members or of non-members that an
    attack ranked, whichever is smaller, summed over the folds.
    """

    splits: dict[FoldKey, Array] = field(default_factory=dict)
    chances: dict[FoldKey, float] = field(default_factory=dict)
    counts: list[Array] = field(default_factory=list)
    resampled: Array | None = None
    p: float = NAN
    fewer_side: int = 0

    @property
    def chance(self) -> float:
        known = [level for level in self.chances.values() if not np.isnan(level)]
        return float(np.mean(known).round(12)) if known else NAN

    @property
    def totals(self) -> Array:
        """The counts, summed over the folds."""
        return np.sum(self.counts, axis=0)

    def estimate(self) -> Estimate:
        means = np.array([np.nanmean(values) for values in self.splits.values()])
        if self.resampled is None:
            return Estimate.from_folds(means)
        return Estimate.from_resamples(float(means.mean()), self.resampled)


Measures = dict[Arm, dict[str, Measure]]


def gather(found: Found, table: Table) -> Measures:
    label = label_of(table).chance if table.schema.labelled else NAN
    measures: Measures = {arm: {} for arm in found}
    for arm, folds in found.items():
        for fold, goals in folds.items():
            for output in goals.values():
                conditions = _conditions(label, goals, output)
                for metric, values in parts(output, "score").items():
                    if np.isnan(values).all():
                        continue
                    measure = measures[arm].setdefault(metric, Measure())
                    measure.splits[fold] = values
                    measure.chances[fold] = describe(metric).chance(conditions)
                    measure.resampled = output.get(f"resampled:{metric}")
                    measure.p = float(output.get(f"p:{metric}", NAN))
                    if "rates" in output:
                        measure.fewer_side += int(output["rates"][0, [1, 3]].min())
                    if f"counts:{metric}" in output:
                        measure.counts.append(output[f"counts:{metric}"])
    return measures


def parts(output: Output, part: str) -> dict[str, Array]:
    """The arrays named `<part>:<metric>` in an output, keyed by the metric's name."""
    prefix = f"{part}:"
    return {name.removeprefix(prefix): v for name, v in output.items() if name.startswith(prefix)}


def _conditions(label: float, goals: Goals, output: Output) -> Conditions:
    def level(goal: str, metric: str) -> float:
        return float(goals.get(goal, {}).get(f"score:{metric}", np.array([NAN]))[0])

    return Conditions(
        label=label,
        attribute=1 / len(output["groups"]) if "groups" in output else NAN,
        shuffled=level("chance", "quality_shuffled"),
        coincidence=level("copies", "copies_non_members"),
        non_members=output["rates"][0, 3] if "rates" in output else NAN,
    )
