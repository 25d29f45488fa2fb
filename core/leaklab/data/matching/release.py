"""Converting a synthetic table to the real table's codes and units, so that attacks can read it.

If a column looks unlike the real one, synthetic rows are paired with the real rows that they equal
in all the columns that do look alike. If the pairs reveal a rule, such as 0 for "east" or a
thousand times the real value, the rule is undone. Without such evidence nothing is guessed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from leaklab.data.coding import LARGEST_NUMBER
from leaklab.data.dataset import as_categories, as_numbers, without_nan
from leaklab.data.matching.columns import (
    Difference,
    Matched,
    ReadTables,
    blank_like,
    column_like,
    difference,
    in_table,
    ks_distance,
    match_columns,
    renamed,
)
from leaklab.data.matching.rounding import Rounding, detect_rounding, one_sided_rounding
from leaklab.data.reading.kinds import group_remarks
from leaklab.data.roles import Roles
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted, listed

_MIN_PAIRS = 20
_MAX_CODES = 40
_AGREEMENT = 0.9
_MAX_UNREAD = 10
"""Up to this many unreadable texts in a column are taken for codes such as "refused" or "90+"."""
_NOT_COMPARED = "It cannot be compared, so no score covers it."
_UNLIKE = "If saving the file caused that, the scores understate both its quality and its leaks."


@dataclass
class Messages:
    """The notes and warnings of a `Table`, gathered while it is made."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    critical_warnings: list[str] = field(default_factory=list)

    def note(self, part: str, notes: Iterable[str]) -> None:
        self.notes += in_table(part, notes)

    def warn_critically(self, warning: str) -> None:
        """Add a critical warning, which means that a finding of no leak cannot be trusted."""
        self.warnings.append(warning)
        self.critical_warnings.append(warning)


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


def align_release(tables: ReadTables, roles: Roles, messages: Messages) -> ComparableTables:
    """Convert the release to the real columns that have roles, and say in `messages` what was done.

    Raises:
        InputError: No column can be compared.
    """
    real, names = tables.real.frame[roles.columns].reset_index(drop=True), tables.names
    matched = match_columns(tables.synthetic, names, tables.real, real, "synthetic")
    changed = _restore(matched, real, tables.training_size)
    messages.note("synthetic", group_remarks(matched.remarks))
    released, unusable, sentences = matched.frame, {}, []
    for name, found in matched.differences.items():
        if found.fatal:
            released[name], unusable[name] = blank_like(real[name], len(released)), found.reason
        if name in names:
            sentences.append(f"In the synthetic table, '{name}' {found.reason}.")
            messages.warnings.append(f"{sentences[-1]} {_NOT_COMPARED if found.fatal else _UNLIKE}")
    for name in (name for name in real if name not in unusable):
        if (lost := _count_unreadable(tables, name, released[name])) > _MAX_UNREAD:
            messages.warn_critically(
                f"In the synthetic table, '{name}' has {lost:,} different values that cannot be "
                "read as numbers or dates, so no attack looked at them. Write them like the rest, "
                "or remove them."
            )
    if len(unusable) == len(roles.columns):
        raise InputError(
            f"No column of the synthetic table can be compared with the training table's. It has "
            f"{listed(tables.synthetic.kinds)}, and the training table has "
            f"{listed(roles.columns)}.",
            *sentences[:5],
        )
    if absent := [name for name in real if name not in names]:
        messages.notes.append(
            f"The synthetic table does not have {listed(absent, 30)}. Its quality is scored on the "
            "columns that it has."
        )
    for name in real:
        if real[name].dtype == "category" or not real[name].count() or name in unusable:
            continue
        if rounding := detect_rounding(released[name], real[name]):
            _round_both(name, released, real, rounding[0])
            changed.add(name)
            messages.notes.append(
                f"The synthetic table has '{name}' rounded to {rounding[1]}, so the real values "
                "are rounded likewise to be compared. Fidelity does not count what the rounding "
                "lost."
            )
        if rounding := one_sided_rounding(real[name], tables.training_size):
            _round_both(name, released, real, rounding[0])
            changed.add(name)
            messages.warn_critically(
                f"Only one of the real tables has '{name}' rounded to {rounding[1]}, so all three "
                "are rounded to be compared, which can hide a leak. Save both real tables alike."
            )
        messages.notes += _fit_range(name, released, real, can_rescale=name not in roles.groupings)
    changed |= unusable.keys() & names.keys()
    return ComparableTables(real, released, unusable, [name for name in real if name in changed])


def _count_unreadable(tables: ReadTables, name: str, matched: pd.Series) -> int:
    """The number of distinct released values that became missing, on reading or on matching."""
    lost_in_matching = tables.released(name)[matched.isna().to_numpy()].nunique()
    return lost_in_matching + len(tables.synthetic.unread.get(tables.names[name], ()))


def _round_both(name: str, released: pd.DataFrame, real: pd.DataFrame, coarsen: Rounding) -> None:
    for frame in (released, real):
        frame[name] = column_like(real[name], coarsen(as_numbers(frame[name])))


