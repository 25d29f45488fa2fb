"""Turns a study's settings into tasks, including those that train a generator in chunks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from leaklab.attacks import ATTACKS, needs_of
from leaklab.data.features import one_hot_width
from leaklab.data.folds import FOLDS, Fold, outer_folds
from leaklab.data.schema import Table
from leaklab.data.sources import load_table
from leaklab.execution.cache import StageCache
from leaklab.execution.tasks import Plan, Task
from leaklab.generators import FLOOR, GENERATORS
from leaklab.generators.base import GENERATOR_AXES, Generator, Workload
from leaklab.metrics.candidates import Candidates
from leaklab.study import checks
from leaklab.study.arms import Arm, expand, shared_choices
from leaklab.study.assembly import assemble
from leaklab.study.checks import reference_generator, study_notes, study_title
from leaklab.study.fold_tasks import CandidateSets, FoldTaskBuilder, chance_task, step_version
from leaklab.study.plan import ArmFold, StudyPlan
from leaklab.study.settings import Study
from leaklab.study.versions import STEPS
from leaklab.utils.errors import raise_if_errors
from leaklab.utils.paths import StoragePaths
from leaklab.utils.seeds import derive_seed
from leaklab.utils.settings import Settings

ROWS_PER_CHUNK = 1_000_000
"""The rows of training between checkpoints. A killed run loses about a minute of work at most."""


@dataclass(frozen=True, eq=False)
class Synthesis:
    """Builds the tasks that train an arm's generator and make its synthetic table, in one fold.

    wanted: every epoch count in the study. A checkpoint is kept at each.
    cached: whether a task's output is on disk, so that a longer fit can continue from it.
    """

    arm: Arm
    fold: Fold
    settings: Settings
    seed: int
    stage: str
    wanted: tuple[int, ...] = ()
    cached: Callable[[Task], bool] = lambda task: False

    @property
    def generator(self) -> Generator:
        return self.arm.generator

    @property
    def rows(self) -> int:
        return len(self.fold.members) * self.arm.repeats

    @cached_property
    def _train_settings(self) -> Settings:
        model = self.generator.train_settings or self.generator.settings
        return model(**self.settings.model_dump(include=set(model.model_fields)))

    def task(self) -> Task:
        generator = self.generator
        arguments = self._arguments(self.settings)
        arguments |= {axis: self.arm[axis] for axis in generator.axes}
        needs = {"checkpoint": self._fit(arguments.pop("epochs"))} if generator.train else {}
        return Task(
            "leaklab.study.steps:generate",
            arguments,
            f"{self.stage}: generating",
            (generator.name, self._seconds(arguments.get("epochs", 0))),
            needs,
            step_version("generation", generator, self.fold.table),
            generator.libraries,
        )

    def _fit(self, epochs: int) -> Task:
        """Chain training tasks up to `epochs`, and return the last one.

        Each resumes from the checkpoint of the one before. There is a checkpoint after every chunk
        of rows, at every `wanted` epoch count, and wherever one is already cached.
        """
        chunk = max(1, ROWS_PER_CHUNK // self.rows)
        pauses = {*range(chunk, epochs, chunk), *self.wanted}
        done, latest = 0, None
        for epoch in range(1, epochs):
            task = self._chunk(epoch, done, latest)
            if epoch in pauses or self.cached(task):
                done, latest = epoch, replace(task, transient=epoch not in self.wanted)
        return self._chunk(epochs, done, latest)

    def _chunk(self, epochs: int, done: int, resumes: Task | None) -> Task:
        generator = self.generator
        arguments = self._arguments(self._train_settings)
        return Task(
            "leaklab.study.steps:train",
            arguments | {"epochs": epochs},
            f"{self.stage}: training",
            (f"{generator.name} training", self._seconds(epochs - done) - self._seconds(0) / 2),
            version=STEPS["generation"],
            libraries=generator.libraries,
            resumes=resumes,
        )

    def _arguments(self, settings: Settings) -> dict[str, Any]:
        return {
            "fold": self.fold,
            "repeats": self.arm.repeats,
            "generator": self.generator,
            "settings": settings,
            "seed": self.seed,
            **({"device": self.generator.device()} if self.generator.device else {}),
        }

    def _seconds(self, epochs: int) -> float:
        columns = self.fold.table.schema.columns
        sizes = len(self.fold.members), self.rows, len(columns), one_hot_width(columns)
        return self.generator.seconds(Workload(*sizes, epochs))


def plan_study(study: Study, paths: StoragePaths) -> Plan:
    planned = build_study_plan(study, paths)
    arms = list(dict.fromkeys(arm_fold.arm for arm_fold in planned.arm_folds))
    first, goals = _in_order_of_showing(planned.arm_folds)
    return Plan(
        goals=goals,
        first=first,
        assemble=partial(assemble, planned),
        data=planned.table.fingerprint,
        notes=[*planned.table.warnings, *planned.notes],
        settings=planned.settings,
        memory=checks.worker_bytes(planned.table, arms, study.attacks),
        title=planned.title,
        versions=planned.versions,
        served=planned.served,
    )


def _in_order_of_showing(arm_folds: Sequence[ArmFold]) -> tuple[list[Task], list[Task]]:
    """The tasks that the first charts need, and all goals in the order in which to run them.

    The first fold of every arm comes first, and fast generators go before slow ones. Within the
    first list real data comes last, because its short tasks can fill the gaps between the
    generators' tasks.
    """
    opening = min((arm_fold.seed, arm_fold.number) for arm_fold in arm_folds)
    arm_folds = sorted(
        arm_folds,
        key=lambda c: ((c.seed, c.number) > opening, c.arm.generator.slow, c.seed, c.number),
    )
    first = [
        task
        for arm_fold in sorted(arm_folds, key=lambda c: c.arm.generator.role == "baseline")
        if (arm_fold.seed, arm_fold.number) == opening and not arm_fold.arm.generator.slow
        for name, task in arm_fold.goals.items()
        if name not in ATTACKS or needs_of([name]) <= {"target"}
    ]
    return first, list(dict.fromkeys([*first, *(t for c in arm_folds for t in c.goals.values())]))


def build_study_plan(study: Study, paths: StoragePaths) -> StudyPlan:
    table = load_table(study, paths)
    study = study.replace(attacks=checks.possible_attacks(study, table))
    sizes = checks.sizes(study, table)
    arms = expand(study, sizes)
    raise_if_errors(checks.problems(study, table, arms))
    resolved, cached = (
        _resolved(study, table, sizes),
        StageCache.of(paths, {"data": study.data}).has,
    )
    planners = [_Planner(resolved, table, seed, cached) for seed in study.seeds]
    arm_folds = [
        planner.arm_fold(arm, k) for arm in arms for planner in planners for k in range(FOLDS)
    ]
    notes = list(study_notes(study, table, arms))
    return StudyPlan("study", resolved, table, arm_folds, study_title(resolved, table), notes)


def _resolved(study: Study, table: Table, sizes: list[tuple[int, int]]) -> Study:
    """The study with default sizes filled in and unused settings reset.

    Two studies that do the same work then have equal settings, and so the same id.
    """
    counts, rows = (tuple(sorted(set(values))) for values in zip(*sizes, strict=True))
    used = [*study.generators, *filter(None, [study.reference_generator])]
    axes = {axis for name in used for axis in GENERATORS[name].axes}
    named = {*used, *study.targets, *study.attacks}
    return study.replace(
        n=counts,
        m=rows if len(sizes) == len(counts) * len(rows) and table.origin != "own" else study.m,
        options={name: values for name, values in study.options.items() if name in named},
        **{axis: Study.model_fields[axis].default for axis in GENERATOR_AXES if axis not in axes},
    )


def _controlled(made: Task, arm: Arm, seed: int) -> Task:
    """The task that draws N rows of a generator's output and repeats them (overfitting control)."""
    return Task(
        "leaklab.study.steps:control_output",
        {"fold": made.arguments["fold"], "repeats": arm.repeats, "seed": seed},
        made.stage,
        ("overfitting control", 0.02),
        {"made": made},
    )


