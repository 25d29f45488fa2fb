"""Plan an audit's tasks. An audit has one fold, whose members are the whole training table."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np

from leaklab.attacks import ATTACKS, can_run, inputs_of, needs_of, needs_other_people
from leaklab.attacks.base import Attack
from leaklab.audit.assembly import AuditPlan, assemble_audit
from leaklab.audit.copies import has_histories
from leaklab.audit.settings import Audit
from leaklab.data.dataset import find_columns
from leaklab.data.folds import Fold
from leaklab.data.matching.tables import AuditTables
from leaklab.data.schema import Table, row_numbers
from leaklab.data.sources import load_audit_tables
from leaklab.execution.tasks import Plan, Task, digest
from leaklab.generators import AUDITED, BASELINE, FLOOR
from leaklab.generators.base import Generator
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.statistics import ALPHA, Bootstrap
from leaklab.study import checks
from leaklab.study.arms import Arm
from leaklab.study.plan import ArmFold, CandidateSets, FoldTaskBuilder, StudyPlan, chance_task
from leaklab.study.planner import Synthesis
from leaklab.study.scores import HISTORIES, LINKING, LINKING_SHARE
from leaklab.study.settings import MIN_MEMBERS
from leaklab.study.steps import GivenRows
from leaklab.study.versions import AUDIT_STEPS
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, raise_if_errors
from leaklab.utils.paths import StoragePaths
from leaklab.utils.seeds import derive_seed

RESAMPLES = 400
MAX_CANDIDATES = 25_000
"""Attacks are scored on a random sample of at most this many members, and as many non-members.

They measure shares, which a sample gives without bias, and the intervals and the detection limit
allow for its size. The searches for single people (copies and identifiers) cover everyone.
"""
MAX_REFERENCE_PEOPLE = 50_000
"""A reference model learns from at most this many people of the holdout."""
_CLUSTERED = 3
"""The z-score above which equal rows stay within one table too often to be different people."""


def plan_audit(audit: Audit, paths: StoragePaths) -> Plan:
    """Read and match an audit's tables, and return the `Plan` that runs it."""
    tables = load_audit_tables(audit, paths)
    plan = build_plan_for_tables(audit, tables)
    arms = [arm_fold.arm for arm_fold in plan.arm_folds]
    memory = checks.worker_bytes(plan.table, arms, audit.attacks)
    raise_if_errors(checks.memory_problems(memory))
    # The verdict also depends on what was found in the files when they were matched.
    identifiers, warnings = list(map(astuple, tables.identifiers)), tables.table.critical_warnings
    matching = [tables.ledger, identifiers, tables.in_order, tables.changed, warnings]
    return Plan(
        goals=plan.goals,
        assemble=partial(assemble_audit, plan),
        data=digest([plan.table.fingerprint, plan.arm_folds[-1].synthetic.arguments, matching]),
        notes=[*plan.table.warnings, *plan.notes],
        memory=memory,
        title=plan.title,
        versions=plan.versions,
        served=plan.served,
    )


def build_audit_plan(audit: Audit, paths: StoragePaths) -> StudyPlan:
    """Read and match an audit's tables, and return its tasks by arm."""
    return build_plan_for_tables(audit, load_audit_tables(audit, paths))


