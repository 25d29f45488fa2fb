"""The tasks that evaluate one synthetic table in one fold: target, utility, quality and attacks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from leaklab.adversarial.defences import DEFENCES
from leaklab.attacks import ATTACKS, can_run, inputs_of, needs_other_people, references_used
from leaklab.attacks.base import Attack, Workload
from leaklab.data.features import vector_width
from leaklab.data.folds import Fold
from leaklab.data.schema import Table
from leaklab.execution.tasks import Task, digest
from leaklab.metrics.base import Metric
from leaklab.metrics.bootstrap import NO_BOOTSTRAP, Bootstrap
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.registry import METRICS
from leaklab.models.targets import FOREST, TARGETS, Model, Target
from leaklab.study.arms import Arm
from leaklab.study.settings import EvaluationConfig
from leaklab.study.versions import STEPS
from leaklab.utils.registry import E, Entry
from leaklab.utils.seeds import derive_seed

_SIZES = ("trees", "width", "n_estimators", "max_iter")


@dataclass(frozen=True, eq=False)
class CandidateSets:
    """The people and columns on which attacks are scored in one fold, shared by the fold's arms.

    everyone: the candidates of most attacks.
    apart: the candidates of attacks that also need other real people, taken from the spare rows.
    others: whether the fold has enough such other people.
    histories: whether people have several rows, and the synthetic table says whose each row is.
    """

    everyone: Candidates
    apart: Candidates
    columns: list[int]
    bootstrap: Bootstrap = NO_BOOTSTRAP
    others: bool = True
    histories: bool = False


@dataclass(frozen=True, eq=False)
class FoldTaskBuilder:
    """Builds the tasks of one arm in one fold. Reference models learn from `references`."""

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

    def goals(self, attacks: Iterable[str]) -> dict[str, Task]:
        """The tasks whose outputs are reported, by a step's or an attack's name."""
        found = {}
        if self.fold.table.schema.labelled and len(self.fold.test):
            found["utility"] = self._utility()
        found |= {"quality": self._quality(), "copies": self._copies()}
        for metric in METRICS.values():
            if metric.measure and (self.scored.histories or not metric.needs_histories):
                found[metric.name] = self._measure(metric)
        entries = [ATTACKS[name] for name in attacks]
        possible = (one for one in entries if can_run(one, histories=self.scored.histories))
        return found | {entry.name: self._evaluate(entry) for entry in possible}

    def step(
        self, function: str, doing: str, cost: tuple[str, float], version: int | str, **task: Any
    ) -> Task:
        stage = f"{self.arm['generator']}, fold {self.number + 1}: {doing}"
        return Task(f"leaklab.{function}", stage=stage, cost=cost, version=version, **task)

    def stage_seed(self, *stage: str | int) -> int:
        return derive_seed(self.seed, self.number, *stage)

    def attack(self, entry: Attack) -> Task:
        """The task that runs an attack. It is built once, as combined attacks may share it."""
        if entry.name not in self._attacks:
            self._attacks[entry.name] = self._new_attack(self._configured(entry))
        return self._attacks[entry.name]

    def candidates(self, entry: Attack) -> Candidates:
        apart = needs_other_people(entry.name, self.fold.table.schema.labelled)
        people = self.scored.apart if apart else self.scored.everyone
        return people.with_labels if "target" in entry.needs and entry.ranks_people else people

    @property
    def rows(self) -> tuple[int, int]:
        """About how many distinct rows the synthetic table has, and how many in all."""
        members = len(self.fold.members)
        total = members * self.arm.repeats
        return members if self.arm.generator.real_rows else min(total, 12 * members), total

    def _configured(self, entry: E) -> E:
        return entry.configured(self.arm.settings_of(entry, self.settings))

    def _options(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in names}

    def _model(self, target: Target, *stage: str | int) -> Model:
        seed, options = self.stage_seed(*stage), self._options(target.options)
        return Model(target, seed, self.settings.sensitive_as_input, options)

    def _fit(self, synthetic: Task, doing: str, everyone: bool, *stage: str | int) -> Task:
        target = self._configured(TARGETS[self.arm["target"]])
        model = self._model(target, *stage)
        return self.step(
            "study.steps:fit_target",
            doing,
            (
                f"{target.name} on {self.arm['generator']}",
                target.seconds(*self.rows) * _size_factor(target),
            ),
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
        return self.step(
            "study.steps:defend",
            "fitting the defence",
            (defence.name, defence.seconds),
            STEPS["defence"],
            arguments={"fold": self.fold, "defence": defence, "seed": self.stage_seed("defence")},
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
        return self.step(
            "study.steps:measure_utility",
            "measuring utility",
            ("utility", 0.02 + 5e-8 * len(self.fold.test) * bootstrap.resamples),
            STEPS["utility"],
            arguments={"fold": self.fold, "bootstrap": bootstrap},
            needs={"target": self._target},
        )

    def _quality(self) -> Task:
        members, columns = len(self.fold.members), len(self.fold.table.schema.columns)
        model = self._model(FOREST, "fidelity")
        return self.step(
            "study.quality:measure_quality",
            "measuring quality",
            ("quality", 0.03 + 1.5e-5 * members + self.rows[0] * (2e-6 + 3e-9 * columns**2)),
            STEPS["quality"],
            arguments={
                "fold": self.fold,
                "columns": self.scored.columns,
                "model": model,
                "with_pairs": self.number == 0,
            },
            needs={"synthetic": self.synthetic},
            libraries=FOREST.libraries,
        )

    def _measure(self, metric: Metric) -> Task:
        return self.step(
            "study.steps:measure_metric",
            f"measuring {metric.name}",
            (metric.name, 0.02 + 1e-6 * self.rows[1]),
            STEPS["quality"],
            arguments={"metric": metric, "fold": self.fold, "columns": self.scored.columns},
            needs={"synthetic": self.synthetic},
            libraries=metric.libraries,
        )

    def _copies(self) -> Task:
        return self.step(
            "study.steps:count_copies",
            "counting copies",
            ("copies", 0.02 + 1e-6 * (self.rows[0] + len(self.fold.test))),
            STEPS["copies"],
            arguments={"fold": self.fold, "columns": self.scored.columns},
            needs={"synthetic": self.synthetic},
        )

    def _new_attack(self, entry: Attack) -> Task:
        scored, labelled = self.scored, self.fold.table.schema.labelled
        inputs = inputs_of(entry, labelled, scored.others, scored.histories)
        inputs = [one for one in inputs if not one.plug_in or one.name in self.settings.attacks]
        needs: dict[str, Task | Sequence[Task]] = {"others": list(map(self.attack, inputs))}
        if "synthetic" in entry.needs:
            needs["synthetic"] = self.synthetic
        if "target" in entry.needs:
            needs["target"] = self._target
        if "references" in entry.needs:
            needs["references"] = self._reference_models
        arguments = {
            "entry": entry,
            "candidates": self.candidates(entry),
            "columns": self.scored.columns,
            "combined": [one.name for one in inputs],
        }
        return self.step(
            "study.attack_steps:attack",
            f"attacking ({entry.name})",
            (entry.name, entry.seconds(self._workload(entry))),
            step_version("attack", entry, self.fold.table),
            arguments=arguments,
            needs=needs,
            libraries=entry.libraries,
        )

    def _evaluate(self, entry: Attack) -> Task:
        work, bootstrap = self._workload(entry), self.scored.bootstrap
        seconds = entry.evaluation_seconds(work) + 5e-8 * work.candidates * bootstrap.resamples
        arguments = {
            "entry": entry,
            "candidates": self.candidates(entry),
            "bootstrap": bootstrap,
            "options": self._options(entry.evaluator_options),
        }
        return self.step(
            "study.attack_steps:evaluate",
            f"evaluating the attack ({entry.name})",
            (f"evaluating {entry.name}", seconds),
            STEPS["judge"],
            arguments=arguments,
            needs={"attack": self.attack(entry)},
            libraries=entry.libraries,
        )

    def _workload(self, entry: Attack) -> Workload:
        columns, scored = self.fold.table.schema.columns, len(self.candidates(entry).rows)
        return Workload(scored, self.rows[0], len(columns), vector_width(columns))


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
        if name.endswith(_SIZES)
        and type(value) is type(defaults[name]) is int
        and defaults[name] > 0
    )


def chance_task(fold: Fold, shuffled: Task, columns: list[int] | None = None) -> Task:
    """The task that measures quality's chance level, on the output of the `shuffled` task.

    shuffled: the task that shuffles each of the members' columns separately.
    columns: the positions of the columns to score. By default, all are scored.
    """
    return Task(
        "leaklab.study.quality:measure_chance",
        {"fold": fold, "columns": columns},
        "measuring the quality of shuffled columns",
        ("chance", shuffled.cost[1] / 3),
        {"synthetic": shuffled},
        STEPS["quality"],
    )
