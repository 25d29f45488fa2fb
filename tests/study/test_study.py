import numpy as np
import pandas as pd
import pytest
from scipy import stats

from leaklab import InputError, Study, load
from tests.tables import ROLES, compute, mean, people

SCORED = ("mia", "lira", "rmia", "dcr", "domias")


def values(result, generator, metric):
    return result.scores.query("generator == @generator and metric == @metric")


def test_a_planted_leak_is_found_and_no_leak_scores_chance(broad):
    leaks = broad.summary.query("metric == 'mia'").set_index("generator")["leak_p"]
    assert mean(broad, "mia", generator="identity") > 0.75 and leaks["identity"] < 0.01
    assert leaks["disjoint"] > 0.01
    for attack in SCORED:
        assert mean(broad, f"{attack}_auc", generator="identity") > 0.75
        assert mean(broad, f"{attack}_auc", generator="disjoint") == pytest.approx(0.5, abs=0.03)
    assert mean(broad, "aia_strong", generator="identity") > 0.6
    assert mean(broad, "dcr_auc", generator="identity") > 0.99


def test_the_floor_and_the_ceiling(broad):
    assert list(values(broad, "identity", "quality")["value"]) == [1.0] * 5
    assert mean(broad, "utility", generator="independent") == pytest.approx(0.5, abs=0.05)
    assert mean(broad, "label_fidelity", generator="independent") == pytest.approx(0.5, abs=0.02)
    assert mean(broad, "copies_members", generator="identity") == 1


@pytest.mark.parametrize(("metric", "count"), [("utility", 5), ("mia", 25), ("aia_strong", 25)])
def test_p_values_agree_with_scipy(broad, metric, count):
    real, made = (values(broad, name, metric) for name in ("identity", "cart"))
    assert len(made) == count
    test = broad.tests.query("generator == 'cart' and metric == @metric").iloc[0]
    anova = stats.f_oneway(real["value"], made["value"])
    means = [rows.groupby("fold")["value"].mean() for rows in (made, real)]
    paired = stats.ttest_rel(*means)
    assert [test.anova_f, test.anova_p] == pytest.approx(list(anova))
    assert test.paired_p == pytest.approx(paired.pvalue)
    assert [test.ci_low, test.ci_high] == pytest.approx(list(paired.confidence_interval()))
    groups = [rows for _, rows in broad.scores.query("metric == @metric").groupby("arm")["value"]]
    overall = broad.frames["overall"].query("metric == @metric")["anova_p"].item()
    assert overall == pytest.approx(stats.f_oneway(*groups).pvalue)
    if metric != "utility":
        chance = stats.ttest_1samp(means[0], 0.5, alternative="greater").pvalue
        row = broad.summary.query("generator == 'cart' and metric == @metric")
        assert row["leak_p"].item() == pytest.approx(chance)


def test_a_leaf_that_holds_one_person_gets_a_note(paths):
    result = compute(
        Study(data=people(300), **ROLES, n=20, m=200, options={"cart": {"leaf": 1}}, attacks=()),
        paths,
    )
    assert "only copies members" in " ".join(result.manifest.notes)
    assert mean(result, "copies_members", generator="cart") > 0.9


def test_copies_of_people_give_no_false_all_clear(paths):
    frame = pd.concat([people(250).assign(who=[f"p{k:04d}" for k in range(250)])] * 4)
    study = Study(data=frame, **ROLES, n=200, m=4000, generators=(), attacks="mia")
    split, kept = (
        compute(study.replace(n=800, m=16000), paths),
        compute(study.replace(person="who"), paths),
    )
    assert mean(split, "utility") > 0.95 and mean(split, "mia") < 0.55
    assert "--person" in " ".join(split.manifest.voiding)
    assert mean(kept, "utility") < 0.8 and mean(kept, "mia") > 0.75


def test_settings_of_the_protocol_change_what_they_should(paths):
    study = Study(data=people(1000), **ROLES, n=80, m=1600, generators=(), attacks="mia")
    drawn = mean(compute(study, paths), "mia")
    assert mean(compute(study.replace(members="training"), paths), "mia") < drawn - 0.15
    assert mean(compute(study.replace(mia_model="forest"), paths), "mia") == pytest.approx(
        drawn, abs=0.08
    )
    frame = people(400).assign(hired=lambda rows: np.where(rows["group"] == "b", "yes", "no"))
    told = study.replace(data=frame, sensitive_as_input=True)
    assert mean(compute(told, paths), "utility") > 0.99
    assert mean(compute(told.replace(sensitive_as_input=False), paths), "utility") < 0.8


def test_other_targets_learn(paths):
    targets = ("logistic", "boosting", "mlp")
    study = Study(
        data=people(500), **ROLES, n=300, m=300, generators=(), attacks="mia", targets=targets
    )
    result = compute(study, paths)
    assert all(mean(result, "utility", target=target) > 0.65 for target in targets)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 60_000}, "between 10 and 56,104"),
        ({"n": 5000, "m": 100}, "M must be between N and 5,000,000"),
        ({"m": 10**30}, "M must be between 10 and 5,000,000"),
        ({"seed": [0, -1]}, "seed: must be greater"),
        ({"n": -5}, "between 10 and"),
        ({"n": "many"}, "whole number"),
        ({"epsilon": float("nan")}, "finite"),
        ({"generators": "ctgun"}, "Did you mean 'ctgan'"),
        ({"attacks": "lira", "members": "training"}, "no other rows are left"),
        ({"generators": "disjoint", "n": 30_000}, "at most 28,052"),
        ({"options": {"ctgan": {"batch_size": 55}}}, "multiple of pac"),
    ],
)
def test_bad_settings_are_refused_before_any_work(store, settings, message):
    with pytest.raises(InputError, match=message):
        store.submit(Study(**settings))
    assert not store.entries()


def test_the_shipped_default_agrees_with_independent_scripts():
    result = load("first-look")
    references = {"identity": (0.788, 0.798, 0.54), "cart": (0.791, 0.565, 0.53)}
    for generator, (utility, mia, aia) in references.items():
        assert mean(result, "utility", generator=generator) == pytest.approx(utility, abs=0.015)
        assert mean(result, "mia", generator=generator) == pytest.approx(mia, abs=0.03)
        assert mean(result, "aia", generator=generator) == pytest.approx(aia, abs=0.03)
