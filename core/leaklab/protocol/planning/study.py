"""From a study to its tasks."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from leaklab.base.errors import refuse
from leaklab.base.home import Home
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import FOLDS, Fold, outer_folds
from leaklab.data.schema import Table
from leaklab.data.sources import load_table
from leaklab.generators import GENERATORS
from leaklab.protocol.arms import Arm, expand
from leaklab.protocol.layout import Cell, Layout
from leaklab.protocol.planning import checks
from leaklab.protocol.planning.notes import reference_generator, study_notes, uses_references
from leaklab.protocol.planning.stages import Stages, chance_task
from leaklab.protocol.planning.synthesis import Source
from leaklab.runs.cache import StageCache
from leaklab.runs.tasks import Plan, Task
from leaklab.study import Study


def plan_study(study: Study, home: Home) -> Plan:
    layout = lay_out_study(study, home)
    arms = list(dict.fromkeys(cell.arm for cell in layout.cells))
    # Quick generators first, and whole folds before the next, so that boxes fill in early.
    order = sorted(layout.cells, key=lambda c: (bool(GENERATORS[c.arm.generator].axes), c.number))
    return Plan(
        goals=[task for cell in order for task in cell.goals.values()],
        assemble=layout.assemble,
        data=layout.table.fingerprint,
        notes=[*layout.table.warnings, *layout.notes],
        settings=layout.settings,
        memory=checks.worker_bytes(layout.table, arms, study.attacks),
        title=layout.title,
    )


def lay_out_study(study: Study, home: Home) -> Layout:
    table = load_table(study, home)
    sizes = checks.sizes(study, table)
    arms = expand(study, sizes)
    refuse(checks.problems(study, table, arms))
    counts, rows = (tuple(sorted(set(values))) for values in zip(*sizes, strict=True))
    axes = {axis for name in study.generators for axis in GENERATORS[name].axes}
    # Defaults are filled in and unused settings reset, so that equal work looks equal.
    unused = {axis: Study.model_fields[axis].default for axis in {"epochs", "epsilon"} - axes}
    used = {*study.generators, study.reference_generator}
    resolved = study.replace(
        n=counts,
        m=rows if len(sizes) == len(counts) * len(rows) and table.origin != "own" else study.m,
        options={name: values for name, values in study.options.items() if name in used},
        **({} if study.reference_generator else unused),
    )
    planner = _Planner(resolved, table, StageCache.of(home, {"data": study.data}).has)
    cells = [planner.cell(arm, number) for arm in arms for number in range(FOLDS)]
    made = ", ".join(study.generators[1:]) or "identity"
    title = f"{made} on {table.title}" + (f", N = {counts[0]:,}" if len(counts) == 1 else ", sweep")
    return Layout("study", resolved, table, cells, title, list(study_notes(study, table, arms)))


@dataclass
class _Planner:
    """Folds and synthetic tables are shared among the arms that use them."""

    study: Study
    table: Table
    cached: Callable[[Task], bool]
    _folds: dict[tuple[int, int, int | None], Fold] = field(default_factory=dict)
    _tables: dict[tuple[Arm, int, int | None], Task] = field(default_factory=dict)

    def cell(self, arm: Arm, number: int) -> Cell:
        study, fold = self.study, self._fold(arm.n, number)
        synthetic = self._synthetic(arm, number)
        references = []
        if uses_references(study):
            stand_in = _with_generator(arm, reference_generator(study, arm.generator), study)
            references = [self._synthetic(stand_in, number, k) for k in range(study.references)]
        whole = study.members == "training"
        goals = Stages(study, arm, number, fold, synthetic, references, whole).goals()
        shuffled = self._synthetic(_with_generator(arm, "independent", study), number)
        shuffled = replace(shuffled, transient="independent" not in study.generators)
        return Cell(arm, number, fold, synthetic, goals | {"chance": chance_task(fold, shuffled)})

    def _fold(self, n: int, number: int, reference: int | None = None) -> Fold:
        if (n, number, reference) not in self._folds:
            if reference is None:
                folds = outer_folds(self.table, n, self.study.seed)
                self._folds |= {(n, k, None): fold for k, fold in enumerate(folds)}
            else:
                seed = derive_seed(self.study.seed, number, "reference", reference)
                self._folds[n, number, reference] = self._fold(n, number).shadow(seed)
        return self._folds[n, number, reference]

    def _synthetic(self, arm: Arm, number: int, reference: int | None = None) -> Task:
        key = replace(arm, target="", defence=""), number, reference
        if key not in self._tables:
            seed = partial(derive_seed, self.study.seed, number)
            own = reference is None
            task = Source(
                arm,
                self._fold(arm.n, number, reference),
                self.study.generator_settings(arm.generator),
                seed("generator") if reference is None else seed("reference", reference, "made"),
                f"{arm.generator}, fold {number + 1}" + ("" if own else ", for references"),
                self.study.epochs,
                self.cached,
            ).task()
            self._tables[key] = replace(task, transient=not own)
        return self._tables[key]


def _with_generator(arm: Arm, name: str, study: Study) -> Arm:
    axes = GENERATORS[name].axes
    return replace(
        arm,
        generator=name,
        epochs=(arm.epochs or study.epochs[-1]) if "epochs" in axes else None,
        epsilon=(arm.epsilon or study.epsilon[-1]) if "epsilon" in axes else None,
    )
