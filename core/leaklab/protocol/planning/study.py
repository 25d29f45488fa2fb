"""From a study to its tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from leaklab.attacks import ATTACKS, needs_of
from leaklab.base.errors import refuse
from leaklab.base.home import Home
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import FOLDS, Fold, outer_folds
from leaklab.data.schema import Table
from leaklab.data.sources import load_table
from leaklab.generators import FLOOR, GENERATORS
from leaklab.generators.base import GENERATOR_AXES, Generator
from leaklab.generators.plug_ins import renew
from leaklab.protocol.arms import Arm, expand
from leaklab.protocol.assembly.result import assemble
from leaklab.protocol.layout import Cell, Layout
from leaklab.protocol.planning import checks
from leaklab.protocol.planning.notes import reference_generator, study_notes, study_title
from leaklab.protocol.planning.stages import Scored, Stages, chance_task
from leaklab.protocol.planning.synthesis import Synthesis
from leaklab.runs.cache import StageCache
from leaklab.runs.tasks import Plan, Task
from leaklab.scoring.candidates import Candidates
from leaklab.study import Study, generators_named


def plan_study(study: Study, home: Home) -> Plan:
    layout = lay_out_study(study, home)
    arms = list(dict.fromkeys(cell.arm for cell in layout.cells))
    first, goals = _in_order_of_showing(layout.cells)
    return Plan(
        goals=goals,
        first=first,
        assemble=partial(assemble, layout),
        data=layout.table.fingerprint,
        notes=[*layout.table.warnings, *layout.notes],
        settings=layout.settings,
        memory=checks.worker_bytes(layout.table, arms, study.attacks),
        title=layout.title,
        versions=layout.versions,
    )


def _in_order_of_showing(cells: Sequence[Cell]) -> tuple[list[Task], list[Task]]:
    """The goals behind the first boxes, and all goals in the order that fills boxes in early.

    One fold of every arm comes first. Within it and after it, the quick arms go before the slow.
    Real data is the last of the first boxes: its short tasks fill the gaps in the generators'.
    """
    opening = min((cell.seed, cell.number) for cell in cells)
    cells = sorted(
        cells, key=lambda c: ((c.seed, c.number) > opening, c.arm.generator.slow, c.seed, c.number)
    )
    first = [
        task
        for cell in sorted(cells, key=lambda c: c.arm.generator.role == "baseline")
        if (cell.seed, cell.number) == opening and not cell.arm.generator.slow
        for name, task in cell.goals.items()
        if name not in ATTACKS or needs_of([name]) <= {"target"}
    ]
    return first, list(dict.fromkeys([*first, *(t for c in cells for t in c.goals.values())]))


def lay_out_study(study: Study, home: Home) -> Layout:
    renew(generators_named(dict(study)))
    table = load_table(study, home)
    if table.schema.sensitive is None:
        study = study.replace(attacks=[a for a in study.attacks if ATTACKS[a].ranks_people])
    sizes = checks.sizes(study, table)
    arms = expand(study, sizes)
    refuse(checks.problems(study, table, arms))
    resolved, cached = _resolved(study, table, sizes), StageCache.of(home, {"data": study.data}).has
    planners = [_Planner(resolved, table, seed, cached) for seed in study.seeds]
    cells = [planner.cell(arm, k) for arm in arms for planner in planners for k in range(FOLDS)]
    notes = list(study_notes(study, table, arms))
    return Layout("study", resolved, table, cells, study_title(resolved, table), notes)


def _resolved(study: Study, table: Table, sizes: list[tuple[int, int]]) -> Study:
    """Defaults are filled in and unused settings reset, so that equal work looks equal."""
    counts, rows = (tuple(sorted(set(values))) for values in zip(*sizes, strict=True))
    used = [*study.generators, *filter(None, [study.reference_generator])]
    axes = {axis for name in used for axis in GENERATORS[name].axes}
    return study.replace(
        n=counts,
        m=rows if len(sizes) == len(counts) * len(rows) and table.origin != "own" else study.m,
        options={name: values for name, values in study.options.items() if name in used},
        **{axis: Study.model_fields[axis].default for axis in GENERATOR_AXES if axis not in axes},
    )


@dataclass
class _Planner:
    """One seed's tasks. Folds and synthetic tables are shared among the arms that use them."""

    study: Study
    table: Table
    seed: int
    cached: Callable[[Task], bool]
    _scored: dict[int, list[Scored]] = field(default_factory=dict)
    _shadows: dict[tuple[int, int, int], Fold] = field(default_factory=dict)
    _tables: dict[tuple[Arm, int, int | None], Task] = field(default_factory=dict)

    def cell(self, arm: Arm, number: int) -> Cell:
        study, scored = self.study, self._folds(arm["n"])[number]
        fold, synthetic = scored.everyone.fold, self._synthetic(arm, number)
        references = []
        if "references" in needs_of(study.attacks, others=scored.others):
            stand_in = self._with_generator(arm, reference_generator(study, arm.generator))
            references = [self._synthetic(stand_in, number, k) for k in range(study.references)]
        stages = Stages(study, arm, self.seed, number, scored, synthetic, references)
        shuffled = self._synthetic(self._with_generator(arm, FLOOR), number)
        shuffled = replace(shuffled, transient=FLOOR.name not in study.generators)
        goals = stages.goals(study.attacks) | {"chance": chance_task(fold, shuffled)}
        return Cell(arm, self.seed, number, fold, synthetic, goals)

    def _folds(self, n: int) -> list[Scored]:
        if n not in self._scored:
            whole, columns = self.study.members == "training", range(self.table.values.shape[1])
            everyone = [
                Candidates(fold, derive_seed(self.seed, k, "attacks"), whole)
                for k, fold in enumerate(outer_folds(self.table, n, self.seed))
            ]
            others = checks.has_others(self.study, self.table, n)
            self._scored[n] = [
                Scored(each, each, list(columns), others=others) for each in everyone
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
        key = arm.replace(target="", defence=""), number, reference
        if key not in self._tables:
            name, seed = arm["generator"], partial(derive_seed, self.seed, number)
            own = reference is None
            task = Synthesis(
                arm,
                self._fold(arm["n"], number, reference),
                self.study.generator_settings(name, **arm.own_settings),
                seed("generator") if reference is None else seed("reference", reference, "made"),
                f"{name}, fold {number + 1}" + ("" if own else ", for references"),
                self.study.epochs,
                self.cached,
            ).task()
            self._tables[key] = replace(task, transient=not own)
        return self._tables[key]

    def _with_generator(self, arm: Arm, generator: Generator) -> Arm:
        if generator.name == arm["generator"]:
            return arm
        axes = {axis: arm.get(axis, getattr(self.study, axis)[-1]) for axis in generator.axes}
        return Arm(generator.name, arm["n"], arm["m"], **axes)
