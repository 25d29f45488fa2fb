"""The tables that come with the package. Their credits are in `tables/CREDITS.md`."""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from leaklab.data.schema import Column, Schema, Table
from leaklab.errors import InputError, unknown

SHIPPED = {"acs-ma-2018": "Employment, Massachusetts 2018", "adult": "Adult income (UCI, 1994)"}
_HERE = Path(__file__).parent
_ADULT_BOUNDS = {
    "age": (17.0, 90.0),
    "education-num": (1.0, 16.0),
    "capital-gain": (0.0, 99_999.0),
    "capital-loss": (0.0, 9_999.0),
    "hours-per-week": (1.0, 99.0),
}


@cache
def shipped_table(name: str) -> Table:
    """A shipped table with its usual label and sensitive attribute."""
    if name not in SHIPPED:
        raise InputError(unknown("table", name, SHIPPED))
    frame = pd.read_parquet(_HERE / "tables" / f"{name}.parquet")
    codebook = tomllib.loads((_HERE / "census" / "codes.toml").read_text())
    binary = {
        "RAC1P": (2, ("Not Black", "Black"), "Race"),
        "employed": (1, ("Not employed", "Employed"), "Employed"),
        "sex": ("Female", ("Male", "Female"), ""),
        "income": (">50K", ("<=50K", ">50K"), ""),
    }
    columns, values = [], []
    for key, cells in frame.items():
        if key in binary:
            chosen, names, title = binary[key]
            columns.append(Column(key, "categorical", names, description=title))
            values.append(cells == chosen)
        elif key == "AGEP" or key in _ADULT_BOUNDS:
            bounds, title = _ADULT_BOUNDS.get(key, (0.0, 99.0)), "Age" * (key == "AGEP")
            columns.append(Column(key, "numeric", integer=True, bounds=bounds, description=title))
            values.append(cells)
        elif key in codebook:
            codes, title = codebook[key]["codes"], codebook[key]["title"]
            columns.append(Column(key, "categorical", tuple(codes.values()), description=title))
            values.append(cells.map({int(code): i for i, code in enumerate(codes)}))
        else:
            coded = cells.astype(object).fillna("(missing)").astype("category").cat
            columns.append(Column(key, "categorical", tuple(coded.categories)))
            values.append(coded.codes)
    sensitive = list(frame).index("sex" if name == "adult" else "RAC1P")
    matrix = np.column_stack(values).astype(np.float64)
    return Table(name, SHIPPED[name], "shipped", Schema(tuple(columns), sensitive, True), matrix)
