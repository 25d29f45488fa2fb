"""What a reader must be told about a study's settings, before it runs and beside its result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from leaklab.attacks import ATTACKS
from leaklab.data.schema import Table
from leaklab.generators import GENERATORS
from leaklab.protocol.arms import Arm
from leaklab.protocol.planning.checks import STRESS
from leaklab.release.defences import DEFENCES
from leaklab.study import Attacked, Study


def uses_references(settings: Attacked) -> bool:
    return any("references" in ATTACKS[name].needs for name in settings.attacks)


def reference_generator(study: Study, name: str) -> str:
    """What reference models use against this generator. Real data is always its own reference."""
    if name in ("identity", "disjoint"):
        return "identity"
    return study.reference_generator or GENERATORS[name].stand_in or name


def study_notes(study: Study, table: Table, arms: Sequence[Arm]) -> Iterator[str]:
    if table.origin == "own" and not study.m:
        yield (
            "M decides the verdict, so both are run: M = N is as you would train, with each person "
            f"once, and M = {STRESS} N is a stress test that invites overfitting."
        )
    if "cart" in study.generators:
        leaf = dict(study.generator_settings("cart"))["leaf"]
        if copying := sorted({a.n for a in arms if a.generator == "cart" and a.repeats >= leaf}):
            yield (
                f"At N = {'; '.join(f'{n:,}' for n in copying)}, a person's repeats fill one of "
                f"cart's leaves ({leaf:,} rows), so cart only copies members."
            )
    yield from filter(None, (GENERATORS[name].note for name in study.generators))
    if "dp" in study.generators and not table.schema.public_domain:
        yield (
            "dp is not formally private here: the columns' categories and ranges were read off the "
            "rows. Declare them under 'domains' to get the guarantee."
        )
    if uses_references(study):
        replaced = defaultdict(list)
        for name in study.generators:
            if (used := reference_generator(study, name)) not in (name, "identity"):
                replaced[used].append(name)
        for used, names in replaced.items():
            yield (
                f"Against {', '.join(names)}, reference models use {used} as a stand-in. An "
                "attacker who trains the generator itself may do better."
            )
    for name in study.defences:
        if DEFENCES[name].needs_attribute:
            yield f"The {name} defence needs each person's sensitive attribute at prediction time."
    if study.defences and any("synthetic" in ATTACKS[name].needs for name in study.attacks):
        yield "A defence changes predictions only. Attacks on the table itself are unaffected."
