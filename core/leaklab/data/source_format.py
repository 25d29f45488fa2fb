"""Writing synthetic rows with the same columns, formats and types as the user's original file."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from leaklab.data.coding import CodedTable
from leaklab.data.column_format import ColumnFormat
from leaklab.data.dataset import DAY, as_categories, as_dates, as_numbers, without_nan
from leaklab.data.schema import MISSING, WITHHELD
from leaklab.utils.arrays import Array
from leaklab.utils.messages import listed

_NULLABLE = {"bool": "boolean", "float": "float32", "double": "float64"}
_MAX_DECIMALS = 12
_WHOLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


@dataclass(frozen=True, eq=False)
class SourceFormat:
    """Converts rows that are encoded like `coded.table` back to the source file's format.

    With `private`, the number of decimals is not taken from the real values, as differential
    privacy requires.
    """

    coded: CodedTable
    private: bool = False

    @property
    def delimiter(self) -> str:
        return self.coded.source.delimiter

    def text(self, rows: Array) -> pd.DataFrame:
        """Each cell as the source would write it, and empty where it is missing."""
        return self._written(self._values(rows))

    def typed(self, rows: Array) -> pd.DataFrame:
        """The rows in the source's types. Text stays text, so a code keeps its leading zeros."""
        values = self._values(rows)
        return pd.DataFrame({name: self._typed(name, values[name]) for name in values})

    def own_rows(self, positions: Array) -> pd.DataFrame:
        """Real people's values as text, indexed by their row numbers in the source."""
        source, positions = self.coded.source, np.asarray(positions, dtype=np.intp)
        used = [name for name in source.frame if name in self.coded.roles.columns]
        rows = source.frame.iloc[positions][used]
        if source.row_numbers is None:
            numbers = pd.Index(rows.index + 1, name="Data row")
        else:
            numbers = pd.Index(source.row_numbers[positions], name="Row in file")
        return self._written(rows).set_axis(numbers)

    @cached_property
    def remarks(self) -> list[str]:
        """Sentences on how the written table differs from the source."""
        roles, remarks = self.coded.roles, []
        for column in self.coded.table.schema.columns:
            name, made_up = column.name, self._made_up(column.name)
            if made_up and name in roles.groupings and len(column.categories) == 2:
                flag = "--positive" if name == roles.label else "--protected"
                remarks.append(
                    f"'{name}' was made binary, so it holds {listed(column.categories)} and not "
                    f"the source's values. To keep those, give it no {flag} values"
                    f"{', or all' if name in self.coded.source.sides else ''}."
                )
            elif made_up:
                remarks.append(
                    f"The rarest values of '{name}' were merged into {listed(made_up, 3)}."
                )
        kept = {*roles.columns, *self._constants}
        if absent := [name for name in self.coded.source.kinds if name not in kept]:
            remarks.append(f"Left out, as no generator saw them: {listed(absent, 30)}.")
        return remarks

    @cached_property
    def _constants(self) -> list[str]:
        source, roles = self.coded.source, self.coded.roles
        return [] if self.private else [name for name in roles.constants if name in source.frame]

    def _made_up(self, name: str) -> list[str]:
        """The column's categories that the source lacks, created by binarising or merging."""
        column = self.coded.table.schema.columns[self.coded.roles.columns.index(name)]
        if not column.categorical:
            return []
        own = as_categories(self.coded.source.frame[name]).cat.categories
        return [c for c in column.categories if c != MISSING and c not in own]

    def _values(self, rows: Array) -> pd.DataFrame:
        """Decode the rows to the columns and dtypes that `Dataset.frame` uses."""
        source, rows = self.coded.source.frame, np.asarray(rows, dtype=np.float64)
        columns = {
            name: source[name].iloc[np.zeros(len(rows), int)].array for name in self._constants
        }
        for column, coded in zip(self.coded.table.schema.columns, rows.T, strict=True):
            real = source[column.name]
            if column.categorical:
                names = pd.Series(column.categories, dtype=object).where(lambda n: n != MISSING)
                if real.dtype == "category" or self._made_up(column.name):
                    names = names.astype("category")
                else:
                    names = names.astype(real.dtype)
                places = np.where(coded == WITHHELD, -1, coded).astype(np.intp)
                columns[column.name] = names.array.take(places, allow_fill=True)
            elif column.kind == "date":
                days = coded.round() if column.integer else coded
                columns[column.name] = as_dates(np.round(days * DAY))
            else:
                decimals = None if self.private else _decimals_needed(real)
                decimals = 0 if column.integer else decimals
                columns[column.name] = coded if decimals is None else coded.round(decimals) + 0.0
        return pd.DataFrame({name: columns[name] for name in source if name in columns})

    def _form(self, name: str) -> ColumnFormat:
        form = self.coded.source.format_of(name)
        return replace(form, decimals=0) if self.private else form

    def _written(self, values: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: _texts(values[name], self._form(name)) for name in values})

    def _typed(self, name: str, values: pd.Series) -> pd.Series:
        """Cast a column to its type in the source, or leave it as it is if it does not fit."""
        form = self._form(name)
        if form.is_coded and values.dtype.kind == "f":
            texts = values.map(form.number, na_action="ignore").astype(object)
            values = texts.where(values.notna(), None)
            form = replace(form, type=form.type or ("int64" if form.origin else ""))
            with suppress(pa.ArrowException, ValueError):
                whole = pa.array(values, pa.string()).cast(pa.type_for_alias(form.type))
                return whole.to_pandas(types_mapper=_WHOLE.get if whole.null_count else None)
            return values
        if values.dtype.kind == "M":
            return values.dt.date.where(values.notna(), None) if "date" in form.type else values
        if values.dtype == "category":
            values = values.astype(object).where(values.notna(), None)
        wanted = form.type
        if wanted in ("", "string", "large_string"):
            wanted = "int64" if not form.decimals and self._is_whole(name, values) else ""
        # A column that was made binary, or a private generator's fractions, may not fit the type.
        with suppress(pa.ArrowException, ValueError):
            array = pa.array(values, from_pandas=True).cast(
                pa.type_for_alias(wanted), safe=wanted != "float"
            )
            nullable = _NULLABLE.get(wanted, wanted.replace("uint", "UInt").replace("int", "Int"))
            return array.to_pandas().astype(nullable) if array.null_count else array.to_pandas()
        return values

    def _is_whole(self, name: str, values: pd.Series) -> bool:
        """Whether these values are whole numbers, as the source's are (unless that is private)."""
        if values.dtype.kind != "f" or not (values.dropna() % 1 == 0).all():
            return False
        return self.private or _decimals_needed(self.coded.source.frame[name]) == 0


def _decimals_needed(values: pd.Series) -> int | None:
    """The fewest decimal places that write all these numbers exactly, or None if 12 or more."""
    known = without_nan(as_numbers(values))
    return next((d for d in range(_MAX_DECIMALS) if (known.round(d) == known).all()), None)


def _texts(values: pd.Series, form: ColumnFormat) -> Array:
    codes, distinct = pd.factorize(values)
    if values.dtype == "category":
        texts = [text.capitalize() if form.type == "bool" else text for text in distinct]
    elif values.dtype.kind != "M":
        numbers = distinct.to_numpy(np.float32 if form.type == "float" else np.float64)
        texts = [form.number(number) for number in numbers]
    elif form.template:
        texts = [form.date(date) for date in distinct]
    else:
        texts = list(distinct.astype(str))
    return np.array([*texts, ""], dtype=object)[codes]
