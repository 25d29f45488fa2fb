"""Plan an audit's tasks. An audit has one fold, whose members are the whole training table."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import partial
from typing import Any

from leaklab.attacks import ATTACKS, can_run, inputs_of, needs_of, needs_other_people
from leaklab.attacks.base import Attack
from leaklab.audit.assembly import assemble_audit
from leaklab.audit.people import folds, release_people, with_people
from leaklab.audit.risks import HISTORIES, LINKING
from leaklab.audit.settings import Audit
from leaklab.data.dataset import find_columns
from leaklab.data.folds import Fold
from leaklab.data.matching.tables import AuditTables
from leaklab.data.sources import load_audit_tables
from leaklab.execution.tasks import Plan, Task, digest
from leaklab.generators import AUDITED, BASELINE, FLOOR
from leaklab.generators.base import Generator
from leaklab.metrics.bootstrap import Bootstrap
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.statistics import ALPHA
from leaklab.study import checks
from leaklab.study.arms import Arm
from leaklab.study.checks import changed_settings, joined_title
from leaklab.study.fold_tasks import CandidateSets, FoldTaskBuilder, chance_task
from leaklab.study.plan import ArmFold, StudyPlan
from leaklab.study.planner import Synthesis
from leaklab.study.scores import LINKING_SHARE
from leaklab.study.settings import MIN_MEMBERS
from leaklab.study.steps import GivenRows
from leaklab.study.versions import AUDIT_STEPS
from leaklab.utils.errors import InputError, raise_if_errors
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
_SKLEARN = ("scikit-learn",)


def plan_audit(audit: Audit, paths: StoragePaths) -> Plan:
    tables = load_audit_tables(audit, paths)
    plan = build_plan_for_tables(audit, tables)
    arms = [arm_fold.arm for arm_fold in plan.arm_folds]
    memory = checks.worker_bytes(plan.table, arms, plan.settings.attacks)
    raise_if_errors(checks.too_large(memory))
    return Plan(
        goals=plan.goals,
        assemble=partial(assemble_audit, plan, tables),
        data=digest(
            [plan.table.fingerprint, plan.arm_folds[-1].synthetic.arguments, _beside(tables)]
        ),
        notes=[*plan.table.warnings, *plan.notes],
        memory=memory,
        title=plan.title,
        versions=plan.versions,
        served=plan.served,
    )


def build_audit_plan(audit: Audit, paths: StoragePaths) -> StudyPlan:
    return build_plan_for_tables(audit, load_audit_tables(audit, paths))


def build_plan_for_tables(audit: Audit, tables: AuditTables) -> StudyPlan:
    table, size = with_people(tables.table, tables.training_size), tables.training_size
    full, halved = folds(table, size, audit.seed)
    asked = dict.fromkeys([*audit.attacks, *(attack_for(r).name for r in (LINKING, HISTORIES))])
    histories = release_people(tables) is not None
    attacks = [name for name in asked if _possible(name, full, histories)]
    _check_sizes(full, attacks)
    seed = derive_seed(audit.seed, 0, "attacks")
    fewer = Candidates(halved, seed, max_people=MAX_CANDIDATES)
    scored = CandidateSets(
        Candidates(full, seed, max_people=MAX_CANDIDATES, including=fewer),
        fewer,
        tables.compared,
        Bootstrap(RESAMPLES, derive_seed(audit.seed, "bootstrap")),
    )

    def made(generator: Generator, fold: Fold, repeats: int, *stage: str | int) -> Task:
        arm, seed = Arm(generator.name, fold.n, fold.n * repeats), derive_seed(audit.seed, *stage)
        return Synthesis(arm, fold, generator.settings(), seed, generator.name).task()

    references = []
    if "references" in needs_of(attacks, table.schema.labelled):
        each = min(full.n, (table.headcount - full.n) // 3, MAX_REFERENCE_PEOPLE)
        seeds = (derive_seed(audit.seed, "reference", k) for k in range(audit.references))
        references = [made(BASELINE, replace(halved.shadow(s), n=each), 1) for s in seeds]
    repeats = max(1, round(len(tables.synthetic) / size))
    chance = chance_task(full, made(FLOOR, full, repeats, "shuffled"), scored.columns)
    outputs = {BASELINE.name: made(BASELINE, full, 1), AUDITED.name: _given(tables)}
    arm_folds = []
    for target in audit.targets if table.schema.labelled else audit.targets[:1]:
        for name, synthetic in outputs.items():
            arm = Arm(name, full.n, full.n, target=target)
            own = replace(scored, histories=histories and name == AUDITED.name)
            builder = FoldTaskBuilder(audit, arm, audit.seed, 0, own, synthetic, references)
            goals = builder.goals(attacks) | {"chance": chance}
            if name == AUDITED.name:
                goals |= _audit_goals(builder, _keys(audit, tables, scored.columns), attacks)
            arm_folds.append(ArmFold(arm, audit.seed, 0, full, synthetic, goals))
    notes, title = list(_notes(scored, attacks, tables)), _title(audit, tables)
    left_out = [name for name in audit.attacks_left_out if _possible(name, full, histories)]
    facts = {"files": tables.files, "attacks_left_out": left_out}
    return StudyPlan("audit", audit, table, arm_folds, title, notes, facts)


def _possible(name: str, fold: Fold, histories: bool) -> bool:
    """Whether the tables have what this attack needs."""
    entry, schema = ATTACKS[name], fold.table.schema
    if not len(fold.test) or (entry.threat == "attribute" and schema.sensitive is None):
        return False
    if entry.combines and not inputs_of(entry, schema.labelled):
        return False
    return can_run(entry, schema.labelled, histories=histories)


def _keys(audit: Audit, tables: AuditTables, columns: list[int]) -> list[int]:
    """The positions of the key columns that the user named. Each must have been compared."""
    names = tables.table.schema.names
    chosen = find_columns(audit.key_columns, [names[i] for i in columns])
    return [names.index(name) for name in chosen]


def _beside(tables: AuditTables) -> list[Any]:
    """The facts about the files that the verdict depends on, besides the coded rows."""
    identifiers = [astuple(one) for one in tables.identifiers]
    return [
        tables.ledger,
        identifiers,
        tables.in_order,
        tables.changed,
        tables.table.critical_warnings,
    ]


def _check_sizes(fold: Fold, attacks: list[str]) -> None:
    held, labelled = fold.table.headcount - fold.n, fold.table.schema.labelled
    halved = any(needs_other_people(name, labelled) for name in attacks)
    needed = 2 * MIN_MEMBERS if halved else MIN_MEMBERS
    if fold.n < MIN_MEMBERS or 0 < held < needed:
        raise InputError(
            f"An audit needs at least {MIN_MEMBERS} people in the training table and "
            f"{needed} in the holdout, but they have {fold.n:,} and {held:,}."
        )


def _given(tables: AuditTables) -> Task:
    rows, people = tables.synthetic, release_people(tables)
    return Task(
        "leaklab.study.steps:take",
        {
            "given": GivenRows(
                rows, replace(tables.table, values=rows, people=people).fingerprint, people
            )
        },
        "reading the synthetic table",
        ("take", 0.02 + 1e-7 * rows.size),
    )


def _notes(scored: CandidateSets, attacks: list[str], tables: AuditTables) -> Iterator[str]:
    fold = scored.everyone.fold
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
    rest = changed_settings(audit, ("holdout", "synthetic"))
    return joined_title([opening, f"made from {tables.table.title}", holdout, *rest])


def attack_for(risk: str) -> Attack:
    """The attack that measures a risk. An audit always runs it, where the tables allow."""
    return next(attack for attack in ATTACKS.values() if attack.risk == risk)


def _audit_goals(builder: FoldTaskBuilder, keys: list[int], attacks: list[str]) -> dict[str, Task]:
    """Build the tasks that only an audit has, such as the copy search, risks and controls.

    `keys` are the positions of the key columns that the user named, if any.
    """
    fold, candidates, columns = builder.fold, builder.scored.everyone, builder.scored.columns
    people, rows, width = len(candidates.rows), builder.rows[0], len(columns)
    synthetic = {"synthetic": builder.synthetic}

    def step(name: str, function: str, doing: str, seconds: float, **task: Any) -> Task:
        version = AUDIT_STEPS[name]
        return builder.step(f"audit.{function}", doing, (function, seconds), version, **task)

    def linked(risk: str) -> dict[str, Task]:
        return synthetic | {"linked": builder.attack(attack_for(risk))}

    copies = step(
        "audit copies",
        "copies:count",
        "counting copies",
        0.05 + 3e-7 * (rows + len(fold.table.values)) * width,
        arguments={"fold": fold, "columns": columns},
        needs=synthetic,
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
            arguments={"fold": fold, "columns": columns, "seed": builder.seed},
            needs=synthetic,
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
            libraries=_SKLEARN,
        ),
        "holdout": step(
            "blind control",
            "blind_control:holdout_quality",
            "measuring the quality of the holdout",
            0.03 + 1e-6 * people * width,
            arguments={"fold": fold, "columns": columns},
            needs=synthetic,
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
