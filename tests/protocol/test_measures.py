"""LeakLab's own quick measures, held to the libraries that define them."""

import numpy as np
import pytest
from leaklab.attacks.trial import Trial
from leaklab.scoring.line_forest import forest_probability
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from leaklab.attacks import aia
from leaklab.data.folds import outer_folds
from leaklab.data.rows import distinct
from leaklab.data.shipped import shipped_table
from leaklab.generators import cart
from leaklab.generators.cart import CartSettings
from leaklab.models.targets import predict
from leaklab.protocol.steps.generation import training_data
from leaklab.scoring.roc import Ranking, epsilon_bound
from leaklab.scoring.similarity import similarity
from tests.tables import coded, messy, people, quiet


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["acs-ma-2018", "adult", "messy"])
def test_quality_equals_the_sdmetrics_report(name):
    from sdmetrics.reports.single_table import QualityReport

    from leaklab.generators.sdv_wrapper import TABLE, metadata, to_frame

    table = coded(messy(900)) if name == "messy" else shipped_table(name)
    training = training_data(outer_folds(table, 600, 0)[0], 2)
    rows = cart.generate(training, CartSettings(), 0, quiet)["rows"]
    report = QualityReport()
    frames = (to_frame(table.schema, part) for part in (training.members, rows))
    report.generate(*frames, metadata(table.schema).to_dict()["tables"][TABLE], verbose=False)
    own = similarity(table.schema, training.members, *distinct(rows))
    assert [own.shapes, own.trends] == pytest.approx(
        list(report.get_properties()["Score"]), nan_ok=True
    )
    assert own.overall == pytest.approx(report.get_score())


def test_counts_give_the_forest_of_the_repeated_table():
    table = coded(people(900))
    fold, inputs = outer_folds(table, 300, 0)[0], table.schema.inputs(False)
    made = {"rows": table.values[fold.members], "counts": np.full(300, 20)}
    own = predict(fold, "forest", False, made, table.values, 0)
    rows = np.repeat(made["rows"], 20, axis=0)
    forest = RandomForestClassifier(random_state=0).fit(rows[:, inputs], rows[:, -1])
    plain = forest.predict_proba(table.values[:, inputs])[:, 1]
    assert list(own[fold.members]) == list(plain[fold.members])
    assert np.abs(own - plain)[fold.test].mean() < 0.05


@pytest.mark.parametrize("leaf", [1, 20, 200])
def test_the_attacks_forest_is_as_close_to_sklearns_as_another_seed(leaf):
    rng = np.random.default_rng(0)
    values, queries = rng.random(3000).round(3), rng.random(500)
    truth = (rng.random(3000) < values**2).astype(int)
    first, second = (
        RandomForestClassifier(min_samples_leaf=leaf, random_state=seed)
        .fit(values[:, None], truth)
        .predict_proba(queries[:, None])[:, 1]
        for seed in (0, 1)
    )
    own = forest_probability(values, truth, queries, 0, leaf)
    assert np.abs(own - first).mean() < 1.5 * np.abs(second - first).mean() + 0.002


def test_a_little_noise_does_not_fool_the_strong_attribute_attack():
    table = shipped_table("adult")
    fold = outer_folds(table, 5000, 0)[0]
    made = {"rows": table.values[fold.members], "counts": np.full(5000, 20)}
    clean = predict(fold, "forest", False, made, table.values, 0)
    noisy = clean + np.random.default_rng(0).normal(0, 0.001, len(clean))
    before, after = (aia.attack(Trial(fold, 0), {"probability": p}, quiet) for p in (clean, noisy))
    assert before["score:aia_strong"].mean() > 0.6
    assert abs(before["score:aia_strong"].mean() - after["score:aia_strong"].mean()) < 0.02
    assert after["score:aia"].mean() < before["score:aia"].mean() - 0.05


def test_ties_are_never_split():
    scores, members = np.array([3, 2, 2, 2, 2, 1, 1, 1]), np.array([1, 1, 1, 0, 0, 1, 0, 0])
    ranking = Ranking(scores, members)
    assert [ranking.rate(limit) for limit in (0, 0.25, 0.49, 0.5)] == [0.25, 0.25, 0.25, 0.75]
    assert ranking.auc() == pytest.approx(roc_auc_score(members, scores))


def test_the_bound_on_epsilon_stays_below_a_known_epsilon():
    rng, members = np.random.default_rng(0), np.arange(20_000) % 2
    assert 0.8 < epsilon_bound(members + rng.laplace(size=20_000), members, 0) <= 1
    assert epsilon_bound(rng.random(20_000), members, 0) == 0
