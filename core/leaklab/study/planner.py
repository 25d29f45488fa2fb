"""Turns a study's settings into tasks, including those that train a generator in chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product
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
from leaklab.study.arms import Arm, expand
from leaklab.study.assembly import assemble
from leaklab.study.plan import (
    ArmFold,
    CandidateSets,
    FoldTaskBuilder,
    StudyPlan,
    chance_task,
    step_version,
)
from leaklab.study.settings import Study
from leaklab.study.versions import STEPS
from leaklab.utils.messages import raise_if_errors
from leaklab.utils.paths import StoragePaths
from leaklab.utils.seeds import derive_seed
from leaklab.utils.settings import Settings

ROWS_PER_CHUNK = 1_000_000
"""The rows of training between checkpoints. A killed run loses about a minute of work at most."""


@dataclass(frozen=True, eq=False)
class Synthesis:
    """Builds the tasks that train an arm's generator and make its synthetic table, in one fold.

    stage: the start of the tasks' progress text.
    checkpoints: every epoch count in the study. A checkpoint is kept at each.
    cached: whether a task's output is on disk, so that a longer fit can continue from it.
    """

    arm: Arm
    fold: Fold
    settings: Settings
    seed: int
    stage: str
    checkpoints: tuple[int, ...] = ()
    cached: Callable[[Task], bool] = lambda task: False

    @cached_property
    def generator(self) -> Generator:
        return self.arm.generator

    @property
    def rows(self) -> int:
        return len(self.fold.members) * self.arm.repeats

    @cached_property
    def _train_settings(self) -> Settings:
        """The settings that affect training. Arms that differ only in others share checkpoints."""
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
        of rows, at each of `checkpoints`, and wherever one is already cached.
        """
        chunk = max(1, ROWS_PER_CHUNK // self.rows)
        pauses = {*range(chunk, epochs, chunk), *self.checkpoints}
        done, latest = 0, None
        whole = self._chunk(epochs, done, latest)
        for epoch in range(1, epochs):
            shorter = replace(whole, arguments={**whole.arguments, "epochs": epoch})
            if epoch in pauses or self.cached(shorter):
                task = self._chunk(epoch, done, latest)
                done, latest = epoch, replace(task, transient=epoch not in self.checkpoints)
        return self._chunk(epochs, done, latest)

    def _chunk(self, epochs: int, done: int, resumes: Task | None) -> Task:
        generator = self.generator
        return Task(
            "leaklab.study.steps:train",
            self._arguments(self._train_settings) | {"epochs": epochs},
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
    """Check a study against its table, and return the `Plan` that runs it."""
    planned = build_study_plan(study, paths)
    arms = list(dict.fromkeys(arm_fold.arm for arm_fold in planned.arm_folds))
    first, goals = _run_order(planned.arm_folds)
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


def _run_order(arm_folds: Sequence[ArmFold]) -> tuple[list[Task], list[Task]]:
    """The tasks that the first charts need, and all goals in the order in which to run them.

    The first fold of every arm comes first, and fast generators go before slow ones. Within the
    first list real data comes last, because its short tasks can fill the gaps between the
    generators' tasks.
    """
    opening = min(one.key for one in arm_folds)
    ordered = sorted(arm_folds, key=lambda a: (a.key > opening, a.arm.generator.slow, a.key))
    first = [
        task
        for one in sorted(ordered, key=lambda one: one.arm.generator.role == "baseline")
        if one.key == opening and not one.arm.generator.slow
        for name, task in one.goals.items()
        if name not in ATTACKS or needs_of([name]) <= {"target"}
    ]
    goals = (task for one in ordered for task in one.goals.values())
    return first, list(dict.fromkeys([*first, *goals]))


def build_study_plan(study: Study, paths: StoragePaths) -> StudyPlan:
    """Check a study against its table, and return its tasks by arm and fold."""
    table = load_table(study, paths)
    study = study.replace(attacks=checks.possible_attacks(study, table))
    sizes = checks.sizes(study, table)
    arms = expand(study, sizes)
    raise_if_errors(checks.problems(study, table, arms))
    notes = list(checks.study_notes(study, table, arms))
    study = _resolved(study, table, sizes)
    cached = StageCache.of(paths, {"data": study.data}).has
    arm_folds = list(_arm_folds(study, table, arms, cached))
    return StudyPlan("study", study, table, arm_folds, checks.study_title(study, table), notes)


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


def _arm_folds(
    study: Study, table: Table, arms: Sequence[Arm], cached: Callable[[Task], bool]
) -> Iterator[ArmFold]:
    """Build the tasks of every arm, seed and fold. Arms share folds and tables where they can."""

    @cache
    def candidate_sets(seed: int, n: int) -> list[CandidateSets]:
        whole, columns = study.members == "training", list(range(table.values.shape[1]))
        folds = enumerate(outer_folds(table, n, seed))
        everyone = (Candidates(fold, derive_seed(seed, k, "attacks"), whole) for k, fold in folds)
        has_others = checks.has_others(study, table, n)
        return [CandidateSets(each, each, columns, has_others=has_others) for each in everyone]

    @cache
    def own_table(arm: Arm, seed: int, number: int) -> Task:
        fold = candidate_sets(seed, arm["n"])[number].everyone.fold
        seeds = [derive_seed(seed, number, stage) for stage in ("generator", "output")]
        return make_table(arm, fold, seeds, f"fold {number + 1}", transient=False)

    @cache
    def reference_fold(seed: int, n: int, number: int, k: int) -> Fold:
        fold = candidate_sets(seed, n)[number].everyone.fold
        return fold.shadow(derive_seed(seed, number, "reference", k))

    @cache
    def reference_table(arm: Arm, seed: int, number: int, k: int) -> Task:
        fold = reference_fold(seed, arm["n"], number, k)
        seeds = [derive_seed(seed, number, "reference", k, stage) for stage in ("made", "output")]
        return make_table(arm, fold, seeds, f"fold {number + 1}, for references", transient=True)

    def make_table(arm: Arm, fold: Fold, seeds: list[int], stage: str, transient: bool) -> Task:
        """`seeds` holds one seed for the generator, and one for the overfitting control."""
        settings, stage = arm.settings_of(arm.generator, study), f"{arm['generator']}, {stage}"
        task = Synthesis(arm, fold, settings, seeds[0], stage, study.epochs, cached).task()
        if study.control_output and not arm.generator.real_rows:
            task = Task(
                "leaklab.study.steps:control_output",
                {"fold": fold, "repeats": arm.repeats, "seed": seeds[1]},
                task.stage,
                ("overfitting control", 0.02),
                {"made": replace(task, transient=transient)},
            )
        return replace(task, transient=transient)

    for arm in arms:
        # Its own table, its reference models' tables, and the shuffled one for quality's floor.
        generators = arm.generator, checks.reference_generator(study, arm.generator), FLOOR
        own, stand_in, floor = (_with_generator(study, arm, one) for one in generators)
        for seed, number in product(study.seeds, range(FOLDS)):
            scored = candidate_sets(seed, arm["n"])[number]
            fold, synthetic = scored.everyone.fold, own_table(own, seed, number)
            needs = needs_of(study.attacks, others=scored.has_others)
            count = study.references if "references" in needs else 0
            references = [reference_table(stand_in, seed, number, k) for k in range(count)]
            builder = FoldTaskBuilder(study, arm, seed, number, scored, synthetic, references)
            shuffled = own_table(floor, seed, number)
            shuffled = replace(shuffled, transient=FLOOR.name not in study.generators)
            goals = builder.goals(study.attacks) | {"chance": chance_task(fold, shuffled)}
            yield ArmFold(arm, seed, number, fold, synthetic, goals)


def _with_generator(study: Study, arm: Arm, generator: Generator) -> Arm:
    """The arm's N and M with this generator, and only the choices that affect its table."""
    axes = {axis: arm.get(axis, getattr(study, axis)[-1]) for axis in generator.axes}
    swept = {name: value for name, value in arm.items() if name.startswith(f"{generator.name}.")}
    return Arm(generator.name, arm["n"], arm["m"], **axes, **swept)
