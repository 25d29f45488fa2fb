"""Matching another table's columns to the real ones: their names, categories and units."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leaklab.data.classes import YES, match_key
from leaklab.data.column_format import numbers_as_dates
from leaklab.data.dataset import (
    DAY,
    Dataset,
    ReadKind,
    as_categories,
    as_dates,
    as_numbers,
    without_nan,
)
from leaklab.data.reading.cells import NO_VALUE_MARKS
from leaklab.data.reading.kinds import retype
from leaklab.data.spec import DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted, listing, raise_if_errors

_NUMBERED = re.compile(r"(column_?|V|X|_c)?(\d+)")
_SHORTEST_CUT = 8
"""A column name at least this long may have been cut short.

SAS transport files cut names to 8 letters, and Stata to 32.
"""
_NO = {"0", "no", "n", "false", "f", "negative", "nein", "non"}
_OTHER_UNITS = 3
"""Two columns have different units if their low, middle and top values differ by this factor."""
_NOUNS = {"numeric": "numbers", "date": "dates"}
_EPOCHS = {
    "days since 1970, as R counts them": (0, 1),
    "a spreadsheet's days": (-25_569, 1),
    "days since 1904": (-24_107, 1),
    "days since 1960, as SAS and Stata count them": (-3_653, 1),
    "days since the year 1": (-719_163, 1),
    "MATLAB's days": (-719_529, 1),
    "Julian days": (-2_440_587.5, 1),
    "seconds since 1970": (0, DAY),
    "milliseconds since 1970": (0, DAY * 1e3),
    "microseconds since 1970": (0, DAY * 1e6),
    "nanoseconds since 1970": (0, DAY * 1e9),
    "seconds since 1960, as SAS counts them": (-3_653, DAY),
    "milliseconds since 1960, as Stata counts them": (-3_653, DAY * 1e3),
    "seconds since 1582, as SPSS counts them": (-141_428, DAY),
}
"""Conventions for storing dates as numbers: the epoch (in days since 1970) and units per day."""
_COMPACT = "dates such as 20240131"
_LAST_DAY = 2_900_000
_SAMPLE = 20_000
_FEW_MATCHES = 5
"""So few chance matches in a column move no score, whereas one missed match can hide a copy."""


@dataclass(frozen=True, eq=False)
class ReadTables:
    """An audit's tables as they were read, before their values are matched.

    real: the training rows, of which there are `training_size`, and then the holdout's.
    names: the synthetic table's name for each real column that it has.
    """

    real: Dataset
    training_size: int
    synthetic: Dataset
    names: Mapping[str, str]

    def released(self, name: str) -> pd.Series:
        """The synthetic values of the real column `name`."""
        return self.synthetic.frame[self.names[name]]


def plain_text(text: str) -> str:
    """The text's letters and digits in lower case, without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))).casefold()


def match_names(training: Dataset, other: Dataset) -> tuple[dict[str, str], list[str]]:
    """Map each training column to its name in the `other` table, with a note on renamings."""
    found: dict[str, str] = {}

    def pair(same: Callable[[str, str], bool]) -> None:
        """Match the remaining columns for which `same` holds, where the match is one to one."""
        free = [own for own in other.kinds if own not in found.values()]
        pairs = [(n, own) for n in training.kinds if n not in found for own in free if same(n, own)]
        names, owns = Counter(n for n, _ in pairs), Counter(own for _, own in pairs)
        found.update((n, own) for n, own in pairs if names[n] == owns[own] == 1)

    real, written = _data_columns(training), _data_columns(other)
    numbers = _column_numbers(real), _column_numbers(written)
    if sorted(numbers) == [[*range(first, first + len(real))] for first in (0, 1)]:
        # One table counts its columns from 0 and the other from 1, so equal names mislead.
        found.update(zip(real, written, strict=True))
    else:
        found.update((name, name) for name in training.kinds if name in other.kinds)
    keys = {name: plain_text(name) for name in (*training.kinds, *other.kinds)}
    pair(lambda name, own: name.casefold() == own.casefold())
    pair(lambda name, own: keys[name] == keys[own] != "")
    pair(lambda name, own: keys[own] in (f"x{keys[name]}", f"v{keys[name]}"))  # From R and SPSS.
    pair(lambda name, own: len(own) >= _SHORTEST_CUT and keys[name].startswith(keys[own]))
    if any(numbers) and len(real) == len(written) and not found.keys() & set(real):
        found.update(zip(real, written, strict=True))
    if len(real) - len(found.keys() & set(real)) <= 20 and len(written) <= len(real) + 20:
        pair(lambda n, own: n in real and _same_values(training.frame[n], other.frame[own]))
    renamed = [f"'{own}' as '{name}'" for name, own in found.items() if own != name]
    note = f"Columns matched under other names: {listing(renamed, most=8)}."
    return found, [note] if renamed else []


