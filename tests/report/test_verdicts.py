"""What is said of each panel and each attack: true, its opposite, and not measured."""

import re
from pathlib import Path

import pytest

import leaklab
from leaklab.report import sentences, tables, words
from leaklab.report.arms import arms_of
from leaklab.report.methods import methods
from leaklab.report.sentences import brief, verdict
from tests.report.made import arm, made

REAL = arm("identity", utility=0.8, quality=[1.0] * 5, mia=0.8)
CART = "cart n=5000 m=100000"
VOID = {"voiding": ["The tables overlap."]}
FAILED = {"complete": False, "failures": {CART: "It crashed."}}
WIDE = [0.7, 0.75, 0.8, 0.85, 0.9]


def cart(manifest=(), **scores):
    return made(REAL, arm("cart", **scores), **dict(manifest))


@pytest.mark.parametrize(
    ("result", "long", "short"),
    [
        (cart(mia=0.6), "finds a leak: 0.800 with real data and 0.600 with", "leak is found with"),
        (
            cart(mia=0.5),
            "It finds none: 0.500 with sequential trees. Another attack",
            "no leak with",
        ),
        (cart(mia=0.5, dcr_auc=0.8), "another test does: DCR reaches an AUC of 0.800", "misses a"),
        (cart(mia=0.514), "0.514 with sequential trees is borderline", "it is borderline with"),
        (cart(VOID, mia=0.5), "given for sequential trees. The tables overlap.", "no verdict can"),
        (cart(FAILED, mia=0.5), "since part of the work failed. It crashed.", "work failed for"),
        (
            cart({"complete": False}, mia=0.5, folds=2),
            "no verdict yet for sequential",
            "verdict yet",
        ),
        (cart(utility=0.8), "It was not measured for sequential trees.", "it was not measured for"),
    ],
)
def test_the_membership_panel(result, long, short):
    assert long in verdict(result, "mia") and short in brief(result, "mia")
    clean = "finds none" in long
    assert clean == bool(re.search("finds n", verdict(result, "mia") + brief(result, "mia")))


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (made(arm("identity", utility=0.8)), "This was not measured."),
        (made(arm("identity", mia=0.8, folds=2), complete=False), "Too few folds have finished"),
        (made(REAL, unmeasured=[(REAL[0].name, "aia_strong", "Too few.")]), "measured. Too few."),
    ],
)
def test_a_panel_with_nothing_to_judge(result, words):
    metric = "mia" if "folds" in words else "aia_strong"
    assert words in verdict(result, metric) and brief(result, metric) == verdict(result, metric)


def test_a_measure_that_is_still_to_come_or_never_will():
    real = arm("identity", utility=0.8)
    waiting = {"complete": False, "settings": {"attacks": ["mia"]}}
    assert verdict(made(real, **waiting), "mia") == "No fold has finished yet."
    failed = made(real, failures={real[0].name: "No."}, **waiting)
    assert verdict(failed, "mia") == "This was not measured, since part of the work failed."


@pytest.mark.parametrize(
    ("real", "own", "long", "short"),
    [
        (0.8, 0.7, "it is lower by 0.100 with sequential trees (p < 0.001)", "lower with"),
        (0.8, 0.9, "it is higher by 0.100 with sequential trees (p < 0.001)", "higher with"),
        (0.8, 0.8, "with sequential trees (99% interval −0.023 to +0.023)", "no significant"),
        ([0.8] * 5, [0.8] * 5, "it is the same with sequential trees", "the same with"),
        ([0.8] * 5, [0.7] * 5, "differs by −0.100 with sequential trees, with no", "not tested"),
        (WIDE, [0.68, 0.731, 0.78, 0.829, 0.88], "(ANOVA p = 0.70, paired p < 0.001)", "disagree"),
    ],
)
def test_a_difference_from_real_data(real, own, long, short):
    result = made(arm("identity", utility=real), arm("cart", utility=own))
    assert long in verdict(result, "utility") and short in brief(result, "utility")


