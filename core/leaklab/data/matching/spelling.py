"""Matching another table's column names and categories to the real table's spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from leaklab.data.classes import YES, match_key
from leaklab.data.dataset import Dataset, as_categories
from leaklab.data.reading.cells import NO_VALUE_MARKS
from leaklab.utils.phrases import listing

_NUMBERED = re.compile(r"(column_?|V|X|_c)?\d+")
_SHORTEST_CUT = 8
"""SAS transport files cut names to 8 letters, and Stata to 32."""


def plain(text: str) -> str:
    """Its letters and digits in lower case, without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))).casefold()


def match_names(training: Dataset, other: Dataset) -> tuple[dict[str, str], list[str]]:
    """The other table's name for each training column that it has, and a note on those changed."""
    found: dict[str, str] = {}

    def pair(same: Callable[[str, str], bool]) -> None:
        """Add the pairs in which neither column has a second candidate."""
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
    """Whether two columns hold much the same values, about as often. Any two flags might."""
    if min(real.nunique(), other.nunique()) < 3:
        return False
    shares = (as_categories(values).value_counts(normalize=True) for values in (real, other))
    both = pd.concat([s.set_axis(s.index.astype(object)) for s in shares], axis=1).fillna(0)
    return bool(both.min(axis=1).sum() >= 0.8)


_NO = {"0", "no", "n", "false", "f", "negative", "nein", "non"}


def truth(text: str) -> bool | None:
    """What yes, TRUE, 1.0 and the like mean."""
    key = match_key(text)
    return True if key in YES else False if key in _NO else None


def match_categories(
    values: pd.Series, real: pd.Series, codes: Mapping[str, str]
) -> tuple[pd.Series, list[str]]:
    """The values with each known one as `real` spells it, and remarks on what that took.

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
    # F may be female, so only two values that are both answers count as answers.
    if {truth(name) for name in known[:3]} == {True, False}:
        adopt("Yes and no, written another way, matched", by(truth))
    if real.hasnans and not values.hasnans:
        marks = [c for c in values.cat.categories if c not in names and c.lower() in NO_VALUE_MARKS]
        names |= dict.fromkeys(marks)
        remarks += [f"'{mark}' read as missing" for mark in marks]
    return renamed(values, names), remarks


def renamed(values: pd.Series, names: Mapping[str, str | None]) -> pd.Series:
    """Categories under new names, which several may share. None makes one missing."""
    new = pd.Index([names.get(own, own) for own in values.cat.categories], dtype=object)
    places, distinct = pd.factorize(new)
    return pd.Series(pd.Categorical.from_codes(np.append(places, -1)[values.cat.codes], distinct))


def _letters(text: str) -> str:
    """Without spacing and punctuation, unless those tell values apart, as in <50K, 1.5 and A+."""
    signs = any(sign in text for sign in "<>+") or not any(map(str.isalpha, text))
    return "".join(text.split()).casefold() if signs else plain(text)