@dataclass
class _Planner:
    """Builds the tasks for one seed. Arms share their folds and synthetic tables where they can."""

    study: Study
    table: Table
    seed: int
    cached: Callable[[Task], bool]
    _scored: dict[int, list[CandidateSets]] = field(default_factory=dict)
    _shadows: dict[tuple[int, int, int], Fold] = field(default_factory=dict)
    _tables: dict[tuple[Arm, int, int | None], Task] = field(default_factory=dict)

    def arm_fold(self, arm: Arm, number: int) -> ArmFold:
        study, scored = self.study, self._folds(arm["n"])[number]
        fold, synthetic = scored.everyone.fold, self._synthetic(arm, number)
        references = []
        if "references" in needs_of(study.attacks, others=scored.others):
            stand_in = self._with_generator(arm, reference_generator(study, arm.generator))
            references = [self._synthetic(stand_in, number, k) for k in range(study.references)]
        builder = FoldTaskBuilder(study, arm, self.seed, number, scored, synthetic, references)
        shuffled = self._synthetic(self._with_generator(arm, FLOOR), number)
        shuffled = replace(shuffled, transient=FLOOR.name not in study.generators)
        goals = builder.goals(study.attacks) | {"chance": chance_task(fold, shuffled)}
        return ArmFold(arm, self.seed, number, fold, synthetic, goals)

    def _folds(self, n: int) -> list[CandidateSets]:
        if n not in self._scored:
            whole, columns = self.study.members == "training", range(self.table.values.shape[1])
            everyone = [
                Candidates(fold, derive_seed(self.seed, k, "attacks"), whole)
                for k, fold in enumerate(outer_folds(self.table, n, self.seed))
            ]
            others = checks.has_others(self.study, self.table, n)
            self._scored[n] = [
                CandidateSets(each, each, list(columns), others=others) for each in everyone
            ]
        return self._scored[n]

    def _fold(self, n: int, number: int, reference: int | None) -> Fold:
        fold = self._folds(n)[number].everyone.fold
        if reference is None:
            return fold
        if (n, number, reference) not in self._shadows:
            seed = derive_seed(self.seed, number, "reference", reference)
            self._shadows[n, number, reference] = fold.shadow(seed)
        return self._shadows[n, number, reference]

    def _synthetic(self, arm: Arm, number: int, reference: int | None = None) -> Task:
        shared = shared_choices(arm, [arm["generator"]])
        made = {c: v for c, v in arm.items() if c in ("n", "m") or c not in (*shared, "defence")}
        key = Arm(**made), number, reference
        if key not in self._tables:
            name, seed = arm["generator"], partial(derive_seed, self.seed, number)
            own = reference is None
            task = Synthesis(
                arm,
                self._fold(arm["n"], number, reference),
                arm.settings_of(arm.generator, self.study),
                seed("generator") if reference is None else seed("reference", reference, "made"),
                f"{name}, fold {number + 1}" + ("" if own else ", for references"),
                self.study.epochs,
                self.cached,
            ).task()
            if self.study.control_output and not arm.generator.real_rows:
                drawing = (
                    seed("output") if reference is None else seed("reference", reference, "output")
                )
                task = _controlled(replace(task, transient=not own), arm, drawing)
            self._tables[key] = replace(task, transient=not own)
        return self._tables[key]

    def _with_generator(self, arm: Arm, generator: Generator) -> Arm:
        if generator.name == arm["generator"]:
            return arm
        axes = {axis: arm.get(axis, getattr(self.study, axis)[-1]) for axis in generator.axes}
        return Arm(generator.name, arm["n"], arm["m"], **axes)
