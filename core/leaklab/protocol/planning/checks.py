"""What a study needs from its table and its machine, checked before any work starts."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from leaklab.attacks import ATTACKS, inputs_of, needs_other_people
from leaklab.attacks import base as attacks_base
from leaklab.data.features import one_hot_width, vector_width
from leaklab.data.folds import training_people
from leaklab.data.schema import Table
from leaklab.generators import GENERATORS
from leaklab.generators.base import Workload
from leaklab.models.targets import TARGETS
from leaklab.protocol.arms import Arm
from leaklab.runs.machine import memory_limit
from leaklab.study import FEWEST_MEMBERS, MOST_ARMS, MOST_ROWS, Study

USUAL_N = 5_000
USUAL_M = 100_000
STRESS = 20
"""The repeats of a stress test."""


def sizes(study: Study, table: Table) -> list[tuple[int, int]]:
    """Each (N, M) to run. Where the study gives none, they are chosen to fit the table."""
    halved = _spare_users(study) or any(map(needs_other_people, study.attacks))
    people = training_people(table.headcount) // (2 if halved else 1)
    counts = study.n or (max(FEWEST_MEMBERS, min(USUAL_N, people, *study.m)),)
    if study.m:
        return [(n, m) for n in counts for m in study.m]
    if table.origin == "own":
        return [(n, m) for n in counts for m in sorted({n, min(STRESS * n, MOST_ROWS)})]
    return [(n, max(n, USUAL_M)) for n in counts]


def has_others(study: Study, table: Table, n: int) -> bool:
    """Whether as many real people again are neither members nor in the test part."""
    return study.members == "drawn" and 2 * n <= training_people(table.headcount)


def problems(study: Study, table: Table, arms: Sequence[Arm]) -> Iterator[str]:
    if not table.schema.labelled:
        yield "A study needs a label. Choose one with --label."
        return
    yield from _defence_problems(study, table)
    people, largest = training_people(table.headcount), max(arm["n"] for arm in arms)
    users = _spare_users(study)
    if people < FEWEST_MEMBERS:
        yield (
            f"The table has {table.headcount:,} people, and a study needs at least "
            f"{FEWEST_MEMBERS * 5 // 4 + 1}."
        )
    elif largest > people:
        yield (
            f"N = {largest:,} is more than the training part holds. For this table, N must be "
            f"between {FEWEST_MEMBERS} and {people:,}: four fifths of its {table.headcount:,} "
            "people."
        )
    elif users and study.members == "training":
        yield (
            f"When the whole training part counts as members, no other rows are left for "
            f"{', '.join(users)}. Count only the N people drawn, or leave those out."
        )
    elif users and 2 * largest > people:
        yield (
            f"N = {largest:,} leaves too few other people for {', '.join(users)}, which need as "
            f"many again. With them, N can be at most {people // 2:,}."
        )
    if (count := len(arms) * len(study.seeds)) > MOST_ARMS:
        yield f"These lists multiply to {count:,} arms, and the most is {MOST_ARMS}."
    for name in filter(None, [*study.generators, study.reference_generator]):
        generator = GENERATORS[name]
        if generator.extra and find_spec(generator.libraries[0]) is None:
            yield f"{name} needs the {generator.extra} extra: pip install '.[{generator.extra}]'"
    yield from too_large(worker_bytes(table, arms, study.attacks))


def too_large(needed: int) -> Iterator[str]:
    if needed > 0.8 * memory_limit():
        yield (
            f"This needs about {needed / 1e9:,.0f} GB of memory, and the machine has "
            f"{memory_limit() / 1e9:,.0f} GB. Choose a smaller M, or leave out columns, above all "
            "those with many categories."
        )


def worker_bytes(table: Table, arms: Sequence[Arm], attacks: Sequence[str]) -> int:
    """The most that one worker may need: a few copies of the table, and of its widest matrix."""
    columns = table.schema.columns
    entries = [one for name in attacks for one in (ATTACKS[name], *inputs_of(ATTACKS[name]))]

    def needed(arm: Arm) -> float:
        members = round(arm["n"] * len(table.values) / table.headcount)
        rows, width = members * arm.repeats, vector_width(columns)
        attacking = attacks_base.Workload(len(table.values), rows, len(columns), width)
        steps = [
            arm.generator.memory(Workload(members, rows, len(columns), one_hot_width(columns), 0)),
            12 * width * rows if TARGETS[arm["target"]].reads_vectors else 0,
            *(entry.memory(attacking) for entry in entries),
        ]
        return rows * (48 * len(columns) + 400) + max(steps)

    return int(3e8 + 3 * table.values.nbytes + max(map(needed, arms)))


def _defence_problems(study: Study, table: Table) -> Iterator[str]:
    schema = table.schema
    for name in study.defences:
        if len(schema.columns[-1].categories) != 2:
            yield (
                f"The {name} defence needs a label with two classes. Say which values of "
                f"'{schema.names[-1]}' are positive with --positive, or leave the defence out."
            )
        if schema.sensitive is None or len(schema.columns[schema.sensitive].categories) != 2:
            yield (
                f"The {name} defence needs an attribute with two groups. Choose them with "
                "--sensitive and --protected, or leave the defence out."
            )


def _spare_users(study: Study) -> list[str]:
    """What cannot run without real people who are neither members nor in the test part."""
    attacks = [name for name in study.attacks if needs_other_people(name, others=False)]
    controls = [name for name in study.generators if GENERATORS[name].needs_others]
    return [*attacks, *controls, *(f"the {name} defence" for name in study.defences)]
