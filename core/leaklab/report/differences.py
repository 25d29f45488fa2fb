"""How an arm differs from its baseline on one measure, and which test says so."""

import math
from dataclasses import dataclass
from typing import Any, Literal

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
