"""The table for a paper."""

import pytest

import leaklab
from leaklab import InputError
from leaklab.report.export import latex
from tests.report.made import arm, made

REAL = arm("identity", utility=0.8, mia=0.8, dcr_auc=0.99)
CART = arm("cart", utility=0.78, mia=0.57, dcr_auc=0.6)
TVAE = arm("tvae", utility=0.7, mia=0.5, dcr_auc=0.81)
RESULT = made(REAL, CART, TVAE)


def test_one_row_per_arm_with_arrows_intervals_the_best_and_the_strongest_attack():
    table = RESULT.table()
    assert list(table) == [
        "Generator",
        "Utility ↑",
        "MIA ↓",
        "Closest record (DCR): AUC ↓",
        "Membership leak",
    ]
    assert table.iloc[1, 1] == "0.780† (0.770 to 0.790)"
    assert table.iloc[2, 1:].tolist() == [
        "0.700 (0.690 to 0.710)",
        "0.500† (0.490 to 0.510)",
        "0.810* (0.800 to 0.820)",
        "leak found",
    ]
    assert r"\meanci{\textbf{0.780}}{0.770 to 0.790}" in RESULT.to_latex()


def test_the_attack_is_named_where_it_differs_between_arms():
    table = made(REAL, arm("cart", utility=0.78, mia=0.7, dcr_auc=0.6)).table()
    assert list(table["Attack"]) == ["Closest record (DCR)", "Loss attack"]


def test_new_labels_reach_rows_columns_and_the_caption():
    labels = {"cart": "Ours", "identity (real)": "Real", "Utility": "Use", "staff.csv": "Staff"}
    table = RESULT.table(labels=labels)
    assert list(table["Generator"]) == ["Real", "Ours", "TVAE (SDV)"] and "Use ↑" in table
    assert "Scores on Staff, with N = 5,000" in RESULT.to_latex(labels=labels)
    assert "ANOVA against Ours, with Holm" in RESULT.to_latex(labels=labels, baseline="cart")
    with pytest.raises(InputError, match=r"Unknown label 'Utilty'. Did you mean 'Utility'"):
        RESULT.to_latex(labels={"Utilty": "Use"})


def test_a_table_from_memory_is_not_called_data_frame(real):
    assert "data frame" not in real("number").to_latex()
    old = made(REAL, data={"title": "data frame"})
    assert "a table of 9,000 rows with the label hired" in old.to_latex()


def test_any_arm_can_be_the_baseline():
    against = RESULT.with_baseline("tvae")
    utility = against.tests.query("metric == 'utility'")
    assert list(utility["generator"]) == ["identity", "cart"]
    assert list(utility["difference"]) == pytest.approx([0.1, 0.08])
    assert (utility["anova_p_holm"] > utility["anova_p"]).any()
    assert against.answer.startswith("From TVAE (SDV) to sequential trees. Utility 0.700 to")
    assert against.table().iloc[1, 1].startswith("0.780‡†")
    assert "against TVAE (SDV), with Holm's correction" in RESULT.to_latex(baseline="tvae")
    assert "‡" not in RESULT.to_latex() and set(RESULT.tests["baseline"]) == {REAL[0].name}
    with pytest.raises(InputError, match="Unknown baseline 'ctgan'"):
        RESULT.table(baseline="ctgan")


def test_an_arm_that_crashed_keeps_its_row():
    result = made(REAL, complete=False, failures={"mine n=5000 m=100000": "It crashed."})
    assert result.table().iloc[-1].tolist() == ["mine n=5000 m=100000", "–", "–", "–", "failed"]
    assert "which failed: It crashed." in result._repr_html_()


def test_several_results_share_one_table():
    other = made(REAL, CART, data={"title": "adult"})
    table = leaklab.combine(RESULT, other).table(arms=["cart", "tvae"])
    assert table.iloc[:, :2].values.tolist() == [
        ["staff.csv", "Sequential trees"],
        ["staff.csv", "TVAE (SDV)"],
        ["adult", "Sequential trees"],
    ]
    with pytest.raises(InputError, match="has none of the chosen generators"):
        leaklab.combine([RESULT, other]).table(arms="tvae")


def test_latex_prints_what_it_is_given():
    assert latex.escape(r"\input{x} 5% a_b --") == r"\textbackslash{}input\{x\} 5\% a\_b -{}-"