def _data_columns(dataset: Dataset) -> list[str]:
    return [name for name in dataset.kinds if name not in dataset.indexes]


def _column_numbers(names: Iterable[str]) -> list[int]:
    """The numbers in names such as V1, V2, ... Empty unless every name is of that form."""
    matches = [_NUMBERED.fullmatch(name) for name in names]
    return [int(match[2]) for match in matches if match] if all(matches) else []


def _same_values(real: pd.Series, other: pd.Series) -> bool:
    """Whether two columns have similar distributions. Each needs at least 3 distinct values."""
    if min(real.nunique(), other.nunique()) < 3:
        return False
    shares = (as_categories(values).value_counts(normalize=True) for values in (real, other))
    both = pd.concat([s.set_axis(s.index.astype(object)) for s in shares], axis=1).fillna(0)
    return bool(both.min(axis=1).sum() >= 0.8)


def _as_bool(text: str) -> bool | None:
    """True for yes, TRUE, 1.0 and the like, False for their opposites, and otherwise None."""
    key = match_key(text)
    return True if key in YES else False if key in _NO else None


def _match_categories(
    values: pd.Series, real: pd.Series, codes: Mapping[str, str]
) -> tuple[pd.Series, list[str]]:
    """Respell categories as the `real` column does. Returns the values and remarks on the changes.

    `codes` are the meanings of the real column's codes, where its file gave them.
    """
    values, known = as_categories(values), list(real.cat.categories)
    if list(values.cat.categories) == known:
        return values.reset_index(drop=True), []
    names: dict[str, str | None] = {own: own for own in values.cat.categories.intersection(known)}
    remarks = []

    def adopt(remark: str, meaning: Callable[[str], str | None]) -> None:
        found = {own: meaning(own) for own in values.cat.categories if own not in names}
        if found := {own: name for own, name in found.items() if name is not None}:
            names.update(found)
            remarks.append(remark)

    def by(key: Callable[[str], object]) -> Callable[[str], str | None]:
        uses = Counter(map(key, known))
        spellings = {key(name): name for name in known if uses[key(name)] == 1}
        return lambda own: spellings.get(key(own))

    if len(names) < len(values.cat.categories):
        adopt("Spellings matched to the training table's", by(match_key))
        adopt("Spellings matched to the training table's", by(_loose_key))
        adopt("Codes read as their labels", lambda own: codes.get(match_key(own)))
    # F may mean female, so match yes and no only if the real column holds both and little else.
    if {_as_bool(name) for name in known[:3]} == {True, False}:
        adopt("Yes and no were written another way, and were matched", by(_as_bool))
    if real.hasnans and not values.hasnans:
        marks = [c for c in values.cat.categories if c not in names and c.lower() in NO_VALUE_MARKS]
        names |= dict.fromkeys(marks)
        remarks += [f"'{mark}' read as missing" for mark in marks]
    return renamed(values, names), remarks


