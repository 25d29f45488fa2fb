"""Converting a synthetic table to the real table's codes and units, so that attacks can read it.

Rows that equal one real row in every sound column pair the two forms of a doubtful column. If
those pairs follow a rule, such as 0 for "east" or a thousand times the real value, the rule is
undone. Without such proof nothing is guessed.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from leaklab.data.coding import LARGEST_NUMBER
from leaklab.data.dataset import Dataset, as_categories, as_numbers
from leaklab.data.matching import numbers
from leaklab.data.matching.columns import Matched, Messages, difference, match_columns, out_of_range
from leaklab.data.matching.numbers import known, like
from leaklab.data.matching.spelling import renamed
from leaklab.data.roles import Roles
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import listed

_MIN_PAIRS = 20
_AGREEMENT = 0.9
_NOT_COMPARED = "It cannot be compared, so no score covers it."
_UNLIKE = "If that comes from how it was saved, the scores understate both likeness and leaks."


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
    if len(np.unique(twin)) < _MIN_PAIRS:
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
    sound = best["count"].sum() >= _AGREEMENT * len(pairs) and confirmed >= _MIN_PAIRS / 2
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


def compare(
    synthetic: Dataset, names: Mapping[str, str], source: Dataset, roles: Roles, said: Messages
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """The real rows and the released ones in the same terms, and the columns that are unusable.

    The real values are rounded where the released ones are. An unusable column is left empty, and
    comes with the reason.
    """
    real = source.frame[roles.columns].reset_index(drop=True)
    matched = match_columns(synthetic, names, source, real, "synthetic")
    _find_differences(matched, real)
    said.note("synthetic", matched.notes)
    frame, unusable = matched.frame, {}
    sentences = {
        name: f"In the synthetic table, '{name}' {found.reason}."
        for name, found in matched.differences.items()
    }
    for name, found in matched.differences.items():
        if found.fatal:
            frame[name], unusable[name] = real[name][:0].reindex(frame.index), found.reason
        if name in names:
            said.warnings.append(f"{sentences[name]} {_NOT_COMPARED if found.fatal else _UNLIKE}")
    if len(unusable) == len(roles.columns):
        raise InputError(
            f"No column of the synthetic table can be compared with the training table's. It has "
            f"{listed(synthetic.kinds)}, and the training table has {listed(roles.columns)}.",
            *[text for name, text in sentences.items() if name in names][:5],
        )
    if absent := [name for name in real if name not in names]:
        said.notes.append(
            f"The synthetic table does not have {listed(absent, 30)}. Its quality is scored on the "
            "columns that it has."
        )
    for name in real:
        if real[name].dtype != "category" and real[name].count() and name not in unusable:
            frame[name], real[name] = _settled(name, frame[name], real[name], said)
    return real, frame, unusable


def _find_differences(matched: Matched, real: pd.DataFrame) -> None:
    """Add the columns that are unlike the real ones, but restore those that were only recoded."""
    frame, unread = matched.frame, set(matched.differences)
    for name in real:
        if name not in unread and (found := difference(frame[name], real[name])):
            matched.differences[name] = found
    sound = [name for name in real if name not in matched.differences]
    doubtful = [name for name in matched.differences if name not in unread]
    if not sound or not doubtful:
        return
    pairs = twins(frame[sound], real[sound])
    for name in doubtful:
        restored = recoded(frame[name], real[name], pairs)
        if restored and difference(restored[0], real[name]) is None:
            frame[name] = restored[0]
            matched.remark(name, [restored[1]])
            del matched.differences[name]


def _settled(
    name: str, values: pd.Series, real: pd.Series, said: Messages
) -> tuple[pd.Series, pd.Series]:
    """Members and non-members are rounded alike, so a rounded copy is found and none invented."""
    if found := numbers.rounding(values, real):
        coarsen, step = found
        values, real = (numbers.like(real, coarsen(as_numbers(own))) for own in (values, real))
        said.notes.append(
            f"The synthetic table has '{name}' rounded to {step}, so the real values are rounded "
            "likewise to be compared. Fidelity does not count what the rounding lost."
        )
    said.notes += out_of_range(name, values, real)
    # One absurd value would stretch the column's scale until all the others look equal.
    low, high = np.nanmin(as_numbers(real)), np.nanmax(as_numbers(real))
    reach = min(10 * (high - low), LARGEST_NUMBER / 10) or 1
    return numbers.like(real, as_numbers(values).clip(low - reach, high + reach)), real
