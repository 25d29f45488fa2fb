"""The blind control (Das, Zhang and Tramèr, 2024): tell members apart with no synthetic table.

If that works, the holdout is not from the members' population, and only what an attack gains over
this control is leakage. Every test here uses one row for each person, and no model is scored on the
people that it was trained on.
"""

import numpy as np
import scipy

from leaklab.data.folds import Fold
from leaklab.data.schema import Schema, distinct, row_numbers
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import Curve, Ranking, auc_p
from leaklab.study.findings.inputs import BlindScore
from leaklab.study.steps import measure_chance
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

LEVEL = 0.005
"""The control's false-alarm rate."""
COLUMNS_SHARE = 0.7
"""The share of `LEVEL` for the tests of single columns. A model of all columns has the rest."""
BINS = 10
MIN_EXPECTED = 8
"""In a chi-squared test, a value gets its own cell if each group is expected to have this many."""
ROWS_PER_PERSON = "the number of rows for each person"
MAX_DUPLICATES = 10
"""Up to this many equal rows may be one person who was entered several times."""


def control(candidates: Candidates, progress: Progress) -> Output:
    """Test whether members can be told from the holdout without the synthetic table.

    In the output, `p` is the overall p-value. `columns` has a corrected p-value for each column,
    then one for the number of rows per person. `auc` and `rate` (true positives at about 1% false
    positives) are the best reached by boosted trees or by one numeric column that differs.
    """
    table, seed = candidates.fold.table, derive_seed(candidates.seed, "blind")
    values = np.column_stack([table.values[candidates.first_rows], np.bincount(candidates.of_row)])
    categorical = np.array([*(column.categorical for column in table.schema.columns), False])
    kept, first = _split(values, seed)
    values, is_member = values[kept], candidates.is_member[kept]
    by_column = np.ones(values.shape[1])
    varying = [j for j, column in enumerate(values.T) if len(np.unique(column)) > 1]
    if not varying or any(len(set(is_member[half])) < 2 for half in (first, ~first)):
        return {"p": np.array(1.0), "columns": by_column}
    for j in varying:
        by_column[j] = len(varying) * _column_p(values[:, j], categorical[j], is_member, first)
    progress(0.3, "")
    features = np.column_stack(
        [_coarse(v, True) if categorical[j] else _ranks(v) for j, v in enumerate(values.T)]
    )
    halves = [
        Ranking(_model(features, categorical, is_member, known, seed), is_member[~known]).curve()
        for known in (first, ~first)
    ]
    together = 2 * min(map(auc_p, halves))
    numbers = (features[:, j] for j in varying if by_column[j] < LEVEL and not categorical[j])
    singles = [[Ranking(sign * v, is_member).curve()] for v in numbers for sign in (1, -1)]
    return {
        "p": np.array(min(1, by_column.min() / COLUMNS_SHARE, together / (1 - COLUMNS_SHARE))),
        "auc": np.array(max(np.mean([c.auc() for c in own]) for own in (halves, *singles))),
        "rate": np.array(max(_highest_rate(c) for own in (halves, *singles) for c in own)),
        "columns": by_column.clip(max=1),
    }


def blind_score(output: Output, schema: Schema) -> BlindScore | None:
    """The control's result and the columns that differ, or None if the holdout does not differ."""
    if output["p"] >= LEVEL:
        return None
    names, order = [*schema.names, ROWS_PER_PERSON], np.argsort(output["columns"], kind="stable")
    return BlindScore(
        auc=max(0.5, float(output["auc"])),
        rate=float(output["rate"]),
        columns=[names[j] for j in order if output["columns"][j] < LEVEL],
    )


