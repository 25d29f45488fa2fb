"""Find the columns and rare values that carry a leak, so the data's owner knows what to coarsen.

The output is safe to save: it holds counts, and names no value that few people have.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from leaklab.attacks.agreement import SEARCH, Agreement
from leaklab.data.features import MIN_PEOPLE
from leaklab.data.schema import Column, Schema
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import Ranking
from leaklab.metrics.statistics import ALPHA, excess_p
from leaklab.utils.arrays import Array, Output, Progress

RARE = 0.1
"""A category is rare if at most this share of people have it."""
TAIL = 0.02
MAX_VALUES = 20
WHOLE, UNCOMMON, LOWEST, HIGHEST, MISSING = -1, -2, -3, -4, -5
"""Special codes that the output holds where it would otherwise hold a category's position."""
_WORDS = {
    WHOLE: "",
    UNCOMMON: f"values that fewer than {MIN_PEOPLE} people have",
    LOWEST: f"the lowest {TAIL:.0%}",
    HIGHEST: f"the highest {TAIL:.0%}",
    MISSING: "missing",
}
_COUNTS = ["members", "members_exposed", "non_members", "non_members_exposed"]


def trace(
    candidates: Candidates,
    columns: list[int],
    synthetic: Output,
    linked: Output,
    progress: Progress,
) -> Output:
    """Attribute a leak to columns and rare values.

    The output's `lines` is the table that `frame` returns, with numeric codes in place of column
    names and values. Exposed people are those whom record linkage picks out at 1% false positives.
    """
    table, is_member = candidates.fold.table, candidates.is_member == 1
    scores = candidates.mean_of_rows(linked["scores"]).round(10)
    ranking = Ranking(scores, candidates.is_member)
    exposed = scores >= ranking.threshold_at(0.01)

    def count(group: Array, among: Array) -> list[int]:
        sides = (group & is_member, group & ~is_member)
        return [int(people.sum()) for side in sides for people in (side, side & among)]

    earned = _agreement_with_twins(candidates, columns, synthetic["rows"], linked["twin"])
    shares, p_values = _excess(earned * scores.clip(max=np.quantile(scores, 0.999)), is_member)
    everyone = np.ones(len(scores), bool)
    whole = [
        [j, WHOLE, share, *count(everyone, exposed & (agreed > 0)), p]
        for j, share, agreed, p in zip(columns, shares, earned, p_values, strict=True)
    ]
    values = table.values[candidates.first_rows]
    groups = [
        (j, value, count(group, exposed))
        for j in columns
        for value, group in _rare_groups(table.schema.columns[j], values[:, j])
        if MIN_PEOPLE <= group.sum() < len(group)
    ]
    typical, rare = exposed[is_member].mean(), []
    for j, value, (members, hits, others, false) in groups:
        p = len(groups) * excess_p(hits, members, false, others)
        if p < ALPHA and hits > typical * members:
            share = hits / exposed[is_member].sum()
            rare.append([j, value, share, members, hits, others, false, p])
    whole.sort(key=lambda line: -line[2])
    rare.sort(key=lambda line: typical * line[3] - line[4])
    return {"lines": np.array(whole + rare[:MAX_VALUES], dtype=float).reshape(-1, 8)}


def frame(output: Output, schema: Schema) -> pd.DataFrame:
    """Tabulate `trace`'s output: a row for each column, then one for each rare value that leaks.

    A column's row has an empty `value`. Its `share` is the column's fraction of the members' excess
    evidence over non-members, or 0 if that could be chance. Its exposed people are only those whose
    closest synthetic row agrees with them in that column. A rare value's `share` is the fraction of
    the exposed members who have it.
    """
    found = pd.DataFrame(output["lines"], columns=["column", "value", "share", *_COUNTS, "p"])
    columns = [schema.columns[int(j)] for j in found["column"]]
    values = [
        _WORDS[value] if value < 0 else column.categories[value]
        for column, value in zip(columns, found["value"].astype(int), strict=True)
    ]
    named = found.assign(column=[column.name for column in columns], value=values)
    return named.astype({"column": object, "value": object} | dict.fromkeys(_COUNTS, int))


def _agreement_with_twins(
    candidates: Candidates, columns: list[int], synthetic: Array, twin: Array
) -> Array:
    """Each column's evidence that a person matches their closest synthetic row (`twin`).

    The shape is (columns, people). A person with no such row gets 0.
    """
    table, own = candidates.fold.table, np.arange(len(twin))[:, None]
    real = table.values[candidates.rows][:, columns]
    agreement = Agreement([table.schema.columns[j] for j in columns], real, np.ones(len(real)))
    windows = agreement.windows(synthetic[twin][:, columns].astype(float))
    earned = np.zeros((len(columns), len(twin)))
    for k, weight in enumerate(agreement.weights(windows, SEARCH).T):
        earned[agreement.column[k]] += (
            weight * agreement.inside(windows, k, own)[:, 0] * (twin >= 0)
        )
    return np.array([candidates.mean_of_rows(column) for column in earned])


def _excess(evidence: Array, is_member: Array) -> tuple[Array, Array]:
    """Each column's share of members' excess over non-members, and its corrected p-value."""
    excess = evidence[:, is_member].mean(axis=1) - evidence[:, ~is_member].mean(axis=1)
    error = evidence.std(axis=1) * (1 / is_member.sum() + 1 / (~is_member).sum()) ** 0.5
    p = (len(excess) * scipy.special.ndtr(-excess / np.maximum(error, 1e-12))).clip(max=1)
    clear = np.where(p < ALPHA, excess, 0)
    return clear / (clear.sum() or 1), p


def _rare_groups(column: Column, values: Array) -> Iterator[tuple[int, Array]]:
    distinct, code, sizes = np.unique(values, return_inverse=True, return_counts=True)
    yield UNCOMMON, sizes[code] < MIN_PEOPLE
    if column.categorical:
        named = distinct[(sizes >= MIN_PEOPLE) & (sizes <= RARE * len(values))]
        yield from ((int(value), values == value) for value in named)
    elif not np.isnan(values).all():
        low, high = np.nanquantile(values, [TAIL, 1 - TAIL])
        yield from ((LOWEST, values < low), (HIGHEST, values > high), (MISSING, np.isnan(values)))
