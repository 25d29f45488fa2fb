"""The outputs that have arrived, gathered by arm and metric."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from leaklab.base.arrays import Array, Output
from leaklab.data.schema import Table
from leaklab.protocol.arms import Arm
from leaklab.scoring.labels import label_of
from leaklab.scoring.metrics import Conditions, describe
from leaklab.scoring.statistics import NAN, Estimate

FoldKey = tuple[int, int]
"""A seed, and a fold's number."""
Goals = Mapping[str, Output]
Found = dict[Arm, dict[FoldKey, Goals]]
"""By arm, fold and goal."""


@dataclass
class Measure:
    """One arm's metric. Each part is by fold; `scoring.measures` says what the parts are.

    A split in which it could not be scored is NaN in `splits`, and is left out of all else.
    `fewer_side` counts the members or the non-members that an attack ranked, whichever are fewer.
    """

    splits: dict[FoldKey, Array] = field(default_factory=dict)
    chances: dict[FoldKey, float] = field(default_factory=dict)
    counts: list[Array] = field(default_factory=list)
    resampled: Array | None = None
    p: float = NAN
    fewer_side: int = 0

    @property
    def chance(self) -> float:
        known = [level for level in self.chances.values() if not np.isnan(level)]
        return float(np.mean(known).round(12)) if known else NAN

    @property
    def totals(self) -> Array:
        """The counts, summed over the folds."""
        return np.sum(self.counts, axis=0)

    def estimate(self) -> Estimate:
        means = np.array([np.nanmean(values) for values in self.splits.values()])
        if self.resampled is None:
            return Estimate.from_folds(means)
        return Estimate.from_resamples(float(means.mean()), self.resampled)


Measures = dict[Arm, dict[str, Measure]]


def gather(found: Found, table: Table) -> Measures:
    label = label_of(table).chance if table.schema.labelled else NAN
    measures: Measures = {arm: {} for arm in found}
    for arm, folds in found.items():
        for fold, goals in folds.items():
            for output in goals.values():
                conditions = _conditions(label, goals, output)
                for metric, values in parts(output, "score").items():
                    if np.isnan(values).all():
                        continue
                    measure = measures[arm].setdefault(metric, Measure())
                    measure.splits[fold] = values
                    measure.chances[fold] = describe(metric).chance(conditions)
                    measure.resampled = output.get(f"resampled:{metric}")
                    measure.p = float(output.get(f"p:{metric}", NAN))
                    if "rates" in output:
                        measure.fewer_side += int(output["rates"][0, [1, 3]].min())
                    if f"counts:{metric}" in output:
                        measure.counts.append(output[f"counts:{metric}"])
    return measures


def parts(output: Output, part: str) -> dict[str, Array]:
    """One part of each metric in an output, by the metric's name."""
    prefix = f"{part}:"
    return {name.removeprefix(prefix): v for name, v in output.items() if name.startswith(prefix)}


def _conditions(label: float, goals: Goals, output: Output) -> Conditions:
    def level(goal: str, metric: str) -> float:
        return float(goals.get(goal, {}).get(f"score:{metric}", np.array([NAN]))[0])

    return Conditions(
        label=label,
        attribute=1 / len(output["groups"]) if "groups" in output else NAN,
        shuffled=level("chance", "quality_shuffled"),
        coincidence=level("copies", "copies_non_members"),
        non_members=output["rates"][0, 3] if "rates" in output else NAN,
    )
