"""Several tables' rows as one frame, in which equal values have equal codes."""

import numpy as np
import pandas as pd

from leaklab.base.phrases import counted
from leaklab.data.coding import MAX_CATEGORIES
from leaklab.data.matching.categories import renamed

_INVENTED = "(in no real row)"
_SETS = MAX_CATEGORIES // 2


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The first frame's columns. Where another lacks one, its values are missing."""
    columns = {}
    for name, first in frames[0].items():
        parts = [f[name] if name in f else first[:0].reindex(range(len(f))) for f in frames]
        if first.dtype == "category":
            names = pd.Index(np.concatenate([p.cat.categories.astype(object) for p in parts]))
            parts = [part.cat.set_categories(names.unique()) for part in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns)


def narrowed(name: str, values: pd.Series, real_rows: int) -> tuple[pd.Series, list[str]]:
    """A column with too many categories, in as many as a table may have; and a note.

    Merging all the rare values would make strangers equal, and hide the values that leak most. So
    they are dealt into many small sets. Only the real rows count, and members like non-members.
    """
    if values.dtype != "category" or values.nunique(dropna=False) <= MAX_CATEGORIES:
        return values, []
    counts = values[:real_rows].value_counts(sort=False)
    counts.index = counts.index.astype(object)
    names = dict.fromkeys(counts.index[counts == 0], _INVENTED)
    counts, room = counts[counts > 0], MAX_CATEGORIES - 2
    if len(counts) <= room:
        return renamed(values, names), []
    order = np.lexsort((pd.util.hash_array(counts.index.to_numpy()), -counts.to_numpy()))
    rare = counts.index[order[room - _SETS :]]
    names |= {value: f"(rare values, set {k % _SETS + 1})" for k, value in enumerate(rare)}
    note = (
        f"'{name}' has {len(counts):,} values. Its {counted(len(rare), 'rarest value')} are dealt "
        f"into {_SETS} sets, and values in one set count as equal."
    )
    return renamed(values, names), [note]
