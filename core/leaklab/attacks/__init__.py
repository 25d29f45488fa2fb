"""Attacks, behind one registry. Each module's docstring says what its attacker knows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Attack:
    """`function` names `attack(trial, progress, **needs) -> Output`.

    needs: the outputs that it reads: the `target`'s probabilities, those of its `references`, or
        the `synthetic` table.
    seconds: its reference time, from the rows scored, the distinct synthetic rows and their width.
    spare: whether the attacker needs real rows of people who are not being scored.
    """

    title: str
    description: str
    function: str
    needs: tuple[Literal["target", "references", "synthetic"], ...]
    seconds: Callable[[int, int, int], float]
    spare: bool = False
    version: int = 1


def _quick(scored: int, synthetic: int, width: int) -> float:
    return 0.05 + 3e-6 * scored


def _all_pairs(scored: int, synthetic: int, width: int) -> float:
    return 0.2 + scored * synthetic * (1e-9 + 2e-11 * width)


ATTACKS: dict[str, Attack] = {
    "mia": Attack(
        "Membership inference (loss)",
        "Guesses that a person was a member when the target's loss on them is low.",
        "leaklab.attacks.mia:attack",
        ("target",),
        _quick,
    ),
    "aia": Attack(
        "Attribute inference",
        "Guesses a person's sensitive attribute from the target's prediction for them.",
        "leaklab.attacks.aia:attack",
        ("target",),
        lambda scored, synthetic, width: 0.6 + 1e-4 * scored,
    ),
    "lira": Attack(
        "LiRA (offline)",
        "Compares the target's confidence in each person with that of reference models that "
        "never saw them. It finds the most exposed people.",
        "leaklab.attacks.lira:attack",
        ("target", "references"),
        _quick,
        spare=True,
    ),
    "rmia": Attack(
        "RMIA (offline)",
        "A likelihood ratio between the target and reference models that never saw the person.",
        "leaklab.attacks.rmia:attack",
        ("target", "references"),
        _quick,
        spare=True,
    ),
    "dcr": Attack(
        "Distance to the closest record",
        "Reads the synthetic table itself, and guesses member when a row in it is close. A good "
        "distance score is no proof of privacy.",
        "leaklab.attacks.dcr:attack",
        ("synthetic",),
        _all_pairs,
    ),
    "domias": Attack(
        "DOMIAS (density ratio)",
        "Reads the synthetic table itself, and guesses member where it is denser than the "
        "population.",
        "leaklab.attacks.domias:attack",
        ("synthetic",),
        lambda scored, synthetic, width: 2 * _all_pairs(scored, synthetic + 10_000, width),
        spare=True,
    ),
}
