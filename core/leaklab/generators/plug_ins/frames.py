"""What a plug-in is told of the columns, and how its data frame is read back."""

from typing import Any

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.base.phrases import counted
from leaklab.data.dataset import MISSING
from leaklab.data.division import match_key
from leaklab.data.schema import Column, Schema


def describe_columns(schema: Schema) -> dict[str, dict[str, Any]]:
    """By name, each column's kind, its role, and its categories or its range."""
    roles = {schema.sensitive: "sensitive", len(schema.columns) - 1: "label"}
    return {
        column.name: {"kind": column.kind, "role": roles.get(i), **_domain(column)}
        for i, column in enumerate(schema.columns)
    }


def _domain(column: Column) -> dict[str, Any]:
    if column.categorical:
        return {"categories": list(column.categories)}
    low, high = column.decode(np.array(column.bounds)).tolist()
    return {"low": low, "high": high, "whole": column.integer, "missing": column.has_missing}


def encode(schema: Schema, made: Any) -> Array:
    if not isinstance(made, pd.DataFrame) or made.empty:
        got = "an empty one" if isinstance(made, pd.DataFrame) else type(made).__name__
        raise ValueError(f"the generator must return a data frame with rows (got {got})")
    if absent := [name for name in schema.names if name not in made]:
        raise ValueError(f"the generator's output lacks these columns: {', '.join(absent)}")
    if twice := [name for name in schema.names if list(made).count(name) > 1]:
        raise ValueError(f"the generator's output has these columns twice: {', '.join(twice)}")
    label = schema.names[-1]
    if unlabelled := int(made[label].isna().sum()):
        raise ValueError(
            f"the generator left the label '{label}' missing in {counted(unlabelled, 'row')}"
        )
    return np.column_stack(
        [(_codes if c.categorical else _numbers)(c, made[c.name]) for c in schema.columns]
    )


def _numbers(column: Column, cells: pd.Series) -> Array:
    if column.kind == "date":
        dates = pd.to_datetime(cells, errors="coerce", utc=True, format="mixed")
        values = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    else:
        values = pd.to_numeric(cells.astype(object), errors="coerce")
    if wrong := int((values.isna() & cells.notna()).sum()):
        kind, rows = "a date" if column.kind == "date" else "a number", counted(wrong, "row")
        raise ValueError(f"the generator's '{column.name}' is not {kind} in {rows}")
    return values.to_numpy(float, na_value=np.nan)


def _codes(column: Column, cells: pd.Series) -> Array:
    """A category may come back in another type, as 2.0 does for "2"."""
    if cells.hasnans and MISSING not in column.categories:
        raise ValueError(
            f"the generator left '{column.name}' missing in "
            f"{counted(int(cells.isna().sum()), 'row')}, and it is never missing in the real table"
        )
    which, found = pd.factorize(cells)
    loose = {match_key(category): code for code, category in enumerate(column.categories)}
    exact = {category: code for code, category in enumerate(column.categories)}
    texts = [*map(str, found), MISSING]
    codes = np.array([exact.get(text, loose.get(match_key(text), -1)) for text in texts])[which]
    if invented := int((codes < 0).sum()):
        raise ValueError(
            f"the generator invented a category in '{column.name}', in {counted(invented, 'row')}"
        )
    return codes.astype(float)
