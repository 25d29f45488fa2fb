"""Utility: how well the target predicts non-members' labels, and how much better members'."""

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.folds import Fold
from leaklab.scoring.groups import attribute_groups
from leaklab.scoring.labels import label_of
from leaklab.scoring.measures import Bootstrap, score, unmeasured
from leaklab.scoring.metrics import METRICS


def measure_utility(fold: Fold, bootstrap: Bootstrap, target: Output, progress: Progress) -> Output:
    """`group_utility` has a value for each of the attribute's groups."""
    table, label = fold.table, label_of(fold.table)

    def measured(metric: str, rows: Array) -> Output:
        truth, prediction = table.labels[rows], target["prediction"][rows]
        if np.isnan(value := label.utility(truth, prediction)):
            return unmeasured(metric, "These people do not differ in their label.")
        people = table.person_of_row[rows]
        return score(metric, value) | bootstrap.of(
            [metric], people, lambda weights: [label.utility(truth, prediction, weights)]
        )

    output = measured("utility", fold.test) | measured("utility_members", fold.members)
    for part in ("score", "resampled"):
        if {f"{part}:utility", f"{part}:utility_members"} <= output.keys():
            output[f"{part}:gap"] = output[f"{part}:utility_members"] - output[f"{part}:utility"]
    groups, by_group = attribute_groups(table), []
    for group in groups:
        rows = fold.test[group.holds(table.values[fold.test])]
        by_group.append(label.utility(table.labels[rows], target["prediction"][rows]))
        if len(groups) == 2 and (metric := f"utility_{group.key}") in METRICS:
            output |= measured(metric, rows)
    return output | {"group_utility": np.array(by_group)}