def build_plan_for_tables(
    audit: Audit, tables: AuditTables, random_split: bool = False
) -> AuditPlan:
    """An audit's tasks. Each target model gets two arms: real data, and the synthetic table.

    `random_split` says that LeakLab drew the holdout itself. The blind control is then left out, as
    it could only give a false alarm.
    """
    table, people = _with_people(tables.table, tables.training_size), _release_people(tables)
    full, halved = _folds(table, tables.training_size, audit.seed)
    possible = partial(_possible, fold=full, histories=people is not None)
    asked = dict.fromkeys([*audit.attacks, attack_for(LINKING).name, attack_for(HISTORIES).name])
    attacks = list(filter(possible, asked))
    _check_sizes(full, attacks)
    seed = derive_seed(audit.seed, 0, "attacks")
    reduced = Candidates(halved, seed, max_people=MAX_CANDIDATES)
    everyone = Candidates(full, seed, max_people=MAX_CANDIDATES, including=reduced)
    bootstrap = Bootstrap(RESAMPLES, derive_seed(audit.seed, "bootstrap"))
    scored = CandidateSets(everyone, reduced, tables.compared, bootstrap)

    def generate(generator: Generator, fold: Fold, repeats: int, *stage: str | int) -> Task:
        arm, seed = Arm(generator.name, fold.n, fold.n * repeats), derive_seed(audit.seed, *stage)
        return Synthesis(arm, fold, generator.settings(), seed, generator.name).task()

    references = []
    if "references" in needs_of(attacks, table.schema.labelled):
        each = min(full.n, (table.headcount - full.n) // 3, MAX_REFERENCE_PEOPLE)
        seeds = (derive_seed(audit.seed, "reference", k) for k in range(audit.references))
        references = [generate(BASELINE, replace(halved.shadow(s), n=each), 1) for s in seeds]
    repeats = max(1, round(len(tables.synthetic) / tables.training_size))
    chance = chance_task(full, generate(FLOOR, full, repeats, "shuffled"), scored.columns)
    sources = {BASELINE: generate(BASELINE, full, 1), AUDITED: _release_task(tables, people)}
    names = table.schema.names
    named_keys = find_columns(audit.key_columns, [names[j] for j in scored.columns])
    arm_folds = []
    for target in audit.targets if table.schema.labelled else audit.targets[:1]:
        for generator, synthetic in sources.items():
            arm = Arm(generator.name, full.n, full.n, target=target)
            own = replace(scored, histories=generator is AUDITED and people is not None)
            builder = FoldTaskBuilder(audit, arm, audit.seed, 0, own, synthetic, references)
            goals = builder.goals(attacks) | {"chance": chance}
            if generator is AUDITED:
                goals |= _audit_goals(builder, list(map(names.index, named_keys)), attacks)
            if random_split:
                goals.pop("blind", None)
            arm_folds.append(ArmFold(arm, audit.seed, 0, full, synthetic, goals))
    notes, title = list(_notes(full, attacks, tables)), _title(audit, tables)
    left_out = list(filter(possible, audit.attacks_left_out))
    facts = {"files": tables.files, "attacks_left_out": left_out}
    return AuditPlan("audit", audit, table, arm_folds, title, notes, facts, tables=tables)


def _with_people(table: Table, size: int) -> Table:
    """Renumber the table's people so that the members (the first `size` rows) precede the holdout.

    Someone who is in both tables counts once in each.
    """
    people = _duplicates(table, size) if table.people is None else table.people
    if people is None:
        return table
    sided = people + (np.arange(len(people)) >= size) * (people.max() + 1)
    return replace(table, people=np.unique(sided, return_inverse=True)[1])


def _duplicates(table: Table, size: int) -> Array | None:
    """Return person ids that merge duplicate rows, or None if the duplicates look like coincidence.

    Equal rows count as one person if they all fall in the training table, or all in the holdout,
    and this happens more often than chance allows. Counted as several people, they would let an
    attack that learns from membership recognise one from the other, and show a leak that is not
    there.
    """
    number, share = row_numbers(table.values)[1], size / len(table.values)
    rows, members = np.bincount(number), np.bincount(number[:size], minlength=number.max() + 1)
    together = (rows > 1) & ((members == 0) | (members == rows))
    chance = share ** rows[rows > 1] + (1 - share) ** rows[rows > 1]
    if together.sum() <= chance.sum() + _CLUSTERED * (chance @ (1 - chance)) ** 0.5 + 0.5:
        return None
    return np.where(together[number], number, len(rows) + np.arange(len(number)))


def _release_people(tables: AuditTables) -> Array | None:
    """Each synthetic row's person, or None unless real and synthetic people have several rows."""
    people = tables.synthetic_people
    if people is None or not has_histories(tables.table):
        return None
    return people if len(np.unique(people)) < len(people) else None


def _folds(table: Table, size: int, seed: int) -> tuple[Fold, Fold]:
    """Return two folds: one with the whole holdout as non-members, and one with half of it.

    The second keeps the other half for attacks that need a sample of the population.
    """
    people = table.person_of_row
    order = np.argsort(people, kind="stable")
    members, holdout = order[:size], order[size:]
    count = int(people[members].max()) + 1
    held = np.arange(count, table.headcount)
    chosen = np.random.default_rng(derive_seed(seed, "spare")).permutation(held)[: len(held) // 2]
    spare = np.isin(people[holdout], chosen)
    halved = Fold(table, np.concatenate([members, holdout[spare]]), holdout[~spare], count)
    return Fold(table, members, holdout, count), halved


def _possible(name: str, fold: Fold, histories: bool) -> bool:
    """Whether the tables have what this attack needs."""
    entry, schema = ATTACKS[name], fold.table.schema
    if not len(fold.test) or (entry.threat == "attribute" and schema.sensitive is None):
        return False
    if entry.combines and not inputs_of(entry, schema.labelled):
        return False
    return can_run(entry, schema.labelled, histories=histories)


def _check_sizes(fold: Fold, attacks: list[str]) -> None:
    held, labelled = fold.table.headcount - fold.n, fold.table.schema.labelled
    halved = any(needs_other_people(name, labelled) for name in attacks)
    needed = 2 * MIN_MEMBERS if halved else MIN_MEMBERS
    if fold.n < MIN_MEMBERS or 0 < held < needed:
        raise InputError(
            f"An audit needs at least {MIN_MEMBERS} people in the training table and "
            f"{needed} in the holdout, but they have {fold.n:,} and {held:,}."
        )


def _release_task(tables: AuditTables, people: Array | None) -> Task:
    """The task that stands in for a generator, and outputs the audited table."""
    rows = tables.synthetic
    given = GivenRows(rows, replace(tables.table, values=rows, people=people).fingerprint, people)
    cost = ("take", 0.02 + 1e-7 * rows.size)
    return Task("leaklab.study.steps:take", {"given": given}, "reading the synthetic table", cost)


def _notes(fold: Fold, attacks: list[str], tables: AuditTables) -> Iterator[str]:
    labelled = fold.table.schema.labelled
    if fold.table.headcount < tables.table.headcount:
        yield "Equal rows that only one of the real tables has count as one person."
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
    if attacks and max(fold.n, fold.table.headcount - fold.n) > MAX_CANDIDATES:
        yield (
            f"Attacks are scored on at most {MAX_CANDIDATES:,} members and as many non-members, "
            "drawn at random. The search for copies covers everyone."
        )


def _title(audit: Audit, tables: AuditTables) -> str:
    names = {part: file["name"] for part, file in tables.files.items()}
    opening = f"Audit of {names.get('synthetic', audit.synthetic)}"
    holdout = f"holdout {names.get('holdout', audit.holdout)}" if audit.holdout else "no holdout"
    rest = checks.changed_settings(audit, ("holdout", "synthetic"))
    return checks.joined_title([opening, f"made from {tables.table.title}", holdout, *rest])


def attack_for(risk: str) -> Attack:
    """The attack that measures a risk. An audit always runs it, where the tables allow."""
    return next(attack for attack in ATTACKS.values() if attack.risk == risk)


def _audit_goals(builder: FoldTaskBuilder, keys: list[int], attacks: list[str]) -> dict[str, Task]:
    """Build the tasks that only an audit has, such as the copy search, risks and controls.

    `keys` are the positions of the key columns that the user named, if any.
    """
    fold, candidates, columns = builder.fold, builder.scored.everyone, builder.scored.columns
    people, rows, width = len(candidates.rows), builder.distinct_rows, len(columns)
    synthetic = {"synthetic": builder.synthetic}

    def step(name: str, function: str, doing: str, seconds: float, **task: Any) -> Task:
        version = AUDIT_STEPS[name]
        return builder.task(f"audit.{function}", doing, (function, seconds), version, **task)

    def linked(risk: str) -> dict[str, Task]:
        return synthetic | {"linked": builder.attack(attack_for(risk))}

    copies = step(
        "audit copies",
        "copies:count",
        "counting copies",
        0.05 + 3e-7 * (rows + len(fold.table.values)) * width,
        **builder.table_inputs(),
    )
    searches = [ATTACKS[name] for name in attacks if ATTACKS[name].names_columns]
    search = {"search": builder.attack(searches[0])} if searches else {}
    goals = {
        "copies": copies,
        "singling out": step(
            "risks",
            "risks:single_out",
            "singling out",
            0.02 + 3e-6 * (rows + people),
            arguments={"fold": fold, "keys": keys or columns},
            needs=synthetic | ({} if keys else {"copies": copies, **search}),
        ),
        "near copies": step(
            "near copies",
            "copies:count_near",
            "looking for near copies",
            0.3 + 2e-5 * people,
            **builder.table_inputs(seed=builder.seed),
        ),
    }
    if not len(fold.test):
        return goals
    histories = builder.scored.histories
    scored = {"candidates": candidates, "columns": columns}
    level = ALPHA * LINKING_SHARE / len(builder.settings.targets)
    return goals | {
        "inference": step(
            "risks",
            "risks:infer_columns",
            "inferring each column from the rest",
            0.3 + 3e-6 * rows * width,
            arguments=scored,
            needs=synthetic | search,
            libraries=("numba",),
        ),
        "blind": step(
            "blind control",
            "blind_control:control",
            "checking that the holdout is like the training table",
            0.3 + 5e-6 * people * width,
            arguments={"candidates": candidates},
            libraries=("scikit-learn",),
        ),
        "holdout": step(
            "blind control",
            "blind_control:holdout_quality",
            "measuring the quality of the holdout",
            0.03 + 1e-6 * people * width,
            **builder.table_inputs(),
        ),
        "detection": step(
            "detection",
            "detection_limit:measure",
            "planting leaks, to find the detection limit",
            1 + 3e-4 * people,
            arguments=scored | {"level": level, "histories": histories},
            needs=linked(HISTORIES if histories else LINKING),
        ),
        "carriers": step(
            "carriers",
            "leak_attribution:trace",
            "tracing the leak to its columns",
            0.2 + 2e-5 * people,
            arguments=scored,
            needs=linked(LINKING),
        ),
    }
