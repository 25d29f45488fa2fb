import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from leaklab.metrics.roc import rate_chance, rate_p
from leaklab.metrics.statistics import Estimate, anova, excess_p, holm, share_interval

FIVE = np.array([0.52, 0.55, 0.51, 0.56, 0.53])
seeded = settings(derandomize=True, max_examples=40, deadline=None)


def test_five_folds_give_students_t():
    estimate = Estimate.from_folds(FIVE)
    assert estimate.p_above(0.5) == pytest.approx(
        stats.ttest_1samp(FIVE, 0.5, alternative="greater").pvalue
    )
    plain = stats.ttest_1samp(FIVE, 0)
    assert estimate.interval() == pytest.approx(tuple(plain.confidence_interval()))
    assert estimate.interval(0.99) == pytest.approx(tuple(plain.confidence_interval(0.99)))
    assert Estimate.from_folds(FIVE - 0.55).p_not_zero() == pytest.approx(
        stats.ttest_1samp(FIVE, 0.55).pvalue
    )


def test_further_seeds_get_the_corrected_resampled_test():
    means = np.array([0.0, 1.0] * 5)
    assert Estimate.from_folds(means) == pytest.approx((0.5, (10 / 36 * 0.35) ** 0.5, 9))


def test_one_fold_has_no_interval_and_equal_folds_no_spread():
    assert np.isnan(Estimate.from_folds(FIVE[:1]).interval()).all()
    assert Estimate.from_folds(FIVE[:2]).error == pytest.approx(0.015)
    same = Estimate.from_folds(np.full(5, 0.5))
    assert (same.p_above(0.5), same.p_above(0.4)) == (1, 0) and np.isnan(same.p_not_zero())


def test_resamples_give_a_normal_interval():
    estimate = Estimate.from_resamples(0.6, np.array([0.4, np.nan, 0.5, 0.6]))
    assert estimate.interval() == pytest.approx((0.6 - 0.196, 0.6 + 0.196), abs=1e-4)
    assert np.isnan(Estimate.from_resamples(0.6, np.array([0.4, np.nan])).error)


def test_anova_is_scipys():
    groups = [FIVE, FIVE[:3] + 0.02, FIVE[1:] * 1.1]
    assert anova(groups) == pytest.approx(tuple(stats.f_oneway(*groups)))
    assert np.isnan(anova([np.ones(3), np.zeros(3)])).all()


def test_holm_on_paper():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03]))
    assert list(adjusted) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)
    assert list(holm(np.array([0.6, 0.9]))) == [1, 1]


@seeded
@given(st.integers(0, 30), st.integers(0, 30), st.integers(0, 30), st.integers(0, 30))
def test_counts_get_fishers_test_and_an_exact_interval(hits, misses, other_hits, other_misses):
    table = [[hits, misses + 1], [other_hits, other_misses + 1]]
    total, others = map(sum, table)
    fisher = stats.fisher_exact(table, alternative="greater").pvalue
    assert excess_p(hits, total, other_hits, others) == pytest.approx(fisher)
    for found in (hits, total):
        exact = stats.binomtest(found, total).proportion_ci(0.9)
        assert share_interval(found, total, 0.9) == pytest.approx(tuple(exact), abs=1e-9)


def test_a_rate_allows_for_its_threshold_being_estimated():
    assert rate_chance(0.01, 500) == 6 / 501
    assert rate_chance(0.01, 199) == 2 / 200
    assert rate_p(22, 1000, 0.01, 500) == pytest.approx(0.07, abs=0.003)


def test_pooled_rates_keep_their_false_alarm_rate():
    # Each fold's hits are the members above the second highest of 120 non-members.
    hits = stats.nhypergeom(320, 200, 2).rvs((4000, 5), random_state=0).sum(axis=1)
    p = {found: rate_p(found, 1000, 0.01, 600, folds=5) for found in np.unique(hits)}
    assert 0.003 < np.mean([p[found] < 0.01 for found in hits]) < 0.013
