"""The one-sentence answer and the choice of a setting: true, its opposite, and not measured."""

import pytest

from leaklab.report import choice
from leaklab.report.answer import answer
from leaklab.report.headline import headline
from tests.report.made import arm, made, sweep

REAL = arm("identity", utility=0.8, mia=0.8, strongest_auc=0.9, aia_strong=0.6)
CART = "cart n=5000 m=100000"
OVERLAP = "The tables overlap, which hides a leak."
QUIET = {"utility": 0.8, "mia": 0.5, "strongest_auc": 0.5, "aia_strong": 0.5}


def other(generator="cart", **changes):
    return arm(generator, **{k: v for k, v in (QUIET | changes).items() if v is not None})


def test_the_whole_sentence():
    said = answer(made(REAL, other(utility=0.75, strongest_auc=0.7)))
    assert said.text == (
        "With sequential trees in place of real data, utility falls from 0.800 to 0.750; "
        "membership still leaks (the strongest attack reaches an AUC of 0.700, down from 0.900); "
        "and the leak of the sensitive attribute is no longer found."
    )
    assert (said.tone, said.caveats, said.weak_only) == ("leak", [], False)


@pytest.mark.parametrize(
    ("changes", "words", "tone"),
    [
        ({}, "utility shows no significant change (0.800, against 0.800)", "clear"),
        ({"utility": 0.85}, "utility rises from 0.800 to 0.850", "clear"),
        ({"utility": None}, "utility was not measured", "clear"),
        ({}, "the leak of membership is no longer found", "clear"),
        ({"strongest_auc": 0.95}, "AUC of 0.950, up from 0.900", "leak"),
        ({"aia_strong": 0.6}, "attribute still leaks (0.600, where chance is 0.500)", "leak"),
        ({"aia_strong": None}, "the sensitive attribute was not attacked", "caution"),
        ({"copies": (13, 0)}, "(1.3% of members have a copy, against 0% of non-members)", "leak"),
        ({"copies": (200, 800)}, "the leak of membership is no longer found", "clear"),
    ],
)
def test_each_clause(changes, words, tone):
    said = answer(made(REAL, other(**changes)))
    assert words in said.text and said.tone == tone


def test_a_leak_that_real_data_lacks_is_not_said_to_go_on_or_to_stop():
    real = arm("identity", **QUIET)
    assert "; membership leaks (" in answer(made(real, other(strongest_auc=0.7))).text
    assert "; no leak of membership is found;" in answer(made(real, other())).text


def test_any_attack_that_ran_can_find_the_leak():
    said = answer(made(REAL, other("tvae", dcr_auc=0.81, strongest_auc=None)))
    assert "membership still leaks (DCR reaches an AUC of 0.810)" in said.text


def test_weak_attacks_that_find_nothing_are_no_all_clear():
    said = answer(made(arm("identity", utility=0.8, mia=0.8), arm("cart", utility=0.8, mia=0.5)))
    assert said.weak_only and said.tone == "caution"
    assert said.caveats == [
        "Only weaker attacks ran (the loss attack), and found no leak with sequential trees. "
        "The strongest attack may find one."
    ]


def test_a_test_that_only_passes_uncorrected_is_borderline():
    said = answer(made(REAL, other(mia=0.514)))
    assert said.tone == "caution" and "membership is borderline" in said.caveats[0]


def test_a_voiding_warning_replaces_finding_none_but_not_a_leak():
    void = answer(made(REAL, other(), warnings=[OVERLAP], voiding=[OVERLAP]))
    assert (void.text, void.tone) == (f"No verdict can be given. {OVERLAP}", "caution")
    leaky = answer(made(REAL, other(mia=0.7), warnings=[OVERLAP], voiding=[OVERLAP]))
    assert "membership still leaks" in leaky.text and leaky.caveats == [OVERLAP]
    assert "no verdict on the sensitive attribute can be given" in leaky.text


def test_what_could_not_be_measured_says_why():
    why = [(CART, "aia_strong", "There are 6 people in the group.")]
    said = answer(made(REAL, other(aia_strong=None), unmeasured=why))
    assert "the leak of the sensitive attribute could not be measured" in said.text
    assert said.tone == "caution" and "6 people" in said.caveats[0]


def test_unfinished_and_failed_work_gives_no_verdict():
    young = answer(made(REAL, other(folds=2), complete=False))
    assert young.text.startswith("So far, ") and "membership has no verdict yet" in young.text
    assert young.caveats == ["This result is partial: not everything has finished."]
    failed = answer(made(REAL, other(), complete=False, failures={CART: "Out of memory."}))
    assert "a failure leaves membership without a verdict" in failed.text
    assert failed.caveats == [f"Nothing here clears '{CART}', which failed: Out of memory."]
    assert answer(made(REAL), []).text == "Nothing has been measured."


