"""Which of another table's columns is which of the training table's."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

import pandas as pd

from leaklab.base.phrases import listing
from leaklab.data.dataset import Dataset, as_categories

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
    shown = renamed if len(renamed) <= 8 else [*renamed[:7], f"{len(renamed) - 7} more"]
    return found, [f"Columns matched under other names: {listing(shown)}."] if renamed else []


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
