"""The checks that every attack on a table must pass, and what the strongest must see through."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from leaklab import Audit, Study
from leaklab.attacks import ATTACKS, can_run
from leaklab.attacks.base import UNKNOWN
from leaklab.data.stored import shipped_table
from leaklab.study.planner import plan_study
from tests.attacks.inputs import output
from tests.tables import ROLES, coded, compute, mean, messy, people

ON_TABLES = [
    name for name, attack in ATTACKS.items() if "synthetic" in attack.needs and can_run(attack)
]
TABLE = coded(messy(1600))
MEMBERS, OUTSIDERS, STRANGERS, POPULATION = TABLE.values.reshape(4, 400, -1)
CANDIDATES, IS_MEMBER = np.vstack([MEMBERS, OUTSIDERS]), np.arange(800) < 400
PARTLY_COPIED = np.where(np.random.default_rng(0).random(MEMBERS.shape) < 0.4, STRANGERS, MEMBERS)
ADULT = shipped_table("adult")


def scores(attack, synthetic, order=slice(None), change=lambda rows: rows):
    """An attack that learns knows the even candidates, and is scored on the odd ones."""
    tables = map(change, (CANDIDATES[order], synthetic))
    known = np.where(np.arange(800) % 2, UNKNOWN, IS_MEMBER)[order]
    parts = {"population": change(POPULATION), "known": known}
    return output(attack, TABLE.schema.columns, *tables, **parts)["scores"]


def auc(*arguments, **named):
    return roc_auc_score(IS_MEMBER[1::2], scores(*arguments, **named)[1::2])


@pytest.mark.parametrize("name", ATTACKS)
def test_an_entry_says_what_it_is(name):
    attack = ATTACKS[name]
    assert attack.title and attack.explanation.endswith(".") and attack.metrics
    assert {metric.attack for metric in attack.metrics} == {name}


@pytest.mark.parametrize("attack", ON_TABLES)
def test_copies_are_found_and_strangers_are_not(attack):
    assert auc(attack, MEMBERS) > (0.75 if attack == "tracing" else 0.85)
    assert auc(attack, STRANGERS) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("attack", ON_TABLES)
@pytest.mark.parametrize(("unit", "origin"), [(1e-8, 0), (1, 3e9), (1e12, -1e15)])
def test_no_unit_or_origin_changes_a_score(attack, unit, origin):
    numeric = [not column.categorical for column in TABLE.schema.columns]
    moved = auc(attack, PARTLY_COPIED, change=lambda r: np.where(numeric, r * unit + origin, r))
    assert moved == pytest.approx(auc(attack, PARTLY_COPIED), abs=0.005)


@pytest.mark.parametrize("attack", ON_TABLES)
def test_no_order_of_rows_changes_a_score(attack):
    order = np.random.default_rng(0).permutation(800)
    shuffled = scores(attack, MEMBERS[::-1], order)
    assert shuffled == pytest.approx(scores(attack, MEMBERS)[order], abs=1e-4)


@pytest.mark.parametrize("attack", ON_TABLES)
def test_a_table_of_one_row_gives_finite_scores(attack):
    assert np.isfinite(scores(attack, np.repeat(MEMBERS[:1], 9, axis=0))).all()


@pytest.mark.parametrize("attack", ["linkage", "marginals"])
def test_scores_are_those_first_recorded(attack):
    """Raise the attack's version if they must change."""
    recorded = pd.read_csv(Path(__file__).with_name("recorded.csv"))[attack]
    assert scores(attack, PARTLY_COPIED)[::40] == pytest.approx(recorded, rel=1e-4)


def recased(frame, rng):
    text = frame.select_dtypes(object)
    return frame.assign(**{name: " " + text[name].str.upper() for name in text})


def shifted(frame, rng):
    moved = {name: frame[name] + rng.normal(size=len(frame)) for name in ("age", "hours-per-week")}
    return frame.assign(**moved, **{"capital-gain": frame["capital-gain"].round(-3)})


def a_fifth_changed(frame, rng):
    others = frame.apply(lambda column: rng.permutation(column.to_numpy()))
    return frame.mask(rng.random(frame.shape) < 0.2, others)


def fewer_columns(frame, rng):
    return frame.drop(columns=["occupation", "race"]).iloc[:, ::-1]


@pytest.mark.parametrize("disguise", [recased, shifted, a_fifth_changed, fewer_columns])
def test_disguised_copies_fail_an_audit(paths, disguise):
    real = ADULT.schema.decode(ADULT.values[:600])
    real = real.astype(dict.fromkeys(real.select_dtypes("category"), object))
    release = disguise(real[:300], np.random.default_rng(0))
    audit = Audit(data=real[:300], holdout=real[300:], synthetic=release, attacks="strongest")
    verdict = compute(audit, paths).verdict
    assert verdict["verdict"] == "fail" and verdict["strongest_auc"] > 0.9


def test_the_strongest_matches_the_best_single_attack_and_clears_the_control(paths):
    single = ["mia", "lira", "rmia", *ON_TABLES]
    settings = {"n": 200, "m": 4000, "generators": ("cart", "disjoint"), "references": 2}
    attacks = [*single, "strongest_model", "strongest"]
    result = compute(Study(data=people(900), **ROLES, **settings, attacks=attacks), paths)
    aucs = {name: mean(result, f"{name}_auc", generator="cart") for name in attacks}
    assert aucs["strongest"] > max(aucs[name] for name in single) - 0.01 > 0.8
    assert aucs["strongest_model"] > max(aucs[name] for name in single[:3]) - 0.02
    leaks = result.frames["leaks"]
    assert leaks[leaks["arm"].str.startswith("disjoint")]["p_corrected"].min() > 0.01


def test_with_no_people_to_spare_the_strongest_combines_what_can_run(paths):
    study = Study(data=people(150), **ROLES, n=120, m=120, generators=(), attacks="strongest")
    result = compute(study, paths)
    assert mean(result, "strongest_auc") > 0.99
    assert result.manifest.notes[0] == (
        "At N = 120, too few other people are left for LiRA, RMIA and DOMIAS, so the strongest "
        "attack does without them."
    )


def test_the_stand_in_of_reference_models_is_named_when_n_is_left_to_its_default(paths):
    study = Study(data=people(400), **ROLES, generators="smote", attacks="strongest", references=2)
    notes = plan_study(study, paths).notes
    assert any(note.startswith("Against smote, reference models use cart") for note in notes)