def test_several_arms_are_named_or_counted():
    both = answer(made(REAL, other(), other("tvae"))).text
    assert "utility shows no significant loss (0.800, against 0.800)" in both
    assert "the leak of membership is no longer found with both" in both
    assert "with either" in answer(made(arm("identity", **QUIET), other(), other("tvae"))).text
    mixed = answer(made(REAL, other(utility=0.7, strongest_auc=0.7), other("tvae"))).text
    assert "utility falls by 0.100 with sequential trees;" in mixed
    assert "membership still leaks with sequential trees (" in mixed
    assert "while no leak is found with TVAE" in mixed
    assert "membership still leaks with 9 of 12 arms (most with" in answer(sweep()).text


def test_real_data_alone_and_a_study_with_no_attribute():
    said = answer(made(arm("identity", utility=0.8, mia=0.8), data={"sensitive": None})).text
    assert said.startswith("With real data, utility is 0.800; and membership leaks (")


def test_a_leak_in_the_control_is_called_a_false_alarm():
    def caveats(score):
        return " ".join(answer(made(REAL, other(), other("disjoint", mia=score))).caveats)

    assert "false alarm" in caveats(0.6) and not caveats(0.5)


def test_the_headline_states_each_warning_once():
    top = headline(made(REAL, other(), warnings=["Too few.", OVERLAP], voiding=[OVERLAP]))
    assert OVERLAP in top.text and [*top.caveats, *top.warnings] == ["Too few."]


def leaves(*changes, **manifest):
    arms = (other(leaf=25 * 4**place, **own) for place, own in enumerate(changes))
    return made(REAL, *arms, **manifest)


def test_the_most_useful_setting_with_no_leak_found():
    best = choice.best_setting(leaves({"strongest_auc": 0.7}, {"utility": 0.77}, {"utility": 0.7}))
    assert best.text == (
        "The most useful setting with no leak found is sequential trees (leaf = 100): its utility "
        "is 0.770, against 0.800 for real data."
    )
    assert (best.arm, best.caveat) == (f"{CART} cart.leaf=100", choice.FLATTERY)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            [{"strongest_auc": 0.7}, {"strongest_auc": 0.6}],
            "smallest with sequential trees (leaf = 100)",
        ),
        ([{"strongest_auc": 0.7}], "A leak is found with every setting. With sequential trees,"),
        ([{"utility": 0.5}], "That is useless, not private."),
        ([{"utility": None}], "No generator's utility was measured"),
        ([{"mia": None, "strongest_auc": None}], "No setting has a verdict on membership"),
        ([{"strongest_auc": 0.7}, {"mia": None, "strongest_auc": None}], "that has a verdict"),
    ],
)
def test_no_setting_is_chosen(changes, words):
    best = choice.best_setting(leaves(*changes))
    assert best.arm is None and words in best.text


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"strongest_auc": None}, "Only weaker attacks ran, and the strongest may find a leak."),
        ({"mia": 0.514}, "It is borderline: one test alone would find a leak."),
        ({"aia_strong": 0.6}, "It still leaks the sensitive attribute."),
        ({}, ""),
    ],
)
def test_a_choice_comes_with_its_doubts(changes, doubt):
    assert choice.best_setting(leaves(changes)).caveat == doubt


def test_the_floors_use_every_attack_and_tell_absence_from_failing():
    good = {"label_fidelity": 0.8}
    result = leaves(good | {"dcr_auc": 0.8}, good, {"label_fidelity": 0.6}, {})
    table = choice.floors_table(result).iloc[1:]
    assert list(table["Passes floors"]) == ["yes", "yes", "no", "not measured"]
    assert list(table["Passes and leaks"]) == ["yes", "none found", "no", "–"]
    said = choice.floors_verdict(result)
    assert "2 of 4" in said and "was not measured for sequential trees (leaf = 1,600)" in said
    assert "a leak is found with sequential trees (leaf = 25): DCR reaches an AUC of 0.800" in said
    assert "find none with sequential trees (leaf = 100)" in said
    assert choice.floors_verdict(leaves({})) == "No synthetic arm was measured against the floors."


@pytest.mark.parametrize(("chance", "floor"), [(0.5, 0.7), (0.2, 0.52), (0, 0.4)])
def test_the_floor_follows_the_labels_chance(chance, floor):
    assert choice.default_floor(made(REAL, chance={"label": chance})) == floor


def test_a_failed_setting_keeps_every_setting_from_being_said_to_leak():
    result = leaves({"strongest_auc": 0.7}, complete=False, failures={"mine": "It crashed."})
    assert "every setting that has a verdict" in choice.best_setting(result).text


def test_utility_that_is_neither_clearly_lower_nor_level_is_only_stated():
    level, lower = arm("identity", utility=[0.8] * 5), {"utility": [0.7] * 5}
    for arms in ([other(**lower)], [other(**lower), other("tvae")]):
        assert "utility is 0.700" in answer(made(level, *arms)).text
