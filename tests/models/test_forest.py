"""LeakLab's forest is scikit-learn's model."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import leaklab
from leaklab.models.forest import attacker, histogram, scikit

TREES = 1000
"""Two forests of this size differ by a standard error of at most 0.022 in a probability."""


def table(rows, classes, seed=0):
    """A continuous column, small and large codes, a constant, missing values, a noisy label."""
    rng = np.random.default_rng(seed)
    inputs = np.column_stack(
        [
            rng.normal(size=rows),
            rng.integers(2, size=rows),
            rng.integers(30, size=rows),
            np.ones(rows),
            np.where(rng.random(rows) < 0.2, np.nan, rng.integers(5, size=rows)),
        ]
    )
    number = inputs[:, 0] + inputs[:, 1] + np.isnan(inputs[:, 4]) + rng.normal(size=rows)
    if not classes:
        return inputs, number
    return inputs, np.digitize(number, np.quantile(number, np.arange(1, classes) / classes))


def fit(inputs, labels, queries, classes=2, repeats=1, seed=0, **more):
    inputs, queries = (np.array(x, float).reshape(len(x), -1) for x in (inputs, queries))
    counts = np.broadcast_to(repeats, len(labels))
    return histogram.predict(inputs, np.array(labels), counts, queries, seed, classes, **more)


@pytest.mark.parametrize(("classes", "most_repeats"), [(2, 1), (2, 6), (5, 1), (0, 1)])
def test_it_predicts_as_scikit_learn_does_on_the_repeated_table(classes, most_repeats):
    inputs, labels = table(120, classes)
    counts = np.random.default_rng(1).integers(most_repeats, size=120) + 1
    queries = np.concatenate([inputs, table(200, classes, seed=2)[0]])
    kind = RandomForestClassifier if classes else RandomForestRegressor
    theirs = kind(TREES, random_state=0).fit(inputs.repeat(counts, 0), labels.repeat(counts))
    expected = theirs.predict_proba(queries) if classes else theirs.predict(queries)[:, None]
    found = fit(inputs, labels, queries, classes, counts, trees=TREES)
    gaps = (found - expected[:, -found.shape[1] :]) / (1 if classes else 2 * labels.std())
    assert np.sqrt(np.mean(gaps**2)) < 0.025 and np.abs(gaps).max() < 0.1


def test_a_split_lies_halfway_between_neighbours_however_close_they_are():
    values = 1e9 + np.arange(5000) * 2.0**-10  # All equal in 32 bits, and too many for 255 bins.
    labels = np.arange(5000) // 50 % 2
    for shift, expected in ((0.49, labels), (0.51, np.append(labels[1:], 1))):
        found = fit(values, labels, values + shift * 2.0**-10, repeats=30, trees=3)
        np.testing.assert_array_equal(found[:, 0], expected)


def test_a_row_is_in_a_bootstrap_with_the_usual_chance():
    """The odd row is recalled by exactly the trees that drew it: 1 - (1 - 1/10) ** 10."""
    found = fit(range(10), [0] * 9 + [1], [9], trees=20_000)
    assert found.item() == pytest.approx(0.6513, abs=0.01)


def test_equal_rows_with_different_labels_give_their_shares():
    found = fit([0, 0, 0], [0, 1, 3], [0, 7], classes=4, repeats=[1000, 3000, 6000])
    np.testing.assert_allclose(found, [[0.1, 0.3, 0, 0.6]] * 2, atol=0.002)


def test_extreme_numbers_are_split_and_predicted_exactly():
    values, labels = [-1e308, -1e40, 0, 1e40, 1e308], [1e-20, 2e-20, 3e-20, 4e-20, 5e-20]
    found = fit(values, labels, values, classes=0, repeats=50)
    np.testing.assert_allclose(found[:, 0], labels, rtol=1e-9)


def test_a_wide_table_is_searched_until_a_column_varies():
    inputs = np.zeros((40, 100))
    inputs[:, 80] = labels = np.arange(40) % 2
    np.testing.assert_array_equal(fit(inputs, labels, inputs)[:, 0], labels)


def test_an_answer_depends_on_the_seed_and_not_on_who_else_is_asked():
    inputs, labels = table(300, 3)
    everyone = fit(inputs, labels, inputs, 3)
    np.testing.assert_array_equal(fit(inputs, labels, inputs[7:9], 3), everyone[7:9])
    assert not np.array_equal(fit(inputs, labels, inputs, 3, seed=1), everyone)


def test_saving_memory_changes_no_answer(monkeypatch):
    inputs, labels = table(300, 0)
    default = fit(inputs, labels, inputs, 0)
    monkeypatch.setattr(histogram, "_MAX_CELLS", 1)
    np.testing.assert_array_equal(fit(inputs, labels, inputs, 0), default)


@pytest.mark.parametrize("labels", [[0, 2], [0, -1], [0, 0.5], [0, np.nan]])
def test_a_label_outside_the_classes_is_refused(labels):
    with pytest.raises(ValueError, match="a valid label"):
        fit([0, 1], labels, [0])


@pytest.mark.parametrize(
    ("columns", "classes", "leaf", "balanced"),
    [(1, 2, 1, False), (1, 2, 1, True), (1, 2, 20, False), (1, 4, 20, False), (3, 3, 20, False)],
)
def test_the_attackers_forest_believes_what_scikit_learns_does(columns, classes, leaf, balanced):
    inputs, truth = table(600, classes)
    values = inputs[:, :columns].round(1)

    def mean(forest):
        each = (
            attacker.class_probabilities(forest, values, truth, values, k, leaf, balanced)
            for k in range(4)
        )
        return sum(each) / 4

    assert np.abs(mean("leaklab") - mean("scikit-learn")).mean() < 0.012


def test_scikit_learns_forest_takes_huge_numbers_and_absent_classes():
    inputs = np.array([[0.0], [1e40]])
    found = scikit.predict(inputs, np.array([0.0, 2.0]), np.array([50, 50]), inputs, 0, 3)
    np.testing.assert_array_equal(found, [[1, 0, 0], [0, 0, 1]])


@pytest.mark.skipif(sys.platform != "linux", reason="it sets the user's cache folder as Linux does")
def test_a_read_only_installation_compiles_once(tmp_path):
    copy = tmp_path / "site" / "leaklab"
    shutil.copytree(Path(leaklab.__file__).parent, copy, ignore=shutil.ignore_patterns("__pyc*"))
    (copy / "models" / "forest" / "__pycache__").touch()  # No account can write in a file.
    code = (
        "import numpy as np; from leaklab.models.forest import one_feature;"
        "x = np.arange(2); one_feature.predict(x, x, x, 0, 0, np.ones(2));"
        "print(len(one_feature.add_tree.stats.cache_hits))"
    )
    env = os.environ | {"PYTHONPATH": str(copy.parent), "XDG_CACHE_HOME": str(tmp_path / "user")}
    env.pop("NUMBA_CACHE_DIR", None)
    hits = [subprocess.check_output([sys.executable, "-c", code], env=env) for _ in range(2)]
    assert list(map(int, hits)) == [0, 1] and list((tmp_path / "user").rglob("*.nbc"))
