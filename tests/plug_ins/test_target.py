"""The user's own target model: its settings, what it is given, and what is said when it fails."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import leaklab
from leaklab import Audit, InputError, Study, register_target
from leaklab.execution.tasks import in_order
from leaklab.models.targets import TARGETS, Model
from leaklab.storage.kinds import plan_work
from leaklab.storage.study_file import dump_study, read_study
from tests.tables import ROLES, coded, compute, mean, messy, people

pytestmark = pytest.mark.usefixtures("own_folder")
SMALL = {"data": people(500), **ROLES, "n": 150, "m": 300, "attacks": "mia", "generators": ()}
TABLE = coded(messy(300))


def predict(estimator, table=TABLE, seed=0, frame=None, **settings):
    register_target("mine", estimator, frame=frame)
    target = TARGETS["mine"].configured(TARGETS["mine"].settings(**settings))
    rows = table.values
    return Model(target, seed, False, {}).predict(table, rows, np.ones(len(rows), int), rows)


def test_a_parameter_is_an_axis_along_which_the_model_overfits(paths):
    register_target("tree", DecisionTreeClassifier())
    study = Study(**SMALL, targets="tree", options={"tree": {"max_depth": ["30", "2"]}})
    result = compute(study.replace(generators="cart"), paths)
    shallow, deep = ({"generator": "identity", "tree.max_depth": depth} for depth in (2, 30))
    assert mean(result, "utility_members", **deep) == 1
    assert mean(result, "utility_members", **shallow) < 0.85
    assert mean(result, "mia", **deep) > 0.62 and mean(result, "mia", **shallow) < 0.56
    assert set(zip(result.tests["arm"], result.tests["baseline"], strict=True)) == {
        tuple(f"{who} n=150 m=300 tree.max_depth={k} target=tree" for who in ("cart", "identity"))
        for k in (2, 30)
    }


def test_a_built_in_targets_setting_is_an_axis_and_none_is_a_value(paths, own_folder):
    study = Study(**SMALL, options={"forest": {"max_depth": [1, "none"], "trees": 20}})
    result = compute(study, paths)
    assert mean(result, "gap", **{"forest.max_depth": "1"}) < 0.1
    assert mean(result, "gap", **{"forest.max_depth": "None"}) > 0.25
    (file := own_folder / "study.toml").write_text(dump_study(result.manifest.settings))
    assert Study(**read_study(file)).options == {"forest": {"max_depth": [1, None], "trees": 20}}


def test_sweeping_a_target_trains_no_generator_again_and_reaches_the_reference_models(paths):
    register_target("tree", DecisionTreeClassifier())
    options = {"tree": {"max_depth": [2, 5]}}
    study = Study(n=50, m=50, targets="tree", options=options, attacks="lira", references=2)
    tasks = in_order(plan_work(study, paths).goals)
    assert sum(task.stage == "cart, fold 1: generating" for task in tasks) == 1
    fitted = [t.arguments["model"] for t in tasks if "cart, fold 1: training ref" in t.stage]
    assert sorted(model.target.chosen["max_depth"] for model in fitted) == [2, 2, 5, 5]


def test_it_is_cloned_and_seeded():
    given = DummyClassifier(strategy="stratified", random_state=7)
    first, again, other = (predict(given, seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert not hasattr(given, "classes_")


def test_functions_classes_and_pipelines_offer_their_parameters():
    def tree(depth=None):
        return DecisionTreeClassifier(max_depth=depth)

    stump = predict(DecisionTreeClassifier(max_depth=1))
    assert len(np.unique(stump)) == 2
    for given, settings in [
        (tree, {"depth": "1"}),
        (tree, {"max_depth": 1}),
        (DecisionTreeClassifier, {"max_depth": np.int64(1)}),
        (make_pipeline(StandardScaler(), tree()), {"decisiontreeclassifier__max_depth": 1}),
    ]:
        assert np.array_equal(predict(given, **settings), stump)


def test_one_and_one_point_zero_are_different_settings():
    register_target("mine", RandomForestRegressor())
    assert Study(options={"mine": {"max_features": 1}}).options == {"mine": {"max_features": 1}}
    assert Study(options={"mine": {"max_features": "1.0"}}).options == {}


def test_a_pipeline_gets_the_sources_names_and_values():
    seen = []

    def ages(frame):
        seen.append(frame)
        return frame[["age"]]

    predict(make_pipeline(FunctionTransformer(ages), LogisticRegression()))
    assert set(seen[0]) == {"age", "skill", "town", "joined", "job"}
    assert seen[0]["age"].dtype == int and seen[0]["joined"].dtype.kind == "M"
    assert "north" in set(seen[0]["town"]) and seen[0]["town"].hasnans
    towns = make_column_transformer((OneHotEncoder(), ["town"]))
    by_town = predict(make_pipeline(towns, LogisticRegression()), coded(people(200)))
    assert len(np.unique(by_town.round(9))) == 4


def test_a_regressor_predicts_a_numeric_label():
    frame = people(200).assign(pay=lambda t: 1000 + 30.5 * t["age"] + t["skill"])
    table = coded(frame, label="pay", positive=())
    np.testing.assert_allclose(predict(LinearRegression(), table)[:, 0], frame["pay"], rtol=1e-4)
    with pytest.raises(ValueError, match="is a classifier, but the label 'pay' is a number"):
        predict(LogisticRegression(), table)
    with pytest.raises(ValueError, match="is a regressor, but the label 'hired' has classes"):
        predict(LinearRegression())


def test_a_target_that_fails_says_why_and_the_others_finish(own_folder):
    register_target("svm", LinearSVC())
    register_target("tree", DecisionTreeClassifier())
    study = Study(**SMALL, targets=("svm", "tree"), options={"tree": {"max_depth": [-1, 2]}})
    with pytest.warns(leaklab.LeakLabWarning):
        result = leaklab.run(study, cache=own_folder, jobs=1, progress=False)
    unsure, wrong = result.manifest.failures.values()
    assert "'svm' gives no probabilities" in unsure and "'max_depth' parameter" in wrong
    assert mean(result, "utility") > 0.65 and "tree" in result.table().to_string()


@pytest.mark.parametrize(
    "call, reason",
    [
        (lambda: register_target("forest", LinearSVC()), "built-in target"),
        (lambda: register_target("cart", LinearSVC()), "built-in generator"),
        (lambda: register_target("mine", "tree"), "must be a scikit-learn estimator"),
        (lambda: register_target("mine", StandardScaler()), "must be a scikit-learn estimator"),
        (lambda: register_target("mine", lambda depth: 3), "needs a default for depth"),
        (lambda: Study(options={"forest": {"max_dept": 2}}), "Did you mean 'max_depth'"),
        (lambda: Study(options={"tree": {}}), "Unknown generator, target or attack 'tree'"),
        (lambda: Audit(synthetic="s", options={"forest": {"leaf": [1, 2]}}), "takes one value"),
    ],
)
def test_a_mistake_is_named_before_any_work(call, reason):
    with pytest.raises(InputError, match=reason):
        call()
