"""Exact copies: who has a twin in the synthetic table."""

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.data.folds import Fold
from leaklab.data.rows import row_numbers
from leaklab.scoring.measures import counts, score, unmeasured


def count_copies(fold: Fold, columns: list[int], synthetic: Output, progress: Progress) -> Output:
    """The shares are of rows. The counts are of people, since those are what a test needs.

    `novelty` has a line for the members, and one for all the real people; see `_novelty`.
    """
    table, sides = fold.table, {"copies_members": fold.members, "copies_non_members": fold.test}
    real = np.concatenate(list(sides.values()))
    number = row_numbers(np.vstack([table.values[real], synthetic["rows"]])[:, columns])[1]
    real_number, made = number[: len(real)], np.unique(number[len(real) :])
    copied = np.zeros(len(table.values), dtype=bool)
    copied[real] = np.isin(real_number, made)
    output: Output = {}
    for metric, rows in sides.items():
        if len(rows):
            people = table.person_of_row[rows]
            output |= score(metric, copied[rows].mean())
            output |= counts(metric, len(np.unique(people[copied[rows]])), len(np.unique(people)))
        else:
            output |= unmeasured(metric, "There is no holdout.")
    people, ends = table.person_of_row[real], (len(fold.members), len(real))
    output["novelty"] = np.array([_novelty(real_number[:end], people[:end], made) for end in ends])
    return output


def _novelty(real: Array, people: Array, made: Array) -> list[int]:
    """Distinct synthetic rows that copy a unique person and that are new, then the same of people.

    Set any real person aside, and their row either matches someone who is then unique, or is new
    to the rest. A generator that only knew the population would match unique people no more often.
    """
    holders = np.unique(np.column_stack([real, people]), axis=0)[:, 0]
    sharing = np.bincount(holders, minlength=max(real.max(), made.max()) + 1)
    synthetic = [int((sharing[made] == k).sum()) for k in (1, 0)]
    return [*synthetic, 2 * int((sharing == 2).sum()), int((sharing == 1).sum())]
