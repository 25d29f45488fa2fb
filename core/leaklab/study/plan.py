"""The plan of a study or an audit: for each arm and fold, the tasks that evaluate its table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from leaklab.adversarial.defences import DEFENCES
from leaklab.attacks import ATTACKS, can_run, inputs_of, needs_other_people, references_used
from leaklab.attacks.base import Attack, Workload
from leaklab.data.folds import Fold
from leaklab.data.schema import Table
from leaklab.execution.tasks import Task, digest
from leaklab.metrics.base import Metric
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.registry import METRICS
from leaklab.metrics.statistics import NO_BOOTSTRAP, Bootstrap
from leaklab.models.targets import FOREST, TARGETS, Model, Target
from leaklab.study.arms import Arm
from leaklab.study.scores import FoldKey
from leaklab.study.settings import EvaluationConfig
from leaklab.study.versions import STEPS, versions_of
from leaklab.utils.arrays import Output
from leaklab.utils.seeds import derive_seed
from leaklab.utils.settings import E, Entry

_SIZE_SETTINGS = ("trees", "width", "n_estimators", "max_iter")
"""The endings of the names of a target's settings to which its training time is proportional."""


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

    @property
    def key(self) -> FoldKey:
        return self.seed, self.number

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
        """Every task, the goals' inputs included. Unlike `in_order`, it computes no cache keys."""
        found: dict[int, Task] = {}
        waiting = self.goals
        while waiting:
            if id(task := waiting.pop()) not in found:
                found[id(task)] = task
                waiting += task.parents
        return list(found.values())

    @property
    def versions(self) -> dict[str, int | str]:
        """The versions of the steps, and of every registry entry that a task is given."""
        arguments = (value for task in self.tasks for value in task.arguments.values())
        used = (value.target if isinstance(value, Model) else value for value in arguments)
        entries = (value for value in used if isinstance(value, Entry))
        return dict(sorted(versions_of(self.kind, entries).items()))

    @property
    def served(self) -> dict[str, list[Task]]:
        return dict(one.served(part) for one in self.arm_folds for part in ("table", "scores"))


@dataclass(frozen=True, eq=False)
class CandidateSets:
    """The people and columns on which attacks are scored in one fold, shared by the fold's arms.

    everyone: the candidates of most attacks.
    reduced: the candidates of attacks that also need other real people as reference data. An audit
        sets half of its holdout aside for that. A study has spare rows, so it scores `everyone`.
    has_others: whether the fold has enough such other people.
    histories: whether people have several rows, and the synthetic table says whose each row is.
    """

    everyone: Candidates
    reduced: Candidates
    columns: list[int]
    bootstrap: Bootstrap = NO_BOOTSTRAP
    has_others: bool = True
    histories: bool = False


