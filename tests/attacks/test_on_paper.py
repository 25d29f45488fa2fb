"""Each attack on a case small enough to work out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from leaklab.attacks.agreement import Agreement, Copying, closest_twins
from leaklab.attacks.linkage import NEIGHBOURS, Density, Linker
from leaklab.data.schema import distinct
from tests.attacks.inputs import LETTER, NUMBER, output

PREDICTIONS = {
    "truth": np.array([1, 0]),
    "prediction": np.array([[0.9], [0.5]]),
    "reference_predictions": np.array([[[0.5], [0.2]], [[0.7], [0.2]]]),
}


def on_model(attack):
    return output(attack, [LETTER], [[0], [1]], **PREDICTIONS)["scores"]


def logit(p):
    return np.log((p + 0.005) / (1.005 - p))


def test_the_loss_attack():
    assert on_model("mia") == approx(np.log([0.9, 0.5]))


def test_lira_measures_against_the_references_mean_and_spread():
    half = logit(0.7) / 2
    assert on_model("lira") == approx([(logit(0.9) - half) / (half + 0.01), -logit(0.8) / 0.01])


def test_lira_passes_on_its_parts():
    signals, half = output("lira", [LETTER], [[0], [1]], **PREDICTIONS)["signals"], logit(0.7) / 2
    expected = [[logit(0.9) - half, half, half], [-logit(0.8), logit(0.8), 0]]
    assert signals == approx(np.array(expected))


def test_rmia():
    expected = [(unseen + 0.3 * unseen + 0.7) / 2 for unseen in (0.6, 0.8)]
    assert on_model("rmia") == approx([0.9 / expected[0], 0.5 / expected[1]])


def test_dcr_counts_a_category_as_one_and_a_number_in_deviations():
    people = [[0, -1], [1, 1], [2, 1], [3, -1]]  # The numbers' standard deviation is 1.
    found = output("dcr", [LETTER, NUMBER], people, [[0, -1], [1, 0.6], [3, 1]])
    assert found["scores"] == approx(-np.sqrt([0, 0.08, 1, 1]), abs=1e-5)


@pytest.mark.parametrize("broken", [[np.nan] * 2, [1e40, 1e41], [5000, 6000], [0, 0]])
def test_a_broken_column_does_not_blind_dcr(broken):
    people = [[0, -1], [1, 1], [2, 1], [3, -1]]
    found = output("dcr", [LETTER, NUMBER], people, np.column_stack([[0, 1], broken]))
    assert list(found["scores"]) == [0, 0, -1, -1]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_number_far_outside_the_real_range_counts_as_the_mean(sign):
    people = [[0, -1], [1, 1], [2, 1], [3, -1]]
    release = [[0, -1], [1, 1], [2, 1.5], [3, -4.1]]
    found = output("dcr", [LETTER, NUMBER], *(np.multiply(t, [1, sign]) for t in (people, release)))
    assert found["scores"] == approx(-np.sqrt([0, 0, 0.125, 0.5]), abs=1e-5)


def test_a_missing_number_differs_from_the_mean_by_a_category():
    people = [[0, -1], [1, 1], [2, np.nan], [3, np.nan]]
    release = [[0, -1], [1, 1], [2, np.nan], [3, 0]]
    found = output("dcr", [LETTER, replace(NUMBER, has_missing=True)], people, release)
    assert found["scores"] == approx([0, 0, 0, -1])


def test_a_number_that_is_near_half_of_the_people_is_still_used():
    people = [[0, -1], [1, 1], [2, 1], [3, -1]]
    found = output("dcr", [LETTER, NUMBER], people, [[0, -1], [1, 0], [2, 0], [3, -1]])
    assert found["scores"] == approx(-np.sqrt([0, 0.5, 0.5, 0]), abs=1e-5)


def test_domias_compares_shares_when_the_tables_differ_in_size():
    population = np.array([[0.0], [1]] * 10)
    found = output("domias", [LETTER], [[0], [2]], [[0], [2]], population=population)
    assert found["scores"] == approx([0, 10 - np.log(2)], abs=1e-4)
    assert found["signals"].tolist() == [[0, 0], [1, 1]]


def test_domias_is_the_log_ratio_of_two_densities():
    population = np.array([[0.0], [1], [1], [1]])
    found = output("domias", [LETTER], [[0], [1]], [[0], [0], [0], [1]], population=population)
    ratio = np.log((3 + np.exp(-10)) / (1 + 3 * np.exp(-10)))
    assert found["scores"] == approx([ratio, -ratio], abs=1e-5)
    assert found["signals"].tolist() == [[0, 0], [0, 0]]


def test_marginals_of_one_column():
    found = output("marginals", [LETTER], [[0], [0], [1], [2]], [[0], [1], [1], [5]] * 2)
    made, real = np.array([1, 1, 2, 0]), np.array([2, 2, 1, 1])
    ratio = np.log((made + 0.5) / (real + 0.5))
    sums = np.array([ratio / real**0.5, ratio / real, (made > 0) / real])
    assert approx(sums) == found["signals"][:, :3].T
    assert found["scores"] == approx((sums / sums.std(axis=1, keepdims=True)).sum(axis=0))


def test_marginals_see_a_pair_where_single_columns_agree():
    people = [[0, 0], [0, 1], [1, 0], [1, 1]]
    scores = output("marginals", [LETTER] * 2, people, [[0, 0], [1, 1]])["scores"]
    assert scores[0] == scores[3] > scores[1] == scores[2]


def test_marginals_say_which_column_gave_a_person_away():
    people = [[0, 0], [1, 0], [2, 1], [3, 1]]
    signals = output("marginals", [LETTER] * 2, people, [[0, 0], [2, 1]])["signals"]
    copied = np.log([2.5 / 1.5, 0.5 / 1.5] * 2)
    first_alone, second_alone, first_in_pair, second_in_pair = signals[:, -4:].T
    assert [first_alone, first_in_pair, second_in_pair] == [approx(copied)] * 3
    assert second_alone == approx(0)


def test_marginals_of_a_wide_table_sample_whole_triples():
    people = np.random.default_rng(0).integers(8, size=(2, 20)) % 4 + [[0], [4]]
    signals = output("marginals", [LETTER] * 20, people, people)["signals"]
    assert signals.shape == (2, 18 + 2 * 16)
    assert signals[0, 2:9:3].tolist() == [20, 190, 455]  # Sets of one, two and three columns.


def test_linkage_counts_a_repeated_row_each_time():
    people = np.random.default_rng(0).integers(8, size=(60, 6))
    once, thrice = (
        output("linkage", [LETTER] * 6, people, np.repeat(people[:20], times, axis=0))
        for times in (1, 3)
    )
    assert thrice["scores"] == approx(3 * once["scores"])
    *sums, best, rows_given, alike = once["signals"].T
    expected = [*np.multiply(sums, 3), best, 3 * rows_given, alike]
    assert approx(np.array(expected), rel=1e-4, abs=1e-6) == thrice["signals"].T
    assert rows_given.sum() == approx(20 * 1.1) and rows_given[:20] == approx(1.033, abs=0.03)
    assert (distinct(people[:20])[0][once["twin"][:20]] == people[:20]).all()


def test_agreeing_earns_more_the_rarer_the_value():
    agreement = Agreement([LETTER], np.array([[0.0], [1]]), np.array([9, 1]))
    windows = agreement.windows(np.array([[0.0], [1]]))
    earned = agreement.weights(windows, Copying(0.8, (0, 0, 0)))
    assert earned[:, 0] == approx(np.log([1 + 4 / 0.9, 1 + 4 / 0.1]))


def test_a_number_agrees_within_nested_windows():
    agreement = Agreement([NUMBER], np.arange(1000.0)[:, None], np.ones(1000))
    windows = agreement.windows(np.array([[500.25]]))
    assert windows.share[0] == approx([0.3, 0.06, 0.005, 0])
    earned = agreement.weights(windows, Copying(0.5, (0.3, 0.06, 0.14)))
    assert np.exp(earned[0].cumsum()) == approx([2, 3, 31, 531])
    inside = [agreement.inside(windows, k, np.array([[400, 480, 501]]))[0] for k in range(4)]
    assert np.sum(inside, axis=0).tolist() == [1, 2, 3]


def test_the_search_finds_the_rows_that_agree_most():
    rng = np.random.default_rng(0)
    real = np.column_stack([rng.integers(8, size=(900, 3)), rng.normal(size=900)])
    linker = Linker([LETTER] * 3 + [NUMBER], real)
    for rows, links in linker.link(real[:200]):
        assert links.real.shape == (200, NEIGHBOURS)
        assert list(links.real[:, 0]) == list(linker.number[rows])
        assert links.evidence.min() >= 0 and (links.evidence.argmax(axis=1) == 0).all()
        assert links.share.sum(axis=2) == approx(1)


def test_the_density_knows_that_two_columns_say_the_same():
    codes = np.arange(4000.0) % 4
    density = Density([LETTER] * 2, np.column_stack([codes, codes]), np.random.default_rng(0))
    same, different = np.exp(density.log_ratio(np.array([[1.0, 1], [1, 2]])))
    assert (same, different) == approx((4 * 1003.75 / 1015, 4 * 3.75 / 1015))


def test_a_twin_shares_the_rare_value_rather_than_the_common_one():
    synthetic = np.array([[0, 0]] * 8 + [[1, 1], [2, 0]])
    assert closest_twins([LETTER] * 2, np.array([[1, 0]]), synthetic).tolist() == [[1, 1]]


def test_a_twin_has_the_very_value_and_not_the_next_one():
    synthetic = np.arange(8)[::-1, None]
    assert closest_twins([LETTER], np.array([[3], [0]]), synthetic).tolist() == [[3], [0]]


def test_a_combination_blends_ranks_and_passes_on_what_it_was_given():
    others = {
        "a": {"scores": np.array([2.0, 1]), "signals": np.array([[7], [8]])},
        "b": {"scores": np.array([5.0, 5])},
    }
    found = output("strongest", [LETTER], [[0], [1]], others=others)
    assert found["scores"] == approx(-np.log([[0.25, 0.5], [0.75, 0.5]]).mean(axis=1))
    assert (found["inputs"].tolist(), found["signals"].tolist()) == ([[2, 5], [1, 5]], [[7], [8]])
