"""The rules of an audit's verdict, on results whose numbers are written by hand."""

import pandas as pd
import pytest

from leaklab.audit.assembly import verdict
from leaklab.execution.results import Manifest, Result
from leaklab.study.findings import findings
from leaklab.study.findings.kinds import KINDS
from leaklab.study.findings.rules import HOLDOUT_DIFFERS
from leaklab.utils.messages import share

SCORES = {
    "strongest_auc": (0.501, 0.48, 0.522, 0.5),
    "strongest_tpr_1pct": (0.011, 0.004, 0.018, 0.01),
    "strongest_tpr_01pct": (0.001, 0, 0.004, 0.001),
    "aia_strong": (0.6, 0.57, 0.63, 0.6),
    "quality": (0.95, 0.95, 0.95, 0.9),
}
CHECKS = {"limit": 0.03, "exact_limit": 0.01, "holdout_quality": 0.97}


def audit(
    found=(), copied=(3, 1000, 2, 1000), settings=None, manifest=None, left_out=(), **changes
):
    """`found` names the metrics whose tests find a leak. `changes` are scores or checks."""
    scores = SCORES | {k: v for k, v in changes.items() if isinstance(v, tuple)}
    checks = CHECKS | {k: v for k, v in changes.items() if k not in scores}
    columns = ["metric", "mean", "ci_low", "ci_high", "chance"]
    summary = pd.DataFrame([(k, *v) for k, v in scores.items()], columns=columns)
    summary = summary.assign(arm="made", generator="synthetic", defence="none", folds=1)
    tests = [
        {
            "arm": "made",
            "kind": "attribute" if metric == "aia_strong" else "membership",
            "attack": {"strongest": "strongest", "aia": "aia"}.get(metric.split("_")[0], ""),
            "metric": metric,
            **dict.fromkeys(("p", "p_corrected"), 0.0 if metric in found else 0.5),
            **({"value": 0.9, "chance": 0.5, "hits": 900, "total": 1000}),
        }
        for metric in dict.fromkeys(("strongest_auc", *found))
    ]
    names = ["members_copied", "members", "non_members_copied", "non_members"]
    frames = {
        "summary": summary if copied[3] else summary[summary["metric"] == "quality"],
        "leaks": pd.DataFrame(tests if copied[3] else []),
        "copies": pd.DataFrame([dict(zip(names, copied, strict=True), arm="made")]),
        "tests": pd.DataFrame(),
    }
    data = {"checks": checks, "test_rows": copied[3], "label": None, "sensitive": "sex"}
    data["attacks_left_out"] = left_out
    own = Manifest(kind="audit", name="", settings=settings or {}, data=data, **manifest or {})
    return Result(own, frames)


def copies(*matches, **more):
    return {"matches": [list(matches)], **more}


def identifier(certain):
    return [
        {"column": "email", "found_in": "note", "count": 1, "certain": certain, "partial": False}
    ]


def blind(auc):
    score = {"auc": auc, "rate": 0.03, "columns": ["age"]}
    return {"blind": score, "manifest": {"voiding": [HOLDOUT_DIFFERS]}}


