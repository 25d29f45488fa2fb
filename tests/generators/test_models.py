"""What is particular to the autoregressive network, diffusion and SMOTE."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTENC

from leaklab.data.schema import Column
from leaklab.generators import smote
from leaklab.generators.autoregressive import AutoregressiveSettings, Levels, Network
from leaklab.study.steps import training_data
from tests.generators.making import fold_of, make
from tests.tables import people


@pytest.fixture(scope="module")
def network():
    fold = fold_of(people(100)[["group", "town", "hired"]], 50)
    made = Network(training_data(fold, 1), AutoregressiveSettings(hidden=8), 0)
    made.weights = 10 * made.weights.astype(float)
    made.inner, made.outer = made._split(made.weights)
    return made


def test_the_masked_network_is_a_distribution_and_samples_from_it(network):
    every_row = np.argwhere(np.ones((2, 4, 2)))
    chances = np.exp([-network.loss(network.encode(row[None])) for row in every_row])
    assert chances.sum() == pytest.approx(1)
    drawn = network.sample(50_000, np.random.default_rng(0)).astype(int)
    shares = np.bincount(np.ravel_multi_index(drawn.T, (2, 4, 2)), minlength=16) / 50_000
    np.testing.assert_allclose(shares, chances, atol=0.007)


def test_the_masked_networks_gradient_is_its_losss_slope(network):
    direction = np.random.default_rng(0).normal(size=len(network.mask)) * network.mask
    slope = network.gradient(network.members, np.full(50, 1 / 50)) @ direction
    before = network.loss(network.members)
    network.weights += 1e-7 * direction
    assert (network.loss(network.members) - before) / 1e-7 == pytest.approx(slope, rel=1e-4)


def test_a_common_value_and_a_missing_one_keep_levels_of_their_own():
    values = np.array([0.0] * 50 + list(range(1, 51)) + [np.nan])
    levels = Levels(Column("gain", "numeric", has_missing=True), values, 4)
    assert levels.low.tolist() == [0, 1, 26] and levels.high.tolist() == [0, 25, 50]
    again = levels.decode(levels.encode(np.array([0, np.nan])), np.random.default_rng(0))
    assert np.array_equal(again, [0, np.nan], equal_nan=True)


@pytest.mark.parametrize("name", ["autoregressive", "diffusion", "smote"])
def test_it_learns_links_among_categories_numbers_and_gaps(name):
    frame = people(600)[["age", "group", "town", "hired"]]
    frame["hired"] = np.where(frame["age"] > 44, "yes", "no")
    frame["pay"] = (frame["age"] * 10.0).mask(frame["town"] == "north")
    fold = fold_of(frame, 400)
    settings = {} if name == "smote" else {"batch_size": 100}
    made = fold.table.schema.decode(make(name, fold, repeats=5, epochs=15, **settings)["rows"])
    assert ((made["age"] > 44) == (made["hired"] == "yes")).mean() > 0.93
    assert (made["pay"].isna() == (made["town"] == "north")).mean() > 0.85
    assert made["pay"].astype(float).corr(made["age"].astype(float)) > 0.9


def test_smotes_rows_are_imbalanced_learns():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.normal(size=(60, 2)), rng.integers(3, size=60)])
    chosen = np.arange(60) < 25
    theirs = SMOTENC([2], sampling_strategy={1: 125}, random_state=7)
    expected = theirs.fit_resample(inputs, chosen.astype(int))[0][60:]
    own = smote._oversample(inputs, np.array([False, False, True]), chosen, 100, 5, 7)
    np.testing.assert_allclose(own, expected)


def test_smote_copies_a_person_who_is_alone_in_their_class():
    fold = fold_of(people(100), 50)
    alone, *others = fold.members
    fold.table.values[others, -1], fold.table.values[alone, -1] = 0, 1
    made = pd.DataFrame(make("smote", fold)["rows"])
    assert made[made[4] == 1].to_numpy().tolist() == [fold.table.values[alone].tolist()] * 2
