"""Converting a synthetic table to the real table's codes and units, so that attacks can read it.

If a column looks unlike the real one, synthetic rows are paired with the real rows that they equal
in all the columns that do look alike. If the pairs reveal a rule, such as 0 for "east" or a
thousand times the real value, the rule is undone. Without such evidence nothing is guessed.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from leaklab.data.coding import LARGEST_NUMBER
from leaklab.data.dataset import Dataset, as_categories, as_numbers
from leaklab.data.matching import numbers
from leaklab.data.matching.columns import (
    Matched,
    Messages,
    difference,
    match_columns,
    out_of_range,
    renamed,
)
from leaklab.data.matching.numbers import known, like
from leaklab.data.roles import Roles
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import listed

_MIN_PAIRS = 20
_AGREEMENT = 0.9
_NOT_COMPARED = "It cannot be compared, so no score covers it."
_UNLIKE = "If saving the file caused that, the scores understate both its quality and its leaks."


def twins(written: pd.DataFrame, real: pd.DataFrame) -> tuple[Array, Array]:
    """The positions of the written rows that equal exactly one real row, and of those real rows."""
    own, theirs = (pd.util.hash_pandas_object(f, index=False).to_numpy() for f in (written, real))
    single = np.flatnonzero(~pd.Series(theirs).duplicated(keep=False))
    places = pd.Index(theirs[single]).get_indexer(own)
    return np.flatnonzero(places >= 0), single[places[places >= 0]]


def recoded(
    values: pd.Series, real: pd.Series, pairs: tuple[Array, Array]
) -> tuple[pd.Series, str] | None:
    """Undo a recoding or rescaling that the paired rows reveal.

    Returns the converted column and a remark, or None if the `pairs` show no such rule.
    """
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
    # Count the pairs that confirm the mapping. Skip each code's first pair, which only defines it,
    # and the commonest code, which would fit by chance.
    confirmed = (best["count"] - 1).iloc[1:].sum()
    sound = best["count"].sum() >= _AGREEMENT * len(pairs) and confirmed >= _MIN_PAIRS / 2
    if not sound or (best["code"] == best["meaning"]).all():
        return None
    decoded = renamed(values, dict(zip(best["code"], best["meaning"], strict=True)))
    return decoded, "Codes replaced by the real values that they stand for in copied rows"


def _rescaled(
    numbers: Array, rows: Array, real: pd.Series, truth: Array
) -> tuple[pd.Series, str] | None:
    own = numbers[rows]
    low, high = (np.quantile(side, [0.1, 0.9]) for side in (own, truth))
    if not np.ptp(low) or not np.ptp(high):
        low, high = np.array([own.min(), own.max()]), np.array([truth.min(), truth.max()])
    if not np.ptp(low) or not np.ptp(high):
        return None
    # Use a rough linear map to find the pairs that agree, then fit the exact one to those.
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
    remark = "Values converted back to the real scale, which was worked out from copied rows"
    return like(real, restored), remark


def _unshifted(values: pd.Series, members: pd.Series) -> pd.Series | None:
    """Recover the members' values from a column that is just those, shifted or scaled and rounded.

    Returns None if the column is anything else.
    """
    numbers = as_numbers(values)
    own, truth = np.sort(known(numbers)), np.sort(known(as_numbers(members)))
    distinct = np.unique(own)
    if len(own) != len(truth) or len(distinct) < 2 * _MIN_PAIRS:
        return None
    errors = np.abs(np.polynomial.Polynomial.fit(truth, own, 1)(truth) - own)
    step = min(np.diff(distinct).min(), 1)
    fits = errors.max() <= 0.6 * step + 1e-9 * np.ptp(own)
    # Evenly spaced values, such as one row a day, fit a line whoever they belong to.
    evenly_spaced = np.ptp(np.diff(truth)) <= 1e-9 * np.ptp(truth)
    if not fits or evenly_spaced or np.abs(own - truth).max() < step:
        return None
    restored = truth[np.searchsorted(own, numbers).clip(max=len(own) - 1)]
    return like(members, np.where(np.isnan(numbers), np.nan, restored))


class ComparableTables(NamedTuple):
    """The real rows and the synthetic ones, with the same columns, codes and units.

    real: the real rows, rounded in the same way as any rounded column of `released`.
    unusable: the reason for each column that is absent or cannot be compared. It is left empty.
    changed: the released columns that are rounded, recoded, rescaled or unusable throughout.
    """

    real: pd.DataFrame
    released: pd.DataFrame
    unusable: dict[str, str]
    changed: list[str]


def compare(
    synthetic: Dataset,
    names: Mapping[str, str],
    source: Dataset,
    size: int,
    roles: Roles,
    messages: Messages,
) -> ComparableTables:
    """Match the release to `source`, which holds the `size` training rows and the holdout's."""
    real = source.frame[roles.columns].reset_index(drop=True)
    matched = match_columns(synthetic, names, source, real, "synthetic")
    changed = _restore(matched, real, size)
    messages.note("synthetic", matched.notes)
    frame, unusable = matched.frame, {}
    sentences = {
        name: f"In the synthetic table, '{name}' {found.reason}."
        for name, found in matched.differences.items()
    }
    for name, found in matched.differences.items():
        if found.fatal:
            frame[name], unusable[name] = real[name][:0].reindex(frame.index), found.reason
        if name in names:
            messages.warnings.append(
                f"{sentences[name]} {_NOT_COMPARED if found.fatal else _UNLIKE}"
            )
    if len(unusable) == len(roles.columns):
        raise InputError(
            f"No column of the synthetic table can be compared with the training table's. It has "
            f"{listed(synthetic.kinds)}, and the training table has {listed(roles.columns)}.",
            *[text for name, text in sentences.items() if name in names][:5],
        )
    if absent := [name for name in real if name not in names]:
        messages.notes.append(
            f"The synthetic table does not have {listed(absent, 30)}. Its quality is scored on the "
            "columns that it has."
        )
    for name in real:
        if real[name].dtype != "category" and real[name].count() and name not in unusable:
            if _round_alike(name, frame, real, messages):
                changed.add(name)
            messages.notes += out_of_range(name, frame[name], real[name])
            if name not in roles.groupings:
                _shrink(name, frame, real, messages)
            frame[name] = _clipped(frame[name], real[name])
    changed |= unusable.keys() & names.keys()
    return ComparableTables(real, frame, unusable, [name for name in real if name in changed])


