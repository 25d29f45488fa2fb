"""From an audit to its tasks: one fold, whose members are the whole training table."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np

from leaklab.attacks import ATTACKS, inputs_of, needs_of, needs_other_people
from leaklab.audit import Audit
from leaklab.base.errors import InputError, refuse
from leaklab.base.home import Home
from leaklab.base.seeds import derive_seed
from leaklab.data.audit_tables import AuditTables
from leaklab.data.dataset import find_columns
from leaklab.data.folds import Fold
from leaklab.data.schema import Table
from leaklab.data.sources import load_audit_tables
from leaklab.generators import AUDITED, BASELINE, FLOOR
from leaklab.generators.base import Generator
from leaklab.protocol.arms import Arm
from leaklab.protocol.assembly.audit import assemble_audit
from leaklab.protocol.layout import Cell, Layout
from leaklab.protocol.planning import checks
from leaklab.protocol.planning.audit_goals import audit_goals, linking_attack
from leaklab.protocol.planning.notes import audit_title
from leaklab.protocol.planning.overlap import overlap_warnings
from leaklab.protocol.planning.stages import Scored, Stages, chance_task
from leaklab.protocol.planning.synthesis import Synthesis
from leaklab.protocol.steps.generation import GivenRows
from leaklab.runs.tasks import Plan, Task, digest
from leaklab.scoring.candidates import Candidates
from leaklab.scoring.measures import Bootstrap
from leaklab.study import FEWEST_MEMBERS

RESAMPLES = 400
MOST_CANDIDATES = 25_000
"""The most members, and the most non-members, that an attack is scored on."""


def plan_audit(audit: Audit, home: Home) -> Plan:
    tables = load_audit_tables(audit, home)
    layout = _lay_out(audit, tables)
    arms = [cell.arm for cell in layout.cells]
    memory = checks.worker_bytes(layout.table, arms, layout.settings.attacks)
    refuse(checks.too_large(memory))
    return Plan(
        goals=[task for cell in layout.cells for task in cell.goals.values()],
        assemble=partial(assemble_audit, layout, tables),
        data=digest(
            [layout.table.fingerprint, layout.cells[-1].synthetic.arguments, _beside(tables)]
        ),
        notes=[*layout.table.warnings, *layout.voiding, *layout.notes],
        memory=memory,
        title=layout.title,
        versions=layout.versions,
    )


def lay_out_audit(audit: Audit, home: Home) -> Layout:
    return _lay_out(audit, load_audit_tables(audit, home))


def _lay_out(audit: Audit, tables: AuditTables) -> Layout:
    table, size = _apart(tables.table, tables.training_size), tables.training_size
    full, halved = _folds(table, size, audit.seed)
    asked = dict.fromkeys([*audit.attacks, linking_attack().name])
    attacks = [name for name in asked if _possible(name, full)]
    _check_sizes(full, attacks)
    seed = derive_seed(audit.seed, 0, "attacks")
    fewer = Candidates(halved, seed, most=MOST_CANDIDATES)
    scored = Scored(
        Candidates(full, seed, most=MOST_CANDIDATES, including=fewer),
        fewer,
        [i for i, name in enumerate(table.schema.names) if name not in tables.unusable],
        Bootstrap(RESAMPLES, derive_seed(audit.seed, "bootstrap")),
    )

    def made(generator: Generator, fold: Fold, repeats: int, *stage: str | int) -> Task:
        arm, seed = Arm(generator.name, fold.n, fold.n * repeats), derive_seed(audit.seed, *stage)
        return Synthesis(arm, fold, generator.settings(), seed, generator.name).task()

    references = []
    if "references" in needs_of(attacks, table.schema.labelled):
        each = min(full.n, (table.headcount - full.n) // 3)
        seeds = (derive_seed(audit.seed, "reference", k) for k in range(audit.references))
        references = [made(BASELINE, replace(halved.shadow(s), n=each), 1) for s in seeds]
    repeats = max(1, round(len(tables.synthetic) / size))
    chance = chance_task(full, made(FLOOR, full, repeats, "shuffled"))
    outputs = {BASELINE.name: made(BASELINE, full, 1), AUDITED.name: _given(tables)}
    cells = []
    for target in audit.targets if table.schema.labelled else audit.targets[:1]:
        for name, synthetic in outputs.items():
            arm = Arm(name, full.n, full.n, target=target)
            stages = Stages(audit, arm, audit.seed, 0, scored, synthetic, references)
            goals = stages.goals(attacks) | {"chance": chance}
            if name == AUDITED.name:
                goals |= audit_goals(stages, _keys(audit, tables, scored.columns))
            cells.append(Cell(arm, audit.seed, 0, full, synthetic, goals))
    notes, voiding = list(_notes(scored, attacks)), overlap_warnings(table, size)
    title = audit_title(audit, tables)
    return Layout("audit", audit, table, cells, title, notes, voiding, {"files": tables.files})


def _possible(name: str, fold: Fold) -> bool:
    """Whether the tables have what this attack needs."""
    entry, schema = ATTACKS[name], fold.table.schema
    if not len(fold.test) or (entry.threat == "attribute" and schema.sensitive is None):
        return False
    if entry.combines and not inputs_of(entry, schema.labelled):
        return False
    return schema.labelled or "target" not in entry.needs


def _keys(audit: Audit, tables: AuditTables, columns: list[int]) -> list[int]:
    """The positions of the key columns, which must be among those that can be compared."""
    names = tables.table.schema.names
    chosen = find_columns(audit.key_columns, [names[i] for i in columns])
    return [names.index(name) for name in chosen] or columns


def _beside(tables: AuditTables) -> list[Any]:
    """What the verdict reads of the files, beyond the coded rows."""
    return [tables.unusable, [astuple(one) for one in tables.identifiers], tables.table.voiding]


def _check_sizes(fold: Fold, attacks: list[str]) -> None:
    held, labelled = fold.table.headcount - fold.n, fold.table.schema.labelled
    halved = any(needs_other_people(name, labelled) for name in attacks)
    needed = 2 * FEWEST_MEMBERS if halved else FEWEST_MEMBERS
    if fold.n < FEWEST_MEMBERS or 0 < held < needed:
        raise InputError(
            f"An audit needs at least {FEWEST_MEMBERS} people in the training table and "
            f"{needed} in the holdout, but they have {fold.n:,} and {held:,}."
        )


def _given(tables: AuditTables) -> Task:
    rows = tables.synthetic
    return Task(
        "leaklab.protocol.steps.generation:take",
        {"given": GivenRows(rows, replace(tables.table, values=rows, people=None).fingerprint)},
        "reading the synthetic table",
        ("take", 0.02 + 1e-7 * rows.size),
    )


def _notes(scored: Scored, attacks: list[str]) -> Iterator[str]:
    fold = scored.everyone.fold
    labelled = fold.table.schema.labelled
    if attacks:
        yield (
            "Intervals come from resampling people in this one table. They do not cover how the "
            "generator would vary if it were trained again."
        )
    if halved := [name for name in attacks if needs_other_people(name, labelled)]:
        yield (
            f"For {', '.join(halved)}, half of the holdout stands for the population, and the "
            "other half is scored as non-members."
        )
    if "references" in needs_of(attacks, labelled):
        yield (
            "Reference models learn from real rows, as a stand-in for your generator. An attacker "
            "who runs the generator itself may do better."
        )
    if attacks and max(fold.n, fold.table.headcount - fold.n) > MOST_CANDIDATES:
        yield (
            f"Attacks are scored on at most {MOST_CANDIDATES:,} members and as many non-members, "
            "drawn at random. The search for copies covers everyone."
        )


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
