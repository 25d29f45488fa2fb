"""The three risks: singling out, linking and inference (Article 29 Working Party, 05/2014).

Each is counted among members and among non-members. What holds for both was learnt about the
population, so only the difference is leakage. Linking is measured by an attack.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import COLUMNS
from leaklab.audit.copies import histories
from leaklab.data.folds import Fold
from leaklab.data.schema import Column, Schema, row_numbers
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import LIMITS, rate_p
from leaklab.metrics.statistics import NAN, excess_p, holm
from leaklab.study.scores import HISTORIES, LINKING, Goals, LeakTest, Row
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

WHOLE_HISTORIES = "whole histories"
NEAR = 0.05
"""A numeric value counts as inferred if the guess is within this many standard deviations."""
MAX_INPUTS = 40
"""In a wider table, each column is inferred from this many: those most correlated with it."""
MAX_ROWS = 100_000
"""The trees in `infer_columns` learn from a random sample of at most this many synthetic rows."""
_MAX_TREES, _TREE_BUDGET = 5, 200
"""The most trees for one column, and about how many for all columns together."""
_MAX_CLASSES = 100
_METRICS = {"singling out": "singling_out", "inference": "inference"}
_COUNTS = ["members_found", "members_total", "non_members_found", "non_members_total"]


def single_out(
    fold: Fold,
    keys: list[int],
    synthetic: Output,
    progress: Progress,
    copies: Output | None = None,
    search: Output | None = None,
) -> Output:
    """Count the people who are unique on the key columns, in both the real and the synthetic table.

    These are synthpop's replicated uniques. The output's `counts` has the row (members found,
    members, non-members found, non-members), and a second row for whole histories if there are any.

    The key columns are the copied columns that `search` found, if any. Otherwise they are `keys`,
    without those that `copies` found to be changed in every copy. When the user names the keys,
    neither `search` nor `copies` is passed.
    """
    table, people = fold.table, fold.table.person_of_row

    def chosen(unit: str) -> list[int]:
        changed = (copies or {}).get(f"{unit}:changed", ())
        return _copied_columns(search) or [j for j in keys if j not in changed]

    columns = chosen("rows")
    real, made = table.values[:, columns], synthetic["rows"][:, columns]
    found = [_replicated_uniques(real, people, made, synthetic["counts"])]
    if "people" in synthetic:
        columns = chosen("histories")
        real = histories(table.values[:, columns], people)
        made = histories(synthetic["rows"][synthetic["row_of"]][:, columns], synthetic["people"])
        found.append(_replicated_uniques(real, np.arange(len(real)), made, np.ones(len(made))))
    others = table.headcount - fold.n
    lines = [[(some < fold.n).sum(), fold.n, (some >= fold.n).sum(), others] for some in found]
    return {"counts": np.array(lines)}


def _copied_columns(search: Output | None) -> list[int]:
    return [] if search is None else list(map(int, search[COLUMNS]))


def _replicated_uniques(real: Array, people: Array, made: Array, counts: Array) -> Array:
    """The people with a row that no other real person has and that occurs just once in `made`."""
    number = row_numbers(np.vstack([real, made]))[1]
    own, size = number[: len(real)], number.max() + 1
    once = np.bincount(pd.unique(people * size + own) % size, minlength=size) == 1
    once &= np.bincount(number[len(real) :], counts, size) == 1
    return np.unique(people[once[own]])


def infer_columns(
    candidates: Candidates,
    columns: list[int],
    synthetic: Output,
    progress: Progress,
    search: Output | None = None,
) -> Output:
    """Fit trees on synthetic rows to predict each column, and count right guesses on real rows.

    The output's `counts` has a row for each of `columns`: (members guessed right, members,
    non-members guessed right, non-members). If `search` found columns that were copied together,
    each of those is predicted from the rest of them.
    """
    from leaklab.models.forest.histogram import binned, leaves

    if len(columns) < 2:
        return {"counts": np.zeros((0, 4), int), "columns": np.zeros(0, int)}
    table, is_member = candidates.fold.table, candidates.is_member == 1
    rng = np.random.default_rng(derive_seed(candidates.seed, "inference"))
    made = synthetic["rows"][rng.permutation(len(synthetic["rows"]))[:MAX_ROWS]]
    both = np.vstack([made, table.values[candidates.first_rows]])[:, columns]
    bins, levels = binned(both)
    by_column = np.ascontiguousarray(both.T, float)
    copied = [columns.index(j) for j in _copied_columns(search)]
    trees = int(np.clip(_TREE_BUDGET // len(columns), 1, _MAX_TREES))
    lines = []
    for place, inputs in enumerate(_inputs(bins[: len(made)], copied)):
        progress(place / len(columns), "")
        column, values = table.schema.columns[columns[place]], both[:, place]
        values = values if column.categorical else _standardised(values, values[len(made) :])
        training, truth = np.split(values, [len(made)])
        classes = column.categorical and len(column.categories) <= _MAX_CLASSES
        known = bins[: len(made), inputs], [levels[j] for j in inputs], training
        found = (
            leaves(*known, by_column[inputs], seed, classes, tried=math.isqrt(len(inputs)))
            for seed in rng.integers(2**63, size=trees).tolist()
        )
        right = np.abs(_guess(column, training, found) - truth) <= NEAR
        lines.append(
            [n for side in (is_member, ~is_member) for n in (right[side].sum(), side.sum())]
        )
    return {"counts": np.array(lines, dtype=int), "columns": np.array(columns, int)}


def _inputs(ranks: Array, copied: list[int]) -> Iterator[list[int]]:
    """Yield, for each column, the indices of the columns that are used to predict it."""
    centred = ranks - ranks.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    for place, related in enumerate(np.abs(centred.T @ centred)):
        pool = np.sort(np.argsort(-related, kind="stable")[: MAX_INPUTS + 1]).tolist()
        yield [j for j in (copied if place in copied and len(copied) > 1 else pool) if j != place]


def _standardised(values: Array, real: Array) -> Array:
    """Standardise `values` by the mean and standard deviation of `real`.

    Missing values become a number far below the rest, so that missingness can be predicted too.
    """
    known = real[~np.isnan(real)]
    centre, spread = (known.mean(), known.std()) if len(known) else (0, 1)
    scaled = (values - centre) / (spread or 1)
    present = np.nan_to_num(scaled)
    return np.nan_to_num(scaled, nan=present.min() - np.ptp(present) - 1)


def _guess(column: Column, values: Array, trees: Iterable[Array]) -> Array:
    """Predict a column for the real people: the trees' majority vote, or their median for a number.

    `values` are the training rows' values. Each of `trees` is an array of leaf numbers, for the
    training rows and then for the real people.
    """
    votes = np.array([_in_leaf(column, values, *np.split(one, [len(values)])) for one in trees])
    if not column.categorical:
        return np.median(votes, axis=0)
    support = (votes[:, None] == votes).sum(axis=0)
    return np.take_along_axis(votes, support.argmax(axis=0)[None], axis=0)[0]


def _in_leaf(column: Column, values: Array, own: Array, asked: Array) -> Array:
    """The commonest of the `values` in each `asked` leaf, or for a number their mean."""
    if not column.categorical:
        return np.bincount(own, values)[asked] / np.bincount(own)[asked]
    width = len(column.categories)
    pairs, counts = np.unique(own * width + values.astype(np.intp), return_counts=True)
    leaf, value = np.divmod(pairs[np.lexsort((-counts, pairs // width))], width)
    return value[np.searchsorted(leaf, asked)]


def risks_frame(goals: Goals, schema: Schema) -> pd.DataFrame:
    """The `risks` frame of an audit: each risk among members and among non-members.

    `members` and `non_members` are shares. Inference has a row for each column.
    `p` tests the members' excess, corrected for the number of rows of the same risk.
    """
    lines = []
    if "singling out" in goals:
        units = zip(("", WHOLE_HISTORIES), goals["singling out"]["counts"], strict=False)
        lines += [_line("singling out", unit, counts) for unit, counts in units]
    for name, output in goals.items():
        risk = ATTACKS[name].risk if name in ATTACKS else ""
        if risk in (LINKING, HISTORIES):
            *counts, enough = output["rates"][0]
            if enough:
                p = rate_p(counts[0], counts[1], LIMITS["tpr_1pct"], counts[3])
                unit = "" if risk == LINKING else WHOLE_HISTORIES
                lines.append(_line(LINKING, unit, counts) | {"p": p})
    if inferred := goals.get("inference"):
        pairs = zip(inferred["columns"], inferred["counts"], strict=True)
        lines += [_line("inference", schema.names[i], counts) for i, counts in pairs]
    frame = pd.DataFrame(lines, columns=["risk", "column", "members", "non_members", "p", *_COUNTS])
    corrected = frame.groupby("risk")["p"].transform(lambda p: holm(p.to_numpy(float)))
    return frame.assign(p=corrected.astype(float))


def risk_tests(risks: pd.DataFrame) -> Iterator[LeakTest]:
    """Yield the most significant test of singling out and of inference, for the verdict.

    Their `arm` is left empty. Linking is left out, because its attack's own tests cover it.
    """
    for risk, metric in _METRICS.items():
        lines = risks[(risks["risk"] == risk) & risks["p"].notna()]
        for line in lines.nsmallest(1, "p").itertuples():
            figures = line.members, line.non_members, line.members_found, line.members_total, line.p
            yield LeakTest("", "membership", "", metric, *figures)


def _line(risk: str, column: str, counts: Iterable[float]) -> Row:
    found, members, matched, others = map(int, counts)
    return {
        "risk": risk,
        "column": column,
        "members": found / members,
        "non_members": matched / others if others else NAN,
        "p": excess_p(found, members, matched, others) if others else NAN,
        **dict(zip(_COUNTS, (found, members, matched, others), strict=True)),
    }
