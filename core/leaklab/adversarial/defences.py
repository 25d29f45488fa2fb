"""Defences that alter the target model's predicted probabilities before anyone sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from leaklab.utils.arrays import Array
from leaklab.utils.settings import Entry, LazyImport, Registry

Mechanism = Callable[[Array, Array, np.random.Generator], Array]
"""A fitted defence: maps (probabilities, 0/1 sensitive attributes, rng) to what is released."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Defence(Entry):
    """A registry entry. `fit(scores, sensitive, labels)` learns the mechanism.

    needs_attribute: the mechanism must be told each person's attribute at prediction time.
    seconds: the time that one fit takes on the reference machine.
    """

    fit: Callable[[Array, Array, Array], Mechanism]
    needs_attribute: bool
    seconds: float = 0.1


def fit_quantiles(scores: Array, sensitive: Array, labels: Array) -> Mechanism:
    """Fit a quantile mapping: a score's rank within its group picks that quantile of all scores.

    Ties are broken at random and the output is rounded to 0.01. Without both, each group would
    land on values of its own, and those would give the attribute away.
    """
    pooled = np.sort(scores)
    groups = [np.sort(scores[sensitive == group]) for group in (0, 1)]

    def release(scores: Array, sensitive: Array, rng: np.random.Generator) -> Array:
        ranks = np.empty(len(scores))
        for group, known in enumerate(groups):
            rows = sensitive == group
            below, up_to = (
                np.searchsorted(known, scores[rows], side) for side in ("left", "right")
            )
            # Draw the rank uniformly over the tied known scores, or the gap between two of them.
            ranks[rows] = rng.uniform(below, up_to + 1) / (len(known) + 1)
        return np.quantile(pooled, ranks, method="inverted_cdf").round(2)

    return release


_fit_ppan = LazyImport("leaklab.adversarial.discrete:fit_defence")
NO_DEFENCE = "none"
DEFENCES = Registry(
    "defence",
    [
        Defence(
            name="ppan",
            title="PPAN",
            explanation="A randomised mechanism, trained against an adversary, replaces each "
            "probability. It needs each person's sensitive attribute at prediction time.",
            needs_attribute=True,
            fit=partial(_fit_ppan, sees="both"),
            libraries=("torch",),
            seconds=2.0,
        ),
        Defence(
            name="ppan-score",
            title="PPAN, score only",
            explanation="The same mechanism, given the probability alone. It does not need the "
            "attribute at prediction time, and gives up more utility for the same protection.",
            needs_attribute=False,
            fit=partial(_fit_ppan, sees="useful"),
            libraries=("torch",),
            seconds=2.0,
        ),
        Defence(
            name="quantile",
            title="Quantile mapping",
            explanation="Each group's probabilities are moved onto one common distribution, "
            "keeping their order. It needs each person's attribute at prediction time.",
            needs_attribute=True,
            fit=fit_quantiles,
        ),
    ],
)
