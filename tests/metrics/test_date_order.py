import numpy as np
import pandas as pd

from leaklab import Audit, Study
from tests.tables import ROLES, compute, people


def stays(rows, seed):
    """A discharge follows each admission, where there is one. A check-up has no order."""
    rng, start = np.random.default_rng(seed), pd.Timestamp("2020-01-01")
    admitted, checked = (start + pd.to_timedelta(rng.integers(0, 900, rows), "D") for _ in "ab")
    left = (admitted + pd.to_timedelta(rng.integers(0, 9, rows), "D")).where(
        np.arange(rows) % 10 > 0
    )
    return people(rows, seed).assign(admitted=admitted, left=left, checked=checked)


def remarks(work, paths):
    return [text for text in compute(work, paths).manifest.warnings if "is before" in text]


def test_an_audit_gives_the_share_of_rows_that_break_the_order(paths):
    synthetic = stays(200, 2)
    synthetic.loc[:49, "left"] = synthetic["admitted"] - pd.Timedelta(days=1)
    audit = Audit(data=stays(200, 0), holdout=stays(200, 1), synthetic=synthetic, attacks="dcr")
    assert remarks(audit, paths) == [
        "In 25% of the synthetic rows, 'left' is before 'admitted'. No real row has that."
    ]


def test_a_study_remarks_on_the_generator_that_breaks_it_and_no_other(paths):
    small = {"n": 100, "m": 100, "attacks": (), "targets": "logistic"}
    study = Study(data=stays(200, 0), **ROLES, **small, generators=("cart", "independent"))
    [remark] = remarks(study, paths)
    assert "rows of cart" in remark and "'left' is before 'admitted'" in remark