AUC = {"found": ["strongest_auc"]}
LARGE = AUC | {"strongest_auc": (0.6, 0.56, 0.64, 0.5)}
SMALL = AUC | {"strongest_auc": (0.52, 0.51, 0.53, 0.5)}
NO_HOLDOUT = {"copied": (3, 1000, 0, 0), "limit": None}
CASES = [
    ({}, "pass", "no leak", "A leak that affects under 3% of the members could be missed"),
    ({"limit": 0.05}, "pass", "no leak", "under 5%"),
    ({"limit": 0.07}, "review", "detection limit", "under 7% of the members could be missed"),
    ({"copied": (260, 1000, 200, 1000)}, "review", "detection limit", "under 6% of the members"),
    ({"limit": None}, "review", "no detection limit", "even if every member"),
    ({"strongest_auc": (0.52, 0.48, 0.56, 0.5)}, "review", "wide interval", "as high as 0.554"),
    ({"strongest_auc": (0.51, 0.466, 0.554, 0.5)}, "pass", "no leak", "found no leak"),
    (SMALL, "pass", "small leak", "AUC of 0.520 (95% interval 0.510 to 0.530"),
    (SMALL | {"limit": None}, "pass", "small leak", "within the tolerances"),
    (AUC | {"strongest_auc": (0.54, 0.52, 0.56, 0.5)}, "review", "unsure leak", "AUC of 0.540"),
    (SMALL | {"strongest_tpr_1pct": (0.018, 0.014, 0.022, 0.01)}, "review", "unsure leak", "0.520"),
    (
        AUC | {"strongest_auc": (0.54, 0.52, 0.56, 0.5)},
        "review",
        "unsure leak",
        "could be as high as 0.557, and the tolerance is 0.55.",
    ),
    (
        SMALL | {"strongest_tpr_1pct": (0.018, 0.014, 0.022, 0.01)},
        "review",
        "unsure leak",
        "could pick out up to 2.1% of the members, and the tolerance is 2%.",
    ),
    (
        SMALL | {"strongest_tpr_01pct": (0.004, 0.003, 0.005, 0.001)},
        "review",
        "exposed few",
        "picks out 0.4% of them",
    ),
    (LARGE, "fail", "auc", "AUC of 0.600"),
    (LARGE | {"settings": {"max_auc": 0.6}}, "review", "unsure leak", "AUC of 0.600"),
    (LARGE | {"settings": {"max_auc": 0.7}}, "pass", "small leak", "AUC of 0.600"),
    (
        {"found": ["strongest_top"], "strongest_tpr_1pct": (0.04, 0.021, 0.06, 0.01)},
        "fail",
        "rate",
        "picks out 4% of the members",
    ),
    ({"found": ["inference"]}, "review", "unsure leak", "reaches 90% of members, against 50%"),
    ({"found": ["singling_out"]}, "fail", "singling out", "90% of members are unique"),
    (
        {"found": ["copies_members"], "copied": (13, 1250, 0, 4521)},
        "review",
        "excess copies",
        "1% of members have a copy, against 0% of non-members (13 of 1,250, and 0 of 4,521)",
    ),
    ({"found": ["copies_members"], "copied": (90, 1000, 9, 1000)}, "fail", "copies", "9% of"),
    ({"copies": copies(400, 600, 150, 850)}, "pass", "no leak", "found no leak"),
    ({"copies": copies(6.7, 0.7, 0, 2000)}, "fail", "copied rows", "90.5% of the synthetic rows"),
    (
        {"copies": copies(6.7, 0.7, 200, 1800, repeated=[6, 0, 100, 1800])},
        "fail",
        "copied rows",
        "90.5% of the synthetic rows",
    ),
    ({"copies": copies(200, 600, 200, 1800, repeated=[30, 70, 100, 1800])}, "pass", "no leak", ""),
    ({"copies": copies(6.7, 0.7, 200, 1800)}, "review", "possible copied rows", "while 10% of"),
    (
        {"copies": copies(1, 999, 0, 2000, sure_people=1, sure_rows=1)},
        "review",
        "a few copies",
        "copies 1 real person,",
    ),
    (
        {"copies": copies(10, 990, 0, 2000, sure_rows=10, changed_columns=["time"])},
        "fail",
        "copied rows",
        "1% of the synthetic rows are copies of a real person in every column but 'time'",
    ),
    ({"history_copies": copies(50, 950, 0, 2000)}, "fail", "copied histories", "5% of the"),
    (
        {"history_copies": copies(2, 998, 0, 2000, sure_people=2, sure_rows=2)},
        "review",
        "a few histories",
        "of 2 real people",
    ),
    ({"near_copies": [300, 700, 10, 990]}, "fail", "near copies", "30% of the new synthetic"),
    ({"near_copies": [90, 910, 10, 990]}, "review", "possible near copies", "about 1% is normal"),
    ({"near_copies": [30, 970, 10, 990]}, "pass", "no leak", "found no leak"),
    ({"identifiers": identifier(True)}, "fail", "identifiers", "'email', in its column 'note'"),
    ({"identifiers": identifier(False)}, "review", "possible identifiers", "1 real identifier "),
    (
        {"found": ["aia_strong"], "aia_strong": (0.7, 0.67, 0.73, 0.6)},
        "review",
        "attribute",
        "guess 'sex' with a score of 0.700, where other people's real rows give 0.600",
    ),
    (
        {"found": ["aia_strong"], "aia_strong": (0.62, 0.61, 0.63, 0.6)},
        "pass",
        "small attribute leak",
        "0.620",
    ),
    (blind(0.7), "review", "holdout differs", "differs from the training table in 'age'"),
    (LARGE | blind(0.55), "review", "unsure leak", "AUC of 0.600"),
    (
        AUC | blind(0.55) | {"strongest_auc": (0.81, 0.79, 0.83, 0.5)},
        "fail",
        "auc beyond blind",
        "would give an AUC of only 0.550",
    ),
    ({"manifest": {"voiding": ["They overlap."]}}, "review", "unreliable", "They overlap."),
    (LARGE | {"manifest": {"voiding": ["They overlap."]}}, "fail", "auc", "AUC of 0.600"),
    ({"manifest": {"failures": {"made": "No memory."}}}, "review", "failure", "No memory."),
    (
        {"columns": [{"column": "pay", "status": "unexamined", "note": "was left out"}]},
        "review",
        "unexamined column",
        "'pay', which this audit did not examine: it was left out.",
    ),
    ({"left_out": ["strongest"]}, "review", "attack left out", "left out the strongest attack"),
    ({"in_order": ["pay"]}, "review", "kept in order", "values of 'pay', line by line"),
    ({"histories_untested": "of this"}, "review", "histories", "because of this."),
    (NO_HOLDOUT, "review", "no holdout", "Without a holdout"),
    (NO_HOLDOUT | {"copies": copies(200, 800, 4, 996)}, "fail", "copied rows", "20% of the"),
    ({"quality": (0.89, 0.89, 0.89, 0.9)}, "pass", "no leak", "useless"),
]


