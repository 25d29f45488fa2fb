"""Matching another table's columns to the real ones: their names, categories and kinds."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leaklab.data.classes import YES, match_key
from leaklab.data.dataset import Dataset, ReadKind, as_categories, as_numbers
from leaklab.data.matching import numbers
from leaklab.data.matching.numbers import distance, known
from leaklab.data.reading.cells import NO_VALUE_MARKS
from leaklab.data.reading.kinds import retype
from leaklab.data.spec import DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError, raise_if_errors
from leaklab.utils.phrases import counted, listed, listing

_NUMBERED = re.compile(r"(column_?|V|X|_c)?\d+")
_SHORTEST_CUT = 8
"""A column name at least this long may have been cut short.

SAS transport files cut names to 8 letters, and Stata to 32.
"""
_NO = {"0", "no", "n", "false", "f", "negative", "nein", "non"}
_OTHER_UNITS = 3
"""Two columns have different units if their low, middle and top values differ by this factor."""
_NOUNS = {"numeric": "numbers", "date": "dates"}


def plain(text: str) -> str:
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

    found.update((name, name) for name in training.kinds if name in other.kinds)
    keys = {name: plain(name) for name in (*training.kinds, *other.kinds)}
    pair(lambda name, own: name.casefold() == own.casefold())
    pair(lambda name, own: keys[name] == keys[own] != "")
    pair(lambda name, own: keys[own] in (f"x{keys[name]}", f"v{keys[name]}"))  # From R and SPSS.
    pair(lambda name, own: len(own) >= _SHORTEST_CUT and keys[name].startswith(keys[own]))
    real, written = _data_columns(training), _data_columns(other)
    unnamed = _all_numbered(real) or _all_numbered(written)
    if unnamed and len(real) == len(written) and not found.keys() & set(real):
        found.update(zip(real, written, strict=True))
    if len(real) - len(found.keys() & set(real)) <= 20 and len(written) <= len(real) + 20:
        pair(lambda n, own: n in real and _same_values(training.frame[n], other.frame[own]))
    renamed = [f"'{own}' as '{name}'" for name, own in found.items() if own != name]
    note = f"Columns matched under other names: {listing(renamed, most=8)}."
    return found, [note] if renamed else []


def _data_columns(dataset: Dataset) -> list[str]:
    return [name for name in dataset.kinds if name not in dataset.indexes]


def _all_numbered(names: Iterable[str]) -> bool:
    return all(_NUMBERED.fullmatch(name) for name in names)


def _same_values(real: pd.Series, other: pd.Series) -> bool:
    """Whether two columns have similar distributions. Each needs at least 3 distinct values."""
    if min(real.nunique(), other.nunique()) < 3:
        return False
    shares = (as_categories(values).value_counts(normalize=True) for values in (real, other))
    both = pd.concat([s.set_axis(s.index.astype(object)) for s in shares], axis=1).fillna(0)
    return bool(both.min(axis=1).sum() >= 0.8)


def truth(text: str) -> bool | None:
    """True for yes, TRUE, 1.0 and the like, False for their opposites, and otherwise None."""
    key = match_key(text)
    return True if key in YES else False if key in _NO else None


def match_categories(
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
        adopt("Spellings matched to the training table's", by(_letters))
        adopt("Codes read as their labels", lambda own: codes.get(match_key(own)))
    # F may mean female, so match yes and no only if the real column holds both and little else.
    if {truth(name) for name in known[:3]} == {True, False}:
        adopt("Yes and no were written another way, and were matched", by(truth))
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


def _letters(text: str) -> str:
    """The text without spacing or punctuation, unless that carries meaning, as in <50K or A+."""
    signs = any(sign in text for sign in "<>+") or not any(map(str.isalpha, text))
    return "".join(text.split()).casefold() if signs else plain(text)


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


def out_of_range(name: str, values: pd.Series, real: pd.Series) -> list[str]:
    """Return a remark counting the values outside the real range, if any. It quotes no value."""
    own, truth = as_numbers(values), known(as_numbers(real))
    sides = {"below": int((own < truth.min()).sum()), "above": int((own > truth.max()).sum())}
    parts = [f"{side} it in {counted(rows, 'row')}" for side, rows in sides.items() if rows]
    remark = f"In the synthetic table, '{name}' is outside the real range: {', and '.join(parts)}."
    return [remark] if parts else []


def _in_categories(values: pd.Series, real: pd.Series, called: str) -> Difference | None:
    own, theirs = (
        np.bincount(v.cat.codes + 1, minlength=len(v.cat.categories) + 1)[1:]
        for v in (values, real)
    )
    unseen = int(own[~values.cat.categories.isin(real.cat.categories[theirs > 0])].sum())
    # Some unseen values are normal: about the share of real values that occur once (Good-Turing).
    excess = unseen / own.sum() - (theirs == 1).sum() / theirs.sum()
    if excess <= 0.05 and unseen < own.sum():
        return None
    reason = f"has values that no {called} row has, in {counted(unseen, 'row')} of {len(values):,}"
    return Difference(reason, fatal=bool(excess > 0.5 or unseen == own.sum()))


def _in_numbers(values: pd.Series, real: pd.Series, called: str) -> Difference | None:
    numbers, truth = known(as_numbers(values)), known(as_numbers(real))
    gap, noise = distance(numbers, truth), _noise(numbers) + _noise(truth)
    outside = ((numbers < truth.min()) | (numbers > truth.max())).mean()
    if gap > min(0.75 + noise, 0.99) and min(len(numbers), len(truth)) >= 5:
        return Difference(f"hardly overlaps with the {called} values", fatal=True)
    if real.dtype.kind != "M" and (factor := _factor(numbers[numbers != 0], truth[truth != 0])):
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


def _factor(numbers: Array, truth: Array) -> float | None:
    if min(len(numbers), len(truth)) < 20:
        return None
    ratios = np.quantile(np.abs(numbers), [0.1, 0.5, 1]) / np.quantile(np.abs(truth), [0.1, 0.5, 1])
    agree = (ratios > _OTHER_UNITS).all() or (ratios < 1 / _OTHER_UNITS).all()
    return float(ratios[1]) if agree else None


def _noise(values: pd.Series | Array) -> float:
    return float(1 / np.sqrt(max(len(values), 1)))


@dataclass
class Matched:
    """A table's columns under the training table's names, and what matching them found."""

    frame: pd.DataFrame
    differences: dict[str, Difference] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def remark(self, name: str, remarks: list[str]) -> None:
        for remark in dict.fromkeys(remarks):
            self.remarks[remark].append(name)

    @property
    def notes(self) -> list[str]:
        return [f"{remark}: {listed(names)}." for remark, names in self.remarks.items()]


def match_columns(
    other: Dataset, names: Mapping[str, str], training: Dataset, real: pd.DataFrame, part: str
) -> Matched:
    """Convert the `other` table to the column names, kinds and spellings of `real`.

    `names` maps each real column to its name in `other`. A column that `other` lacks is left empty.
    `part` ("holdout" or "synthetic") names the table in error messages.
    """
    raise_if_errors(in_table(part, other.questions(names[n] for n in real if n in names).values()))
    matched, columns = Matched(pd.DataFrame()), {}
    for name, column in real.items():
        columns[name] = column[:0].reindex(range(len(other.frame)))
        if name not in names:
            matched.differences[name] = Difference("is absent", fatal=True)
            continue
        try:
            if column.dtype == "category":
                codes = training.codes.get(name, {})
                columns[name], remarks = match_categories(other.frame[names[name]], column, codes)
            else:
                columns[name], remarks = _match_numbers(other, names[name], column)
            matched.remark(name, remarks)
        except InputError:
            reason = f"holds text, where the training table has {_NOUNS[training.kinds[name]]}"
            matched.differences[name] = Difference(reason, fatal=True)
    matched.frame = pd.DataFrame(columns)
    return matched


def _match_numbers(other: Dataset, own: str, real: pd.Series) -> tuple[pd.Series, list[str]]:
    values, wanted, remarks = other.frame[own], real.dtype.kind, []
    if values.dtype == "category":
        answers = [truth(name) for name in values.cat.categories[:10]]
        if answers and None not in answers and other.kinds[own] == "categorical" and wanted == "f":
            values = values.map(truth).astype(np.float64)
            remarks.append("True and false, or yes and no, read as 1 and 0")
        elif wanted == "M" and np.isnan(as_numbers(values)).all():
            values = _retyped(other, own, "date")
        else:
            values = _retyped(other, own, "numeric")
    found, known = as_numbers(values), as_numbers(real)
    if values.dtype.kind != wanted and values.count():
        found, remark = (numbers.as_days if wanted == "M" else numbers.as_ticks)(found, known)
        remarks.append(remark)
    if wanted == "f":
        for repair in (numbers.without_sentinel, numbers.restored_from_float32):
            found, more = repair(found, known)
            remarks += more
    return numbers.like(real, found), remarks


def _retyped(other: Dataset, own: str, kind: ReadKind) -> pd.Series:
    values = retype(other, {own: kind}, DataSpec(decimal="point")).frame[own]
    if values.dtype == "category":
        raise InputError(f"'{own}' can be read two ways.")
    return values
