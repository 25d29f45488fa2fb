"""It learns any kind of label, keeps the label's shares, and keeps other strong relations."""

import numpy as np
import pandas as pd
import pytest

from leaklab import Study
from tests.generators.making import synthetic_frame
from tests.tables import ROLES, compute, mean, people

NUMBER = {"label": "pay", "positive": ()}


def made_from(frame, **roles):
    return synthetic_frame("dp-supervised", frame, epsilon=30, repeats=5, **roles)


def test_it_learns_several_classes_and_keeps_their_shares():
    frame = people(2_000)
    frame["hired"] = np.array(["low", "middle", "high"])[np.digitize(frame["age"], [30, 60])]
    made = made_from(frame, positive=())
    wanted = np.array(["low", "middle", "high"])[np.digitize(made["age"].astype(float), [30, 60])]
    assert (made["hired"] == wanted).mean() > 0.8
    shares = [table["hired"].value_counts(normalize=True).to_dict() for table in (made, frame)]
    assert shares[0] == pytest.approx(shares[1], abs=0.04)


def test_it_learns_a_number_with_as_much_error_as_it_has():
    frame = people(2_000).drop(columns="hired")
    frame["pay"] = 1_000 + 10 * frame["age"] + np.random.default_rng(1).normal(0, 150, 2_000)
    made = made_from(frame, **NUMBER).astype({"age": float})
    assert made["pay"].corr(made["age"]) == pytest.approx(frame["pay"].corr(frame["age"]), abs=0.1)
    assert made["pay"].std() == pytest.approx(frame["pay"].std(), rel=0.15)


def test_it_keeps_a_strong_relation_between_other_columns():
    frame = people(2_000).assign(coast=lambda t: np.where(t["town"] == "west", "yes", "no"))
    made = made_from(frame)
    assert ((made["town"] == "west") == (made["coast"] == "yes")).mean() > 0.95


def test_the_result_says_that_the_table_is_for_one_label(store):
    study = Study(data=people(300), **ROLES, generators="dp-supervised", attacks=())
    assert "is made for one label, 'hired'" in " ".join(store.estimate(study).notes)


def test_the_attacks_bound_on_epsilon_stays_within_the_budget_on_canaries(paths):
    """Everyone is a canary: twelve coin flips, a random label and a heavy-tailed amount."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(["x", "y"], (500, 13))).add_prefix("flip ")
    frame["amount"] = rng.standard_cauchy(500)
    sizes = {"n": 200, "m": 400, "epsilon": 1, "targets": "logistic", "attacks": ("mia", "dcr")}
    result = compute(Study(data=frame, label="flip 0", generators="dp-supervised", **sizes), paths)
    assert mean(result, "dcr_epsilon", generator="identity") > 2
    for attack in sizes["attacks"]:
        assert mean(result, f"{attack}_epsilon", generator="dp-supervised") <= 1
