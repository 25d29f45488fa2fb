"""What is checked before a study starts, and the notes and warnings that come of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from leaklab.adversarial.defences import DEFENCES
from leaklab.attacks import ATTACKS, can_run, inputs_of, needs_of, needs_other_people
from leaklab.attacks import base as attacks_base
from leaklab.data.features import one_hot_width, vector_width
from leaklab.data.folds import training_people
from leaklab.data.schema import Table
from leaklab.data.spec import NONE, DataSpec
from leaklab.execution.processes import memory_limit
from leaklab.generators import BASELINE, DEFAULT, GENERATORS
from leaklab.generators.base import Generator, Workload
from leaklab.models.targets import TARGETS
from leaklab.study.arms import Arm, as_word, describe_choice
from leaklab.study.settings import MAX_ROWS, MIN_MEMBERS, EvaluationConfig, Study
from leaklab.utils.messages import InputError, listing

DEFAULT_N = 5_000
DEFAULT_M = 100_000
STRESS = 20
"""How many times each member is repeated in a stress test, which encourages overfitting."""
_LONGEST_TITLE = 200


def sizes(study: Study, table: Table) -> list[tuple[int, int]]:
    """Each (N people, M rows once repeated) to train on. The defaults depend on the table."""
    halved = _needing_non_members(study) or any(map(needs_other_people, study.attacks))
    people = training_people(table.headcount) // (2 if halved else 1)
    counts = study.n or (max(MIN_MEMBERS, min(DEFAULT_N, people, *study.m)),)
    if study.m:
        return [(n, m) for n in counts for m in study.m]
    if table.origin == "own":
        return [(n, m) for n in counts for m in sorted({n, min(STRESS * n, MAX_ROWS)})]
    return [(n, max(n, DEFAULT_M)) for n in counts]


def possible_attacks(study: Study, table: Table) -> list[str]:
    """The study's attacks that can run on this table.

    Attacks on whole histories are left out, and so are attribute attacks if the table has no
    sensitive attribute. Raises an `InputError` if only attacks on histories were chosen.
    """
    names = [name for name in study.attacks if can_run(ATTACKS[name])]
    if study.attacks and not names:
        raise InputError(
            f"Only an audit can run {listing(study.attacks)}: it needs a synthetic table with a "
            "person column of its own, which a study's generators do not make."
        )
    return [a for a in names if ATTACKS[a].ranks_people or table.schema.sensitive is not None]


def has_others(study: Study, table: Table, n: int) -> bool:
    """Whether the training part holds another `n` people besides the members."""
    return study.members == "drawn" and 2 * n <= training_people(table.headcount)


def problems(study: Study, table: Table, arms: Sequence[Arm]) -> Iterator[str]:
    """Yield a message for each reason why the study cannot run on this table."""
    if not table.schema.labelled:
        yield "A study needs a label. Choose one with --label."
        return
    yield from _defence_problems(study, table)
    people, largest = training_people(table.headcount), max(arm["n"] for arm in arms)
    users = _needing_non_members(study)
    if people < MIN_MEMBERS:
        yield (
            f"The table has {table.headcount:,} people, and a study needs at least "
            f"{MIN_MEMBERS * 5 // 4 + 1}."
        )
    elif largest > people:
        yield (
            f"N = {largest:,} is more than the training part holds. For this table, N must be "
            f"between {MIN_MEMBERS} and {people:,}: four fifths of its {table.headcount:,} "
            "people."
        )
    elif users and study.members == "training":
        yield (
            f"When the whole training part counts as members, no other rows are left for "
            f"{', '.join(users)}. Count only the N people drawn, or leave those out."
        )
    elif users and 2 * largest > people:
        yield (
            f"N = {largest:,} leaves too few other people for {', '.join(users)}, which need "
            f"another N people who are not members. With them, N can be at most {people // 2:,}."
        )
    yield from memory_problems(worker_bytes(table, arms, study.attacks))


def memory_problems(needed: int) -> Iterator[str]:
    """Yield a message if this many bytes do not fit in the machine's memory."""
    if needed > 0.8 * memory_limit():
        yield (
            f"This needs about {needed / 1e9:,.0f} GB of memory, and the machine has "
            f"{memory_limit() / 1e9:,.0f} GB. Choose a smaller M, or leave out columns, above all "
            "those with many categories."
        )


def worker_bytes(table: Table, arms: Sequence[Arm], attacks: Sequence[str]) -> int:
    """Estimate one worker's peak memory: a few copies of the table, plus its largest step."""
    columns = table.schema.columns
    entries = [one for name in attacks for one in (ATTACKS[name], *inputs_of(ATTACKS[name]))]

    def needed(arm: Arm) -> float:
        members = round(arm["n"] * len(table.values) / table.headcount)
        rows, width = members * arm.repeats, vector_width(columns)
        attacking = attacks_base.Workload(len(table.values), rows, len(columns))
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


def _needing_non_members(study: Study) -> list[str]:
    """The attacks, controls and defences that need training rows of people who are not members."""
    attacks = [name for name in study.attacks if needs_other_people(name, others=False)]
    controls = [name for name in study.generators if GENERATORS[name].needs_others]
    return [*attacks, *controls, *(f"the {name} defence" for name in study.defences)]


