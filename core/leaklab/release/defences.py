"""The defences that a study can put between the target's probabilities and everyone else."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leaklab.base.arrays import Array

Mechanism = Callable[[Array, Array, np.random.Generator], Array]
"""From probabilities and their 0/1 attributes to the probabilities that are released."""


@dataclass(frozen=True)
class Defence:
    """`function` names `fit(scores, sensitive, labels, seed) -> Mechanism`.

    needs_attribute: the mechanism must be told each person's attribute at prediction time.
    seconds: one fit on the reference machine.
    """

    title: str
    description: str
    needs_attribute: bool
    function: str
    libraries: tuple[str, ...] = ()
    version: int = 1
    seconds: float = 0.1


DEFENCES: dict[str, Defence] = {
    "ppan": Defence(
        title="PPAN",
        description="A randomised mechanism, trained against an adversary, replaces each "
        "probability. It needs each person's sensitive attribute at prediction time.",
        needs_attribute=True,
        function="leaklab.release.score_ppan:fit_with_attribute",
        libraries=("torch",),
        seconds=2.0,
    ),
    "ppan-score": Defence(
        title="PPAN, score only",
        description="The same mechanism, given the probability alone. It does not need the "
        "attribute at prediction time, and gives up more utility for the same protection.",
        needs_attribute=False,
        function="leaklab.release.score_ppan:fit_score_only",
        libraries=("torch",),
        seconds=2.0,
    ),
    "quantile": Defence(
        title="Quantile mapping",
        description="Each group's probabilities are moved onto one common distribution, keeping "
        "their order. It needs each person's sensitive attribute at prediction time.",
        needs_attribute=True,
        function="leaklab.release.quantile:fit_quantiles",
    ),
}
