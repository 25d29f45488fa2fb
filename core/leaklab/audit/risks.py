"""Singling out, linking and inference (Article 29 Working Party, Opinion 05/2014), and near copies.

Real people are measured against each other in the same way. So it needs no holdout, and it still
works when the generator saw the holdout too, which leaves every membership attack at chance.

Each is counted among members and among non-members. What holds for both was learnt about the
population, so only the difference is leakage. The third, linking, is an attack's.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.attacks.records.links import Linker
from leaklab.data.folds import Fold
from leaklab.data.schema import Column, Schema, row_numbers
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.leak_test import rate_p
from leaklab.metrics.roc import LIMITS
from leaklab.metrics.statistics import NAN, excess_p, holm
from leaklab.study.plan import Goals
from leaklab.study.scores import Row
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

SAMPLE = 4_000
MIN_PEOPLE = 50
DEFAULT_SHARE = 0.99
"""A row is a near copy if its best match stands out more than for this share of real people."""


def count_near_copies(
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
    if len(unique) < MIN_PEOPLE or not len(new):
        return {"counts": np.zeros((0, 4), int)}
    linker = Linker([fold.table.schema.columns[j] for j in columns], real)

    def margins(rows: Array, best: int) -> Array:
        found = linker.agreements(rows[rng.permutation(len(rows))[:SAMPLE]])
        return found[:, best] - found[:, best + 1]

    default = margins(unique, best=1)  # A person's own row is their first match.
    near = (side > np.quantile(default, DEFAULT_SHARE) for side in (margins(new, best=0), default))
    return {"counts": np.array([[n for side in near for n in (side.sum(), (~side).sum())]])}


MAX_COLUMNS = 40
NEAR = 0.05
"""A number is inferred if the guess is within this many of its standard deviations."""
_TREES = 5
_MAX_ROWS = 100_000
_MAX_CLASSES = 100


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
    made = synthetic["rows"][rng.permutation(len(synthetic["rows"]))[:_MAX_ROWS]].astype(float)
    real = table.values[candidates.first_rows]
    asked, lines = columns[:MAX_COLUMNS] if len(columns) > 1 else [], []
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

    classes = column.categorical and len(column.categories) <= min(_MAX_CLASSES, len(values) / 2)
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    trees = (kind(max_features="sqrt", random_state=rng.integers(2**31)) for _ in range(_TREES))
    votes = np.array([tree.fit(inputs, values).predict(queries) for tree in trees])
    if not column.categorical:
        return np.median(votes, axis=0)
    support = (votes[:, None] == votes).sum(axis=0)
    return np.take_along_axis(votes, support.argmax(axis=0)[None], axis=0)[0].round()


LINKING = "linking"
_METRICS = {"singling out": "singling_out", "inference": "inference"}
_COUNTS = ["members_found", "members_total", "non_members_found", "non_members_total"]


def risks_frame(goals: Goals, schema: Schema) -> pd.DataFrame:
    """`members` and `non_members` are shares. Inference has a line for each column.

    `p` tests the members' excess, corrected for the number of lines of the same risk.
    """
    lines = []
    if "singling out" in goals:
        lines.append(_line("singling out", "", goals["singling out"]["counts"][0]))
    for name, output in goals.items():
        if name in ATTACKS and ATTACKS[name].risk == LINKING and output["rates"][0, 4]:
            counts = output["rates"][0, :4]
            p = rate_p(counts[0], counts[1], LIMITS["tpr_1pct"], counts[3])
            lines.append(_line(LINKING, "", counts) | {"p": p})
    if inferred := goals.get("inference"):
        pairs = zip(inferred["columns"], inferred["counts"], strict=True)
        lines += [_line("inference", schema.names[i], counts) for i, counts in pairs]
    frame = pd.DataFrame(lines, columns=["risk", "column", "members", "non_members", "p", *_COUNTS])
    corrected = frame.groupby("risk")["p"].transform(lambda p: holm(p.to_numpy(float)))
    return frame.assign(p=corrected.astype(float))


def risk_tests(risks: pd.DataFrame) -> Iterator[Row]:
    """Each risk's test, for the verdict. Linking has its attack's tests already."""
    for risk, metric in _METRICS.items():
        lines = risks[(risks["risk"] == risk) & risks["p"].notna()]
        for line in lines.nsmallest(1, "p").itertuples():
            yield {
                "kind": "membership",
                "attack": "",
                "metric": metric,
                "value": line.members,
                "chance": line.non_members,
                "hits": line.members_found,
                "total": line.members_total,
                "p": line.p,
            }


def _line(risk: str, column: str, counts: np.ndarray) -> Row:
    found, members, matched, others = map(int, counts)
    return {
        "risk": risk,
        "column": column,
        "members": found / members,
        "non_members": matched / others if others else NAN,
        "p": excess_p(found, members, matched, others) if others else NAN,
        **dict(zip(_COUNTS, (found, members, matched, others), strict=True)),
    }
