"""A table as it was read, with a kind for each column but no roles yet, and its size limits."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import psutil

from leaklab.data.column_format import ColumnFormat
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, listed, raise_if_errors, unknown
from leaklab.utils.paths import StoragePaths

ReadKind = Literal["numeric", "categorical", "date", "identifier"]
WHOLE = "whole"
"""The word in a declared domain for numbers with no decimals, or dates with no time of day."""
DAY = 86_400
EXACT_LIMIT = 2**53
"""A float holds every whole number below this."""
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_BYTES = 1_000_000_000
MAX_CENSUS_BYTES = 4_000_000_000
"""The size limit for census files. It is higher because they are streamed and few columns kept."""
_BYTES_PER_CELL = 24
_QUESTIONS = {
    "decimal": (
        "The numbers in {} can be read two ways: nothing in the file says whether the mark in "
        "1,234 or 1.234 separates decimals or thousands. Choose the decimal mark with --decimal "
        "point or --decimal comma."
    ),
    "date_order": (
        "The dates in {} can be read two ways: nothing in the file says whether 01/02/2024 has "
        "the day or the month first. Choose with --date-order day-first or --date-order "
        "month-first."
    ),
}


def check_bytes(size: int, name: str, limit: int | None = None) -> None:
    limit = limit or MAX_BYTES
    if size > limit:
        raise InputError(
            f"'{name}' is larger than the limit of {limit / 1e6:,.0f} MB unpacked. "
            "Use a sample of its rows, or fewer columns."
        )


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The table has more than {MAX_ROWS:,} rows, the limit. Use a sample.")
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    needed, memory = rows * columns * _BYTES_PER_CELL, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"Reading {rows:,} rows of {columns:,} columns needs about {needed / 1e9:.0f} GB of "
            f"memory, and this machine has {memory / 1e9:.0f} GB. Use fewer rows or columns."
        )


def check_not_classroom(paths: StoragePaths) -> None:
    """Raise an `InputError` in classroom mode, which allows only the shipped tables.

    The message is the same for every request, so it does not reveal which files or tables exist.
    """
    if paths.classroom:
        raise InputError("In a classroom only the shipped tables can be used.")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as it was read. `frame` holds float64, datetime64[s] and category columns.

    unsettled: columns that can be read two ways, with the setting that would decide. They are
        still text in `frame`.
    unread: for numbers and dates, the texts that did not parse and so are missing in `frame`.
    roles: the default or remembered `DataSpec` roles, used if the user gives none.
    domains: the published categories or bounds of each column that has them.
    titles: readable names for columns that have cryptic ones.
    codes: for census columns, each code's meaning, so that either may be typed.
    sides: the default value for --positive or --protected, for columns that are often given a role.
    indexes: identifiers that only number the rows.
    forms, delimiter: how the source writes its values.
    file: the source's `name` and `sha256`.
    row_numbers: each row's number in the source, where titles and a header count as rows.
    other_sheets: the sheets of a workbook that hold something and were not read, hidden or not.
    unread_columns: columns of lists or bytes, and an unnamed index that is more than row numbers.
    skipped_rows: the text of the titles, units, totals and remarks around the table.

    Kept tables save these fields, so a new field needs a default for older files to load.
    """

    name: str
    title: str
    origin: Literal["shipped", "census", "own"]
    frame: pd.DataFrame
    kinds: Mapping[str, ReadKind]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    unsettled: Mapping[str, str] = field(default_factory=dict)
    unread: Mapping[str, Sequence[str]] = field(default_factory=dict)
    roles: Mapping[str, Any] = field(default_factory=dict)
    domains: Mapping[str, Sequence[str]] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    sides: Mapping[str, str] = field(default_factory=dict)
    indexes: tuple[str, ...] = ()
    forms: Mapping[str, ColumnFormat] = field(default_factory=dict)
    delimiter: str = ","
    file: Mapping[str, str] = field(default_factory=dict)
    row_numbers: Array | None = None
    other_sheets: tuple[str, ...] = ()
    unread_columns: tuple[str, ...] = ()
    skipped_rows: tuple[str, ...] = ()

    def find(self, names: Iterable[str]) -> list[str]:
        return find_columns(names, list(self.kinds), self.titles)

    def format_of(self, name: str) -> ColumnFormat:
        """How the source file writes this column's values."""
        return self.forms.get(name, ColumnFormat())

    def writer_of(self, name: str) -> Callable[[Any], str]:
        """Return a function that formats one of this column's values as the user would type it."""
        if self.frame[name].dtype == "category":
            return str
        return form.number if (form := self.format_of(name)).is_coded else as_text

    def checksum(self) -> str:
        """A hash of the values and their kinds, whatever file they came from."""
        origins = [form.origin for form in self.forms.values() if form.origin]
        unread = [part for part in (self.unread, self.other_sheets, self.unread_columns) if part]
        about = [list(self.kinds.items()), self.unsettled, self.origin, *origins, *unread]
        digest = hashlib.sha256(json.dumps(about).encode())
        for _, values in self.frame.items():
            digest.update(pd.util.hash_pandas_object(values, index=False).to_numpy("<u8").data)
        return digest.hexdigest()

    def only(self, kept: Array) -> "Dataset":
        """The dataset with only the rows where the mask `kept` is true.

        The rows keep their index, so assign a new column as an array: pandas would align a series.
        """
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def take(self, positions: Array) -> "Dataset":
        """The dataset with the rows at these positions, in this order."""
        numbers = None if self.row_numbers is None else self.row_numbers[positions]
        return replace(self, frame=self.frame.iloc[positions], row_numbers=numbers)

    def with_origins_of(self, other: "Dataset") -> "Dataset":
        """Return the dataset with its very large integers stored relative to `other`'s origins.

        Integers above 2^53 are stored as offsets from `ColumnFormat.origin`, so two tables can be
        compared only if they use the same origin.
        """
        frame, forms = self.frame.copy(deep=False), dict(self.forms)
        for name, form in self.forms.items():
            origin = other.format_of(name).origin
            if self.kinds[name] == other.kinds.get(name) == "numeric" and origin != form.origin:
                frame[name] = frame[name] + float(form.origin - origin)
                forms[name] = replace(form, origin=origin)
        return replace(self, frame=frame, forms=forms)

    def questions(self, columns: Iterable[str]) -> dict[str, str]:
        """Map each setting needed to read these columns, such as "decimal", to a prompt for it."""
        wanted, questions = set(columns), {}
        for setting, question in _QUESTIONS.items():
            if names := [c for c, own in self.unsettled.items() if own == setting and c in wanted]:
                questions[setting] = question.format(listed(names))
        return questions

    def require_settled(self, columns: Iterable[str]) -> None:
        """Raise an `InputError` if any of these columns can still be read two ways."""
        raise_if_errors(self.questions(columns).values())

    def overview(self) -> list[dict[str, Any]]:
        """Each column's name, kind, and numbers of missing and of distinct values."""
        return [
            {
                "name": name,
                "kind": self.kinds[name],
                "missing": int(values.isna().sum()),
                "distinct": int(values.nunique()),
            }
            for name, values in self.frame.items()
        ]


