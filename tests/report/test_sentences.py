"""What is said of each panel and each table: true, its opposite, and not measured."""

import re
from pathlib import Path

import pandas as pd
import pytest

import leaklab
from leaklab.report import tables
from leaklab.report.sentences import (
    WEAK,
    about_table,
    brief,
    copied_columns,
    copies_verdict,
    verdict,
)
from tests.report.made import CART, arm, made

REAL = arm("identity", utility=0.8, quality=[1.0] * 5, mia=0.8)
VOID = {"voiding": ["The tables overlap."]}
FAILED = {"complete": False, "failures": {CART: "It crashed."}}
WIDE = [0.7, 0.75, 0.8, 0.85, 0.9]


def cart(manifest=(), **scores):
    return made(REAL, arm("cart", **scores), **dict(manifest))


@pytest.mark.parametrize(
    ("result", "heading"),
    [
        (cart(mia=0.7), "A leak"),
        (cart(mia=0.53), "Only a trace"),
        (cart(mia=0.5), "This attack found nothing"),
        (cart(mia=0.5, dcr_auc=0.8), "This attack found nothing"),
        (cart(mia=0.514), "Borderline"),
        (cart(VOID, mia=0.5), "No verdict"),
        (cart(FAILED, mia=0.5), "Failed"),
        (cart({"complete": False}, mia=0.7), "Still running"),
        (cart(utility=0.8), "Not measured"),
    ],
)
def test_the_membership_panel(result, heading):
    assert brief(result, "mia", [CART]) == f"{heading} for sequential trees."
    assert verdict(result, "mia", [CART]).startswith(f"{heading}: sequential trees")


def test_a_panel_names_few_generators_and_counts_many():
    assert verdict(cart(mia=0.5), "mia") == (
        "A leak: real data 0.800. This attack found nothing: sequential trees 0.500."
    )
    many = made(REAL, *(arm("cart", mia=0.5, leaf=leaf) for leaf in (1, 2, 3)))
    assert (
        brief(many, "mia")
        == "A leak for real data. This attack found nothing in every box except real data."
    )


@pytest.mark.parametrize(
    ("real", "own", "heading"),
    [
        (0.8, 0.7, "Lower than real data"),
        (0.8, 0.9, "Higher than real data"),
        (0.8, 0.8, "No clear difference from real data"),
        (0.8, 0.5, "At chance"),
        ([0.8] * 5, [0.8] * 5, "The same as real data"),
        ([0.8] * 5, [0.7] * 5, "Too little variation to compare"),
        (WIDE, [0.68, 0.731, 0.78, 0.829, 0.88], "The ANOVA and the paired test disagree"),
    ],
)
def test_a_difference_from_real_data(real, own, heading):
    result = made(arm("identity", utility=real), arm("cart", utility=own))
    assert brief(result, "utility") == f"{heading} for sequential trees."
    disputed = "disagree: ANOVA p = 0.70, paired p < 0.001." in verdict(result, "utility")
    assert disputed == ("disagree" in heading)


def test_one_of_many_comparisons_is_corrected_for_their_number():
    shifted = [0.8 - 0.018 + step for step in (-0.009, -0.005, 0, 0.005, 0.009)]
    rest = [arm("cart", utility=0.8, leaf=leaf) for leaf in range(1, 6)]
    alone, among = (made(REAL, arm("tvae", utility=shifted), *more) for more in ([], rest))
    assert brief(alone, "utility") == "Lower than real data for TVAE (SDV)."
    assert "(with so many comparisons, it could be chance) for TVAE" in brief(among, "utility")


@pytest.mark.parametrize(
    ("quality", "heading"), [(0.97, "Above"), (0.915, "About level with"), (0.755, "Below")]
)
def test_quality_is_read_against_shuffled_columns(quality, heading):
    result = cart({"chance": {"shuffled": 0.91}}, quality=quality)
    assert brief(result, "quality") == f"{heading} shuffled columns for sequential trees."


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (cart(copies=(1000, 0)), "100% of members and 0% of non-members have an exact copy: leak"),
        (cart(copies=(200, 800), mia=0.5), "have an exact copy: none found."),
        (cart(copies=(216, 800), mia=0.5), "have an exact copy: borderline."),
        (cart(VOID, copies=(200, 800)), "have an exact copy: cannot say."),
        (cart({"complete": False}, copies=(0, 0), folds=3), "have an exact copy: not finished."),
        (cart(utility=0.8), "No copies were counted."),
    ],
)
def test_copies(result, words):
    assert words in copies_verdict(result)


@pytest.mark.parametrize(
    ("result", "label", "download"),
    [
        (cart(mia=0.5, dcr_auc=0.8), "leak found", "gives away who was in the training data"),
        (cart(mia=0.5, dcr_auc=0.53), "trace", "found a trace"),
        (cart(mia=0.5, dcr_auc=0.5), "none found", f"That is not a guarantee. {WEAK}"),
        (cart(mia=0.5, dcr_auc=0.514), "borderline", "found no membership leak"),
        (cart(VOID, dcr_auc=0.5), "cannot say", "personal data. The tables overlap."),
        (cart(FAILED, dcr_auc=0.5), "failed", "personal data. It crashed."),
        (cart(utility=0.8), "not measured", "was not attacked. Treat it as personal data."),
    ],
)
def test_a_verdict_is_the_same_in_every_table_and_beside_the_download(result, label, download):
    assert tables.leaks_table(result)["Verdict"][1] == label
    assert result.table()["Membership leak"][1] == label
    by_attack = tables.attacks_table(result, [CART]).set_index("Attack")["Leak"]
    assert by_attack.get("Closest record (DCR)", "not measured") == label
    assert download in about_table(result, CART)


def test_copied_columns_are_named_only_where_a_leak_is_found():
    frames = {"frames": {"copied_columns": pd.DataFrame({"arm": CART, "column": ["a", "b"]})}}
    assert copied_columns(cart(frames, mia=0.8)) == [
        "With sequential trees, these columns together give members away: 'a' and 'b'."
    ]
    assert copied_columns(cart(frames, mia=0.5)) == []


def test_a_download_is_described_by_the_gravest_finding_on_its_table():
    defended = arm("cart", mia=0.5, defence="ppan")
    assert "gives away" in about_table(made(arm("cart", mia=0.8), defended), defended[0].name)
    assert "real people's rows" in about_table(made(REAL), REAL[0].name)


def test_too_few_non_members_give_no_rate(real):
    assert set(tables.rates_table(real("classes"))["True-positive rate"]) == {"too few non-members"}


def test_six_protected_people_cannot_be_measured(real):
    result = real("rare group")
    assert result.answer.endswith("Attribute: not measured.")
    assert "needs two groups" in verdict(result, "aia_strong")


def test_nothing_is_ever_said_to_be_ruled_out():
    root = Path(leaklab.__file__).parent
    shown = [root / "report", root / "study" / "findings", Path("pages")]
    for path in (p for folder in shown for p in folder.rglob("*") if p.suffix in (".py", ".jinja")):
        assert not re.search(r"\brul(e|es|ed|ing)\s+out\b", path.read_text("utf-8")), path