def _fit_range(
    name: str, released: pd.DataFrame, real: pd.DataFrame, can_rescale: bool
) -> list[str]:
    """Bring a numeric column into a range that models can use, in place. Returns notes.

    A column of huge numbers is scaled down in both frames, which changes no score. Released values
    are then clipped at ten times the real range, so that one absurd value cannot set the scale.
    """
    own, truth, notes = as_numbers(released[name]), without_nan(as_numbers(real[name])), []
    sides = {"below": int((own < truth.min()).sum()), "above": int((own > truth.max()).sum())}
    if parts := [f"{side} it in {counted(rows, 'row')}" for side, rows in sides.items() if rows]:
        notes.append(
            f"In the synthetic table, '{name}' is outside the real range: {', and '.join(parts)}."
        )
    if can_rescale and (largest := np.abs(truth).max()) > LARGEST_NUMBER:
        unit = 10.0 ** (np.log10(largest) // 10 * 10)
        own, truth, real[name] = own / unit, truth / unit, real[name] / unit
        notes.append(f"'{name}' is compared, and its ranges are shown, in units of {unit:g}.")
    reach = min(10 * np.ptp(truth), LARGEST_NUMBER / 10) or 1
    released[name] = column_like(real[name], own.clip(truth.min() - reach, truth.max() + reach))
    return notes


def _restore(matched: Matched, real: pd.DataFrame, size: int) -> set[str]:
    """Undo provable recodings in `matched`, and return those columns. Record other differences."""
    frame, unread, restored = matched.frame, set(matched.differences), {}
    for name in (name for name in real if name not in unread):
        numeric = real[name].dtype != "category"
        if numeric and (own := _undo_shift(frame[name], real[name][:size])) is not None:
            frame[name] = own
            restored[name] = "Values recognised as shifted or scaled training values"
            continue
        found = difference(frame[name], real[name])
        if not (found and found.fatal) and (own := _as_ranks(frame[name], real[name])) is not None:
            written, ranked, truth = map(as_numbers, (frame[name], own, real[name]))
            if ks_distance(written, truth) > max(0.1, 2 * ks_distance(ranked, truth)):
                frame[name], found = own, None
                matched.remarks.append((name, "Codes read as the ranks of the real values"))
            elif np.isin(without_nan(written), truth).mean() < 0.95:
                found = Difference("seems to hold codes in place of the real values", fatal=True)
        if found:
            matched.differences[name] = found
    alike = [name for name in real if name not in matched.differences]
    unlike = [name for name in matched.differences if name not in unread]
    if alike and unlike:
        pairs = _equal_rows(frame[alike], real[alike])
        for name in unlike:
            undone = _undo_recoding(frame[name], real[name], pairs)
            if undone and difference(undone[0], real[name]) is None:
                frame[name], restored[name] = undone
                del matched.differences[name]
    matched.remarks += restored.items()
    return set(restored)


def _equal_rows(written: pd.DataFrame, real: pd.DataFrame) -> tuple[Array, Array]:
    """The positions of the written rows that equal exactly one real row, and of those real rows."""
    own, theirs = (pd.util.hash_pandas_object(f, index=False).to_numpy() for f in (written, real))
    single = np.flatnonzero(~pd.Series(theirs).duplicated(keep=False))
    places = pd.Index(theirs[single]).get_indexer(own)
    return np.flatnonzero(places >= 0), single[places[places >= 0]]


def _undo_recoding(
    values: pd.Series, real: pd.Series, pairs: tuple[Array, Array]
) -> tuple[pd.Series, str] | None:
    """Undo a recoding or rescaling that the paired rows reveal.

    Returns the converted column and a remark, or None if the `pairs` show no such rule.
    """
    both = values.notna().to_numpy()[pairs[0]] & real.notna().to_numpy()[pairs[1]]
    rows, real_rows = pairs[0][both], pairs[1][both]
    if len(np.unique(real_rows)) < _MIN_PAIRS:
        return None
    if real.dtype == "category":
        return _undo_codes(as_categories(values), rows, real.iloc[real_rows])
    return _undo_scale(as_numbers(values), rows, real, as_numbers(real)[real_rows])


def _undo_codes(values: pd.Series, rows: Array, truth: pd.Series) -> tuple[pd.Series, str] | None:
    """Give each code the real value (`truth`) that it stands for in the paired `rows`."""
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


def _undo_scale(
    numbers: Array, rows: Array, real: pd.Series, truth: Array
) -> tuple[pd.Series, str] | None:
    """Apply the linear map that takes the numbers in the paired `rows` to the real `truth`."""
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
    restored, values = line(numbers), np.unique(without_nan(as_numbers(real)))
    nearest = values[np.searchsorted((values[1:] + values[:-1]) / 2, restored)]
    restored = np.where(np.abs(nearest - restored) <= tolerance, nearest, restored)
    remark = "Values converted back to the real scale, which was worked out from copied rows"
    return column_like(real, restored), remark


def _undo_shift(values: pd.Series, members: pd.Series) -> pd.Series | None:
    """Recover the members' values from a column that is just those, shifted or scaled and rounded.

    Returns None if the column is anything else.
    """
    numbers = as_numbers(values)
    own, truth = np.sort(without_nan(numbers)), np.sort(without_nan(as_numbers(members)))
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
    return column_like(members, np.where(np.isnan(numbers), np.nan, restored))


def _as_ranks(values: pd.Series, real: pd.Series) -> pd.Series | None:
    """Read codes as the ranks of a few real numbers, as when answers 1 to 5 are written as 0 to 4.

    Most such codes are real values too, so the column does not look unlike the real one. Returns
    None if the values cannot be ranks, or if all of them are within the real range.
    """
    numbers = as_numbers(values)
    known, places = np.unique(as_numbers(real), return_index=True)
    known, codes = without_nan(known), without_nan(numbers)
    if not 0 < len(known) <= _MAX_CODES or len(codes) < values.count():
        return None
    if ((known[0] <= codes) & (codes <= known[-1])).all():
        return None
    for first in (0, 1):
        if np.isin(codes - first, np.arange(len(known))).all():
            rows = np.append(places, -1)[np.nan_to_num(numbers - first, nan=-1).astype(int)]
            return real.reindex(rows).reset_index(drop=True)
    return None