def test_an_interval_beside_no_significant_difference_holds_zero():
    for gap in (0.005, 0.012, 0.016):
        said = verdict(cart(utility=0.8 - gap), "utility")
        assert re.search(r"no significant difference .* interval −0\.\d+ to \+0\.\d+", said)


def test_one_of_many_comparisons_is_corrected_for_their_number():
    shifted = [0.8 - 0.018 + step for step in (-0.009, -0.005, 0, 0.005, 0.009)]
    rest = [arm("cart", utility=0.8, leaf=leaf) for leaf in range(1, 6)]
    alone, among = (made(REAL, arm("tvae", utility=shifted), *more) for more in ([], rest))
    assert "it is lower by 0.018 with TVAE" in verdict(alone, "utility")
    assert "not significant once the number of comparisons" in verdict(among, "utility")
    assert brief(among, "utility").endswith("1 of 6 arms; no significant difference with 5.")


def test_quality_is_read_against_shuffled_columns():
    good, poor = cart(quality=0.95), cart(quality=0.905)
    assert "each column 0.900. A score of 0.950 with sequential trees beats" in verdict(
        good, "quality"
    )
    assert "0.905 with sequential trees does not clearly beat it" in verdict(poor, "quality")
    assert brief(good, "quality") == "Above shuffled columns with sequential trees."
    assert brief(poor, "quality") == "Not clearly above shuffled columns with sequential trees."
    unknown = cart({"chance": {"shuffled": float("nan")}}, quality=0.95)
    assert "shuffled columns would score was not measured" in brief(unknown, "quality")
    assert verdict(made(REAL), "quality") == "Real data scores 1 by definition."
    assert brief(made(REAL), "utility") == "The score is 0.800 with real data."


def test_an_attribute_that_strangers_teach_too_is_about_the_population():
    def said(score):
        arms = arm("identity", aia_strong=0.6), arm("disjoint", aia_strong=score)
        return verdict(made(*arms), "aia_strong")

    assert "learnt about the population" in said(0.6) and "population" not in said(0.5)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (cart(copies=(1000, 0)), "100% of members have a copy, against 0% of non-members (5,000 "),
        (cart(copies=(3, 0)), "(15 of 5,000, and 0 of 20,000): more than coincidence gives."),
        (cart(copies=(200, 800)), "no significant excess over coincidence."),
        (cart(copies=(216, 800), mia=0.5), "borderline once all the arm's tests are allowed for"),
        (cart(copies=(0, 0)), "(0 of 5,000, and 0 of 20,000). Counts"),
        (cart(VOID, copies=(200, 800)), "cannot be compared. The tables overlap."),
        (cart({"complete": False}, copies=(0, 0), folds=3), "so far, which is no verdict."),
        (cart(utility=0.8), "Copies were not counted for sequential trees."),
        (made(REAL), "There is no synthetic table to look for copies in."),
    ],
)
def test_copies(result, words):
    assert words in tables.copies_verdict(result)


@pytest.mark.parametrize(
    ("result", "words", "label"),
    [
        (
            cart(mia=0.5, dcr_auc=0.8),
            "a leak is found by DCR: DCR reaches an AUC of 0.800",
            "leak found",
        ),
        (cart(mia=0.5, dcr_auc=0.5), "no leak is found by any of 2 attacks.", "none found"),
        (cart(mia=0.5, dcr_auc=0.514), "One test is borderline: DCR reaches", "borderline"),
        (cart(VOID, dcr_auc=0.5), "No verdict can be given for sequential trees.", "cannot say"),
        (cart(FAILED, dcr_auc=0.5), "which failed: It crashed.", "failed"),
        (cart(utility=0.8), "Membership was not measured for sequential trees.", "not measured"),
    ],
)
def test_an_arms_verdict_is_the_same_in_every_sentence_and_table(result, words, label):
    assert words in " ".join(tables.attacks_verdict(result, [CART]))
    assert tables.means_table(result)["Membership leak"][1] == label
    assert tables.leaks_table(result)["Verdict"][1] == label
    assert result.table()["Membership leak"][1] == label
    by_attack = tables.attacks_table(result, [CART]).set_index("Attack")["Leak"]
    assert by_attack.get("Closest record (DCR)", "not measured") == label


