"""Undoing a tool's own codes or units, where copied rows prove what they are.

Rows that equal one real row in every sound column pair the two forms of a doubtful column. If
those pairs follow a rule, such as 0 for "east" or a thousand times the real value, the rule is
undone. Without such proof nothing is guessed.
"""

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.data.dataset import as_categories, as_numbers
from leaklab.data.matching.categories import renamed
from leaklab.data.matching.numbers import known, like

_FEWEST_PAIRS = 20
_AGREEMENT = 0.9


def twins(written: pd.DataFrame, real: pd.DataFrame) -> tuple[Array, Array]:
    """The written rows that equal exactly one real row, and those real rows."""
    own, theirs = (pd.util.hash_pandas_object(f, index=False).to_numpy() for f in (written, real))
    single = np.flatnonzero(~pd.Series(theirs).duplicated(keep=False))
    places = pd.Index(theirs[single]).get_indexer(own)
    return np.flatnonzero(places >= 0), single[places[places >= 0]]


def recoded(
    values: pd.Series, real: pd.Series, pairs: tuple[Array, Array]
) -> tuple[pd.Series, str] | None:
    """The column in the real one's terms, and a remark; None unless the pairs prove a rule."""
    both = values.notna().to_numpy()[pairs[0]] & real.notna().to_numpy()[pairs[1]]
    rows, twin = pairs[0][both], pairs[1][both]
    if len(np.unique(twin)) < _FEWEST_PAIRS:
        return None
    if real.dtype == "category":
        return _decoded(as_categories(values), rows, real.iloc[twin])
    return _rescaled(as_numbers(values), rows, real, as_numbers(real)[twin])


def _decoded(values: pd.Series, rows: Array, truth: pd.Series) -> tuple[pd.Series, str] | None:
    pairs = pd.DataFrame({"code": np.asarray(values.iloc[rows]), "meaning": np.asarray(truth)})
    votes = pairs.value_counts().reset_index()
    best = votes.drop_duplicates("code").drop_duplicates("meaning")
    # A code's first pair only suggests its meaning, and the commonest value would fit by chance.
    confirmed = (best["count"] - 1).iloc[1:].sum()
    sound = best["count"].sum() >= _AGREEMENT * len(pairs) and confirmed >= _FEWEST_PAIRS / 2
    if not sound or (best["code"] == best["meaning"]).all():
        return None
    decoded = renamed(values, dict(zip(best["code"], best["meaning"], strict=True)))
    return decoded, "Codes read as the values that copied rows show them to stand for"


def _rescaled(
    numbers: Array, rows: Array, real: pd.Series, truth: Array
) -> tuple[pd.Series, str] | None:
    own = numbers[rows]
    low, high = (np.quantile(side, [0.1, 0.9]) for side in (own, truth))
    if not np.ptp(low) or not np.ptp(high):
        low, high = np.array([own.min(), own.max()]), np.array([truth.min(), truth.max()])
    if not np.ptp(low) or not np.ptp(high):
        return None
    # A rough line finds the pairs that agree, and those give the exact one.
    rough = high[0] + (own - low[0]) * np.ptp(high) / np.ptp(low)
    near = np.abs(rough - truth) <= 0.05 * np.ptp(high)
    if near.mean() < _AGREEMENT or not np.ptp(own[near]):
        return None
    line = np.polynomial.Polynomial.fit(own[near], truth[near], 1)
    tolerance = 1e-5 * np.ptp(high)
    if (np.abs(line(own) - truth) <= tolerance).mean() < _AGREEMENT:
        return None
    restored, values = line(numbers), np.unique(known(as_numbers(real)))
    nearest = values[np.searchsorted((values[1:] + values[:-1]) / 2, restored)]
    restored = np.where(np.abs(nearest - restored) <= tolerance, nearest, restored)
    return like(real, restored), "Values brought back to the real scale, which copied rows show"
