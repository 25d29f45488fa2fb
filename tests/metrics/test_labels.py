import numpy as np
import pytest
from sklearn.metrics import r2_score

from leaklab.metrics.labels import Classes, Number
from leaklab.metrics.statistics import Bootstrap, balanced_accuracy


def test_two_classes_on_paper():
    label, truth = Classes(2), np.array([1, 1, 1, 0])
    prediction = np.array([[0.9], [0.5], [0.0], [0.2]])
    assert (label.chance, label.width) == (0.5, 1)
    assert label.utility(truth, prediction) == pytest.approx((1 / 3 + 1) / 2)
    assert label.confidence(truth, prediction) == pytest.approx([0.9, 0.5, 0, 0.8])
    assert label.loss(truth, prediction) == pytest.approx(-np.log([0.9, 0.5, 1e-6, 0.8]))
    assert label.logit(truth, prediction)[:3] == pytest.approx(np.log([905 / 105, 1, 5 / 1005]))
    assert label.if_seen(np.array([0, 0.5, 1])) == pytest.approx([0.7, 0.85, 1])
    assert label.certain(np.array([0.0, 1.0])).tolist() == [[0], [1]]
    assert label.loss(truth[:1], np.ones((1, 1))) == pytest.approx([1e-6], rel=1e-3)


def test_three_classes_on_paper():
    label, truth = Classes(3), np.array([0, 1, 2, 2])
    prediction = np.array([[0.5, 0.3, 0.2], [0.6, 0.4, 0], [0, 0, 1], [0.1, 0.8, 0.1]])
    assert (label.chance, label.width) == (1 / 3, 3)
    assert label.utility(truth, prediction) == (1 + 0 + 0.5) / 3
    assert label.utility(truth, prediction, np.array([1, 1, 3, 1])) == (1 + 0 + 0.75) / 3
    stacked = label.confidence(truth, np.array([prediction, label.certain(truth)]))
    assert stacked.tolist() == [[0.5, 0.4, 1, 0.1], [1, 1, 1, 1]]


def test_a_number_on_paper():
    label, truth, prediction = Number(2.0), np.array([1.0, 2, 6]), np.array([[1.0], [4], [5]])
    weights = np.array([1, 2, 5])
    assert label.chance == 0
    assert label.utility(truth, prediction) == pytest.approx(1 - 5 / 14)
    assert label.utility(truth, prediction, weights) == pytest.approx(
        r2_score(truth, prediction, sample_weight=weights)
    )
    assert label.loss(truth, prediction) == pytest.approx([0, 1, 0.25])
    assert label.logit(truth, prediction) == pytest.approx(-np.log([0.01, 1.01, 0.51]))
    assert label.confidence(truth, prediction) == pytest.approx([1, 1 / 101, 1 / 51])
    assert np.isnan(label.utility(truth, prediction, np.array([0, 0, 1])))


def test_one_class_has_no_balanced_accuracy():
    assert np.isnan(balanced_accuracy(np.array([1, 1]), np.array([1, 0])))
    assert balanced_accuracy(np.array([0, 2, 2]), np.array([0, 2, 1])) == 0.75


def test_the_bootstrap_draws_whole_people():
    people = np.array([7, 7, 7, 3, 9])
    drawn = Bootstrap(200, 1).of(["a", "b", "c"], people, lambda w: [w[0], w[2], w[2:].sum()])
    assert list(drawn["resampled:a"]) == list(drawn["resampled:b"])
    assert set(drawn["resampled:a"]) == {0, 1, 2, 3} and set(drawn["resampled:c"]) == {3}
    assert Bootstrap().of(["a"], people, sum) == {}
