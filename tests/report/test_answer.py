"""The answer's three parts: each meaning, its opposite, and what could not be measured."""

import pytest

import leaklab
from leaklab.report.answer import answer, tiles_of
from leaklab.report.arms import arms_of
from tests.report.made import CART, OVERLAP, QUIET, REAL, arm, made, other, sweep


def tiles(result):
    return {tile.topic: tile for tile in answer(result).tiles}


def test_the_whole_answer():
    said = answer(made(REAL, other(utility=0.75, strongest_auc=0.7)))
    assert said.text == (
        "From real data to sequential trees. Utility 0.800 to 0.750: a small loss. Membership "
        "0.900 to 0.700: less, but it still leaks. Attribute 0.600 to 0.500: lower, and no leak is "
        "found."
    )
    assert (said.tone, said.caveats, said.weak_only) == ("leak", [], False)
    assert [tile.tone for tile in said.tiles] == ["", "leak", "clear"]
    assert said.tiles[1].unit == "AUC of the strongest attack"
    assert said.tiles[1].test == "ANOVA p < 0.001"


@pytest.mark.parametrize(
    ("changes", "topic", "meaning", "tone"),
    [
        ({}, "utility", "about the same", "clear"),
        ({"utility": 0.85}, "utility", "a gain", "clear"),
        ({"utility": [0.5, 0.9, 0.55, 0.85, 0.7]}, "utility", "no clear change", "clear"),
        ({"utility": 0.65}, "utility", "a large loss", "clear"),
        ({"utility": None}, "utility", "not measured", "caution"),
        ({}, "membership", "lower, and no leak is found", "clear"),
        ({"strongest_auc": 0.95}, "membership", "it leaks more", "leak"),
        ({"strongest_auc": 0.9}, "membership", "it leaks about as much", "leak"),
        ({"strongest_auc": 0.53}, "membership", "only a trace is left", "caution"),
        ({"aia_strong": 0.6}, "attribute", "it leaks about as much", "leak"),
        ({"aia_strong": None}, "attribute", "not measured", "caution"),
        ({"copies": (200, 0)}, "membership", "less, but it still leaks", "leak"),
        ({"copies": (200, 800)}, "membership", "lower, and no leak is found", "clear"),
    ],
)
def test_each_meaning(changes, topic, meaning, tone):
    result = made(REAL, other(**changes))
    assert (tiles(result)[topic].meaning, answer(result).tone) == (meaning, tone)


@pytest.mark.filterwarnings("ignore::leaklab.LeakLabWarning")
def test_the_original_example_shows_a_trace_and_no_alarm():
    said = answer(leaklab.load("original"), ["ctgan-fast n=5000 m=100000 epochs=300"])
    assert said.tiles[1].text == "Membership 0.978 to 0.514: only a trace is left."
    assert said.tone != "leak"


def test_most_names_the_extreme_of_the_quoted_figure():
    aucs = {50: [0.512, 0.513, 0.513, 0.513, 0.514], 300: [0.497, 0.507, 0.517, 0.527, 0.537]}
    runs = (other("tvae", epochs=epochs, strongest_auc=auc) for epochs, auc in aucs.items())
    tile = tiles(made(REAL, *runs))["membership"]
    assert tile.text.endswith("Most with TVAE (SDV, 300 epochs): 0.517.")
    assert tile.meaning == "only a trace is left (1 of 2)"


def test_significant_here_and_not_there_is_no_change():
    real = arm("identity", **QUIET | {"aia_strong": [0.537, 0.542, 0.547, 0.552, 0.557]})
    result = made(real, other(aia_strong=[0.579, 0.499, 0.559, 0.519, 0.539]))
    tile = tiles(result)["attribute"]
    assert (tile.text, tile.tone) == ("Attribute 0.547 to 0.539: about the same.", "")


def test_a_generator_at_chance_has_learnt_nothing_and_that_comes_first():
    said = answer(made(REAL, other("tvae", epochs=5, utility=0.502, strongest_auc=None)))
    assert said.text.startswith(
        "Nothing useful was learnt with TVAE (SDV): utility is at chance (0.502), so low "
        "leakage there is not a success. Train it for more epochs."
    )
    assert said.tone == "caution" and not said.weak_only and not said.caveats
    assert [tile.tone for tile in said.tiles] == ["caution", "", ""]


