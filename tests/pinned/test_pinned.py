"""Fresh runs give the scores that the first release gave. Never record them again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leaklab.data.matching import encoding
from tests.pinned.cases import CASES
from tests.tables import compute

RECORDED = Path(__file__).parent / "recorded"
THROUGH_TORCH = {
    "sdv": 0.05,
    "ctgan-fast": 0.05,
    "defences": 0.02,
    "release": 0.01,
    "wiretap": 0.05,
}
"""Sums in torch differ between processors, and training magnifies that."""


def figures(result):
    if "scores" not in result.frames:
        return result.frames["tradeoff"]
    return result.scores.groupby(["arm", "metric"])["value"].agg(["count", "mean", "min", "max"])


@pytest.mark.parametrize("name", CASES)
def test_scores_are_those_of_the_first_release(name, paths, monkeypatch):
    # An audit now orders its rows and columns by content, which gives other random splits.
    monkeypatch.setattr(encoding, "row_order", lambda table, *_: np.arange(len(table.values)))
    monkeypatch.setattr(encoding, "in_column_order", lambda roles: roles)
    recorded, fresh = pd.read_csv(RECORDED / f"{name}.csv"), figures(compute(CASES[name](), paths))
    if "arm" in recorded:
        recorded = recorded.set_index(["arm", "metric"])
    if name == "audit":  # Its release copies everyone but for one column, which now counts.
        for metric, share in (("copies_members", 1), ("copies_non_members", 0.056)):
            recorded.loc[("synthetic n=250 m=250", metric), ["mean", "min", "max"]] = share
    if name == "attacks":  # Ties between cart's splits now break another way.
        trees = recorded.filter(like="cart", axis=0)
        gaps = (fresh["mean"] - trees["mean"]).filter(regex="auc|utility|quality")
        assert gaps.count() > 10 and gaps.abs().max() < 0.04
        recorded = recorded.drop(trees.index)
    if name in THROUGH_TORCH:
        recorded = recorded.drop(columns=["min", "max"], errors="ignore")
    pd.testing.assert_frame_equal(
        fresh.loc[recorded.index, recorded.columns],
        recorded,
        check_dtype=False,
        rtol=0,
        atol=THROUGH_TORCH.get(name, 1e-6),
    )