@dataclass(frozen=True, eq=False)
class FoldTaskBuilder:
    """Builds the tasks of one arm in one fold.

    synthetic: the task that makes the table to evaluate.
    references: the tasks that make the tables from which reference models learn.
    """

    settings: EvaluationConfig
    arm: Arm
    seed: int
    number: int
    scored: CandidateSets
    synthetic: Task
    references: Sequence[Task] = ()
    _attacks: dict[str, Task] = field(default_factory=dict)

    @property
    def fold(self) -> Fold:
        return self.scored.everyone.fold

    @property
    def rows(self) -> int:
        """The number of rows that the generator learns from, repeats included."""
        return len(self.fold.members) * self.arm.repeats

    @property
    def distinct_rows(self) -> int:
        """About how many distinct rows the synthetic table has, for estimates of run time."""
        members = len(self.fold.members)
        return members if self.arm.generator.real_rows else min(self.rows, 12 * members)

    def goals(self, attacks: Iterable[str]) -> dict[str, Task]:
        """The tasks whose outputs are reported, by a step's or an attack's name."""
        goals, histories = {}, self.scored.histories
        if self.fold.table.schema.labelled and len(self.fold.test):
            goals["utility"] = self._utility()
        goals |= {"quality": self._quality(), "copies": self._copies()}
        for metric in METRICS.values():
            if metric.measure and (histories or not metric.needs_histories):
                goals[metric.name] = self._metric(metric)
        for name in attacks:
            if can_run(ATTACKS[name], histories=histories):
                goals[name] = self._evaluate(ATTACKS[name])
        return goals

    def task(
        self, function: str, doing: str, cost: tuple[str, float], version: int | str, **fields: Any
    ) -> Task:
        """A task of this arm and fold. `doing` is its progress text, and `fields` are `Task`'s."""
        stage = f"{self.arm['generator']}, fold {self.number + 1}: {doing}"
        return Task(f"leaklab.{function}", stage=stage, cost=cost, version=version, **fields)

    def table_inputs(self, **arguments: Any) -> dict[str, Any]:
        """The `arguments` and `needs` of a task that compares the synthetic table with the fold."""
        return {
            "arguments": {"fold": self.fold, "columns": self.scored.columns, **arguments},
            "needs": {"synthetic": self.synthetic},
        }

    def attack(self, entry: Attack) -> Task:
        """The task that runs an attack. It is built once, as combined attacks may share it."""
        if entry.name not in self._attacks:
            self._attacks[entry.name] = self._new_attack(self._configured(entry))
        return self._attacks[entry.name]

    def _configured(self, entry: E) -> E:
        return entry.configured(self.arm.settings_of(entry, self.settings))

    def _options(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in names}

    def _model(self, target: Target, *stage: str | int) -> Model:
        seed = derive_seed(self.seed, self.number, *stage)
        return Model(target, seed, self.settings.sensitive_as_input, self._options(target.options))

    def _fit(self, synthetic: Task, doing: str, everyone: bool, *stage: str | int) -> Task:
        target = self._configured(TARGETS[self.arm["target"]])
        model = self._model(target, *stage)
        seconds = target.seconds(self.distinct_rows, self.rows) * _size_factor(target)
        return self.task(
            "study.steps:fit_target",
            doing,
            (f"{target.name} on {self.arm['generator']}", seconds),
            step_version("target", target, self.fold.table),
            arguments={"fold": self.fold, "everyone": everyone, "model": model},
            needs={"synthetic": synthetic},
            libraries=target.libraries,
        )

    @cached_property
    def _undefended(self) -> Task:
        everyone = self.scored.everyone.whole or self.arm.defended
        return self._fit(self.synthetic, "training the target", everyone, "target")

    def _defend(self, **needs: Sequence[Task]) -> Task:
        defence = DEFENCES[self.arm["defence"]]
        seed = derive_seed(self.seed, self.number, "defence")
        return self.task(
            "study.steps:defend",
            "fitting the defence",
            (defence.name, defence.seconds),
            STEPS["defence"],
            arguments={"fold": self.fold, "defence": defence, "seed": seed},
            needs={"target": self._undefended, **needs},
            libraries=defence.libraries,
        )

    @cached_property
    def _target(self) -> Task:
        return self._defend() if self.arm.defended else self._undefended

    @cached_property
    def _reference_models(self) -> list[Task]:
        count = references_used(self.settings.attacks, len(self.references))
        models = [
            self._fit(table, "training reference models", False, "reference", k, "target")
            for k, table in enumerate(self.references[:count])
        ]
        return [self._defend(references=models)] if self.arm.defended else models

    def _utility(self) -> Task:
        bootstrap = self.scored.bootstrap
        return self.task(
            "study.steps:measure_utility",
            "measuring utility",
            ("utility", 0.02 + 5e-8 * len(self.fold.test) * bootstrap.resamples),
            STEPS["utility"],
            arguments={"fold": self.fold, "bootstrap": bootstrap},
            needs={"target": self._target},
        )

    def _quality(self) -> Task:
        members, columns = len(self.fold.members), len(self.fold.table.schema.columns)
        return self.task(
            "study.steps:measure_quality",
            "measuring quality",
            ("quality", 0.03 + 1.5e-5 * members + self.distinct_rows * (2e-6 + 3e-9 * columns**2)),
            STEPS["quality"],
            **self.table_inputs(model=self._model(FOREST, "fidelity"), with_pairs=self.number == 0),
            libraries=FOREST.libraries,
        )

    def _metric(self, metric: Metric) -> Task:
        return self.task(
            "study.steps:measure_metric",
            f"measuring {metric.name}",
            (metric.name, 0.02 + 1e-6 * self.rows),
            STEPS["quality"],
            **self.table_inputs(metric=metric),
            libraries=metric.libraries,
        )

    def _copies(self) -> Task:
        return self.task(
            "study.steps:count_copies",
            "counting copies",
            ("copies", 0.02 + 1e-6 * (self.distinct_rows + len(self.fold.test))),
            STEPS["copies"],
            **self.table_inputs(),
        )

    def _new_attack(self, entry: Attack) -> Task:
        scored, labelled = self.scored, self.fold.table.schema.labelled
        inputs = inputs_of(entry, labelled, scored.has_others, scored.histories)
        inputs = [one for one in inputs if not one.plug_in or one.name in self.settings.attacks]
        needs: dict[str, Task | Sequence[Task]] = {"others": list(map(self.attack, inputs))}
        if "synthetic" in entry.needs:
            needs["synthetic"] = self.synthetic
        if "target" in entry.needs:
            needs["target"] = self._target
        if "references" in entry.needs:
            needs["references"] = self._reference_models
        return self.task(
            "study.steps:run_attack",
            f"attacking ({entry.name})",
            (entry.name, entry.seconds(self._workload(entry))),
            step_version("attack", entry, self.fold.table),
            arguments={
                "entry": entry,
                "candidates": self._candidates(entry),
                "columns": scored.columns,
                "combined": [one.name for one in inputs],
            },
            needs=needs,
            libraries=entry.libraries,
        )

    def _evaluate(self, entry: Attack) -> Task:
        work, bootstrap = self._workload(entry), self.scored.bootstrap
        seconds = entry.evaluation_seconds(work) + 5e-8 * work.candidates * bootstrap.resamples
        return self.task(
            "study.steps:evaluate_attack",
            f"evaluating the attack ({entry.name})",
            (f"evaluating {entry.name}", seconds),
            STEPS["judge"],
            arguments={
                "entry": entry,
                "candidates": self._candidates(entry),
                "bootstrap": bootstrap,
                "options": self._options(entry.evaluator_options),
            },
            needs={"attack": self.attack(entry)},
            libraries=entry.libraries,
        )

    def _candidates(self, entry: Attack) -> Candidates:
        reduced = needs_other_people(entry.name, self.fold.table.schema.labelled)
        people = self.scored.reduced if reduced else self.scored.everyone
        return people.with_labels if "target" in entry.needs and entry.ranks_people else people

    def _workload(self, entry: Attack) -> Workload:
        columns, scored = self.fold.table.schema.columns, len(self._candidates(entry).rows)
        return Workload(scored, self.distinct_rows, len(columns))


