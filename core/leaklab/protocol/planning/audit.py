"""From an audit to its tasks: one fold, whose members are the whole training table."""

from dataclasses import replace

import numpy as np

from leaklab.attacks import ATTACKS
from leaklab.audit import Audit
from leaklab.base.arrays import Array
from leaklab.base.errors import InputError, refuse
from leaklab.base.home import Home
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import Fold
from leaklab.data.rows import row_numbers
from leaklab.data.schema import Table
from leaklab.data.sources import load_audit_tables
from leaklab.protocol.arms import Arm
from leaklab.protocol.layout import Cell, Layout
from leaklab.protocol.planning import checks
from leaklab.protocol.planning.notes import uses_references
from leaklab.protocol.planning.stages import Stages, chance_task
from leaklab.protocol.planning.synthesis import Source
from leaklab.protocol.steps.generation import GivenRows
from leaklab.runs.tasks import Plan, Task
from leaklab.scoring.measures import Bootstrap
from leaklab.study import FEWEST_MEMBERS, Study

RESAMPLES = 400
_SHUFFLES = 199


def plan_audit(audit: Audit, home: Home) -> Plan:
    layout = lay_out_audit(audit, home)
    memory = checks.worker_bytes(layout.table, [cell.arm for cell in layout.cells], audit.attacks)
    refuse(checks.too_large(memory))
    return Plan(
        goals=[task for cell in layout.cells for task in cell.goals.values()],
        assemble=layout.assemble,
        data=layout.table.fingerprint,
        notes=[*layout.table.warnings, *layout.warnings, *layout.notes],
        memory=memory,
        title=layout.title,
    )


def lay_out_audit(audit: Audit, home: Home) -> Layout:
    table, size, rows = load_audit_tables(audit, audit.holdout, audit.synthetic, home)
    table = _apart(table, size)
    full, halved = _folds(table, size, audit.seed)
    spare = [name for name in audit.attacks if ATTACKS[name].spare]
    held = table.headcount - full.n
    needed = FEWEST_MEMBERS * (2 if spare else 1)
    if full.n < FEWEST_MEMBERS or held < needed:
        raise InputError(
            f"An audit needs at least {FEWEST_MEMBERS} people in the training table and "
            f"{needed} in the holdout, but they have {full.n:,} and {held:,}."
        )
    given = Task(
        "leaklab.protocol.steps.generation:take",
        {"given": GivenRows(rows, replace(table, values=rows, people=None).fingerprint)},
        "reading the synthetic table",
        ("take", 0.02 + 1e-7 * rows.size),
    )

    def made(name: str, fold: Fold, repeats: int, *stage: str | int) -> Task:
        arm, seed = Arm(name, fold.n, fold.n * repeats), derive_seed(audit.seed, *stage)
        return Source(arm, fold, Study().generator_settings(name), seed, name).task()

    shadows = [
        replace(halved.shadow(derive_seed(audit.seed, "reference", k)), n=min(full.n, held // 3))
        for k in range(audit.references * uses_references(audit))
    ]
    references = [made("identity", shadow, 1) for shadow in shadows]
    repeats = max(1, round(len(rows) / size))
    chance = chance_task(full, made("independent", full, repeats, "shuffled"))
    bootstrap = Bootstrap(RESAMPLES, derive_seed(audit.seed, "bootstrap"))
    plain = [name for name in audit.attacks if name not in spare]
    cells = []
    for target in audit.targets:
        for name, source in {"identity": made("identity", full, 1), "synthetic": given}.items():
            arm = Arm(name, full.n, full.n, target=target)
            usual, with_spare = (
                Stages(
                    audit.replace(attacks=names), arm, 0, fold, source, references, False, bootstrap
                )
                for names, fold in ((plain, full), (spare, halved))
            )
            goals = with_spare.goals() | usual.goals() | {"chance": chance}
            cells.append(Cell(arm, 0, full, source, goals))
    notes = [
        "Intervals come from resampling people in this one table. They do not cover how the "
        "generator would vary if it were trained again."
    ]
    if spare:
        notes.append(
            f"For {', '.join(spare)}, half of the holdout stands for the population, and the other "
            "half is scored as non-members."
        )
    if uses_references(audit):
        notes.append(
            "Reference models learn from real rows, as a stand-in for your generator. An attacker "
            "who runs the generator itself may do better."
        )
    title = f"Audit of {table.title}"
    return Layout("audit", audit, table, cells, title, notes, overlap_warnings(table, size))


def overlap_warnings(table: Table, size: int) -> list[str]:
    """Whether more holdout people have a twin in training than a random division would give."""
    numbers, people = row_numbers(table.values)[1], table.person_of_row
    training = np.bincount(people[:size], minlength=table.headcount) > 0

    def matched(is_training: Array) -> int:
        inside = is_training[people]
        return int((np.bincount(numbers, inside)[numbers[~inside]] > 0).sum())

    if not (found := matched(training)):
        return []
    rng = np.random.default_rng(0)
    usual = np.array([matched(rng.permutation(training)) for _ in range(_SHUFFLES)])
    if found <= usual.max():
        return []
    return [
        f"{found:,} holdout rows also appear in the training table, where a random split would "
        f"give about {usual.mean():,.0f}. The tables overlap, which hides a leak and flatters "
        "utility."
    ]


def _apart(table: Table, size: int) -> Table:
    """Someone who is in both tables counts once in each."""
    if table.people is None:
        return table
    sided = table.people + (np.arange(len(table.people)) >= size) * table.headcount
    return replace(table, people=np.unique(sided, return_inverse=True)[1])


def _folds(table: Table, size: int, seed: int) -> tuple[Fold, Fold]:
    """One that scores the whole holdout, and one that keeps half of it as spare rows."""
    people = table.person_of_row
    order = np.argsort(people, kind="stable")
    members, holdout = order[:size], order[size:]
    count = int(people[members].max()) + 1
    held = np.arange(count, table.headcount)
    chosen = np.random.default_rng(derive_seed(seed, "spare")).permutation(held)[: len(held) // 2]
    spare = np.isin(people[holdout], chosen)
    halved = Fold(table, np.concatenate([members, holdout[spare]]), holdout[~spare], count)
    return Fold(table, members, holdout, count), halved