@pytest.mark.parametrize("folds", [2, 5])
def test_a_running_study_gives_no_verdict(folds):
    said = answer(made(REAL, other(strongest_auc=0.7, folds=folds), complete=False))
    assert said.text == "Not everything has finished, so there is no verdict yet."
    assert (said.tiles, said.tone) == ((), "")


def test_any_attack_that_ran_can_find_the_leak():
    said = answer(made(REAL, other("tvae", dcr_auc=0.81, strongest_auc=None)))
    assert (said.tone, said.tiles[1].after, said.tiles[1].unit) == ("leak", "0.810", "AUC of DCR")
    assert "DCR reaches an AUC of 0.810" in said.evidence[0]


def test_weak_attacks_that_find_nothing_are_no_all_clear():
    said = answer(made(arm("identity", utility=0.8, mia=0.8), arm("cart", utility=0.8, mia=0.5)))
    assert said.weak_only and said.tone == "caution"
    assert said.caveats == [
        "The strongest attack has not run against sequential trees, and may find more."
    ]


def test_a_test_that_only_passes_uncorrected_is_borderline():
    said = answer(made(REAL, other(mia=0.514)))
    assert said.tone == "caution" and "membership result is borderline" in said.caveats[0]
    assert said.tiles[1].tone == ""


def test_a_warning_names_its_generator_plainly_and_is_hidden_with_it():
    warnings = [f"{CART} has one label.", f"{CART} target=logistic is odd.", "Too few."]
    arms = other(), other(target="logistic"), other("tvae")
    result = made(REAL, *arms, warnings=warnings)
    *_, cart, logistic, tvae = arms_of(result)
    assert answer(result, [tvae.name]).caveats == ["Too few."]
    assert answer(result, [cart.name]).caveats == [
        f"{cart.prose_name()} has one label.",
        "Too few.",
    ]
    assert answer(result, [logistic.name]).caveats[0] == f"{logistic.prose_name()} is odd."


def test_a_voiding_warning_replaces_finding_none_but_not_a_leak():
    warned = {"warnings": ["Too few.", OVERLAP], "voiding": [OVERLAP]}
    void = answer(made(REAL, other(), **warned))
    assert void.text.startswith(f"Finding no leak means nothing here. {OVERLAP}")
    assert (void.tiles[1].meaning, void.tone) == ("no verdict can be given", "caution")
    assert void.caveats == ["Too few."]
    assert answer(made(REAL, other(strongest_auc=0.7), **warned)).tone == "leak"


def test_what_could_not_be_measured_says_why():
    why = [(CART, "aia_strong", "There are 6 people in the group.")]
    said = answer(made(REAL, other(aia_strong=None), unmeasured=why))
    assert said.tone == "caution" and "6 people" in said.caveats[0]


def test_failed_work_gives_no_verdict():
    failed = answer(made(REAL, other(), complete=False, failures={CART: "Out of memory."}))
    assert (failed.tiles[1].meaning, failed.tone) == ("part of the work failed", "caution")
    assert failed.caveats == [f"There is no verdict for '{CART}', which failed: Out of memory."]
    assert answer(made(REAL), []).text == "Nothing has been measured."


def test_several_generators_give_ranges_and_the_gravest_case():
    result = made(REAL, other(utility=0.7, strongest_auc=0.7), other("tvae"))
    utility, membership, _ = answer(result).tiles
    assert answer(result).lead == "From real data to sequential trees and TVAE (SDV)."
    assert utility.text.startswith("Utility 0.800 before, 0.700")
    assert utility.meaning == "from about the same to a large loss"
    assert (membership.meaning, membership.tone) == ("less, but it still leaks (1 of 2)", "leak")
    assert tiles_of(result, [CART])[1].after == "0.700"
    assert answer(sweep()).lead.endswith("and autoregressive network, at 12 settings.")


def test_real_data_alone_and_a_study_with_no_attribute():
    said = answer(made(arm("identity", utility=0.8, mia=0.8), data={"sensitive": None})).text
    assert said == "With real data. Utility 0.800: better than chance. Membership 0.800: it leaks."


def test_a_leak_in_the_control_is_called_a_false_alarm():
    def caveats(score):
        return " ".join(answer(made(REAL, other(), other("disjoint", mia=score))).caveats)

    assert "false alarm" in caveats(0.6) and not caveats(0.5)
