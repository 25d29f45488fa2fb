"""What an attacker is given, and how an attack is declared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from leaklab.attacks.evaluators import ranking
from leaklab.data.features import Scaling
from leaklab.data.schema import Column
from leaklab.metrics.labels import Classes, Label
from leaklab.metrics.registry import Metric, Threat, ranking_metrics
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.registry import Entry

Need = Literal["target", "references", "synthetic", "population"]


def _nothing() -> Array:
    return np.zeros((0, 0))


@dataclass(frozen=True, eq=False, kw_only=True)
class AttackInput:
    """What an attacker has. Who is a member is not part of it, nor is it in any order here.

    Whatever the attack's `needs` leave out is empty.

    columns: those that can be compared with the synthetic table.
    candidates: the coded rows to score, shuffled.
    scaling: turns rows into vectors, for distances.
    synthetic, counts: the synthetic table's distinct rows, and how often each occurs.
    population: real rows of people who are not candidates, in random order.
    truth: each candidate's label.
    prediction: the target's, for each candidate.
    reference_predictions: the same from each reference model, stacked.
    others: the outputs of the attacks that this one `combines`, by name.
    """

    columns: Sequence[Column]
    candidates: Array
    scaling: Scaling
    seed: int = 0
    synthetic: Array = field(default_factory=_nothing)
    counts: Array = field(default_factory=_nothing)
    population: Array = field(default_factory=_nothing)
    label: Label = field(default=Classes(2))
    truth: Array = field(default_factory=_nothing)
    prediction: Array = field(default_factory=_nothing)
    reference_predictions: Array = field(default_factory=_nothing)
    others: Mapping[str, Output] = field(default_factory=dict)


@dataclass(frozen=True)
class Workload:
    """The sizes that an attack's cost depends on. `width` is that of a row as a vector."""

    candidates: int
    synthetic: int
    columns: int
    width: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Attack(Entry):
    """A registry entry.

    score: gives `scores`, one for each candidate and higher for a likelier member. Any further
        array in its output also has a line for each candidate, such as `signals` for a combination.
    needs: the `target`'s predictions, those of its `references`, the `synthetic` table, or real
        rows of the `population`.
    phrase: its name in a sentence.
    seconds, memory: its time on the reference machine, and its bytes.
    combines: which other attacks' outputs it takes.
    judge, judge_options, judge_seconds: what turns its scores into figures, the study's settings
        that it reads, and its time.
    threat: what it finds out.
    own_metrics: those that its judge reports beside a ranking's.
    risk: which of the regulators' three risks it measures in an audit.
    caveat: what should be said wherever it finds nothing.
    """

    score: Callable[[AttackInput, Progress], Output]
    needs: tuple[Need, ...] = ()
    phrase: str = ""
    seconds: Callable[[Workload], float] = lambda work: 0.02 + 1e-6 * work.candidates
    memory: Callable[[Workload], float] = lambda work: 0
    combines: "Callable[[Attack], bool] | None" = None
    evaluate: Callable[..., Output] = ranking.evaluate
    evaluator_options: tuple[str, ...] = ()
    evaluation_seconds: Callable[[Workload], float] = lambda work: 0.03 + 2e-6 * work.candidates
    threat: Threat = "membership"
    own_metrics: tuple[Metric, ...] = ()
    risk: str = ""
    caveat: str = ""

    @property
    def ranks_people(self) -> bool:
        """Whether it has a ROC curve."""
        return self.threat == "membership"

    @property
    def said(self) -> str:
        return self.phrase or self.title

    @property
    def metrics(self) -> list[Metric]:
        """The first is its headline."""
        ranked = ranking_metrics(self.name, self.title) if self.ranks_people else []
        return [*self.own_metrics, *ranked]