def renamed(values: pd.Series, names: Mapping[str, str | None]) -> pd.Series:
    """The values with their categories renamed. Names may merge, and None means missing."""
    new = pd.Index([names.get(own, own) for own in values.cat.categories], dtype=object)
    places, distinct = pd.factorize(new)
    return pd.Series(pd.Categorical.from_codes(np.append(places, -1)[values.cat.codes], distinct))


def _loose_key(text: str) -> str:
    """The text without spacing or punctuation, unless that carries meaning, as in <50K or A+."""
    signs = any(sign in text for sign in "<>+") or not any(map(str.isalpha, text))
    return "".join(text.split()).casefold() if signs else plain_text(text)


def in_table(part: str, sentences: Iterable[str]) -> list[str]:
    return [f"In the {part} table: {sentence}" for sentence in sentences]


@dataclass(frozen=True)
class Difference:
    """How a column differs from the real one. It is `fatal` if comparing them means little.

    `reason` ends a sentence that starts with the column's name.
    """

    reason: str
    fatal: bool


def difference(values: pd.Series, real: pd.Series, called: str = "real") -> Difference | None:
    """Describe how a column differs from the `real` one, quoting no value. None if alike."""
    gaps, real_gaps = values.isna().mean(), real.isna().mean()
    if gaps == 1 and (1 - real_gaps) * len(values) >= 5:
        return Difference("is empty", fatal=True)
    if gaps == 1 or real_gaps == 1:
        return None
    found = (_in_categories if real.dtype == "category" else _in_numbers)(values, real, called)
    if gaps - real_gaps > 0.1 + _noise(values) and not (found and found.fatal):
        reason = f"is missing in {gaps:.0%} of rows, against {real_gaps:.0%} of the {called} ones"
        return Difference(reason, fatal=gaps - real_gaps > 0.5)
    return found


def _in_categories(values: pd.Series, real: pd.Series, called: str) -> Difference | None:
    own, theirs = (column.value_counts(sort=False) for column in (values, real))
    unseen = int(own[~values.cat.categories.isin(real.cat.categories[theirs > 0])].sum())
    # Some unseen values are normal: about the share of real values that occur once (Good-Turing).
    excess = unseen / own.sum() - (theirs == 1).sum() / theirs.sum()
    if excess <= 0.05 and unseen < own.sum():
        return None
    reason = f"has values that no {called} row has, in {counted(unseen, 'row')} of {len(values):,}"
    return Difference(reason, fatal=bool(excess > 0.5 or unseen == own.sum()))


def _in_numbers(values: pd.Series, real: pd.Series, called: str) -> Difference | None:
    numbers, truth = without_nan(as_numbers(values)), without_nan(as_numbers(real))
    gap, noise = ks_distance(numbers, truth), _noise(numbers) + _noise(truth)
    outside = ((numbers < truth.min()) | (numbers > truth.max())).mean()
    if gap > min(0.75 + noise, 0.99) and min(len(numbers), len(truth)) >= 5:
        return Difference(f"hardly overlaps with the {called} values", fatal=True)
    if real.dtype.kind != "M" and (
        factor := _unit_factor(numbers[numbers != 0], truth[truth != 0])
    ):
        size = f"{factor:,.0f} times as large" if factor > 1 else f"1/{1 / factor:,.0f} as large"
        return Difference(f"has values about {size} as the {called} ones", fatal=True)
    if len(numbers) >= 20 and np.ptp(numbers) == 0 and (truth == numbers[0]).mean() < 0.5:
        return Difference("has one value only", fatal=True)
    if outside > 0.2 + noise:
        reason = f"is outside the {called} range in {outside:.0%} of the rows"
        return Difference(reason, fatal=outside > 0.5)
    if gap > 0.3 + noise:
        return Difference(f"is distributed quite unlike the {called} one", fatal=False)
    return None


def _unit_factor(numbers: Array, truth: Array) -> float | None:
    """How many times larger than the real ones the numbers are, if they are in other units."""
    if min(len(numbers), len(truth)) < 20:
        return None
    ratios = np.quantile(np.abs(numbers), [0.1, 0.5, 1]) / np.quantile(np.abs(truth), [0.1, 0.5, 1])
    agree = (ratios > _OTHER_UNITS).all() or (ratios < 1 / _OTHER_UNITS).all()
    return float(ratios[1]) if agree else None


