import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from leaklab.attacks.evaluators import best_threshold
from leaklab.metrics.roc import Ranking

SCORES = np.array([3, 2, 2, 2, 2, 1, 1, 1])
MEMBERS = np.array([1, 1, 1, 0, 0, 1, 0, 0])


def test_a_curve_on_paper():
    ranking = Ranking(SCORES, MEMBERS)
    curve = ranking.curve()
    assert list(ranking.thresholds) == [np.inf, 3, 2, 1]
    assert list(curve.true_positives) == [0, 1, 3, 4]
    assert list(curve.false_positives) == [0, 0, 2, 4]
    assert curve.auc() == 11 / 16


def test_ties_are_never_split():
    curve = Ranking(SCORES, MEMBERS).curve()
    assert [curve.rate(limit) for limit in (0, 0.25, 0.49, 0.5, 1)] == [0.25, 0.25, 0.25, 0.75, 1]


def test_a_limit_that_is_a_whole_number_of_people_allows_them_all():
    # 0.29 * 100 is just below 29 in floating point.
    scores, members = np.append(np.arange(100), 70.5), np.append(np.zeros(100, int), 1)
    assert [Ranking(scores, members).curve().rate(limit) for limit in (0.28, 0.29)] == [0, 1]


def test_a_side_with_nobody_gives_no_figure():
    curve = Ranking(SCORES, MEMBERS).curve(1 - MEMBERS)
    assert np.isnan(curve.auc()) and np.isnan(curve.rate(0.5))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(1, 3)), max_size=20))
def test_the_auc_is_scikit_learns_with_any_ties_and_weights(people):
    scores, members, weights = np.array([(0, True, 1), (1, False, 1), *people]).T
    expected = roc_auc_score(members, scores, sample_weight=weights)
    assert Ranking(scores, members).curve(weights).auc() == pytest.approx(expected)


def test_the_best_threshold_balances_the_two_sides():
    scores, members = np.array([5, 4, 3, 2, 1, 0]), np.array([0, 1, 0, 0, 0, 0])
    assert best_threshold(scores, members) == 3.5
    assert best_threshold(SCORES, MEMBERS) == 2.5
