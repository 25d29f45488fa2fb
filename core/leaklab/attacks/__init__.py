"""The registry of attacks. Each module's docstring says what its attacker knows."""

from collections.abc import Iterable

from leaklab.attacks import (
    column_search,
    distances,
    histories,
    linkage,
    marginals,
    on_model,
    strongest,
    tracing,
)
from leaklab.attacks.base import Attack, Need
from leaklab.metrics.registry import METRICS
from leaklab.utils.settings import Registry

ATTACKS: Registry[Attack] = Registry("attack", [])
ORIGINAL = (on_model.MIA.name, on_model.AIA.name)
"""The original study's attacks."""
DEFAULT = (*ORIGINAL, linkage.LINKAGE.name)
"""The default attacks: the original study's, and the best cheap one on the synthetic table."""
_OTHER_PEOPLE: set[Need] = {"population", "references"}


def register(*entries: Attack) -> None:
    """Add attacks to the registry, and their metrics to the registry of metrics."""
    ATTACKS.add(*entries)
    METRICS.add(*(metric for entry in entries for metric in entry.metrics))


register(
    on_model.MIA,
    on_model.AIA,
    on_model.LIRA,
    on_model.RMIA,
    distances.DCR,
    distances.DOMIAS,
    linkage.LINKAGE,
    marginals.MARGINALS,
    tracing.TRACING,
    column_search.COLUMN_SEARCH,
    histories.HISTORIES,
    strongest.ON_MODEL,
    strongest.STRONGEST,
)


def can_run(
    attack: Attack, labelled: bool = True, others: bool = True, histories: bool = False
) -> bool:
    """Whether the data has everything that the attack needs.

    labelled: the table has a label, so there is a target model to attack.
    others: there are enough real people who are not candidates.
    histories: people have several rows, and the synthetic table says which person each row is from.
    """
    available = {"target": labelled, "histories": histories} | dict.fromkeys(_OTHER_PEOPLE, others)
    return all(available.get(need, True) for need in attack.needs)


def inputs_of(
    attack: Attack, labelled: bool = True, others: bool = True, histories: bool = False
) -> list[Attack]:
    """The attacks that `attack` combines, leaving out any that cannot run (see `can_run`)."""
    if attack.combines is None:
        return []
    single = (one for one in ATTACKS.values() if one.ranks_people and one.combines is None)
    return [a for a in single if can_run(a, labelled, others, histories) and attack.combines(a)]


def needs_of(names: Iterable[str], labelled: bool = True, others: bool = True) -> set[Need]:
    """The inputs that the named attacks need, including those of the attacks that they combine."""
    chosen = [ATTACKS[name] for name in names]
    inputs = [one for attack in chosen for one in inputs_of(attack, labelled, others)]
    return {need for attack in (*chosen, *inputs) for need in attack.needs}


def needs_other_people(name: str, labelled: bool = True, others: bool = True) -> bool:
    """Whether the attacker needs real rows of people who are not being scored."""
    return not needs_of([name], labelled, others).isdisjoint(_OTHER_PEOPLE)


def references_used(names: Iterable[str], offered: int) -> int:
    """How many of the `offered` reference models to train for the named attacks.

    All are trained if an attack that uses only the model needs them. Otherwise a quarter are (at
    least two): they take most of the run time, and add little to the attacks on the synthetic
    table.
    """
    model_only = [name for name in names if "synthetic" not in needs_of([name])]
    return offered if "references" in needs_of(model_only) else max(2, offered // 4)


def needed_for_a_pass() -> tuple[str, ...]:
    """The attacks that an audit must run to pass. Together they test for every kind of leak."""
    return strongest.STRONGEST.name, on_model.AIA.name


def strongest_of(names: Iterable[str]) -> Attack | None:
    """Among these attacks, the one that combines the most others, or None if none combines."""
    combining = [ATTACKS[name] for name in names if name in ATTACKS and ATTACKS[name].combines]
    return max(combining, key=lambda attack: len(inputs_of(attack)), default=None)