def ks_distance(one: Array, other: Array) -> float:
    """The Kolmogorov-Smirnov distance between two samples, from 0 to 1."""
    # Not `scipy.stats.ks_2samp`: importing it takes longer than matching a small audit's tables.
    one, other = np.sort(without_nan(one)), np.sort(without_nan(other))
    if not len(one) or not len(other):
        return 1.0
    points = np.concatenate([one, other])
    below = [np.searchsorted(side, points, side="right") / len(side) for side in (one, other)]
    return float(np.abs(below[0] - below[1]).max())


def _noise(values: pd.Series | Array) -> float:
    """About how far a share of this many values can be off by chance."""
    return float(1 / np.sqrt(max(len(values), 1)))


@dataclass
class Matched:
    """A table's columns under the training table's names, and what matching them found.

    `remarks` are pairs of a column and what was done to it.
    """

    frame: pd.DataFrame
    differences: dict[str, Difference]
    remarks: list[tuple[str, str]]


def match_columns(
    other: Dataset, names: Mapping[str, str], training: Dataset, real: pd.DataFrame, part: str
) -> Matched:
    """Convert the `other` table to the column names, kinds and spellings of `real`.

    `names` maps each real column to its name in `other`. A column that `other` lacks is left empty.
    `part` ("holdout" or "synthetic") names the table in error messages.
    """
    raise_if_errors(in_table(part, other.questions(names[n] for n in real if n in names).values()))
    columns, differences, remarks = {}, {}, []
    for name, column in real.items():
        columns[name] = blank_like(column, len(other.frame))
        if name not in names:
            differences[name] = Difference("is absent", fatal=True)
            continue
        try:
            if column.dtype == "category":
                codes = training.codes.get(name, {})
                columns[name], done = _match_categories(other.frame[names[name]], column, codes)
            else:
                columns[name], done = _match_numbers(other, names[name], column)
            remarks += [(name, remark) for remark in done]
        except InputError:
            reason = f"holds text, where the training table has {_NOUNS[training.kinds[name]]}"
            differences[name] = Difference(reason, fatal=True)
    return Matched(pd.DataFrame(columns), differences, remarks)


def blank_like(real: pd.Series, rows: int) -> pd.Series:
    """A column of missing values with the `real` column's type."""
    return real[:0].reindex(range(rows))


def _match_numbers(other: Dataset, own: str, real: pd.Series) -> tuple[pd.Series, list[str]]:
    """Convert a column to numbers or dates like the `real` ones. Returns it, and remarks."""
    values, dates, remarks = other.frame[own], real.dtype.kind == "M", []
    if values.dtype == "category":
        answers = [_as_bool(name) for name in values.cat.categories[:10]]
        if answers and None not in answers and other.kinds[own] == "categorical" and not dates:
            values = values.map(_as_bool).astype(np.float64)
            remarks.append("True and false, or yes and no, read as 1 and 0")
        else:
            kind: ReadKind = "date" if dates and np.isnan(as_numbers(values)).all() else "numeric"
            values = retype(other, {own: kind}, DataSpec(decimal="point")).frame[own]
            if values.dtype == "category":
                raise InputError(f"'{own}' can be read two ways.")
    numbers, truth = as_numbers(values), as_numbers(real)
    if values.dtype.kind != real.dtype.kind and values.count():
        numbers, remark = (_numbers_to_days if dates else _days_to_numbers)(numbers, truth)
        remarks.append(remark)
    for repair in () if dates else (_without_sentinel, _restored_from_float32):
        numbers, more = repair(numbers, truth)
        remarks += more
    return column_like(real, numbers), remarks


