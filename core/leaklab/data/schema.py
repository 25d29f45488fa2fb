"""An encoded table: numbers only, with a schema that says what they mean."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from leaklab.utils.arrays import Array

Kind = Literal["numeric", "categorical", "date"]


@dataclass(frozen=True)
class Column:
    """How one column is coded.

    A categorical column holds positions in `categories`; "missing" is a category like any other.
    A numeric column holds floats, and a date holds days since 1970. Both use NaN for missing.
    `bounds` is the range of a numeric or date column.
    """

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    integer: bool = False
    bounds: tuple[float, float] | None = None
    has_missing: bool = False
    description: str = ""

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    def decode(self, values: Array) -> pd.Series:
        """The values as a person would read them."""
        if self.categorical:
            return pd.Series(np.array(self.categories, dtype=object)[values.astype(np.intp)])
        if self.kind == "date":
            seconds = pd.Series(np.round(values * 86_400)).astype("Int64")
            return pd.to_datetime(seconds, unit="s", errors="coerce")
        return pd.Series(np.round(values)).astype("Int64") if self.integer else pd.Series(values)


@dataclass(frozen=True)
class Schema:
    """The columns in order. If the table is `labelled`, the label is the last one.

    A label has categories or is a number. The `sensitive` column, if there is one, has categories.
    Where either has two, 1 is positive, or protected.
    `public_domain` is true when categories and bounds were published or declared by the user,
    and false when any was read off the rows.
    """

    columns: tuple[Column, ...]
    sensitive: int | None
    public_domain: bool = False
    labelled: bool = True

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def inputs(self, with_sensitive: bool) -> list[int]:
        """Positions of the columns that a model of the label may read."""
        return [i for i in range(len(self.columns) - 1) if with_sensitive or i != self.sensitive]

    def decode(self, rows: Array) -> pd.DataFrame:
        """Coded rows as a readable data frame."""
        return pd.DataFrame({c.name: c.decode(rows[:, i]) for i, c in enumerate(self.columns)})


@dataclass(frozen=True, eq=False)
class Table:
    """`values` is a float64 matrix coded as `schema` says.

    `people` numbers each row's person from 0 without gaps; None means one row per person.
    `notes` say what was done to the data, and `warnings` what may make a result misleading.
    `voiding` repeats the warnings under which finding no leak means nothing. None of them may
    quote an individual's record, because they are saved with results.
    """

    name: str
    title: str
    origin: Literal["shipped", "census", "own"]
    schema: Schema
    values: Array
    people: Array | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    voiding: tuple[str, ...] = ()

    @property
    def labels(self) -> Array:
        values = self.values[:, -1]
        return values.astype(np.intp) if self.schema.columns[-1].categorical else values

    @property
    def sensitive(self) -> Array:
        return self.values[:, self.schema.sensitive].astype(np.intp)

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
        if self.people is not None:
            digest.update(np.ascontiguousarray(self.people, dtype="<i8").data)
        return digest.hexdigest()[:24]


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
    """Where each distinct row first occurs, and for every row the number of its distinct row."""
    packed = compact(rows)
    as_bytes = packed.view(f"V{packed.shape[1] * packed.itemsize}").ravel()
    _, first, number = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, number


def distinct(rows: Array, counts: Array | None = None) -> tuple[Array, Array]:
    """The distinct rows, and how often each occurs."""
    first, number = row_numbers(rows)
    return rows[first], np.bincount(number, counts).astype(np.int64)


def has_twin(rows: Array, others: Array) -> Array:
    """Whether each row has an exact copy among the others."""
    _, number = row_numbers(np.concatenate([rows, others]))
    return np.isin(number[: len(rows)], number[len(rows) :])