def _restore(matched: Matched, real: pd.DataFrame, size: int) -> set[str]:
    """Undo provable recodings in `matched`, and return those columns. Record other differences."""
    frame, unread, restored = matched.frame, set(matched.differences), set()
    for name in (name for name in real if name not in unread):
        numeric = real[name].dtype != "category"
        if numeric and (own := _unshifted(frame[name], real[name][:size])) is not None:
            frame[name] = own
            restored.add(name)
            matched.remark(name, ["Values recognised as shifted or scaled training values"])
        elif found := difference(frame[name], real[name]):
            matched.differences[name] = found
    sound = [name for name in real if name not in matched.differences]
    doubtful = [name for name in matched.differences if name not in unread]
    if sound and doubtful:
        pairs = twins(frame[sound], real[sound])
        for name in doubtful:
            decoded = recoded(frame[name], real[name], pairs)
            if decoded and difference(decoded[0], real[name]) is None:
                frame[name] = decoded[0]
                restored.add(name)
                matched.remark(name, [decoded[1]])
                del matched.differences[name]
    return restored


def _round_alike(name: str, released: pd.DataFrame, real: pd.DataFrame, messages: Messages) -> bool:
    """If a synthetic column is rounded, round the real one too, so that copies can be found.

    Changes both frames in place, and returns whether the column was rounded.
    """
    if found := numbers.rounding(released[name], real[name]):
        coarsen, step = found
        for frame in (released, real):
            frame[name] = like(real[name], coarsen(as_numbers(frame[name])))
        messages.notes.append(
            f"The synthetic table has '{name}' rounded to {step}, so the real values are rounded "
            "likewise to be compared. Fidelity does not count what the rounding lost."
        )
    return found is not None


def _shrink(name: str, released: pd.DataFrame, real: pd.DataFrame, messages: Messages) -> None:
    """Scale down a column too large for the models, in both frames. This changes no score."""
    if np.nanmax(np.abs(as_numbers(real[name]))) > LARGEST_NUMBER:
        unit = 10.0 ** (np.log10(real[name].abs().max()) // 10 * 10)
        for frame in (released, real):
            frame[name] = frame[name] / unit
        messages.notes.append(
            f"'{name}' is compared, and its ranges are shown, in units of {unit:g}."
        )


def _clipped(values: pd.Series, real: pd.Series) -> pd.Series:
    """Clip values that lie more than ten times the real range outside that range.

    One absurd value then cannot set the column's scale.
    """
    low, high = np.nanmin(as_numbers(real)), np.nanmax(as_numbers(real))
    reach = min(10 * (high - low), LARGEST_NUMBER / 10) or 1
    return like(real, as_numbers(values).clip(low - reach, high + reach))
