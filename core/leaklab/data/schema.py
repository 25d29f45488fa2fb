"""An encoded table: numbers only, with a schema that says what they mean."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from leaklab.utils.arrays import Array

if TYPE_CHECKING:  # Workers seldom need pandas, and start sooner without it.
    import pandas as pd

Kind = Literal["numeric", "categorical", "date"]
MISSING = "(missing)"
OTHER = "(rare values)"
NO_CLASS = -1
WITHHELD = 0.25
"""The placeholder for a categorical column in which a DP generator could release no category.

It equals no real category code, and is written out as missing. Cast to an integer it is 0, so
models see a constant column.
"""


@dataclass(frozen=True)
class Column:
    """How one column is coded.

    A categorical column holds positions in `categories`; "missing" is a category like any other.
    A numeric column holds floats, and a date holds days since 1970. Both use NaN for missing.
    `bounds` is the range of a numeric or date column. `slots`, if not 0, caps the width of one-hot
    vectors and contingency tables. An audit needs that, because it merges no categories.
    `declared` says that all this comes from a declared domain, and none of it from the rows.
    With `is_time`, the numbers are times of day in minutes after midnight.
    """

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    integer: bool = False
    bounds: tuple[float, float] | None = None
    has_missing: bool = False
    description: str = ""
    slots: int = 0
    declared: bool = False
    is_time: bool = False

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def merged(self) -> bool:
        """Whether it had too many categories, so that the rarest were merged into `OTHER`."""
        return not self.declared and self.categories[-1:] == (OTHER,)

    @property
    def width(self) -> int:
        """The number of one-hot positions: `slots` if set, or else the number of categories."""
        return self.slots or len(self.categories)

    def folded(self, values: Array) -> Array:
        """Map category codes into `range(width)` by remainder. Without `slots` none changes."""
        return values.astype(np.intp) % self.width

    def decode(self, values: Array) -> "pd.Series":
        """Convert coded values back to category names, dates or numbers."""
        import pandas as pd

        if self.categorical:
            names = np.array(self.categories, dtype=object)[values.astype(np.intp)]
            names[values == WITHHELD] = None
            return pd.Series(names)
        if self.kind == "date":
            seconds = pd.Series(np.round(values * 86_400)).astype("Int64")
            return pd.to_datetime(seconds, unit="s", errors="coerce")
        fits = self.integer and not (np.abs(values) >= 2.0**63).any()
        return pd.Series(np.round(values)).astype("Int64") if fits else pd.Series(values)


@dataclass(frozen=True)
class ClassMap:
    """The class of each coded value of a label or an attribute. `column` names the classes.

    An audit keeps both columns unmerged, because making one binary could hide a leak in it.
    `values` are sorted, `classes` holds the class of each, and `missing` is the class of NaN.
    """

    column: Column
    values: tuple[float, ...]
    classes: tuple[int, ...]
    missing: int = NO_CLASS

    def of(self, values: Array) -> Array:
        """Each value's class, or NaN if it has none."""
        places = np.searchsorted(self.values, np.asarray(values, dtype=float))
        classes = np.append(self.classes, self.missing)[places]
        return np.where(classes == NO_CLASS, np.nan, classes)


@dataclass(frozen=True)
class Schema:
    """The columns in order. If the table is `labelled`, the label is the last one.

    A label has classes or is a number. The attribute, at position `sensitive`, has classes. With
    two classes, class 1 is the positive label or the protected group. Always read them through
    `label`, `attribute`, `labels_of` and `groups_of`, because an audit stores the unmerged values
    and converts them to classes with `label_map` and `attribute_map`.
    `public_domain` is true when categories and bounds were published or declared by the user,
    and false when any was read off the rows.
    """

    columns: tuple[Column, ...]
    sensitive: int | None
    public_domain: bool = False
    labelled: bool = True
    label_map: ClassMap | None = None
    attribute_map: ClassMap | None = None

    @property
    def label(self) -> Column:
        return self.label_map.column if self.label_map else self.columns[-1]

    @property
    def attribute(self) -> Column:
        assert self.sensitive is not None
        return self.attribute_map.column if self.attribute_map else self.columns[self.sensitive]

    def labels_of(self, rows: Array) -> Array:
        """Each row's class or number, and NaN if it has no label."""
        return self.label_map.of(rows[:, -1]) if self.label_map else rows[:, -1].astype(float)

    def groups_of(self, rows: Array) -> Array:
        """Each row's group, and NaN if it has no attribute."""
        values = rows[:, self.sensitive]
        return self.attribute_map.of(values) if self.attribute_map else values.astype(float)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def inputs(self, with_sensitive: bool) -> list[int]:
        """The positions of the columns that are features for predicting the label."""
        return [i for i in range(len(self.columns) - 1) if with_sensitive or i != self.sensitive]

    def decode(self, rows: Array) -> "pd.DataFrame":
        """Coded rows as a readable data frame."""
        import pandas as pd

        return pd.DataFrame({c.name: c.decode(rows[:, i]) for i, c in enumerate(self.columns)})


