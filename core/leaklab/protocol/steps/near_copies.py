"""Near copies: synthetic rows that are far more like one real person than like any other.

Real people are measured against each other in the same way. So it needs no holdout, and it still
works when the generator saw the holdout too, which leaves every membership attack at chance.
"""

import numpy as np

from leaklab.attacks.records.links import Linker
from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import Fold
from leaklab.data.rows import row_numbers

SAMPLE = 4_000
FEWEST_PEOPLE = 50
USUAL_SHARE = 0.99
"""A row is a near copy if its best match stands out more than for this share of real people."""


def count(
    fold: Fold, columns: list[int], seed: int, synthetic: Output, progress: Progress
) -> Output:
    """`counts` has the synthetic rows that are near copies and the rest, then the same of people.

    Exact copies and twins are left out. With too few people it has no line.
    """
    rng = np.random.default_rng(derive_seed(seed, "near copies"))
    real, made = fold.table.values[:, columns], synthetic["rows"][:, columns].astype(float)
    number = row_numbers(np.vstack([real, made]))[1]
    holders = np.bincount(number[: len(real)], minlength=number.max() + 1)[number]
    unique, new = real[holders[: len(real)] == 1], made[holders[len(real) :] == 0]
    if len(unique) < FEWEST_PEOPLE or not len(new):
        return {"counts": np.zeros((0, 4), int)}
    linker = Linker([fold.table.schema.columns[j] for j in columns], real)

    def margins(rows: Array, best: int) -> Array:
        found = linker.agreements(rows[rng.permutation(len(rows))[:SAMPLE]])
        return found[:, best] - found[:, best + 1]

    usual = margins(unique, best=1)  # A person's own row is their first match.
    near = (side > np.quantile(usual, USUAL_SHARE) for side in (margins(new, best=0), usual))
    return {"counts": np.array([[n for side in near for n in (side.sum(), (~side).sum())]])}
