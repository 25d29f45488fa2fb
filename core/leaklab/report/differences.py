"""How an arm differs from its baseline on one measure, and which test says so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.metrics.statistics import ALPHA

Outcome = Literal["lower", "higher", "same", "uncorrected", "disputed", "equal", "untested"]
Test = Literal["ANOVA", "paired", "bootstrap"]


@dataclass(frozen=True)
class Difference:
    """A row of the `tests` frame, read with the `test` that suits the result.

    The ANOVA is the original study's, and the paired test checks it. Pooled seeds share people,
    which only the paired test allows for, and an audit has a bootstrap in place of folds.
    `chosen` says that the baseline is not real data, so that charts show corrected p-values.
    """

    row: dict[str, Any]
    test: Test
    chosen: bool = False

    @property
    def baseline(self) -> str:
        return str(self.row["baseline"])

    @property
    def size(self) -> float:
        return float(self.row["difference"])

    @property
    def p(self) -> float:
        return float(self.row[self._column])

    @property
    def corrected_p(self) -> float:
        """After Holm's correction for the arms that are compared with this baseline."""
        return float(self.row[f"{self._column}_holm"])

    @property
    def shown_p(self) -> float:
        return self.corrected_p if self.chosen else self.p

    @property
    def paired_p(self) -> float:
        return float(self.row["paired_p"])

    @property
    def interval(self) -> tuple[float, float]:
        """The 99% interval, which holds 0 unless the paired test is significant."""
        return self.row.get("ci99_low", math.nan), self.row.get("ci99_high", math.nan)

    @property
    def outcome(self) -> Outcome:
        if math.isnan(self.p):
            return "equal" if self.size == 0 else "untested"
        significant = self.p < ALPHA
        if not math.isnan(self.paired_p) and significant != (self.paired_p < ALPHA):
            return "disputed"
        if not significant:
            return "same"
        if self.corrected_p >= ALPHA:
            return "uncorrected"
        return "lower" if self.size < 0 else "higher"

    @property
    def _column(self) -> str:
        return "anova_p" if self.test == "ANOVA" else "paired_p"


Row = dict[str, Any]
State = Literal["found", "none", "void", "failed", "unfinished", "unmeasured"]


@dataclass(frozen=True)
class Finding:
    """What all the attacks on one arm found of one threat. Only "none" may read as clean.

    state: a leak was "found", or "none" was; or else finding none says nothing, because a warning
        makes it "void", part of the arm "failed" or is "unfinished", or it is "unmeasured".
    tests: its rows of the `leaks` frame.
    trigger: the test to quote for a leak.
    reason: a sentence on why it is void, failed or unmeasured.
    elsewhere: an audit found a leak that these tests cannot see, such as copied identifiers.
    """

    state: State
    tests: Sequence[Row] = ()
    trigger: Row | None = None
    reason: str = ""
    elsewhere: bool = False

    @property
    def found(self) -> bool:
        return self.state == "found"

    @property
    def attacks(self) -> list[str]:
        """Those that were tested. Counting copies is no attack."""
        return list(dict.fromkeys(test["attack"] for test in self.tests if test["attack"]))

    @property
    def finders(self) -> list[str]:
        """The attacks that find a leak. An empty name stands for a count, such as of copies."""
        return list(dict.fromkeys(test["attack"] for test in self.tests if finds(test)))

    @property
    def borderline(self) -> bool:
        """Whether no leak is found, though a test would pass if it were the only one."""
        return not self.found and any(test["p"] < ALPHA for test in self.tests)

    @property
    def weak(self) -> bool:
        """Whether the attack that combines all others is not among those tested."""
        strongest = strongest_of(ATTACKS)
        return strongest is None or strongest.name not in self.attacks


def finds(test: Row) -> bool:
    return bool(test["p_corrected"] < ALPHA)


def excess(test: Row) -> float:
    """How far a figure is above chance. An attack's is its advantage, so that all compare."""
    room = max(1 - test["chance"], 1e-9) if test["attack"] else 1
    return float((test["value"] - test["chance"]) / room)


def largest(tests: Sequence[Row]) -> Row:
    return max(tests, key=excess)
