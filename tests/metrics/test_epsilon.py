import numpy as np
import pytest

from leaklab.metrics.roc import epsilon_bound, held_out_counts
from leaklab.utils.seeds import derive_seed

MEMBERS = np.arange(2000) % 2
CHOOSING = np.random.default_rng(derive_seed(0, "halves")).random(2000) < 0.5


def test_a_perfect_attack_on_paper():
    lowest = 0.025 ** (1 / 100)  # The Clopper-Pearson limit of 100 in 100.
    assert epsilon_bound(np.array([100, 100, 0, 100])) == pytest.approx(
        np.log(lowest / (1 - lowest))
    )


def test_folds_give_one_bound_and_share_its_confidence():
    folds = np.array([[100, 100, 0, 100], *[[50, 100, 50, 100]] * 4])
    lowest = 0.005 ** (1 / 100)
    assert epsilon_bound(folds) == pytest.approx(np.log(lowest / (1 - lowest)))


@pytest.mark.parametrize("counts", [[0, 100, 0, 100], [50, 100, 50, 100], [100, 100, 100, 100]])
def test_an_attack_that_tells_nothing_proves_nothing(counts):
    assert epsilon_bound(np.array(counts)) == 0


def test_the_half_that_chose_the_threshold_is_not_scored():
    right_where_chosen = np.where(CHOOSING, MEMBERS, 0.0)
    members, others = (int((~CHOOSING & (side == MEMBERS)).sum()) for side in (1, 0))
    assert list(held_out_counts(right_where_chosen, MEMBERS, 0)) == [0, members, 0, others]
    assert list(held_out_counts(MEMBERS * 1.0, MEMBERS, 0)) == [members, members, 0, others]


def test_clearing_non_members_counts_as_much_as_picking_members():
    cleared = (MEMBERS == 0) & (np.arange(2000) < 1000)
    counts = held_out_counts(np.where(cleared, 0.0, 1.0), MEMBERS, 0)
    assert list(counts[[0, 2]]) == [(cleared & ~CHOOSING).sum(), 0]


def test_the_bound_stays_below_a_known_epsilon():
    rng, members = np.random.default_rng(0), np.arange(20_000) % 2
    noisy = members + rng.laplace(size=20_000)
    assert 0.8 < epsilon_bound(held_out_counts(noisy, members, 0)) <= 1
    assert epsilon_bound(held_out_counts(rng.random(20_000), members, 0)) == 0
