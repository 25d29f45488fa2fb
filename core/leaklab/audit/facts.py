"""What an audit found, as the plain facts that its verdict rests on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leaklab.data.matching.tables import IdentifierCopies
from leaklab.metrics.statistics import ALPHA, NAN, excess_p, share_interval

FAR_BEYOND = 10
"""Copies are far beyond chance at this many times the odds with which real people match."""
SUSPICIOUS = 4
"""Near copies at this many times those odds keep an audit from passing."""


@dataclass(frozen=True)
class Figure:
    """An attack's score, with its 95% interval."""

    attack: str
    value: float
    low: float = NAN
    high: float = NAN


@dataclass(frozen=True)
class Copies:
    members_copied: int
    members: int
    non_members_copied: int = 0
    non_members: int = 0

    @property
    def sure_excess(self) -> float:
        """The least share of members who are copied beyond coincidence."""
        if not self.non_members:
            return 0.0
        lowest = share_interval(self.members_copied, self.members)[0]
        return float(lowest - share_interval(self.non_members_copied, self.non_members)[1])


@dataclass(frozen=True)
class Novelty:
    """Synthetic rows that copy a unique person or are new, and real people who do the same."""

    copying: int
    new: int
    real_matching: int
    real_new: int

    @property
    def share(self) -> float:
        return self.copying / max(1, self.copying + self.new)

    @property
    def real_share(self) -> float:
        return self.real_matching / max(1, self.real_matching + self.real_new)

    def beyond_chance(self, times: float) -> bool:
        """One imagined pair of twins keeps the odds above 0 where no two real people match."""
        odds = times * (self.real_matching + 2) / max(1, self.real_new)
        lowest = share_interval(self.copying, self.copying + self.new, 0.9999)[0]
        return bool(lowest > odds / (1 + odds))


@dataclass(frozen=True)
class Shift:
    """How well members are told from the holdout without the synthetic table, and by what."""

    auc: float
    columns: Sequence[str]


@dataclass(frozen=True)
class Findings:
    """`trigger` is the row of the `leaks` frame that finds a leak most surely, if any does.

    aucs, rates: each ranking attack's, the strongest first. Rates are at 1% false positives.
    novelty, near: exact copies and near copies, each beside how often real people match.
    limit, exact_limit: the detection limits for changed and for exact copies.
    doubts: whatever else keeps "no leak found" from meaning much.
    """

    copies: Copies
    aucs: Sequence[Figure] = ()
    rates: Sequence[Figure] = ()
    trigger: Mapping[str, Any] | None = None
    novelty: Sequence[Novelty] = ()
    near: Novelty | None = None
    identifiers: Sequence[IdentifierCopies] = ()
    shift: Shift | None = None
    limit: float | None = None
    exact_limit: float | None = None
    doubts: Sequence[str] = ()
    not_tested: Sequence[str] = ()
    fidelity: Mapping[str, float | None] = field(default_factory=dict)

    @property
    def has_holdout(self) -> bool:
        return self.copies.non_members > 0

    @property
    def mass_copying(self) -> Novelty | None:
        beyond = (one for one in self.novelty if one.beyond_chance(FAR_BEYOND))
        return max(beyond, key=lambda one: one.share, default=None)

    def near_copying(self, times: float) -> Novelty | None:
        return self.near if self.near and self.near.beyond_chance(times) else None

    @property
    def copied_identifiers(self) -> list[IdentifierCopies]:
        return [one for one in self.identifiers if _beyond_coincidence(one, len(self.identifiers))]

    @property
    def doubtful_identifiers(self) -> list[IdentifierCopies]:
        """Real values are in the release, and the holdout cannot show that to be harmless."""
        return [
            one
            for one in self.identifiers
            if one not in self.copied_identifiers and _unexplained(one)
        ]


def _beyond_coincidence(one: IdentifierCopies, columns: int) -> bool:
    """Without a holdout, only a wholesale match is taken for more than coincidence."""
    if not one.non_members:
        return one.members_copied > one.members / 2
    p = excess_p(one.members_copied, one.members, one.non_members_copied, one.non_members)
    return p < ALPHA / (10 * columns)


def _unexplained(one: IdentifierCopies) -> bool:
    """Some members' values recur and no outsider's does, or nearly everyone's do."""
    if not one.non_members_copied:
        return one.members_copied > 0
    return one.members_copied > 0.9 * one.members
