"""The user's own attack: what it is given, what it gets, and what is said when it is wrong."""

import numpy as np
import pandas as pd
import pytest

from leaklab import Audit, InputError, Study, register_attack
from leaklab.attacks import ATTACKS
from leaklab.execution.tasks import in_order
from leaklab.metrics.registry import METRICS
from leaklab.report.outline import outline
from leaklab.storage.folders import result_in, save_result
from leaklab.storage.kinds import plan_work
from leaklab.study.findings import findings
from tests.tables import ROLES, compute, mean, people

pytestmark = pytest.mark.usefixtures("own_folder")
SMALL = {"data": people(500), **ROLES, "n": 100, "m": 200, "generators": (), "targets": "logistic"}


def verbatim(candidates, synthetic, columns=5):
    """Is the person's row in the table?"""
    used = list(candidates)[:columns]
    copies = synthetic[used].drop_duplicates()
    return candidates[used].merge(copies, how="left", indicator=True)["_merge"] == "both"


def test_it_gets_what_built_in_attacks_get_and_its_settings_are_axes(paths, own_folder):
    register_attack("verbatim", verbatim)
    options = {"verbatim": {"columns": [1, 5]}}
    result = compute(Study(**SMALL, attacks="verbatim", options=options), paths)
    assert mean(result, "verbatim_auc", **{"verbatim.columns": 5}) > 0.99
    assert mean(result, "verbatim_tpr_1pct", **{"verbatim.columns": 5}) == 1
    assert mean(result, "verbatim_auc", **{"verbatim.columns": 1}) < 0.62
    assert set(result.frames["roc"]["attack"]) == {"verbatim"}

    save_result(result, own_folder / "out")
    for metric in ATTACKS.pop("verbatim").metrics:
        del METRICS[metric.name]
    elsewhere = result_in(own_folder / "out")
    assert findings(elsewhere)[result.summary["arm"].iloc[-1]].membership.state == "leak"
    assert any(chart.name.startswith("roc") for chart in outline(elsewhere).charts)


def test_it_is_given_what_it_names_and_no_order_tells_who_is_a_member(paths):
    seen = {}

    def by_place(candidates, synthetic, reference, predictions, losses, seed):
        seen.update(locals())
        return np.arange(len(candidates)) + candidates.index

    register_attack("place", by_place)
    register_attack("loss", lambda losses: pd.Series(-losses).sort_values())
    result = compute(Study(**SMALL, attacks=("place", "loss", "mia")), paths)
    assert mean(result, "place_auc") == pytest.approx(0.5, abs=0.06)
    assert mean(result, "loss_auc") == mean(result, "mia_auc")
    assert list(seen["candidates"]) == list(seen["reference"]) == list(seen["synthetic"])
    assert set(seen["candidates"]["town"]) == {"north", "south", "east", "west"}
    assert [len(seen[name]) for name in ("candidates", "synthetic", "reference")] == [200, 200, 300]
    assert seen["predictions"].shape == seen["losses"].shape == (200,)


def test_strongest_combines_it_where_it_is_named(paths):
    def combined(*attacks):
        tasks = in_order(plan_work(Study(n=50, m=50, attacks=attacks), paths).goals)
        return {name for task in tasks for name in task.arguments.get("combined", ())}

    register_attack("verbatim", verbatim)
    assert combined("strongest", "verbatim") - combined("strongest") == {"verbatim"}


def test_it_can_fail_an_audit_that_would_pass_without_it(paths):
    train, holdout, others = (people(400, seed) for seed in range(3))
    members = set(zip(train["age"], train["skill"], strict=True))

    def informed(candidates):
        return [
            pair in members for pair in zip(candidates["age"], candidates["skill"], strict=True)
        ]

    register_attack("informed", informed)
    audit = Audit(data=train, holdout=holdout, synthetic=others)
    assert audit.attacks[-1] == "informed"
    result = compute(audit.replace(attacks=("informed", "strongest")), paths)
    assert result.verdict["verdict"] == "fail"
    assert mean(result, "strongest_auc", generator="synthetic") > 0.95


@pytest.mark.parametrize(
    "score, reason",
    [
        (lambda candidates: [1, 2, 3], "each of 200 candidates, but returned 3"),
        (lambda candidates: candidates[["age", "skill"]], "returned 200 by 2"),
        (lambda candidates: candidates["town"], "returned values that are not numbers"),
        (lambda candidates: 1.0, "returned a single value"),
        (lambda candidates: None, "returned nothing"),
        (lambda candidates: candidates["age"].mask(candidates.index < 2), "left 2 scores missing"),
    ],
)
def test_wrong_scores_get_a_clear_message(score, reason, paths):
    register_attack("mine", score)
    with pytest.raises(ValueError, match=reason):
        compute(Study(**SMALL, attacks="mine"), paths)


@pytest.mark.parametrize(
    "name, score, reason",
    [
        ("mia", verbatim, "built-in attack"),
        ("utility", verbatim, "built-in measure"),
        ("holdout", verbatim, "built-in measure"),
        ("mine", lambda candidates, members: 0, "needs a default for members"),
        ("mine", 3, "must be a function taking any of candidates"),
    ],
)
def test_what_cannot_be_an_attack_is_refused(name, score, reason):
    with pytest.raises(InputError, match=reason):
        register_attack(name, score)
