"""What a study is called, and what a reader must be told before it runs and beside its result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from leaklab.attacks import ATTACKS, inputs_of, needs_of
from leaklab.audit import Audit
from leaklab.base.phrases import listing
from leaklab.data.audit_tables import AuditTables
from leaklab.data.schema import Table
from leaklab.data.spec import NONE, DataSpec
from leaklab.generators import BASELINE, GENERATORS, USUAL
from leaklab.generators.base import Generator, Use
from leaklab.protocol.arms import Arm, as_word
from leaklab.protocol.choices import describe_choice
from leaklab.protocol.planning.checks import STRESS, has_others
from leaklab.release.defences import DEFENCES
from leaklab.study import Attacked, Study

_LONGEST_TITLE = 200


def reference_generator(study: Study, generator: Generator) -> Generator:
    """What reference models use against this generator. Real data is always its own reference."""
    if generator.real_rows:
        return BASELINE
    if study.reference_generator:
        return GENERATORS[study.reference_generator]
    return USUAL if generator.slow else generator


def study_title(study: Study, table: Table) -> str:
    """A default name says all that sets the study apart, so that no two look the same."""
    made = ", ".join(study.generators[1:]) or BASELINE.name
    sizes = [_values(name, getattr(study, name)) for name in ("n", "m") if getattr(study, name)]
    options = [
        f"{generator}.{name} = {_words(value)}"
        for generator, values in study.options.items()
        for name, value in values.items()
    ]
    rest = changed_settings(study, ("generators", "n", "m", "options"))
    return _title([f"{made} on {table.title}", *sizes, *options, *rest])


def audit_title(audit: Audit, tables: AuditTables) -> str:
    names = {part: file["name"] for part, file in tables.files.items()}
    opening = f"Audit of {names.get('synthetic', audit.synthetic)}"
    holdout = f"holdout {names.get('holdout', audit.holdout)}" if audit.holdout else "no holdout"
    rest = changed_settings(audit, ("holdout", "synthetic"))
    return _title([opening, f"made from {tables.table.title}", holdout, *rest])


def _title(parts: list[str]) -> str:
    title = ", ".join(parts)
    return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 1]}…"


def changed_settings(settings: Attacked, said: Sequence[str]) -> list[str]:
    """Wording for each setting that differs from its default, but those already `said`."""
    plumbing = DataSpec.model_fields.keys() - {"label", "sensitive", "person", "drop"}
    changed = settings.model_dump(exclude={"name", *said, *plumbing}, exclude_defaults=True)
    return [_setting(name, value) for name, value in changed.items()]


def _setting(name: str, value: Any) -> str:
    if value == NONE:
        return "no attribute" if name == "sensitive" else f"no {name}"
    return name.replace("_", " ") if value is True else _values(name, value)


def _values(name: str, value: Any) -> str:
    return f"{describe_choice(name).short.replace('_', ' ')} = {_words(value)}"


def _words(value: Any) -> str:
    values = value if isinstance(value, list | tuple) else [value]
    return "; ".join(f"{v:,}" if type(v) is int else as_word(v) for v in values) or "none"


def study_notes(study: Study, table: Table, arms: Sequence[Arm]) -> Iterator[str]:
    if table.origin == "own" and not study.m:
        yield (
            "M decides the verdict, so both are run: M = N is as you would train, with each person "
            f"once, and M = {STRESS} N is a stress test that invites overfitting."
        )
    for name in study.generators:
        uses = [
            Use(table.schema, study.generator_settings(name, **a.own_settings), a["n"], a.repeats)
            for a in arms
            if a["generator"] == name
        ]
        yield from GENERATORS[name].notes(uses)
    crowded = [n for n in study.n if not has_others(study, table, n)]
    if "references" in needs_of(study.attacks, others=len(crowded) < len(study.n)):
        yield from _stand_ins(study)
    yield from _weakened(study, crowded)
    for name in study.defences:
        if DEFENCES[name].needs_attribute:
            yield f"The {name} defence needs each person's sensitive attribute at prediction time."
    if study.defences and "synthetic" in needs_of(study.attacks):
        yield "A defence changes predictions only. Attacks on the table itself are unaffected."
    if len(study.seeds) > 1:
        yield (
            f"The folds of seeds {listing(study.seeds)} are pooled. They share people, so "
            "intervals and tests use the corrected resampled t-test (Nadeau and Bengio, 2003), "
            "which the ANOVA does not."
        )


def _weakened(study: Study, crowded: Sequence[int]) -> Iterator[str]:
    """`crowded` holds each N that leaves too few other people."""
    for attack in (ATTACKS[name] for name in study.attacks):
        kept = inputs_of(attack, others=False)
        if crowded and (lost := [one.said for one in inputs_of(attack) if one not in kept]):
            yield (
                f"At N = {_words(crowded)}, too few other people are left for {listing(lost)}, so "
                f"{attack.said} does without them."
            )


def _stand_ins(study: Study) -> Iterator[str]:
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
