"""The evaluator that learns to combine attacks must not learn from those whom it scores."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from leaklab.attacks.strongest import cross_fit, evaluate_ensemble
from leaklab.data.folds import outer_folds
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import tail_shares
from leaklab.metrics.statistics import NO_BOOTSTRAP
from tests.tables import coded, people, quiet

IS_MEMBER, PARTS = np.arange(2000) % 2, np.arange(2000) // 2 % 5
NOISE = np.random.default_rng(0).normal(size=(2000, 4))


def combined(plain, signals, is_member=IS_MEMBER):
    return cross_fit(plain, signals, is_member, PARTS, 0, quiet)


def test_tail_shares_on_paper():
    assert tail_shares(np.array([[3], [1], [1], [0]]))[:, 0].tolist() == [1 / 8, 0.5, 0.5, 7 / 8]


def test_the_one_attack_that_works_is_kept():
    plain = NOISE[:, :3] + np.outer(IS_MEMBER, [0, 1, 0])
    auc = roc_auc_score(IS_MEMBER, combined(plain, NOISE[:, 3:]))
    assert auc == pytest.approx(roc_auc_score(IS_MEMBER, plain[:, 1]), abs=0.005)


def test_a_signal_that_cancels_an_attacks_noise_is_used():
    plain = (NOISE[:, 0] + 0.3 * NOISE[:, 1] + 0.5 * IS_MEMBER)[:, None]
    assert roc_auc_score(IS_MEMBER, plain) < 0.65
    assert roc_auc_score(IS_MEMBER, combined(plain, NOISE[:, :1])) > 0.83


def test_a_parts_own_membership_has_no_hand_in_its_scores():
    plain = (NOISE[:, 0] + 0.3 * NOISE[:, 1] + 0.5 * IS_MEMBER)[:, None]
    flipped = np.where(PARTS == 2, 1 - IS_MEMBER, IS_MEMBER)
    before, after = (combined(plain, NOISE[:, :1], truth) for truth in (IS_MEMBER, flipped))
    assert list(before[PARTS == 2]) == list(after[PARTS == 2])


def test_a_few_copies_reach_the_top_though_another_attack_has_the_better_auc():
    copied = (np.arange(2000) < 100) * IS_MEMBER
    plain = np.column_stack([NOISE[:, 0] + 0.3 * IS_MEMBER, NOISE[:, 1] + 9 * copied])
    scores = combined(plain, NOISE[:, :0])
    assert (scores[copied == 1] > np.quantile(scores[IS_MEMBER == 0], 0.99)).sum() >= 47


def test_many_useless_attacks_raise_no_more_alarms_than_one():
    candidates, p = Candidates(outer_folds(coded(people(500)), 100, 0)[0], 0), []
    for seed in range(60):
        noise = np.random.default_rng(seed).normal(size=(200, 12))
        attack = {"scores": noise[:, 0], "inputs": noise[:, 1:7], "signals": noise[:, 7:]}
        attack |= dict.fromkeys(("learnt", "half"), noise[:, :0])
        found = evaluate_ensemble("all", candidates, attack, NO_BOOTSTRAP, quiet)
        p.append([found["p:all_auc"], found["top"][2], found["p:all_tpr_1pct"]])
    assert (np.array(p) < 0.1).mean(axis=0).max() <= 0.1
