"""The `Metric` registry entry, and the inputs to a metric's `measure` and `chance` functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from leaklab.data.schema import Schema
from leaklab.metrics.statistics import NAN
from leaklab.utils.arrays import Array
from leaklab.utils.settings import Entry

Threat = Literal["membership", "attribute"]


@dataclass(frozen=True)
class Conditions:
    """The facts that metrics' chance levels depend on, for one generator setting (arm) and fold.

    label, attribute: the score of guessing the label, and of guessing the sensitive attribute.
    shuffled: the quality score of real columns that were each shuffled independently.
    coincidence: the share of non-members who match a synthetic row.
    non_members: the number of non-members that the attack was scored on.
    """

    label: float = 0.5
    attribute: float = 0.5
    shuffled: float = NAN
    coincidence: float = NAN
    non_members: float = NAN


@dataclass(frozen=True, eq=False)
class MetricInput:
    """One synthetic table and the real rows behind it, coded as `schema` says.

    columns: the positions of the columns that the synthetic table has.
    members, non_members: real rows that the generator saw, and that it did not.
    synthetic: every synthetic row.
    member_people, synthetic_people: each row's person id, for a metric that `needs_histories`.
    """

    schema: Schema
    columns: list[int]
    members: Array
    non_members: Array
    synthetic: Array
    member_people: Array
    synthetic_people: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric(Entry):
    """An entry in the registry of metrics.

    A new metric is a module whose `Metric` has a `measure`, and a line in the registry. Studies and
    audits then compute, cache, store, test and tabulate it.

    Example:
        Metric(name="rows", title="Rows", explanation="The table's length.", unit="Rows",
               range=(0, math.inf), measure=lambda given: len(given.synthetic))

    measure: returns the metric's value for one table, or NaN if it does not apply. It is None for
        a metric that a pipeline step computes together with others.
    needs_histories: measure it only where both tables say which rows are one person's.
    unit, short: its label on a chart's axis, and in a table's header.
    better: the direction that the data's owner wants, if there is one.
    chance: returns its chance level. Results store that beside each score.
    threat: what has leaked if it beats chance.
    attack: the name of the attack that it measures.
    limit: for a true-positive rate, its limit on false positives.
    range: the values that it can take.
    follows_label: whether it is balanced accuracy for classes, and R squared for a number.
    in_verdict: whether its significance test counts towards the verdict.
    is_bound: whether the folds are combined into one confidence bound instead of being averaged.
    """

    unit: str
    measure: Callable[[MetricInput], float] | None = None
    needs_histories: bool = False
    short: str = ""
    better: Literal["higher", "lower"] | None = None
    chance: Callable[[Conditions], float] = lambda conditions: NAN
    threat: Threat | None = None
    attack: str = ""
    limit: float | None = None
    percent: bool = False
    range: tuple[float, float] = (0, 1)
    follows_label: bool = False
    in_verdict: bool = True
    is_bound: bool = False

    def unit_for(self, label_kind: str) -> str:
        return "R²" if self.follows_label and label_kind == "number" else self.unit
