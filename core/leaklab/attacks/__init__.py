"""Attacks, behind one registry. Each module's docstring says what its attacker knows."""

from collections.abc import Iterable

from leaklab.attacks.base import Attack, Need
from leaklab.metrics.registry import METRICS
from leaklab.utils.registry import Registry, entries_of

_MODULES = [
    "mia",
    "aia",
    "lira",
    "rmia",
    "dcr",
    "domias",
    "linkage",
    "marginals",
    "strongest_model",
    "strongest",
]
ATTACKS: Registry[Attack] = Registry("attack", entries_of(__name__, _MODULES))
METRICS.add(*(metric for attack in ATTACKS.values() for metric in attack.metrics))

ORIGINAL = ("mia", "aia")
"""The original study's attacks, which a study runs by default."""
_FROM_OTHERS = ("population", "references")


def inputs_of(attack: Attack, labelled: bool = True, others: bool = True) -> list[Attack]:
    """The attacks that this one combines: all that can run.

    Without a label there is no target to attack, and without `others` no real people are to spare.
    """
    if attack.combines is None:
        return []
    lacking = {*(() if labelled else ["target"]), *(() if others else _FROM_OTHERS)}
    single = (one for one in ATTACKS.values() if one.ranks_people and one.combines is None)
    return [one for one in single if lacking.isdisjoint(one.needs) and attack.combines(one)]


def needs_of(names: Iterable[str], labelled: bool = True, others: bool = True) -> set[Need]:
    """All that these attacks need, themselves or through those that they combine."""
    chosen = [ATTACKS[name] for name in names]
    inputs = [one for attack in chosen for one in inputs_of(attack, labelled, others)]
    return {need for attack in (*chosen, *inputs) for need in attack.needs}


def needs_other_people(name: str, labelled: bool = True, others: bool = True) -> bool:
    """Whether the attacker uses real rows of people who are not being scored."""
    return not needs_of([name], labelled, others).isdisjoint(_FROM_OTHERS)


def strongest_of(names: Iterable[str]) -> Attack | None:
    """The one among these that combines the most others, if any does."""
    combining = [ATTACKS[name] for name in names if name in ATTACKS and ATTACKS[name].combines]
    return max(combining, key=lambda attack: len(inputs_of(attack)), default=None)
