"""What a study needs from its table and its machine, checked before any work starts."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from leaklab.attacks import ATTACKS
from leaklab.data.features import one_hot_width, vector_width
from leaklab.data.folds import training_people
from leaklab.data.schema import Table
from leaklab.generators import GENERATORS
from leaklab.protocol.arms import Arm
from leaklab.runs.machine import memory_limit
from leaklab.study import FEWEST_MEMBERS, MOST_ARMS, MOST_ROWS, Study

USUAL_N = 5_000
USUAL_M = 100_000
STRESS = 20
"""The repeats of a stress test."""


def sizes(study: Study, table: Table) -> list[tuple[int, int]]:
    """Each (N, M) to run. Where the study gives none, they are chosen to fit the table."""
    people = training_people(table.headcount) // (2 if _spare_users(study) else 1)
    counts = study.n or (max(FEWEST_MEMBERS, min(USUAL_N, people, *study.m)),)
    if study.m:
        return [(n, m) for n in counts for m in study.m]
    if table.origin == "own":
        return [(n, m) for n in counts for m in sorted({n, min(STRESS * n, MOST_ROWS)})]
    return [(n, max(n, USUAL_M)) for n in counts]


def problems(study: Study, table: Table, arms: Sequence[Arm]) -> Iterator[str]:
    people, largest = training_people(table.headcount), max(arm.n for arm in arms)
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
    if len(arms) > MOST_ARMS:
        yield f"These lists multiply to {len(arms):,} arms, and the most is {MOST_ARMS}."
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
    measured = any("synthetic" in ATTACKS[name].needs for name in attacks)

    def needed(arm: Arm) -> float:
        rows = arm.n * arm.repeats * len(table.values) / table.headcount
        row_bytes = 48 * len(columns) + 400
        if measured or arm.target in ("logistic", "mlp"):
            row_bytes += 12 * vector_width(columns)
        libraries = GENERATORS[arm.generator].libraries if arm.generator in GENERATORS else ()
        if "ctgan" in libraries:  # SDV one-hot encodes the whole table, in doubles, several times.
            row_bytes += 32 * one_hot_width(columns)
        networks = 5e8 + 2.5e5 * one_hot_width(columns) if "torch" in libraries else 0
        return rows * row_bytes + networks

    return int(3e8 + 3 * table.values.nbytes + max(map(needed, arms)))


def _spare_users(study: Study) -> list[str]:
    """What needs real people who are neither members nor in the test part."""
    attacks = [name for name in study.attacks if ATTACKS[name].spare]
    controls = [name for name in study.generators if name == "disjoint"]
    return [*attacks, *controls, *(f"the {name} defence" for name in study.defences)]