def _numbers_to_days(numbers: Array, real: Array) -> tuple[Array, str]:
    """Convert numbers to days since 1970, by the convention that best fits the `real` dates.

    Returns the days, and a remark that names the convention.
    """
    days = {name: start + numbers / per_day for name, (start, per_day) in _EPOCHS.items()}
    days[_COMPACT] = np.where(numbers >= 1e7, numbers_as_dates(numbers) / DAY, np.nan)
    best = min(days, key=lambda name: _misfit(days[name], real))
    return np.where(np.abs(days[best]) < _LAST_DAY, days[best], np.nan), f"Numbers read as {best}"


def _days_to_numbers(days: Array, real: Array) -> tuple[Array, str]:
    """Convert days since 1970 to numbers, by the convention that best fits the `real` numbers.

    Returns the numbers, and a remark that names the convention.
    """
    numbers = {name: (days - start) * per_day for name, (start, per_day) in _EPOCHS.items()}
    dates = as_dates(days * DAY).dt
    numbers[_COMPACT] = (dates.year * 10_000 + dates.month * 100 + dates.day).to_numpy(np.float64)
    best = min(numbers, key=lambda name: _misfit(numbers[name], real))
    return numbers[best], f"Dates read as {best}"


def column_like(real: pd.Series, numbers: Array) -> pd.Series:
    """The numbers as a column: as dates (from days since 1970) if the `real` one holds dates."""
    return as_dates(np.round(numbers * DAY)) if real.dtype.kind == "M" else pd.Series(numbers)


def _without_sentinel(numbers: Array, real: Array) -> tuple[Array, list[str]]:
    """Replace a missing-value code such as -999 with NaN. Returns the numbers and any remark.

    A number counts as such a code if it is common and lies outside the real range.
    """
    missing = np.isnan(real).mean()
    if not 0 < missing < 1 or np.isnan(numbers).any():
        return numbers, []
    outside = numbers[(numbers < np.nanmin(real)) | (numbers > np.nanmax(real))]
    values, counts = np.unique(outside, return_counts=True)
    if not len(values) or counts.max() < max(3, missing / 2 * len(numbers), 0.9 * len(outside)):
        return numbers, []
    sentinel = values[counts.argmax()]
    return np.where(numbers == sentinel, np.nan, numbers), [f"{sentinel:g} read as missing"]


def _restored_from_float32(numbers: Array, real: Array) -> tuple[Array, list[str]]:
    """Undo float32 rounding: replace each number by the real one that it equals in float32.

    Returns the numbers, and a remark if any changed.
    """
    values = np.unique(without_nan(real))
    if not len(values):
        return numbers, []

    def near(own: Array) -> tuple[Array, Array]:
        above = np.searchsorted(values, own).clip(max=len(values) - 1)
        lower, upper = values[(above - 1).clip(min=0)], values[above]
        nearest = np.where(own - lower < upper - own, lower, upper)
        return nearest, (as_float32(nearest) == as_float32(own)) & (nearest != own)

    nearest, same = near(numbers)
    # For large numbers float32 is so coarse that unrelated values match. Estimate how often by
    # shifting the numbers slightly and counting the matches.
    by_chance = max(near(numbers * (1 + shift))[1].sum() for shift in (-3e-7, 3e-7))
    fine = np.abs(nearest) * 2.0**-23 < np.diff(values).min(initial=np.inf)
    # Writing a float as text and reading it back can change its last bits.
    last_bits = np.abs(nearest - numbers) < np.minimum(1e-12 * np.abs(nearest), 1e-6)
    same &= fine | last_bits | (by_chance < _FEW_MATCHES or same.sum() > 3 * by_chance)
    remarks = ["Numbers that differ from real ones only by rounding to 32 bits count as equal"]
    return np.where(same, nearest, numbers), remarks if same.any() else []


def as_float32(numbers: Array) -> Array:
    """The numbers rounded to single precision."""
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(np.float64)


def _misfit(numbers: Array, real: Array) -> float:
    return ks_distance(numbers[:_SAMPLE], real[:_SAMPLE]) + float(np.isnan(numbers).mean())
