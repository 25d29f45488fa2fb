import pandas as pd
import pytest

from leaklab.figures.text import tables, words
from leaklab.figures.text.verdicts import verdict
from tests.figures.made import NAN, against, arm, made

REAL = arm("identity", 0.8, leak_p=1e-6)


def test_a_leak_and_its_reduction_are_both_stated():
    result = made(REAL, arm("cart", 0.565, leak_p=1e-4, test=against(-0.235, 1e-9)))
    assert verdict(result, "mia") == (
        "This attack finds a leak with real data (0.800) and cart (0.565). "
        "Against real data, cart leaks 0.235 less (p < 0.001)."
    )


@pytest.mark.parametrize("leak_p", [0.01, 0.4])
def test_no_leak_is_a_bound_and_never_privacy(leak_p):
    text = verdict(made(arm("ctgan", 0.503, leak_p=leak_p)), "mia")
    assert text.startswith("No leak found by this attack with ctgan (0.503)")
    assert "rules out a score above 0.513" in text
    assert "priva" not in text and "safe" not in text


def test_disagreeing_tests_are_pointed_out_both_ways():
    doubted = arm("cart", 0.79, leak_p=1e-4, test=against(-0.01, 0.002, 0.2))
    missed = arm("tvae", 0.79, leak_p=1e-4, test=against(-0.01, 0.3, 0.004))
    text = verdict(made(REAL, doubted, missed), "mia")
    assert "does not confirm the difference for cart (p = 0.20)" in text
    assert "does find a difference for tvae (p = 0.004)" in text


def test_holm_is_mentioned_and_tabled_only_when_it_matters():
    plain = made(REAL, arm("cart", 0.7, leak_p=1e-4, test=against(-0.1, 0.006)))
    adjusted = made(REAL, arm("cart", 0.7, test=against(-0.1, 0.006, anova_p_holm=0.018)))
    assert "Holm" not in verdict(plain, "mia")
    assert "ANOVA p (Holm)" not in tables.tests_table(plain)
    assert "After Holm's adjustment" in verdict(adjusted, "mia")
    assert list(tables.tests_table(adjusted)["ANOVA p (Holm)"]) == ["0.018"]


def test_equal_groups_get_a_sentence_and_no_nan():
    same = arm("cart", 0.8, leak_p=1e-6, test=against(0, NAN, ci_low=0, ci_high=0))
    text = verdict(made(REAL, same), "mia")
    assert "cart scores exactly the same" in text
    assert "nan" not in text.lower()


def test_two_folds_give_no_verdict_and_three_a_partial_one():
    def after(folds):
        return made(arm("identity", 0.8, leak_p=1e-4, folds=folds), complete=False)

    assert verdict(after(2), "mia").startswith("Too few folds")
    assert list(tables.summary_table(after(2))["Leak"]) == ["too few folds"]
    assert verdict(after(3), "mia").startswith("Partial result. This attack finds a leak")


def test_quality_is_judged_against_shuffled_columns():
    result = made(
        arm("cart", 0.98, metric="quality"),
        arm("cart", 0.9, metric="quality_shuffled"),
        arm("ctgan", 0.87, metric="quality"),
        arm("ctgan", 0.9, metric="quality_shuffled"),
    )
    assert "cart (0.980) beats that; ctgan (0.870) does not" in verdict(result, "quality")


def test_many_arms_are_counted_and_given_a_range():
    scores = {"quality": lambda epochs: 0.8 + epochs / 1e4, "quality_shuffled": lambda epochs: 0.9}
    arms = [
        arm("ctgan-fast", score(epochs), metric=metric, epochs=epochs)
        for metric, score in scores.items()
        for epochs in (20, 50, 100, 300)
    ]
    assert "4 arms, at 0.802 to 0.830, do not clearly beat it" in verdict(made(*arms), "quality")


def test_the_overall_anova_is_listed_under_its_setting():
    row = {"baseline": REAL[0]["arm"], "metric": "mia", "arms": 3, "anova_f": 12.34, "anova_p": 0.5}
    other = arm("cart", 0.7, test=against(-0.1, 0.006))
    table = tables.overall_table(made(REAL, other, frames={"overall": pd.DataFrame([row])}))
    assert table.values.tolist() == [["MIA", "N = 5,000, M = 100,000", "3", "12.3", "0.50"]]


@pytest.mark.parametrize(
    ("p", "text"),
    [(0.00996, "p = 0.0099"), (0.01, "p = 0.010"), (0.0004, "p < 0.001"), (0.456, "p = 0.46")],
)
def test_a_p_value_never_rounds_across_the_level(p, text):
    assert words.p_value(p) == text


def test_an_attack_that_was_not_chosen_is_not_awaited():
    result = made(REAL, complete=False, settings={"attacks": ["mia"]})
    assert verdict(result, "aia_strong") == "This was not measured."
    assert verdict(result, "utility") == "No fold has finished yet."
