"""What the Learn page lets a reader move: a draw of members, and a threshold on a histogram."""

from dataclasses import dataclass, replace

import numpy as np

from leaklab.figures.arms import rows_of
from leaklab.figures.charts.attacks import guesses_chart, loss_chart
from leaklab.figures.drawing.chart import Chart, Rule
from leaklab.runs.results import Result

DOZEN = 12


def draw(n: int, m: int) -> tuple[list[int], list[int], list[int]]:
    """Overfitting control on a dozen people: the members, their repeats, and those shuffled."""
    rng = np.random.default_rng(0)
    members = np.sort(rng.permutation(DOZEN)[:n])
    repeated = np.tile(members, m // n)
    return members.tolist(), repeated.tolist(), rng.permutation(repeated).tolist()


@dataclass(frozen=True)
class Cut:
    """What one threshold does: the shares of the sought group, and of the rest, that it picks."""

    found: float
    mistaken: float
    chart: Chart | None

    @property
    def accuracy(self) -> float:
        return (self.found + 1 - self.mistaken) / 2


def loss_thresholds(result: Result, arm: str) -> list[float]:
    """The histogram's edges. At those, its counts give exact rates."""
    return list(rows_of(result, "losses", arm=arm)["high"])


def cut_losses(result: Result, arm: str, threshold: float) -> Cut:
    """Guess "member" for a loss below the threshold."""
    bins = rows_of(result, "losses", arm=arm)
    shares = bins[["members", "non_members"]].pipe(lambda counts: counts / counts.sum())
    found, mistaken = shares[bins["high"] <= threshold].sum()
    return Cut(found, mistaken, _ruled(loss_chart(result, [arm]), threshold))


def cut_guesses(result: Result, arm: str, threshold: float) -> Cut:
    """Guess "protected" for a probability at or above the threshold."""
    bins = rows_of(result, "guesses", arm=arm)
    shares = bins[["protected", "others"]].pipe(lambda counts: counts / counts.sum())
    found, mistaken = shares[bins["low"] >= threshold - 1e-9].sum()
    return Cut(found, mistaken, _ruled(guesses_chart(result, [arm]), threshold))


def _ruled(chart: Chart | None, threshold: float) -> Chart | None:
    rules = [Rule(threshold, "threshold", "x")]
    return chart and replace(chart, panels=[replace(panel, rules=rules) for panel in chart.panels])
