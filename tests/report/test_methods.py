"""The methods paragraph, and the card that sets a result beside the original study."""

import pytest

import leaklab
from leaklab.report.methods import methods
from leaklab.report.outline import section
from leaklab.report.sentences import about_table
from tests.report.made import REAL, arm, made


def test_methods_follow_the_label_the_attribute_and_the_seeds(real):
    classes, number = methods(real("classes")), methods(real("number"))
    assert "grade (3 classes)" in classes and "town (4 groups)" in classes
    assert "N (100, where it had 5,000)" in classes and "not Alabama 2018" in classes
    assert "skill (a number)" in number and "Utility is its R²" in number
    assert "no sensitive attribute" in number and "the label's quantiles" in number
    pooled = made(arm("identity", utility=0.8, folds=10), settings={"seed": [0, 1]})
    assert "Nadeau and Bengio" in methods(pooled) and "seeds were 0 and 1" in methods(pooled)
    assert "No attack was scored." in methods(pooled) and "Nadeau" not in classes


def test_a_defence_and_a_generators_setting_are_in_the_methods():
    settings = {"defences": ["quantile"], "options": {"cart": {"leaf": [25, 100]}}}
    said = methods(made(REAL, arm("tvae", utility=0.7, epochs=5), settings=settings))
    assert "With a defence (" in said and "cart.leaf = 25 or 100" in said
    assert "trained for 5 epochs" in said and "With a defence" not in methods(made(REAL))


@pytest.mark.filterwarnings("ignore::leaklab.LeakLabWarning")
@pytest.mark.parametrize(("name", "epochs"), [("original", 300), ("original-sweep", 50)])
def test_the_original_examples_stand_beside_the_published_figure(name, epochs):
    result = leaklab.load(name)
    card = section(result, "original")
    mia = result.summary.query("n == 5000 and epochs == @epochs and metric == 'mia'")["mean"].item()
    assert "(MIA) of 0.54" in card.sentences[0] and f"MIA {mia:.3f}" in card.sentences[1]
    setups = card.tables[0].cells.set_index("Set-up")
    assert list(setups.loc["Table"]) == [
        "Employment, Alabama 2018",
        "Employment, Massachusetts 2018",
    ]
    assert setups.loc["Epochs", "This study"] == str(epochs)


def test_other_studies_have_no_such_card():
    assert not section(made(REAL, arm("ctgan", mia=0.5, epochs=300)), "original")


def test_the_stated_guarantee_is_in_the_methods_and_beside_the_download():
    notes = ["dp is private, with ε = 2, δ = 1e-06.", "That of dp does not cover names."]
    private = arm("dp", utility=0.7, epsilon=2.0)
    result = made(REAL, private, notes=[*notes, "cart copies."])
    for said in (methods(result), about_table(result, private[0].name)):
        assert " ".join(notes) in said and "cart copies" not in said


@pytest.mark.parametrize(("version", "count"), [(1, 8), (3, 2)])
def test_the_number_of_reference_models_is_the_one_that_the_result_had(version, count):
    result = made(arm("identity", strongest_auc=0.9), versions={"strongest attack": version})
    assert f"There were {count} reference models" in methods(result)


def test_the_target_is_described_with_the_studys_own_settings():
    assert "a random forest of 100 trees" in methods(made(REAL))
    settings = {"targets": ["forest", "mlp"], "options": {"forest": {"trees": [10, 500]}}}
    said = methods(made(REAL, settings=settings))
    assert "of 10 or 500 trees or a neural network with one hidden layer of 64 units" in said


def test_an_attack_is_in_the_methods_though_its_plug_in_is_not_loaded():
    said = methods(made(arm("identity", absent_auc=0.9), settings={"attacks": ["absent"]}))
    assert "absent: an attack from a plug-in." in said and "No attack was scored" not in said
