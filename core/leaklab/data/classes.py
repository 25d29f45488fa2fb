"""A label or an attribute taken as it is: each of its values is a class, or a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.data.dataset import as_categories

MOST_CLASSES = 100
FEWEST_ROWS = 5
"""Each of the five folds needs someone from every class."""
MERGED = "(rare classes)"
_MOST_NUMBERED_CLASSES = 10


@dataclass(frozen=True)
class Classes:
    """`places` gives each value's position in `names`. Merged values share one."""

    column: str
    names: tuple[str, ...]
    places: Mapping[str, int]

    def code(self, values: pd.Series) -> Array:
        """Each row's class, or NaN if its value is missing or unknown."""
        values = as_categories(values)
        places = [self.places.get(name, np.nan) for name in values.cat.categories]
        return np.append(places, np.nan)[values.cat.codes]


def usual_label_kind(values: pd.Series) -> Literal["classes", "number"]:
    """A few whole numbers are taken for codes, such as a diagnosis from 0 to 4."""
    if values.dtype == "category" or values.nunique() <= 2:
        return "classes"
    whole = values.dtype.kind == "f" and (values.dropna() % 1 == 0).all()
    return "classes" if whole and values.nunique() <= _MOST_NUMBERED_CLASSES else "number"


def class_sizes(values: pd.Series) -> pd.Series:
    """The number of rows with each value that occurs, in the values' order."""
    sizes = as_categories(values).value_counts(sort=False)
    return sizes[sizes > 0]


def too_rare(sizes: pd.Series) -> list[str]:
    """The classes to merge: the rare ones, and the next rarest if they are too few together."""
    rising = sizes.sort_values(kind="stable")
    count = int((rising < FEWEST_ROWS).sum())
    if count and rising.iloc[:count].sum() < FEWEST_ROWS:
        count += 1
    return [name for name in sizes.index if name in rising.index[:count]]


def classes_of(column: str, values: Sequence[str], merged: Sequence[str] = ()) -> Classes:
    own = [value for value in values if value not in merged]
    places = {value: place for place, value in enumerate(own)} | dict.fromkeys(merged, len(own))
    return Classes(column, (*own, MERGED) if merged else tuple(own), places)
