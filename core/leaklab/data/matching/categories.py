"""Another table's categories, in the real table's spelling."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from leaklab.data.dataset import as_categories
from leaklab.data.division import YES, match_key
from leaklab.data.matching.names import plain
from leaklab.data.reading.text import NO_VALUE_MARKS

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
