"""The rules of an audit's verdict, on findings written by hand."""

from dataclasses import replace

import pytest

from leaklab import Audit
from leaklab.audit.facts import Copies, Figure, Findings, Novelty, Shift
from leaklab.audit.rules import verdict
from leaklab.data.matching.tables import IdentifierCopies
from leaklab.utils.phrases import share

CLEAN = Findings(
    copies=Copies(3, 1000, 2, 1000),
    aucs=[Figure("dcr", 0.501, 0.48, 0.522)],
    rates=[Figure("dcr", 0.011, 0.004, 0.018)],
    novelty=[Novelty(3, 997, 4, 996)],
    limit=0.03,
    exact_limit=0.01,
)
BY_AUC = {"attack": "dcr", "metric": "dcr_auc", "value": 0.54, "low": 0.52, "high": 0.56}
BY_TOP = {"attack": "dcr", "metric": "dcr_top", "hits": 45, "total": 50, "chance": 0.5}
BY_COPIES = {"attack": "", "metric": "copies_members"}
BY_RISK = {"attack": "", "metric": "inference", "value": 0.4, "chance": 0.3}
LARGE = {"trigger": BY_AUC, "aucs": [Figure("dcr", 0.6, 0.56, 0.64)]}
NO_HOLDOUT = {"copies": Copies(3, 1000), "aucs": [], "rates": [], "limit": None}
SHIFT = Shift(0.7, ["age"])


def evaluated(changes, **tolerances):
    return verdict(replace(CLEAN, **changes), Audit(synthetic="made", **tolerances))


def identifiers(*counts):
    return {"identifiers": [IdentifierCopies("email", *counts)]}


@pytest.mark.parametrize(
    ("changes", "expected", "leak", "words"),
    [
        ({}, "pass", False, "Had 3% of the members been copied, with a fifth of their values"),
        ({"limit": 0.05}, "pass", False, "Had 5%"),
        ({"limit": 0.07}, "review", False, "missed one that copies under 7% of the members"),
        ({"limit": None}, "review", False, "even if every member had been copied"),
        ({"trigger": BY_AUC}, "review", True, "DCR reaches an AUC of 0.540 (95% interval 0.520"),
        ({"trigger": BY_TOP}, "review", True, "most, 45 are members, where chance gives 25"),
        ({"trigger": BY_RISK}, "review", True, "scores 40%, where chance gives 30%"),
        (LARGE, "fail", True, "AUC of 0.600"),
        ({"aucs": LARGE["aucs"]}, "pass", False, "found no leak"),
        (
            {"trigger": BY_TOP, "rates": [Figure("dcr", 0.04, 0.021, 0.06)]},
            "fail",
            True,
            "picks out 4% of the members",
        ),
        (
            {"trigger": BY_COPIES, "copies": Copies(13, 1250, 0, 4521)},
            "review",
            True,
            "1% of members have a copy, against 0% of non-members (13 of 1,250, and 0 of 4,521)",
        ),
        (
            {"trigger": BY_COPIES, "copies": Copies(90, 1000, 9, 1000)},
            "fail",
            True,
            "9% of members",
        ),
        (LARGE | {"shift": SHIFT}, "review", False, "differs from the training table in 'age'"),
        ({"shift": SHIFT}, "review", False, "The holdout differs"),
        ({"doubts": ["The tables overlap."]}, "review", False, "The tables overlap."),
        (LARGE | {"doubts": ["The tables overlap."]}, "fail", True, "AUC of 0.600"),
        (NO_HOLDOUT, "review", False, "Without a holdout"),
        (NO_HOLDOUT | {"novelty": [Novelty(200, 800, 4, 996)]}, "fail", True, "200 of its rows"),
        (
            {"novelty": [Novelty(900, 0, 0, 900)], "shift": SHIFT},
            "fail",
            True,
            "copies real people",
        ),
        ({"near": Novelty(300, 700, 10, 990)}, "fail", True, "30% of the new synthetic rows"),
        ({"near": Novelty(90, 910, 10, 990)}, "review", False, "may hold disguised copies"),
        ({"near": Novelty(30, 970, 10, 990)}, "pass", False, "found no leak"),
        ({"novelty": [Novelty(400, 600, 150, 850)]}, "pass", False, "found no leak"),
        (identifiers(300, 300, 300, 0), "fail", True, "300 real identifiers in 'email'"),
        (identifiers(300, 2, 300, 0), "review", False, "may name real people"),
        (identifiers(300, 300, 300, 300), "review", False, "may name real people"),
        (identifiers(300, 40, 300, 38), "pass", False, "found no leak"),
        (identifiers(300, 0, 300, 0), "pass", False, "found no leak"),
        (NO_HOLDOUT | identifiers(300, 300, 0, 0), "fail", True, "names real people"),
    ],
)
def test_each_rule(changes, expected, leak, words):
    found = evaluated(changes)
    assert (found["verdict"], found["leak_found"]) == (expected, leak)
    assert words in found["reason"] and found["advice"]
    said = " ".join([found["reason"], *found["evidence"], *found["also"]])
    assert "ruled out" not in said and "nan" not in said.split()


def test_tolerances_are_the_users():
    assert evaluated(LARGE, max_auc=0.6)["verdict"] == "review"
    assert evaluated({"limit": 0.07}, max_detection_limit=0.1)["verdict"] == "pass"
    assert evaluated({}, max_detection_limit=0.02)["verdict"] == "review"


def test_a_limit_is_only_stated_where_no_leak_was_found():
    assert evaluated({})["detection_limit"] == 0.03
    assert (evaluated({})["strongest_auc"], evaluated({})["strongest_tpr_1pct"]) == (0.501, 0.011)
    assert (
        evaluated(LARGE)["detection_limit"]
        is evaluated({"shift": SHIFT})["detection_limit"]
        is None
    )
    assert evaluated(NO_HOLDOUT)["strongest_auc"] is None


def test_a_share_never_rounds_to_none_or_all():
    shares = [share(value) for value in (0, 0.00001, 0.0025, 0.025, 0.1234, 0.9995, 1)]
    assert shares == ["0%", "under 0.01%", "0.25%", "2.5%", "12.3%", "over 99.9%", "100%"]