def holdout_quality(
    fold: Fold, columns: list[int], synthetic: Output, progress: Progress
) -> Output:
    """Measure the quality score of real holdout rows, which a perfect generator would reach.

    The sample has at most as many rows as the synthetic table.
    """
    sample = np.random.default_rng(0).permutation(fold.test)[: synthetic["counts"].sum()]
    rows, counts = distinct(fold.table.values[sample])
    found = measure_chance(fold, columns, {"rows": rows, "counts": counts}, progress)
    return {"quality": found["score:quality_shuffled"][0, ...]}


def _split(values: Array, seed: int) -> tuple[Array, Array]:
    """Return a mask of the people to test, and a mask over those people for the first half.

    Equal rows go to the same half, or a model would only have to remember them. A few equal rows
    count once, because duplicates are not independent. Neither choice looks at membership.
    """
    rng, number = np.random.default_rng(seed), row_numbers(values)[1]
    order = rng.permutation(len(values))
    kept = np.bincount(number)[number] > MAX_DUPLICATES
    kept[order[np.unique(number[order], return_index=True)[1]]] = True
    return kept, rng.permutation(number.max() + 1)[number[kept]] % 2 == 0


def _highest_rate(curve: Curve) -> float:
    """The true-positive rate at a false-positive rate of 1% plus two standard errors."""
    return curve.rate(0.01 + 2 * (0.01 / curve.non_members) ** 0.5)


def _column_p(values: Array, categorical: bool, is_member: Array, first: Array) -> float:
    """The corrected p-value that members and the holdout differ in this column.

    It tests their shares of each value, the order of their numbers, and which rare values they
    have.
    """
    tests = [_chi_squared_p(_coarse(values, categorical), is_member)]
    if not categorical:
        tests += [auc_p(Ranking(s * _ranks(values), is_member).curve()) for s in (1, -1)]
    levels, code = np.unique(values, return_inverse=True)
    if len(levels) > 2 * BINS:
        for known in (first, ~first):  # Learn each value's excess of members on one half.
            lean = np.bincount(code[known], is_member[known] - is_member[known].mean(), len(levels))
            tests.append(auc_p(Ranking(lean[code[~known]].round(9), is_member[~known]).curve()))
    return len(tests) * min(tests)


def _ranks(values: Array) -> Array:
    """For each value, the fraction of values below it. Missing values rank highest."""
    return np.searchsorted(np.sort(values), values) / len(values)


def _coarse(values: Array, categorical: bool) -> Array:
    """Coarsen a column to integer codes.

    Numbers get `BINS` quantile bins, and one more if missing. The 100 commonest categories keep
    their own codes, and the rest share one.
    """
    if not categorical:
        bins = np.where(np.isnan(values), BINS, np.ceil(_ranks(values) * BINS - 1e-9) - 1)
        return (bins + 1).astype(np.intp)
    codes = values.astype(np.intp)
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable")).clip(max=100)[codes]


def _chi_squared_p(codes: Array, is_member: Array) -> float:
    """The chi-squared p-value of independence between the codes and membership.

    Rare codes are pooled into one cell, which joins the commonest if it is still too small.
    """
    share = is_member.mean()
    fewest = MIN_EXPECTED / min(share, 1 - share)
    for spare in (codes.max() + 1, np.bincount(codes).argmax()):
        codes = np.where(np.bincount(codes)[codes] < fewest, spare, codes)
    sizes, members = np.bincount(codes), np.bincount(codes, is_member)
    sizes, members = sizes[sizes > 0], members[sizes > 0]
    statistic = ((members - share * sizes) ** 2 / (sizes * share * (1 - share))).sum()
    return float(scipy.special.chdtrc(len(sizes) - 1, statistic)) if len(sizes) > 1 else 1.0


def _model(features: Array, categorical: Array, is_member: Array, known: Array, seed: int) -> Array:
    """Fit boosted trees on the `known` people, and return everyone else's membership scores."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        max_iter=40,
        max_leaf_nodes=8,
        l2_regularization=10,
        categorical_features=categorical,
        early_stopping=False,
        random_state=seed,
    )
    return model.fit(features[known], is_member[known]).decision_function(features[~known])
