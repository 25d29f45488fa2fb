"""The checks that every target must pass."""

from dataclasses import replace

import numpy as np
import pytest

from leaklab.data.schema import Schema, Table
from leaklab.metrics.labels import label_of
from leaklab.models.targets import FOREST, TARGETS, Model
from tests.attacks.inputs import LETTER, NUMBER

X = np.random.default_rng(0).normal(size=(300, 2))
FORESTS = [("forest", {"forest": kind}) for kind in ("leaklab", "scikit-learn")]
EVERY = [*FORESTS, *((name, {}) for name in TARGETS if name != FOREST.name)]


def utility(name, options, values, classes=True, asked=slice(200, None), **chosen):
    label = replace(LETTER, categories=("no", "yes")) if classes else NUMBER
    table = Table("", "", "own", Schema((NUMBER, NUMBER, label), None), values)
    model = Model(replace(TARGETS[name], chosen=chosen), 0, False, options)
    prediction = model.predict(table, values[:200], np.ones(200, int), values[asked])
    return label_of(table).utility(table.labels[asked], prediction)


@pytest.mark.parametrize(("name", "options"), EVERY)
@pytest.mark.parametrize("classes", [True, False])
def test_no_unit_or_origin_changes_its_utility(name, options, classes):
    values = np.column_stack([X, X[:, 0] > 0 if classes else X[:, 0]])
    plain, moved = utility(name, options, values, classes), np.array([True, False, not classes])
    assert plain > 0.9
    for changed in (values * 1e-8, values + 3e9):
        found = utility(name, options, np.where(moved, changed, values), classes)
        assert found == pytest.approx(plain, abs=0.015)


@pytest.mark.parametrize(("name", "options"), FORESTS)
@pytest.mark.parametrize("chosen", [{"max_depth": 2}, {"leaf": 30}, {"trees": 1}])
def test_a_smaller_forest_memorises_less(name, options, chosen):
    noise, seen = np.column_stack([X, np.arange(300) % 2]), slice(200)
    assert utility(name, options, noise, asked=seen, **chosen) < 0.9
    assert utility(name, options, noise, asked=seen, trees=30) > 0.98


def test_a_forest_of_depth_one_has_two_leaves():
    line = np.arange(8.0)[:, None]
    table = Table("", "", "own", Schema((NUMBER, NUMBER), None), np.hstack([line, line]))
    model = Model(replace(FOREST, chosen={"max_depth": 1, "trees": 1}), 0, False, FORESTS[0][1])
    assert len(np.unique(model.predict(table, table.values, np.full(8, 50), table.values))) == 2
