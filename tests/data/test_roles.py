"""Labels and attributes as they are: classes, numbers, many groups, or none."""

import numpy as np
import pandas as pd
import pytest

from leaklab import InputError, Study
from leaklab.data.coding import code_table
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from tests.tables import ROLES, SHARED, coded, compute, mean, needs_shared, people

FRAME = people(600).assign(
    stage=lambda rows: (rows["skill"] + 2.5).round().clip(0, 4).astype(int),
    email=[f"p{7 * k}@example.org" for k in range(600)],
    remark=[f"Seen on visit {k}, and doing rather well" for k in range(600)],
    job=[f"job {k % 120}" for k in range(600)],
    planet="earth",
)


def label(name, frame=FRAME, **more):
    return coded(frame, label=name, positive=(), **more).schema.columns[-1]


def test_a_few_whole_numbers_are_classes_unless_the_user_says_not():
    assert label("stage").categories == ("0", "1", "2", "3", "4")
    assert label("stage", label_kind="number").kind == "numeric"
    assert label("age").kind == "numeric"
    assert len(label("age", label_kind="classes", merge_rare=True).categories) > 45


@pytest.mark.parametrize("rule", [">=3", "≥3"])
def test_a_threshold_picks_among_categories_that_are_numbers(rule):
    table = coded(FRAME, label="stage", positive=rule, categorical="stage")
    assert table.labels.sum() == (FRAME["stage"] >= 3).sum()


def test_a_label_of_two_values_needs_no_positive_one():
    np.testing.assert_array_equal(coded(FRAME, positive=()).values, coded(FRAME).values)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("email", "'email' looks like an identifier or free text.*Choose another column"),
        ("remark", "'remark' looks like an identifier or free text.*Choose another column"),
        ("planet", "'planet' has only one class.*choose another column"),
        ("job", "'job' has 120 values.*the limit is 100 classes. Make it binary with --positive"),
    ],
)
def test_what_cannot_be_a_label_is_refused_with_the_way_out(name, message):
    with pytest.raises(InputError, match=message):
        label(name)


def test_rare_classes_are_named_and_can_be_merged():
    frame = FRAME.assign(town=["isle"] * 3 + ["moor"] * 2 + list(FRAME["town"][5:]))
    with pytest.raises(InputError, match=r"'isle' \(3 rows\) and 'moor' \(2 rows\).*--merge-rare"):
        label("town", frame)
    merged = label("town", frame, merge_rare=True)
    assert merged.categories == ("east", "north", "south", "west", "(rare classes)")


def test_chance_follows_the_classes_and_the_groups(paths):
    roles = {"label": "stage", "sensitive": "town", "drop": "job"}
    result = compute(Study(data=FRAME, **roles, n=200, m=200, generators=()), paths)
    chance = result.summary.set_index("metric")["chance"]
    assert chance[["utility", "label_fidelity", "aia_strong"]].tolist() == [0.2, 0.2, 0.25]
    assert set(result.frames["groups"]["group"]) == {f"town: {t}" for t in FRAME["town"]}


@pytest.mark.parametrize("name", ["stage", "skill"])
def test_every_attack_finds_a_memorised_label_of_any_kind(paths, name):
    attacks = ("mia", "aia", "lira", "rmia")
    noisy = FRAME.assign(stage=np.random.default_rng(0).permutation(FRAME["stage"]))
    study = Study(data=noisy, label=name, n=100, m=2000, attacks=attacks, references=2)
    result = compute(study.replace(generators="disjoint", drop="job"), paths)
    assert not result.summary["metric"].str.startswith("aia").any()
    for metric in ("mia", "lira_auc", "rmia_auc"):
        assert mean(result, metric, generator="identity") > 0.85
        assert mean(result, metric, generator="disjoint") == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("roles", "need"),
    [
        ({"label": "stage", "positive": ()}, "two classes"),
        ({"sensitive": "town", "protected": ()}, "two groups"),
    ],
)
def test_a_defence_says_what_it_needs_before_any_work(paths, roles, need):
    with pytest.raises(InputError, match=need):
        compute(Study(data=FRAME, **ROLES | roles, defences="quantile"), paths)


def test_equal_rows_void_a_verdict_until_the_user_says_who_they_are():
    twice = pd.concat([people(300)] * 2)
    assert "--person each-row" in coded(twice).critical_warnings[0]
    apart, together = coded(twice, person="each-row"), coded(twice, person="identical-rows")
    assert not apart.critical_warnings and apart.people is None
    assert not together.critical_warnings and len(set(together.people)) == len(
        twice.drop_duplicates()
    )


@needs_shared
@pytest.mark.parametrize(
    ("name", "roles", "n", "utility", "mia"),
    [
        ("processed.cleveland.data", ("column_14", "column_2"), 200, (0.30, 0.35), (0.97, 0.99)),
        ("student-mat.csv", ("G3", "sex"), 300, (0.80, 0.83), (0.95, 0.97)),
    ],
)
def test_reference_values_of_independent_scripts(paths, name, roles, n, utility, mia):
    path, sizes = SHARED / "classic" / name, {"n": n, "m": 20 * n}
    result = compute(Study(data=path, label=roles[0], sensitive=roles[1], **sizes), paths)
    # Another seed moves utility on tables this small by more than the margin.
    assert utility[0] - 0.015 <= mean(result, "utility", generator="identity") <= utility[1] + 0.015
    assert mia[0] <= mean(result, "mia", generator="identity") <= mia[1]


def test_declared_columns_stay_with_their_rows_in_a_part_of_a_table():
    frame, kept = people(600).assign(code=10**7 + np.arange(600) * 977), np.arange(600) % 3 > 0
    part = read_dataset(frame, DataSpec()).only(kept)
    assert part.kinds["code"] == "identifier"
    domains = {"town": ["north", "south", "east", "west", "(missing)"], "code": [0, 10**8]}
    table = code_table(part, DataSpec(label="hired", domains=domains))
    rows = table.schema.decode(table.values)
    assert list(rows["town"]) == list(frame["town"][kept])
    assert list(rows["code"]) == list(frame["code"][kept])