@pytest.mark.parametrize(("changes", "expected", "kind", "words"), CASES)
def test_each_rule(changes, expected, kind, words):
    found = verdict(audit(**changes))
    assert (found["verdict"], found["findings"][0]["kind"]) == (expected, kind)
    assert found["leak_found"] == KINDS[kind].leak
    assert words in found["reason"] and found["advice"]
    assert "nan" not in " ".join([found["reason"], *found["evidence"], *found["also"]])


def test_every_kind_of_finding_has_a_case():
    assert set(KINDS) - {case[2] for case in CASES} == {"useless"}


def test_a_table_is_not_called_useless_where_real_rows_score_no_better():
    result = audit(quality=(0.89, 0.89, 0.89, 0.9), holdout_quality=0.89)
    assert "useless" not in verdict(result)["reason"]


def test_a_limit_is_only_stated_where_no_leak_was_found():
    clean = verdict(audit())
    assert (clean["detection_limit"], clean["detection_limit_exact"]) == (0.03, 0.01)
    assert (clean["strongest_auc"], clean["strongest_tpr_1pct"]) == (0.501, 0.011)
    assert verdict(audit(**LARGE))["detection_limit"] is None
    assert verdict(audit(**blind(0.7)))["detection_limit"] is None
    assert verdict(audit(**NO_HOLDOUT))["strongest_auc"] is None


def test_the_advice_names_the_copied_columns():
    advice = verdict(audit(**LARGE, copied_columns=["age", "pay"]))["advice"]
    assert "The leak is in the columns 'age' and 'pay'" in advice


def test_an_audit_of_earlier_rules_keeps_its_verdict():
    given = {"verdict": "pass", "reason": "As it was.", "advice": "", "leak_found": False}
    earlier = {"verdict": given, "versions": {"verdict step": 2}}
    found = findings(audit(limit=None, manifest=earlier))["made"]
    assert [one.sentence for one in found.findings] == ["As it was."]
    assert found.membership.state == "none found"


def test_a_share_never_rounds_to_none_or_all():
    shares = [share(value) for value in (0, 0.00001, 0.0025, 0.025, 0.1234, 0.9995, 1)]
    assert shares == ["0%", "under 0.01%", "0.25%", "2.5%", "12.3%", "over 99.9%", "100%"]