@dataclass(frozen=True, eq=False)
class Table:
    """A table coded as numbers: `values` is a float64 matrix, and `schema` says what they mean.

    `people` numbers each row's person from 0 without gaps; None means one row per person.
    `notes` say what was done to the data, and `warnings` what may make a result misleading.
    `critical_warnings` are the warnings that make a finding of no leak untrustworthy. None of these
    may quote an individual's record, because they are saved with results.
    """

    name: str
    title: str
    origin: Literal["shipped", "census", "own"]
    schema: Schema
    values: Array
    people: Array | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    critical_warnings: tuple[str, ...] = ()

    @cached_property
    def labels(self) -> Array:
        """Each row's label. In an audit, a row with none has `NO_CLASS`, or NaN for a number."""
        labels = self.schema.labels_of(self.values)
        return _whole(labels) if self.schema.label.categorical else labels

    @cached_property
    def has_label(self) -> Array:
        return ~np.isnan(self.schema.labels_of(self.values))

    @cached_property
    def sensitive(self) -> Array:
        """Each row's attribute group. In an audit, a row with none has `NO_CLASS`."""
        return _whole(self.schema.groups_of(self.values))

    @property
    def person_of_row(self) -> Array:
        return np.arange(len(self.values)) if self.people is None else self.people

    @property
    def headcount(self) -> int:
        return len(self.values) if self.people is None else int(self.people.max()) + 1

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that a score can depend on. Names and wording are not part of it."""
        coding = [
            (c.kind, len(c.categories), c.integer, c.bounds, c.has_missing)
            for c in self.schema.columns
        ]
        digest = hashlib.sha256(repr((coding, self.schema.sensitive)).encode())
        digest.update(np.ascontiguousarray(self.values, dtype="<f8").data)
        for own in filter(None, (self.schema.label_map, self.schema.attribute_map)):
            digest.update(repr((own.values, own.classes, own.missing)).encode())
        if self.people is not None:
            digest.update(np.ascontiguousarray(self.people, dtype="<i8").data)
        return digest.hexdigest()[:24]


def _whole(classes: Array) -> Array:
    return np.nan_to_num(classes, nan=NO_CLASS).astype(np.intp)


def compact(rows: Array) -> Array:
    """The same values in the smallest type that holds them exactly."""
    for kind in (np.int8, np.int16, np.int32):
        with np.errstate(invalid="ignore"):
            small = rows.astype(kind, order="C")
        if np.array_equal(small, rows):
            return small
    # Adding zero turns -0.0 into 0.0, so that equal values have equal bytes.
    return np.ascontiguousarray(np.where(np.isnan(rows), np.nan, rows + 0.0))


def row_numbers(rows: Array) -> tuple[Array, Array]:
    """Return the position where each distinct row first occurs, and each row's distinct-row id."""
    packed = compact(rows)
    digits = packed.view(np.uint8)
    bases = digits[:, ::-1].max(axis=0, initial=0) + 1.0 if digits.shape[1] < 64 else [np.inf]
    if np.log2(bases).sum() < 62:  # Pack each row into one integer: same order, faster sort.
        keys = digits @ np.cumprod([1, *bases[:-1]], dtype=np.int64)[::-1]
    else:
        keys = packed.view(f"V{digits.shape[1]}").ravel()
    _, first, number = np.unique(keys, return_index=True, return_inverse=True)
    return first, number


def distinct(rows: Array, counts: Array | None = None) -> tuple[Array, Array]:
    """The distinct rows, and how often each occurs."""
    first, number = row_numbers(rows)
    return rows[first], np.bincount(number, counts).astype(np.int64)
