"""Three small tables of staff, and reading them as an audit does."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from leaklab.data.matching.tables import code_audit_tables
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from tests.tables import ROLES, people


def staff(seed):
    rng, frame = np.random.default_rng([seed, 1]), people(300, seed)
    return frame.assign(
        **{"hours-per-week": rng.integers(10, 60, 300), "union": rng.integers(0, 2, 300)},
        pay=rng.lognormal(10, 0.5, 300).round(2),
        bonus=np.where(rng.random(300) < 0.2, np.nan, rng.integers(1, 900, 300)),
        joined=pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3000, 300), "D"),
    )


TRAIN, HOLDOUT, FRESH = map(staff, range(3))
COPY = TRAIN.sample(frac=1, random_state=0, ignore_index=True)


@cache
def _dataset(text):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "table.csv")).write_text(text)
        return read_dataset(file, DataSpec())


def read(synthetic, train=TRAIN, holdout=HOLDOUT, index=False, roles=ROLES, **settings):
    """The frames go through CSV files. Each different one is read once."""
    frames = {"train": train, "holdout": holdout, "synthetic": synthetic}
    datasets = {k: _dataset(f.to_csv(index=index)) for k, f in frames.items() if f is not None}
    return code_audit_tables(DataSpec(**roles | settings), **datasets)


def copied(tables):
    """The shares of members and of non-members who have a copy, in the columns compared."""
    real, made = (
        pd.util.hash_pandas_object(pd.DataFrame(rows[:, tables.compared]), index=False)
        for rows in (tables.table.values, tables.synthetic)
    )
    found = real.isin(made)
    return found[: tables.training_size].mean(), found[tables.training_size :].mean()


def ledger(tables):
    return {entry.column: entry for entry in tables.ledger}