def step_version(step: str, entry: Entry, table: Table) -> int | str:
    """A step's version for the cache key.

    For a plug-in it includes the names of columns and categories, which only plug-ins can see.
    """
    if not entry.plug_in:
        return STEPS[step]
    return digest([STEPS[step], [(c.name, c.categories) for c in table.schema.columns]])


def _size_factor(target: Target) -> float:
    """How many times more work a target's settings need than its defaults do.

    It scales the task's estimated cost, which a classroom server limits.
    """
    defaults = dict(target.settings())
    return math.prod(
        max(1.0, value / defaults[name])
        for name, value in target.chosen.items()
        if name.endswith(_SIZE_SETTINGS)
        and type(value) is type(defaults[name]) is int
        and defaults[name] > 0
    )


def chance_task(fold: Fold, shuffled: Task, columns: list[int] | None = None) -> Task:
    """The task that measures quality's chance level, on the output of the `shuffled` task.

    shuffled: the task that shuffles each of the members' columns separately.
    columns: the positions of the columns to score. By default, all are scored.
    """
    return Task(
        "leaklab.study.steps:measure_chance",
        {"fold": fold, "columns": columns},
        "measuring the quality of shuffled columns",
        ("chance", shuffled.cost[1] / 3),
        {"synthetic": shuffled},
        STEPS["quality"],
    )
