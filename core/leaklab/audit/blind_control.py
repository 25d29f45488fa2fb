"""The blind control (Das, Zhang and Tramèr, 2024): tell members apart with no synthetic table.

If that works, the holdout is not from the members' population, and attacks do not measure leakage.
Every test here is of one row for each person, and none is scored on people that it learnt from.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from leaklab.data.schema import Schema
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.leak_test import auc_p
from leaklab.metrics.roc import Ranking
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

LEVEL = 0.005
"""Half of a verdict's, as a false alarm here would excuse a real leak."""
COLUMNS_SHARE = 0.7
"""The part of the level that goes to single columns. A model of all of them has the rest."""
BINS = 10
MIN_EXPECTED = 8
"""On the smaller side, for a value to have a cell of its own in a chi-squared test."""
ROWS_PER_PERSON = "the number of rows for each person"


class Finding(NamedTuple):
    """`auc` is the model's. `columns` differ on their own, the clearest first, if any do."""

    fires: bool
    p: float
    auc: float
    columns: list[str]


def control(candidates: Candidates, progress: Progress) -> Output:
    """`columns` has a corrected p for each column, and a last for the rows that a person has."""
    table, is_member = candidates.fold.table, candidates.is_member
    values = np.column_stack([table.values[candidates.first_rows], np.bincount(candidates.of_row)])
    categorical = np.array([*(column.categorical for column in table.schema.columns), False])
    seed = derive_seed(candidates.seed, "blind")
    first = _half(is_member, seed)
    varying = [j for j, column in enumerate(values.T) if len(np.unique(column)) > 1]
    by_column = np.ones(values.shape[1])
    for j in varying:
        by_column[j] = len(varying) * _column_p(values[:, j], categorical[j], is_member, first)
    progress(0.3, "")
    features = np.column_stack(
        [
            _coarse(v, kind) if kind else _ranks(v)
            for v, kind in zip(values.T, categorical, strict=True)
        ]
    )
    curves = [
        Ranking(_model(features, categorical, is_member, known, seed), is_member[~known]).curve()
        for known in (first, ~first)
    ]
    together = 2 * min(map(auc_p, curves))
    return {
        "p": np.array(min(1, by_column.min() / COLUMNS_SHARE, together / (1 - COLUMNS_SHARE))),
        "auc": np.array(np.mean([curve.auc() for curve in curves])),
        "columns": by_column.clip(max=1),
    }


def finding(output: Output, schema: Schema) -> Finding:
    p, names = float(output["p"]), [*schema.names, ROWS_PER_PERSON]
    order = np.argsort(output["columns"], kind="stable")
    differing = [names[j] for j in order if output["columns"][j] < LEVEL]
    return Finding(p < LEVEL, p, float(output["auc"]), differing if p < LEVEL else [])


def _half(is_member: Array, seed: int) -> Array:
    """Half of the members and half of the others, at random."""
    order = np.random.default_rng(seed).permutation(len(is_member))
    return np.argsort(order[np.argsort(is_member[order], kind="stable")]) % 2 == 0


def _column_p(values: Array, categorical: bool, is_member: Array, first: Array) -> float:
    """Do the sides differ in their shares, in their order, or in which rare values they have?"""
    tests = [_chi_squared_p(_coarse(values, categorical), is_member)]
    if not categorical:
        tests += [auc_p(Ranking(s * _ranks(values), is_member).curve()) for s in (1, -1)]
    distinct, code = np.unique(values, return_inverse=True)
    for known in (first, ~first) if len(distinct) > 2 * BINS else ():
        lean = np.bincount(code[known], is_member[known] - is_member[known].mean(), len(distinct))
        tests.append(auc_p(Ranking(lean[code[~known]].round(9), is_member[~known]).curve()))
    return len(tests) * min(tests)


def _ranks(values: Array) -> Array:
    """The share of values that are lower. Missing ones are the highest."""
    return np.searchsorted(np.sort(values), values) / len(values)


def _coarse(values: Array, categorical: bool) -> Array:
    """Bins for a number, with one for missing; the commonest hundred categories, and the rest."""
    if not categorical:
        bins = np.where(np.isnan(values), BINS, np.ceil(_ranks(values) * BINS - 1e-9) - 1)
        return (bins + 1).astype(np.intp)
    codes = values.astype(np.intp)
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable")).clip(max=100)[codes]


def _chi_squared_p(codes: Array, is_member: Array) -> float:
    """Rare codes share a cell, which joins the commonest if it is still too small."""
    share = is_member.mean()
    fewest = MIN_EXPECTED / min(share, 1 - share)
    for spare in (codes.max() + 1, np.bincount(codes).argmax()):
        codes = np.where(np.bincount(codes)[codes] < fewest, spare, codes)
    sizes, members = np.bincount(codes), np.bincount(codes, is_member)
    sizes, members = sizes[sizes > 0], members[sizes > 0]
    statistic = ((members - share * sizes) ** 2 / (sizes * share * (1 - share))).sum()
    return float(special.chdtrc(len(sizes) - 1, statistic)) if len(sizes) > 1 else 1.0


def _model(features: Array, categorical: Array, is_member: Array, known: Array, seed: int) -> Array:
    """Boosted trees' scores for those who are not `known`."""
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
