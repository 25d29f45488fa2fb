"""The tests of a ranking, against counting every order and against SciPy."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from leaklab.metrics import roc
from leaklab.metrics.roc import Ranking, auc_p, leak_p, top_of_ranking

MEMBERS = np.arange(2000) % 2


def test_the_auc_gets_the_mann_whitney_test():
    scores = (np.random.default_rng(0).normal(size=2000) + 0.1 * MEMBERS).round()
    expected = stats.mannwhitneyu(scores[1::2], scores[::2], alternative="greater").pvalue
    assert auc_p(Ranking(scores, MEMBERS).curve()) == pytest.approx(expected)
    assert auc_p(Ranking(np.zeros(2000), MEMBERS).curve()) == 1


def test_the_weighted_count_has_the_distribution_of_every_order():
    weights, tail = roc._rank_weights(9, 5), roc._lower_tail(9, 5)
    sums = np.array([weights[list(ranks)].sum() for ranks in combinations(range(14), 5)])
    assert tail == pytest.approx([(sums <= most).mean() for most in range(len(tail))])


def test_a_few_members_at_the_top_are_found_though_the_auc_hardly_moves():
    scores = np.random.default_rng(1).random(2000)
    assert leak_p(scores, MEMBERS, 0) >= 0.01
    scores[1:41:2] = 2
    top = top_of_ranking(scores, MEMBERS, 0)
    assert top[:2] == (20, 20) and auc_p(Ranking(scores, MEMBERS).curve()) > 0.05
    assert top.p <= 6 * stats.hypergeom.pmf(20, 2000, 1000, 20) / 0.3 * 1.000001
    assert leak_p(scores, MEMBERS, 0) < 0.01


def test_a_small_shift_of_everyone_is_found_though_the_top_is_ordinary():
    scores = np.random.default_rng(1).random(2000)
    scores[(MEMBERS == 0) & (scores < 0.5)] -= 1
    assert top_of_ranking(scores, MEMBERS, 0).p > 0.01 and leak_p(scores, MEMBERS, 0) < 0.01


@pytest.mark.parametrize("members_on_top, shift", [(8, 0), (0, 0.1)])
def test_each_of_the_two_tests_gets_half_of_the_level(members_on_top, shift):
    scores = np.random.default_rng(1).random(2000)
    scores[1 : 2 * members_on_top : 2] = 2
    scores[(MEMBERS == 0) & (scores < 0.5)] -= shift
    top, whole = top_of_ranking(scores, MEMBERS, 0).p, auc_p(Ranking(scores, MEMBERS).curve())
    assert (top < whole) == bool(members_on_top)
    assert leak_p(scores, MEMBERS, 0) < 2.01 * min(top, whole)
    assert leak_p(scores, MEMBERS, 0) >= 1.99 * min(top, whole)


def test_ties_do_not_favour_whoever_is_listed_first():
    assert top_of_ranking(np.zeros(2000), np.sort(MEMBERS)[::-1], 0).p > 0.05


@pytest.mark.parametrize("members", [30, 300])
def test_false_alarms_stay_within_the_level(members):
    rng, is_member = np.random.default_rng(0), (np.arange(600) < members).astype(int)
    p = np.array([top_of_ranking(rng.random(600), is_member, 0).p for _ in range(1000)])
    assert 0.04 < (p < 0.1).mean() <= 0.1
