"""Tracing reaches the theory's optimum where shares are kept, and finds nothing elsewhere."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from leaklab import Study
from leaklab.attacks.tracing import share_limit
from tests.attacks.inputs import LETTER, output
from tests.tables import ROLES, compute, mean, people

REAL = np.random.default_rng(0).integers(8, size=(23_000, 20)).astype(float)
MEMBERS, STRANGERS, CANDIDATES, POPULATION = REAL[:500], REAL[2500:3000], REAL[:2500], REAL[3000:]
SHUFFLED = np.random.default_rng(1).permuted(np.tile(MEMBERS, (20, 1)), axis=0)


def traced(synthetic):
    """The AUC, and the number of coordinates used."""
    parts = {"population": POPULATION, "training_size": 500}
    found = output("tracing", [LETTER] * 20, CANDIDATES, synthetic, **parts)
    return roc_auc_score(np.arange(2500) < 500, found["scores"]), found["found:coordinates"][0]


def test_the_score_on_paper():
    """With shares of 1/2, V is 1/4 (1 + 0.1) + 1/4 + the ridge along the one free direction."""
    synthetic, population = [[0]] * 60 + [[1]] * 40, np.array([[0.0], [1]] * 50)
    found = output(
        "tracing", [LETTER], [[0], [1]], synthetic, population=population, training_size=10
    )
    assert found["scores"] == pytest.approx(np.array([0.1, -0.1]) / (0.525 + 0.05))


def test_shuffled_columns_leak_as_much_as_the_theory_allows():
    assert share_limit(140, 500) == pytest.approx(0.6459, abs=1e-4)
    assert traced(SHUFFLED) == (pytest.approx(0.6459, abs=0.025), 140)


def test_pairs_count_where_the_generator_keeps_them():
    auc, coordinates = traced(np.tile(MEMBERS, (20, 1)))
    assert auc > 0.99 and coordinates == pytest.approx(140 + 190 * 49, rel=0.02)


def test_a_biased_column_is_left_out():
    biased = np.column_stack([SHUFFLED[:, 0] // 2, SHUFFLED[:, 1:]])
    assert traced(biased) == (pytest.approx(traced(SHUFFLED)[0], abs=0.015), 133)


def test_other_peoples_shares_say_nothing():
    assert traced(STRANGERS)[0] == pytest.approx(0.5, abs=0.03)


def test_a_study_stores_the_optimum_beside_what_it_measures(paths):
    sizes = {"n": 100, "m": 2000, "generators": ("independent", "disjoint")}
    result = compute(Study(data=people(2000), **ROLES, **sizes, attacks="tracing"), paths)
    limit = result.frames["share_limit"].set_index("arm").filter(like="independent", axis=0).iloc[0]
    assert limit["limit"] == pytest.approx(share_limit(limit["coordinates"], 100))
    measured = mean(result, "tracing_auc", generator="independent")
    assert 0.7 < measured == pytest.approx(limit["limit"], abs=0.06)
    assert mean(result, "tracing_auc", generator="disjoint") == pytest.approx(0.5, abs=0.04)
