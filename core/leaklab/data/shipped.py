"""The tables that come with the package. Their credits are in `tables/CREDITS.md`."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from leaklab.data.census.survey import task_dataset
from leaklab.data.coding import code_table
from leaklab.data.dataset import WHOLE, Dataset
from leaklab.data.schema import MISSING, Table
from leaklab.data.spec import DataSpec
from leaklab.utils.errors import InputError, unknown
from leaklab.utils.memo import memo

SHIPPED = {"acs-ma-2018": "Employment, Massachusetts 2018", "adult": "Adult income (UCI, 1994)"}
_ADULT_BOUNDS = {
    "age": ["17", "90"],
    "education-num": ["1", "16"],
    "capital-gain": ["0", "99999"],
    "capital-loss": ["0", "9999"],
    "hours-per-week": ["1", "99"],
}


@cache
def shipped_dataset(name: str) -> Dataset:
    if name not in SHIPPED:
        raise InputError(unknown("table", name, SHIPPED))
    frame = pd.read_parquet(Path(__file__).parent / "tables" / f"{name}.parquet")
    if name == "adult":
        dataset = _adult(frame)
    else:
        dataset = task_dataset(frame.iloc[:, :-1], frame["employed"], "employment", 2018)
    return replace(dataset, name=name, title=SHIPPED[name], origin="shipped")


@memo(len(SHIPPED))
def shipped_table(name: str) -> Table:
    """A shipped table with its default label and sensitive attribute."""
    return code_table(shipped_dataset(name), DataSpec())


def _adult(frame: pd.DataFrame) -> Dataset:
    categories = {
        name: [MISSING, *values.cat.categories] if values.hasnans else list(values.cat.categories)
        for name, values in frame.drop(columns=list(_ADULT_BOUNDS)).items()
    }
    return Dataset(
        name="",
        title="",
        origin="shipped",
        frame=frame.astype(dict.fromkeys(_ADULT_BOUNDS, np.float64)),
        kinds={name: "numeric" if name in _ADULT_BOUNDS else "categorical" for name in frame},
        roles={"label": "income", "sensitive": "sex"},
        domains=categories | {name: [*ends, WHOLE] for name, ends in _ADULT_BOUNDS.items()},
        sides={"income": ">50K", "sex": "Female", "race": "Black"},
    )
