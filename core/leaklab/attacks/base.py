"""What an attacker is given, and how an attack is declared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from leaklab.attacks.evaluators import evaluate_ranking
from leaklab.data.features import Scaling
from leaklab.data.schema import Column
from leaklab.metrics.base import Metric, Threat
from leaklab.metrics.labels import Classes, Label
from leaklab.metrics.registry import ranking_metrics
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.settings import Entry

Need = Literal["target", "references", "synthetic", "population", "histories"]
FOUND = "found:"
"""An attack's output whose name starts with this describes the whole table, not each candidate."""
COLUMNS, COORDINATES = f"{FOUND}columns", f"{FOUND}coordinates"
UNKNOWN = -1


def _nothing() -> Array:
    return np.zeros((0, 0))


@dataclass(frozen=True, eq=False, kw_only=True)
class AttackInput:
    """The data given to an attack. Nothing here, not even row order, reveals the answers.

    The synthetic table and the predictions are empty unless the attack's `needs` ask for them.

    columns: the real table's columns that can be compared with the synthetic table.
    candidates: the coded rows to score, shuffled.
    people: the person id of each row of `candidates`.
    training_size: how many real rows the generator learnt from.
    scaling: turns rows into vectors, for distances.
    synthetic, counts: the synthetic table's distinct rows, and how often each occurs.
    population: real rows of people who are not candidates, in random order. It may be empty
        unless the attack needs it.
    histories, history_people: every synthetic row, and its person in the synthetic table.
    truth: each candidate's label.
    prediction: the target model's prediction for each candidate.
    reference_predictions: each reference model's predictions for the candidates, stacked.
    others: the outputs of the attacks that this one `combines`, by name.
    known: only for an attack that `learns`. It is 1 for a member's row, 0 for a non-member's, and
        `UNKNOWN` for the rows on which the attack will be scored.
    """

    columns: Sequence[Column]
    candidates: Array
    scaling: Scaling
    seed: int = 0
    people: Array = field(default_factory=_nothing)
    training_size: int = 0
    histories: Array = field(default_factory=_nothing)
    history_people: Array = field(default_factory=_nothing)
    known: Array = field(default_factory=_nothing)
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
    """The sizes that an attack's cost depends on."""

    candidates: int
    synthetic: int
    columns: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Attack(Entry):
    """An entry in the registry of attacks.

    Example:
        Attack(name="loss", title="Loss", explanation="Low loss.", needs=("target",),
               score=lambda given, _: {"scores": -given.label.loss(given.truth, given.prediction)})

    score: returns a dict with `scores`, one for each candidate and higher for a likelier member.
        Any other array in it, such as `signals` (extra features for the ensemble attacks), also has
        a row for each candidate, unless its name starts with `FOUND`.
    needs: the `target`'s predictions, those of its `references`, the `synthetic` table, real
        rows of the `population`, or the synthetic table's `histories`.
    learns: whether it learns from membership. It then runs twice, knowing one half of the
        candidates and being scored on the other.
    names_columns: whether its output has `COLUMNS`, the indices of the columns it found copied.
    phrase: its name in a sentence.
    seconds, memory: estimates of its run time on the reference machine, and its memory in bytes.
    combines: which other attacks' outputs it takes.
    evaluate: the evaluator that turns its scores into metrics.
    evaluator_options: the names of the study's settings that are passed to the evaluator.
    evaluation_seconds: an estimate of the evaluator's run time.
    threat: what it infers, "membership" or "attribute".
    own_metrics: the metrics that its evaluator reports besides the standard `ranking_metrics`.
    risk: the risk that it measures in an audit, if any (see `audit.risks`).
    caveat: what to bear in mind when reading its scores. The Attacks page shows it.
    """

    score: Callable[[AttackInput, Progress], Output]
    needs: tuple[Need, ...] = ()
    learns: bool = False
    names_columns: bool = False
    phrase: str = ""
    seconds: Callable[[Workload], float] = lambda work: 0.02 + 1e-6 * work.candidates
    memory: Callable[[Workload], float] = lambda work: 0
    combines: "Callable[[Attack], bool] | None" = None
    evaluate: Callable[..., Output] = evaluate_ranking
    evaluator_options: tuple[str, ...] = ()
    evaluation_seconds: Callable[[Workload], float] = lambda work: 0.03 + 2e-6 * work.candidates
    threat: Threat = "membership"
    own_metrics: tuple[Metric, ...] = ()
    risk: str = ""
    caveat: str = ""

    @property
    def ranks_people(self) -> bool:
        """Whether it scores people by membership, and so has a ROC curve."""
        return self.threat == "membership"

    @property
    def prose_name(self) -> str:
        """The attack's name as it is written inside a sentence."""
        return self.phrase or self.title

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that its evaluator reports, the main one first."""
        ranked = ranking_metrics(self.name, self.title) if self.ranks_people else []
        return [*self.own_metrics, *ranked]
