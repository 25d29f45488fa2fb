"""Evaluators, on scores that are set by hand."""

import numpy as np
import pytest
from pytest import approx

from leaklab.attacks import evaluators
from leaklab.attacks.evaluators import evaluate_attribute, evaluate_ranking
from leaklab.data.folds import Fold
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.roc import GRID
from leaklab.metrics.statistics import NO_BOOTSTRAP, Bootstrap
from tests.tables import coded, people, quiet


def candidates_of(table, members, **options):
    rows = np.arange(len(table.values))
    count = len(np.unique(table.person_of_row[:members]))
    return Candidates(Fold(table, rows[:members], rows[members:], count), 0, **options)


TABLE = coded(people(300))
CANDIDATES = candidates_of(TABLE, 100)
SCORES = np.concatenate([np.arange(100) * 2.0 + 100.5, np.arange(200.0)])
"""Members score 100.5, 102.5 and so on. The 51 from 198.5 up outscore all but one non-member."""


def test_a_ranking_on_paper():
    found = evaluate_ranking("a", CANDIDATES, {"scores": SCORES}, NO_BOOTSTRAP, quiet)
    assert found["score:a_auc"] == approx(0.875) and found["p:a_auc"] < 1e-20
    assert found["score:a_tpr_1pct"] == approx(0.51)
    assert found["counts:a_tpr_1pct"].tolist() == [51, 100, 200]
    assert found["rates"].tolist() == [[51, 100, 2, 200, 1], [50, 100, 0, 200, 0]]
    assert found["unmeasured:a_tpr_01pct"] == "It takes at least 1,000 non-members."
    assert found["roc"][np.isin(GRID, [0.01, 0.1, 1])].tolist() == [0.51, 0.6, 1]
    assert found["top"][:2].tolist() == [50, 50]
    assert found["counts:a_epsilon"][[1, 3]].sum() == approx(150, abs=15)
    assert 1 < found["score:a_epsilon"] < 3


def test_the_most_exposed_and_their_groups_on_paper():
    found = evaluate_ranking("a", CANDIDATES, {"scores": SCORES}, NO_BOOTSTRAP, quiet)
    assert found["top_rows"].tolist() == list(range(99, 49, -1))
    assert (found["top_scores"][0], found["top_rivals"].max()) == (298.5, 0)
    protected, positive = TABLE.sensitive[:100] == 1, TABLE.labels[:100] == 1
    groups = (protected, ~protected, positive, ~positive)
    assert found["exposure"][:, :2].tolist() == [[g.sum(), g[49:].sum()] for g in groups]


def test_a_score_that_is_no_number_is_refused():
    with pytest.raises(ValueError, match="the attack a gave a score that is not a number"):
        evaluate_ranking("a", CANDIDATES, {"scores": SCORES * np.nan}, NO_BOOTSTRAP, quiet)


def test_resamples_spread_as_theory_says():
    scores = np.random.default_rng(0).random(300)
    found = evaluate_ranking("a", CANDIDATES, {"scores": scores}, Bootstrap(300, 0), quiet)
    assert found["resampled:a_auc"].std() == approx((301 / (12 * 100 * 200)) ** 0.5, rel=0.1)
    assert found["resampled:a_tpr_1pct"].mean() < 0.05


def test_a_person_with_several_rows_is_one_candidate_and_a_cap_takes_whole_people():
    frame = people(300).assign(who=[f"p{k // 3:03d}" for k in range(300)])
    table = coded(frame, person="who")
    candidates = candidates_of(table, 90)
    assert candidates.is_member.tolist() == [1] * 30 + [0] * 70
    assert candidates.mean_of_rows(np.arange(300.0)).tolist() == list(range(1, 300, 3))
    capped = candidates_of(table, 90, max_people=20)
    assert (len(capped.rows), capped.is_member.sum(), len(capped.is_member)) == (120, 20, 40)


def test_the_loss_threshold_on_paper():
    loss = np.concatenate([np.zeros(100), np.arange(200) % 2 * 50.0])
    found = evaluators.evaluate_loss("mia", CANDIDATES, {"scores": -loss}, NO_BOOTSTRAP, quiet)
    assert found["score:mia"].mean() == approx(0.75) and len(found["score:mia"]) == 5
    assert np.log(found["p:mia"]) == approx(-2 * 0.5**2 * 100 * 200 / 300)
    assert found["loss_counts"][:, [0, -1]].tolist() == [[100, 0], [100, 100]]


def test_only_the_forest_finds_members_in_the_middle_of_the_losses():
    loss = np.concatenate([np.ones(100), np.arange(200) % 2 * 2.0])
    accuracies = [
        evaluators.evaluate_loss("mia", CANDIDATES, {"scores": -loss}, NO_BOOTSTRAP, quiet, model)
        for model in ("threshold", "forest")
    ]
    assert [found["score:mia"].mean() for found in accuracies] == approx([0.75, 1])


def inferred(table, prediction):
    attack = {"scores": prediction[:, None]}
    return evaluate_attribute(
        "aia", candidates_of(table, 100), attack, NO_BOOTSTRAP, quiet, "leaklab"
    )


def test_a_prediction_that_is_the_attribute_gives_it_away():
    found = inferred(TABLE, 0.2 + 0.5 * TABLE.sensitive)
    assert found["score:aia"].tolist() == found["score:aia_strong"].tolist() == [1] * 5
    protected = TABLE.sensitive[100:].sum()
    assert found["guess_counts"][:, [0, -1]].tolist() == [[0, protected], [200 - protected, 0]]


def test_four_groups_of_which_one_stands_out():
    table = coded(people(900), sensitive="town", protected=())
    found = inferred(table, (table.sensitive == 2) * 1.0)
    assert found["groups"].tolist() == [0, 1, 2, 3] and found["recalls"][2] == 1
    assert found["score:aia_strong"].mean() == approx(0.5)


def test_noise_fools_the_original_attribute_attack_and_not_the_strong_one():
    table = coded(people(3000))
    noisy = 0.7 * table.sensitive + np.random.default_rng(0).normal(size=3000)
    found = inferred(table, noisy)
    assert found["score:aia_strong"].mean() == approx(0.637, abs=0.02)  # The best possible.
    assert found["score:aia"].mean() < 0.57
