"""The registry of figures: which section of a report each one is in, and what draws it.

To add a figure, write a function in `charts/` that returns a `Chart`, or None where a result has
nothing to draw, and add a line to `FIGURES`. It is then in `result.figures`, in `result.plot`, in
every export and in the report.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots.chart import Chart
from leaklab.report.charts import attacks, audit, compare, diagrams, sweep, synthetic
from leaklab.report.selection import (
    membership_metric,
    panel_metrics,
    scored_attacks,
    sharpest_attack,
    strongest_attack,
)


@dataclass(frozen=True, eq=False)
class View:
    """The part of one result that a section shows.

    arms: the names of the arms to show.
    attack: the membership attack to draw in figures that show only one. None picks the default.
    attribute: the metric for the attribute inference panel. None picks the default.
    brief: whether to leave out the figures and the tables of detail, as the terminal does.
    """

    result: Result
    arms: list[str]
    attack: str | None = None
    attribute: str | None = None
    brief: bool = False

    @property
    def metrics(self) -> list[str]:
        """The measures that get a panel, with the strongest attack unless another is chosen."""
        metrics = panel_metrics(self.result, self.attack, self.attribute)
        if self.attack is None and (strongest := strongest_attack(self.result)):
            metrics.append(membership_metric(self.result, strongest))
        return sorted(dict.fromkeys(metrics), key=lambda name: describe(name).threat == "attribute")

    @property
    def ranking_attack(self) -> str | None:
        """The attack by which to rank people's exposure."""
        chosen = self.attack in scored_attacks(self.result, self.arms)
        return self.attack if chosen else sharpest_attack(self.result, self.arms)


Draw = Callable[[View], Chart | Iterable[Chart] | None]

FIGURES: list[tuple[str, Draw]] = [
    ("sweep", lambda v: sweep.sweep_charts(v.result, v.arms, v.metrics)),
    ("sweep", lambda v: sweep.heat_charts(v.result, v.arms, v.metrics)),
    ("sweep", lambda v: sweep.epochs_chart(v.result, v.arms, v.attack)),
    ("compare", lambda v: compare.compare_chart(v.result, v.arms, v.metrics)),
    ("tradeoff", lambda v: compare.tradeoff_chart(v.result, v.arms, attack=v.attack)),
    ("attacks", lambda v: attacks.loss_chart(v.result, v.arms)),
    ("attacks", lambda v: attacks.roc_chart(v.result, v.arms)),
    ("attacks", lambda v: attacks.rates_chart(v.result, v.arms)),
    ("attacks", lambda v: compare.gap_chart(v.result, v.arms, v.attack)),
    ("attacks", lambda v: attacks.exposure_chart(v.result, v.ranking_attack, v.arms)),
    ("attacks", lambda v: attacks.copies_chart(v.result, v.arms)),
    ("attacks", lambda v: attacks.guesses_chart(v.result, v.arms)),
    ("synthetic", lambda v: synthetic.groups_chart(v.result, v.arms)),
    ("synthetic", lambda v: sweep.training_chart(v.result, v.arms)),
    ("synthetic", lambda v: synthetic.table_charts(v.result, v.arms)),
    ("design", lambda v: diagrams.overfitting_control_chart(v.result)),
    ("design", lambda v: diagrams.data_flow_chart(v.result)),
    ("detection", lambda v: audit.detection_chart(v.result)),
    ("risks", lambda v: audit.risks_chart(v.result)),
    ("risks", lambda v: audit.attribute_chart(v.result)),
    ("carriers", lambda v: audit.attribution_chart(v.result)),
]
"""Each figure's section, by its key in `outline.SECTIONS`, and the function that draws it."""


def charts_of(section: str, view: View) -> Iterator[Chart]:
    """The figures of one section."""
    for key, draw in FIGURES:
        if key == section and (drawn := draw(view)):
            yield from [drawn] if isinstance(drawn, Chart) else drawn