def reference_generator(study: Study, generator: Generator) -> Generator:
    """The generator that makes the reference models' training data when `generator` is attacked.

    If `generator` outputs real rows, the reference models always learn from real rows too.
    """
    if generator.real_rows:
        return BASELINE
    if study.reference_generator:
        return GENERATORS[study.reference_generator]
    return DEFAULT if generator.slow else generator


def study_title(study: Study, table: Table) -> str:
    """A default name for a study, which lists every setting that differs from the defaults."""
    made = ", ".join(study.generators[1:]) or BASELINE.name
    sizes = [_name_and_values(*size) for size in (("n", study.n), ("m", study.m)) if size[1]]
    options = [
        f"{owner}.{name} = {_joined(value)}"
        for owner, values in study.options.items()
        for name, value in values.items()
    ]
    rest = changed_settings(study, ("generators", "n", "m", "options"))
    return joined_title([f"{made} on {table.title}", *sizes, *options, *rest])


def joined_title(parts: list[str]) -> str:
    title = ", ".join(parts)
    return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 1]}…"


def changed_settings(settings: EvaluationConfig, stated: Sequence[str]) -> list[str]:
    """A short phrase for each setting that differs from its default, except those in `stated`."""
    about_reading = DataSpec.model_fields.keys() - {"label", "sensitive", "person", "drop"}
    changed = settings.model_dump(exclude={"name", *stated, *about_reading}, exclude_defaults=True)
    return [_setting_phrase(name, value) for name, value in changed.items()]


def _setting_phrase(name: str, value: Any) -> str:
    if value == NONE:
        return "no attribute" if name == "sensitive" else f"no {name}"
    return name.replace("_", " ") if value is True else _name_and_values(name, value)


def _name_and_values(name: str, value: Any) -> str:
    return f"{describe_choice(name).short.replace('_', ' ')} = {_joined(value)}"


def _joined(value: Any) -> str:
    values = value if isinstance(value, list | tuple) else [value]
    return "; ".join(f"{v:,}" if type(v) is int else as_word(v) for v in values) or "none"


def study_notes(study: Study, table: Table, arms: Sequence[Arm]) -> Iterator[str]:
    """Yield what the user should know about how this study is run."""
    if table.origin == "own" and not study.m:
        yield (
            "The verdict depends on M, so two values are run: M = N is normal training, with each "
            f"person once, and M = {STRESS} N is a stress test that invites overfitting."
        )
    if table.people is not None:
        yield (
            "Generators make single rows with no person column, so each row is attacked alone and "
            "a person gets the mean of their rows' scores. An audit also attacks whole histories."
        )
    for name in study.generators:
        entry = GENERATORS[name]
        own = (arm for arm in arms if arm["generator"] == name)
        yield from entry.notes(
            [arm.generator_use(table.schema, arm.settings_of(entry, study)) for arm in own]
        )
    counts = sorted({arm["n"] for arm in arms})
    crowded = [n for n in counts if not has_others(study, table, n)]
    if "references" in needs_of(study.attacks, others=len(crowded) < len(counts)):
        yield from _stand_in_notes(study)
    yield from _missing_input_notes(study, crowded)
    for name in study.defences:
        if DEFENCES[name].needs_attribute:
            yield f"The {name} defence needs each person's sensitive attribute at prediction time."
    if study.control_output:
        yield (
            "Overfitting control also ran on each generator's output: N of its rows were drawn and "
            "repeated. That table is the one that was scored and attacked."
        )
    if study.defences and "synthetic" in needs_of(study.attacks):
        yield "A defence changes predictions only. Attacks on the table itself are unaffected."
    if len(study.seeds) > 1:
        yield (
            f"The folds of seeds {listing(study.seeds)} are pooled. They share people, so "
            "intervals and tests use the corrected resampled t-test (Nadeau and Bengio, 2003). "
            "The ANOVA makes no such correction."
        )


def _missing_input_notes(study: Study, crowded: Sequence[int]) -> Iterator[str]:
    """Yield a note for each combined attack that must do without some of its input attacks.

    `crowded` lists the values of N that leave too few other people for those attacks.
    """
    for attack in (ATTACKS[name] for name in study.attacks):
        kept = inputs_of(attack, others=False)
        lost = [one.prose_name for one in inputs_of(attack) if not (one in kept or one.plug_in)]
        if crowded and lost:
            yield (
                f"At N = {_joined(crowded)}, too few other people are left for {listing(lost)}, "
                f"so {attack.prose_name} does without them."
            )


def _stand_in_notes(study: Study) -> Iterator[str]:
    replaced = defaultdict(list)
    for name in study.generators:
        used = reference_generator(study, GENERATORS[name])
        if used.name != name and not GENERATORS[name].real_rows:
            replaced[used.name].append(name)
    for stand_in, names in replaced.items():
        yield (
            f"Against {', '.join(names)}, reference models use {stand_in} as a stand-in. An "
            "attacker who trains the generator itself may do better."
        )
