"""A user's own generator: a function from a readable data frame to another."""

import hashlib
import inspect
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.settings import Settings
from leaklab.data.schema import Column
from leaklab.generators.base import Training

Sampler = Callable[[pd.DataFrame, int, int], pd.DataFrame]
"""From the repeated table, the number of rows wanted and a seed, to the synthetic table."""


@dataclass(frozen=True)
class PlugIn:
    function: Sampler

    @property
    def fingerprint(self) -> str:
        """Changes with the function's code and the plain values that it uses."""
        return hashlib.sha256(repr(_describe(self.function, set())).encode()).hexdigest()[:24]


def _describe(value: Any, seen: set[int]) -> Any:
    import joblib

    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, [_describe(c, seen) for c in value.co_consts]
    if isinstance(value, frozenset | set):
        return sorted(map(repr, value))
    if isinstance(value, types.ModuleType | type):
        return value.__name__
    if not isinstance(value, types.FunctionType):
        try:
            return joblib.hash(value)
        except Exception:  # It cannot be pickled, so only its identity is known.
            return id(value)
    if id(value) in seen:
        return value.__qualname__
    seen.add(id(value))
    used = inspect.getclosurevars(value)
    local = {
        name: item
        for name, item in used.globals.items()
        if not callable(item) or getattr(item, "__module__", None) == value.__module__
    }
    parts = [value.__code__, value.__defaults__, value.__kwdefaults__]
    return [_describe(part, seen) for part in [*parts, *used.nonlocals.values(), *local.values()]]


def generate(
    training: Training, settings: Settings, seed: int, progress: Progress, plug_in: PlugIn
) -> Output:
    schema = training.schema
    real = schema.decode(training.repeated(np.random.default_rng(seed)))
    made = plug_in.function(real, training.size, seed)
    if not isinstance(made, pd.DataFrame) or made.empty:
        raise ValueError("the generator must return a data frame with at least one row")
    if absent := [name for name in schema.names if name not in made]:
        raise ValueError(f"the generator's output lacks these columns: {', '.join(absent)}")
    return {"rows": np.column_stack([_encode(c, made[c.name]) for c in schema.columns])}


def _encode(column: Column, cells: pd.Series) -> Array:
    if column.kind == "date":
        days = (pd.to_datetime(cells) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return days.to_numpy(float, na_value=np.nan)
    if not column.categorical:
        return pd.to_numeric(cells).to_numpy(float, na_value=np.nan)
    codes = pd.Index(column.categories).get_indexer(cells.astype(str))
    if (codes < 0).any():
        raise ValueError(f"the generator invented a category in '{column.name}'")
    return codes.astype(float)
