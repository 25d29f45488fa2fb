"""The search for a few copied columns names them, and never learns from those whom it scores."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import UNKNOWN
from leaklab.attacks.kernels import count_cells
from leaklab.data.folds import Fold
from leaklab.data.schema import Schema, Table
from leaklab.metrics.candidates import Candidates
from leaklab.study.steps import run_attack
from tests.attacks.inputs import LETTER, NUMBER
from tests.tables import quiet

SEARCH, IS_MEMBER = ATTACKS["column_search"], np.arange(1000) < 500


def searched(width, copied, numbers=False, share=1.0, entry=SEARCH):
    """500 members and as many others. The search does not see the table's first column."""
    rng = np.random.default_rng(width)
    real, release = np.split(rng.integers(6, size=(1500, width)).astype(float), [1000])
    if numbers:
        real, release = (rows + rng.random(rows.shape) for rows in (real, release))
    release[: int(500 * share), copied] = real[: int(500 * share), copied]
    schema = Schema((NUMBER if numbers else LETTER,) * width, None, labelled=False)
    fold = Fold(Table("", "", "own", schema, real), np.arange(500), np.arange(500, 1000), 500)
    inputs = {
        "columns": list(range(1, width)),
        "synthetic": {"rows": release, "counts": np.ones(500)},
    }
    return run_attack(entry, Candidates(fold, 0), quiet, **inputs)


@pytest.mark.parametrize(("width", "numbers"), [(44, False), (20, True), (150, False)])
def test_five_copied_columns_are_named(width, numbers):
    found = searched(width, [2, 3, 7, 11, 19], numbers)
    assert list(found["found:columns"]) == [2, 3, 7, 11, 19]
    assert roc_auc_score(IS_MEMBER, found["scores"]) > 0.94


def test_columns_that_only_half_of_the_members_have_copied_are_named():
    assert list(searched(20, [1, 4, 5, 8, 9], share=0.5)["found:columns"]) == [1, 4, 5, 8, 9]


def test_where_nothing_is_copied_it_scores_chance_and_names_nothing():
    found = searched(44, [])
    assert len(found["found:columns"]) == 0
    assert roc_auc_score(IS_MEMBER, found["scores"]) == pytest.approx(0.5, abs=0.04)


def test_an_attack_that_learns_is_scored_only_where_it_knew_nothing():
    echo = replace(SEARCH, score=lambda given, progress: {"scores": given.known.astype(float)})
    found = searched(3, [], entry=echo)
    assert set(found["scores"]) == {UNKNOWN}
    assert np.bincount(2 * found["half"] + IS_MEMBER).tolist() == [250] * 4


@pytest.mark.parametrize("values", [3, 5_000])
def test_cells_are_counted_alike_with_few_values_and_with_many(values):
    rng = np.random.default_rng(0)
    codes = rng.integers(1, values, size=(2, 60), dtype=np.uint32)[:, rng.integers(60, size=150)]
    weights = rng.random(50)
    cells = count_cells(*np.ascontiguousarray(codes), weights)
    equal = (codes[:, :100, None] == codes[:, None]).all(axis=0)
    assert list(cells.real[cells.of_row[:100]]) == list(equal[:, :100].sum(axis=1))
    assert cells.synthetic[cells.of_row[:100]] == pytest.approx(equal[:, 100:] @ weights)
