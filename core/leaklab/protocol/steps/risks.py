"""Two of the regulators' three risks (Article 29 Working Party, Opinion 05/2014).

Each is counted among members and among non-members. What holds for both was learnt about the
population, so only the difference is leakage. The third, linking, is an attack's.
"""

import numpy as np

from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import Fold
from leaklab.data.rows import row_numbers
from leaklab.data.schema import Column
from leaklab.scoring.candidates import Candidates

MOST_COLUMNS = 40
NEAR = 0.05
"""A number is inferred if the guess is within this many of its standard deviations."""
_TREES = 5
_MOST_ROWS = 100_000
_MOST_CLASSES = 100


def single_out(fold: Fold, keys: list[int], synthetic: Output, progress: Progress) -> Output:
    """People who are unique on the keys among all real people, and in the synthetic table too.

    These are synthpop's replicated uniques. `counts` is a line of those found among the members,
    the members, and the same for the non-members.
    """
    table = fold.table
    number = row_numbers(np.vstack([table.values, synthetic["rows"]])[:, keys])[1]
    real, made, size = number[: len(table.values)], number[len(table.values) :], number.max() + 1
    holders = np.unique(np.column_stack([real, table.person_of_row]), axis=0)[:, 0]
    once = np.bincount(holders, minlength=size) == 1
    once &= np.bincount(made, synthetic["counts"], size) == 1
    people = [table.person_of_row[rows] for rows in (fold.members, fold.test)]
    found = [table.person_of_row[rows[once[real[rows]]]] for rows in (fold.members, fold.test)]
    counts = [len(np.unique(some)) for pair in zip(found, people, strict=True) for some in pair]
    return {"counts": np.array([counts])}


def infer_columns(
    candidates: Candidates, columns: list[int], synthetic: Output, progress: Progress
) -> Output:
    """Trees learn each column from the others in the synthetic table, and guess real people's.

    `counts` has a line like `single_out`'s for each of `columns`.
    """
    table, is_member = candidates.fold.table, candidates.is_member == 1
    rng = np.random.default_rng(derive_seed(candidates.seed, "inference"))
    made = synthetic["rows"][rng.permutation(len(synthetic["rows"]))[:_MOST_ROWS]].astype(float)
    real = table.values[candidates.first_rows]
    asked, lines = columns[:MOST_COLUMNS] if len(columns) > 1 else [], []
    for place, position in enumerate(asked):
        progress(place / len(asked), "")
        column, rest = table.schema.columns[position], [i for i in columns if i != position]
        truth, taught = _without_missing(real[:, position], made[:, position])
        guess = _guess(column, made[:, rest], taught, real[:, rest], rng)
        known = real[~np.isnan(real[:, position]), position]
        near = NEAR * known.std() if len(known) and not column.categorical else 0
        right = np.abs(guess - truth) <= near
        lines.append(
            [n for side in (is_member, ~is_member) for n in (right[side].sum(), side.sum())]
        )
    return {"counts": np.array(lines, dtype=int).reshape(-1, 4), "columns": np.array(asked, int)}


def _without_missing(real: Array, made: Array) -> list[Array]:
    """A missing number becomes one far below all others, so that it can be guessed too."""
    known = np.nan_to_num(np.concatenate([real, made]))
    stand_in = known.min() - np.ptp(known) - 1
    return [np.nan_to_num(values, nan=stand_in) for values in (real, made)]


def _guess(
    column: Column, inputs: Array, values: Array, queries: Array, rng: np.random.Generator
) -> Array:
    """The answer that most trees agree on, or their median for a number."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    classes = column.categorical and len(column.categories) <= min(_MOST_CLASSES, len(values) / 2)
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    trees = (kind(max_features="sqrt", random_state=rng.integers(2**31)) for _ in range(_TREES))
    votes = np.array([tree.fit(inputs, values).predict(queries) for tree in trees])
    if not column.categorical:
        return np.median(votes, axis=0)
    support = (votes[:, None] == votes).sum(axis=0)
    return np.take_along_axis(votes, support.argmax(axis=0)[None], axis=0)[0].round()
