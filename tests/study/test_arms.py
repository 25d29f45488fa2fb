"""Arms as sets of choices: any setting as an axis, several seeds, and any baseline."""

from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from leaklab import InputError, Study
from leaklab.study.arms import ARM_COLUMNS, describe_choice, expand
from leaklab.study.comparisons import with_baseline
from leaklab.study.planner import build_study_plan, plan_study
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, compute, mean, people

STUDY = Study(data=people(400), **ROLES, n=100, m=1000, attacks="mia", targets="logistic")
SMALL, LARGE = (f"cart n=100 m=1000 cart.leaf={leaf} target=logistic" for leaf in (10, 100))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    study = STUDY.replace(options={"cart": {"leaf": [100, "10"]}}, seed=[1, 0])
    return compute(study, StoragePaths.locate(tmp_path_factory.mktemp("home")))


def names(**settings):
    return [arm.name for arm in expand(Study(**settings), [(10, 20)])][1:]


def test_lists_multiply_into_arms():
    assert names(generators="dp", epsilon=[1, 0.5], options={"dp": {"bins": [4, 8]}}) == [
        f"dp n=10 m=20 epsilon={epsilon} dp.bins={bins}" for epsilon in (0.5, 1) for bins in (4, 8)
    ]
    layers = {"tvae": {"compress_dims": [[8, 8], [4]], "decompress_dims": [8, 8]}}
    assert names(generators="tvae", options=layers) == [
        f"tvae n=10 m=20 epochs=20 tvae.compress_dims={widths}" for widths in ("8x8", "4")
    ]
    assert Study(options={"cart": {"leaf": [100, 100]}}).options == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cart": {"leaf": [5, 0]}}, "leaf: must be greater"),
        ({"cart": {"leaf": []}}, "at least one value for leaf"),
        ({"cart": {"leaf": range(1, 10**4)}}, "multiply to 9,999 combinations"),
        ({"ctgan": {"batch_size": [100, 50], "pac": [10, 20]}}, "multiple of pac"),
    ],
)
def test_every_combination_is_checked(options, message):
    with pytest.raises(InputError, match=message):
        Study(options=options)


def test_a_swept_setting_is_a_column_after_the_released_ones(swept):
    for frame in (swept.scores, swept.summary, swept.tests):
        assert list(frame.columns[:9]) == ARM_COLUMNS
        assert set(frame["cart.leaf"].dropna()) == {10, 100}
    assert mean(swept, "copies_members", arm=SMALL) > 0.9 > mean(swept, "copies_members", arm=LARGE)
    assert describe_choice("cart.leaf").worded(10.0) == "leaf = 10"


def test_each_seed_gives_what_it_gives_alone_and_they_are_pooled(swept, paths):
    alone = compute(STUDY.replace(seed=1), paths).scores.query("generator == 'cart'")
    pooled = swept.scores.query("arm == @LARGE")
    assert list(pooled.query("seed == 1")["value"]) == list(alone["value"])
    means = pooled.query("metric == 'utility'")["value"]
    row = swept.summary.query("arm == @LARGE and metric == 'utility'").iloc[0]
    reach = stats.t.ppf(0.975, 9) * means.std() * (1 / 10 + 1 / 4) ** 0.5
    assert (row.folds, row.ci_high) == pytest.approx((10, means.mean() + reach))


def test_any_arm_can_be_the_baseline(swept):
    tests = with_baseline(swept, SMALL).tests.query("metric == 'quality'").set_index("arm")
    assert set(tests["baseline"]) == {SMALL} and len(tests) == 2
    gap = mean(swept, "quality", arm=LARGE) - mean(swept, "quality", arm=SMALL)
    assert tests.loc[LARGE, "difference"] == pytest.approx(gap)
    assert tests["paired_p_holm"].min() == pytest.approx(2 * tests["paired_p"].min())
    pd.testing.assert_frame_equal(with_baseline(swept, "identity").tests, swept.tests)
    for name, message in (("cart", "several settings"), ("ctgan", "Unknown baseline")):
        with pytest.raises(InputError, match=message):
            with_baseline(swept, name)


def test_default_names_say_what_differs(paths):
    changes = [{}, {"m": 1000}, {"seed": 1}, {"attacks": "dcr"}, {"options": {"cart": {"leaf": 5}}}]
    titles = [plan_study(Study(**{"n": 100, "m": 100} | c), paths).title for c in changes]
    assert titles[1] == "cart on Employment, Massachusetts 2018, N = 100, M = 1,000"
    assert len(set(titles)) == len(changes)


@pytest.mark.parametrize("settings", [{}, {"n": 400}, {"members": "training"}])
def test_the_default_study_attacks_the_table_at_any_n(settings, paths):
    planned = build_study_plan(Study(data=people(500), **ROLES, m=400, **settings), paths)
    assert planned.settings.n == (400,)
    assert all(arm_fold.goals.keys() >= {"mia", "aia", "linkage"} for arm_fold in planned.arm_folds)


def test_overfitting_control_can_run_on_the_output_too(paths):
    study = STUDY.replace(generators="independent", control_output=True)
    real, *_, made = (arm_fold.synthetic for arm_fold in build_study_plan(study, paths).arm_folds)
    assert real.key == build_study_plan(STUDY, paths).arm_folds[0].synthetic.key
    output = {"rows": np.arange(1000)[:, None], "counts": np.ones(1000, int)}
    drawn = resolve_name(made.function)(**made.arguments, made=output, progress=None)
    assert list(drawn["counts"]) == [10] * 100 and len(np.unique(drawn["rows"])) == 100