def find_columns(
    names: Iterable[str], columns: list[str], titles: Mapping[str, str] | None = None
) -> list[str]:
    """Resolve what the user typed to column names. Any letter case, or a column's title, works."""
    known = {title.casefold(): name for name, title in (titles or {}).items() if name in columns}
    known |= {name.casefold(): name for name in reversed(columns)}
    found, problems = [], []
    for name in names:
        if column := name if name in columns else known.get(" ".join(name.split()).casefold()):
            found.append(column)
        else:
            problems.append(unknown("column", name, columns))
    raise_if_errors(problems)
    return found


def as_text(value: Any) -> str:
    """Format a number or a date as it would be typed: 3 and not 3.0, and with no 00:00:00."""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value + 0.0:.{16 if abs(value) >= 1e15 else 15}g}"


def as_categories(values: pd.Series) -> pd.Series:
    """A column of numbers or dates as categories, in their natural order."""
    if values.dtype == "category":
        return values
    codes, distinct = pd.factorize(values, sort=True)
    positions, names = pd.factorize(pd.Index([as_text(value) for value in distinct], dtype=object))
    codes[codes >= 0] = positions[codes[codes >= 0]]
    return pd.Series(pd.Categorical.from_codes(codes, names), index=values.index)


def as_numbers(values: pd.Series) -> Array:
    """Convert a column to floats. Dates become days since 1970, and non-numeric text NaN."""
    if values.dtype == "category":
        numbers = pd.to_numeric(values.cat.categories, errors="coerce").to_numpy(np.float64)
        return np.append(numbers, np.nan)[values.cat.codes]
    if values.dtype.kind == "M":
        seconds = values.to_numpy("datetime64[s]").astype(np.int64)
        return np.where(values.isna(), np.nan, seconds / DAY)
    return values.to_numpy(np.float64)


def as_dates(seconds: Array) -> pd.Series:
    """Dates from seconds since 1970. NaN becomes NaT."""
    dates = np.nan_to_num(seconds).astype("int64").astype("datetime64[s]")
    return pd.Series(np.where(np.isnan(seconds), np.datetime64("NaT", "s"), dates))


def without_nan(numbers: Array) -> Array:
    return numbers[~np.isnan(numbers)]
