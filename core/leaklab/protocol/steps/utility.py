"""Utility: how well the target predicts the labels of real people whom nothing was trained on."""

from leaklab.base.arrays import Output, Progress
from leaklab.data.folds import Fold
from leaklab.scoring.measures import Bootstrap


def measure_utility(fold: Fold, bootstrap: Bootstrap, target: Output, progress: Progress) -> Output:
    table, test = fold.table, fold.test
    protected = table.sensitive[test] == 1
    groups = {
        "utility": test,
        "utility_protected": test[protected],
        "utility_others": test[~protected],
    }
    output: Output = {}
    for metric, rows in groups.items():
        if len(rows):
            guess = target["probability"][rows] > 0.5
            output |= bootstrap.accuracy(
                metric, table.labels[rows], guess, table.person_of_row[rows]
            )
    return output
