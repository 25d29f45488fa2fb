"""Which setting to use, for publishing and for a demonstration."""

import pytest

from leaklab.report import sweeps
from leaklab.report.sentences import WEAK
from tests.report.made import CART, REAL, made, other


def leaves(*changes, **manifest):
    arms = (other(leaf=25 * 4**place, **own) for place, own in enumerate(changes))
    return made(REAL, *arms, **manifest)


def test_the_most_useful_setting_with_no_leak_found():
    best = sweeps.best_setting(leaves({"strongest_auc": 0.7}, {"utility": 0.77}, {"utility": 0.7}))
    assert best.text == (
        "The most useful setting with no leak found is sequential trees (leaf = 100): utility "
        "0.770, attack AUC 0.500."
    )
    assert (best.arm, best.caveat) == (f"{CART} cart.leaf=100", sweeps.SELECTION_BIAS)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"strongest_auc": 0.7}, "No setting that beats chance passed the membership attacks."),
        ({"utility": 0.5}, "No setting beats chance."),
        ({"mia": None, "strongest_auc": None}, "no verdict on membership for sequential trees"),
    ],
)
def test_no_setting_is_chosen(changes, words):
    best = sweeps.best_setting(leaves(changes))
    assert best.arm is None and words in best.text + best.caveat


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"strongest_auc": None}, WEAK),
        ({"mia": 0.514}, "The result is borderline: one test suggests a leak"),
        ({"aia_strong": 0.6}, "It still leaks the sensitive attribute."),
        ({"strongest_auc": 0.55}, "may be over the tolerances"),
    ],
)
def test_a_choice_comes_with_its_doubts(changes, doubt):
    assert doubt in sweeps.best_setting(leaves(changes)).caveat
    assert sweeps.best_setting(leaves({})).caveat == ""


def test_a_sweep_answers_the_originals_question_and_a_publishers():
    scores = {50: (0.65, 0.99), 200: (0.74, 0.9), 1000: (0.79, 0.6), 5000: (0.77, 0.5)}
    arms = (
        other(n=n, utility=u, label_fidelity=u, strongest_auc=a) for n, (u, a) in scores.items()
    )
    result = made(*arms)
    demonstration, publication = sweeps.sweep_answers(result)
    assert (demonstration.arm, publication.arm) == ("cart n=200 m=100000", CART)
    assert demonstration.text.endswith("Also useful and leaking: sequential trees (N = 1,000).")
    demonstration, publication = sweeps.sweep_answers(result, 0.78)
    assert (demonstration.arm, publication.arm) == ("cart n=1000 m=100000", None)
    assert sweeps.sweep_answers(result, 0.7, fidelity=0.9)[1].text.startswith("No setting reaches")


def test_the_floors_use_every_attack_and_tell_absence_from_failing():
    good = {"label_fidelity": 0.8}
    table = sweeps.floors_table(leaves(good | {"dcr_auc": 0.8}, good, {"label_fidelity": 0.6}, {}))
    assert list(table["Reaches the floors"][1:]) == ["yes", "yes", "no", "not measured"]
    assert list(table["Membership leak"][1:3]) == ["leak found", "none found"]


@pytest.mark.parametrize(("chance", "floor"), [(0.5, 0.7), (0.2, 0.52), (0, 0.4)])
def test_the_floor_follows_the_labels_chance(chance, floor):
    assert sweeps.default_floor(made(REAL, chance={"label": chance})) == floor