def test_too_few_non_members_give_no_rate(real):
    assert set(tables.rates_table(real("classes"))["True-positive rate"]) == {"too few non-members"}


def test_six_protected_people_cannot_be_measured(real):
    result = real("rare group")
    assert "the leak of the sensitive attribute could not be measured" in result.answer
    assert verdict(result, "aia_strong").startswith("This could not be measured. It takes two")


def test_no_interval_is_without_width():
    assert words.interval(0, 0) == words.interval(0.5, float("nan")) == "–"
    assert words.interval(0, 0.004, percent=True) == "0.0% to 0.40%"


@pytest.mark.parametrize(
    ("p", "text"),
    [(0.00996, "p = 0.0099"), (0.01, "p = 0.010"), (2e-5, "p < 0.001"), (0.5, "p = 0.50")],
)
def test_a_p_value_never_rounds_across_the_level(p, text):
    assert words.p_value(p) == text


def test_methods_follow_the_label_the_attribute_and_the_seeds(real):
    classes, number = methods(real("classes")), methods(real("number"))
    assert "grade (3 classes)" in classes and "town (4 groups)" in classes
    assert "N (100, where it had 5,000)" in classes and "not Alabama 2018" in classes
    assert "skill (a number)" in number and "Utility is its R²" in number
    assert "no sensitive attribute" in number and "the label's quantiles" in number
    pooled = made(arm("identity", utility=0.8, folds=10), settings={"seed": [0, 1]})
    assert "Nadeau and Bengio" in methods(pooled) and "seeds were 0 and 1" in methods(pooled)
    assert "No attack was scored." in methods(pooled) and "Nadeau" not in classes
    private = methods(made(REAL, arm("dp", utility=0.7, epsilon=2.0)))
    assert "with ε = 2. That protects the N members" in private and "ε =" not in classes


def test_nothing_is_ever_said_to_be_ruled_out():
    root = Path(leaklab.__file__).parent
    for path in [*root.rglob("*.py"), *root.rglob("*.jinja"), *Path("pages").rglob("*.py")]:
        assert not re.search(r"\brul(e|es|ed|ing)\s+out\b", path.read_text("utf-8")), path


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (
            {"metric": "dcr_top", "attack": "dcr", "hits": 19, "total": 20, "chance": 0.5},
            "19 of the 20 people whom DCR suspects most are members, where chance gives 10",
        ),
        (
            {"metric": "dcr_tpr_1pct", "attack": "dcr", "value": 0.047},
            "DCR picks out 4.7% of members at 1% false positives",
        ),
        (
            {"metric": "singling_out", "attack": "", "value": 0.3, "chance": 0.01},
            "reaches 30% of members, against 1% of non-members",
        ),
    ],
)
def test_a_leak_is_quoted_by_the_figure_that_found_it(test, words):
    assert words in sentences.evidence(arms_of(made(REAL))[0], test)


def test_only_an_audit_has_a_detection_limit(real):
    assert sentences.detection_limit(made(REAL)) == ""
    assert sentences.detection_limit(real("no holdout")).endswith("was not measured.")


def test_a_defence_and_a_generators_setting_are_in_the_methods():
    settings = {"defences": ["quantile"], "options": {"cart": {"leaf": [25, 100]}}}
    said = methods(made(REAL, arm("tvae", utility=0.7, epochs=5), settings=settings))
    assert "In defended arms (" in said and "cart.leaf = 25 or 100" in said
    assert "trained for 5 epochs" in said and "defended" not in methods(made(REAL))


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.2, "1 second"), (42, "40 seconds"), (58, "1 minute"), (12600, "3.5 hours")],
)
def test_a_time_is_rough(seconds, text):
    assert words.duration(seconds) == text
