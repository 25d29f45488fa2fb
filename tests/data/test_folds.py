import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as some

from leaklab import Study
from leaklab.data.folds import outer_folds
from leaklab.data.schema import Column, Schema, Table
from leaklab.data.sources import pin
from leaklab.study.planner import build_study_plan
from leaklab.study.steps import training_data
from tests.tables import ROLES, coded, people

TABLE = coded(people(503))


def test_members_and_non_members_never_overlap():
    folds = outer_folds(TABLE, 150, seed=0)
    for fold in folds:
        assert len(set(fold.members)) == 150
        assert not set(fold.training) & set(fold.test)
        assert not {*fold.others, *fold.shadow(1).members} & {*fold.members, *fold.test}
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(503))
    assert np.ptp([TABLE.labels[fold.test].sum() for fold in folds]) <= 1


def test_fewer_members_are_a_prefix_of_more():
    few, many = (outer_folds(TABLE, n, seed=3)[2].members for n in (40, 300))
    assert list(few) == list(many[:40])


def test_every_generator_sees_the_same_members(paths):
    study = Study(data=people(300), **ROLES, n=50, m=500, generators=("cart", "ctgan", "dp"))
    seen = {}
    for arm_fold in build_study_plan(pin(study, paths), paths).arm_folds:
        seen.setdefault(arm_fold.number, set()).add(
            tuple(arm_fold.synthetic.arguments["fold"].members)
        )
    assert [len(sets) for sets in seen.values()] == [1] * 5
    assert len(set.union(*seen.values())) == 5


def test_each_member_is_repeated_a_whole_number_of_times():
    fold = outer_folds(TABLE, 30, seed=0)[0]
    rows = training_data(fold, 100 // 30).repeated(np.random.default_rng(0))
    assert list(np.unique(rows, axis=0, return_counts=True)[1]) == [3] * 30


def test_a_persons_rows_stay_together_and_n_counts_people():
    table = coded(pd.concat([people(200).assign(who=range(200))] * 4), person="who")
    for fold in outer_folds(table, 60, seed=0):
        assert len(fold.members) == 240 and len(set(table.people[fold.members])) == 60
        assert not set(table.people[fold.training]) & set(table.people[fold.test])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    rows_each=some.lists(some.integers(1, 6), min_size=15, max_size=80),
    classes=some.integers(0, 4),
    seed=some.integers(0, 2**31),
)
def test_no_person_is_ever_on_both_sides(rows_each, classes, seed):
    rng, headcount = np.random.default_rng(seed), len(rows_each)
    who = rng.permutation(np.repeat(np.arange(headcount), rows_each))
    label = (
        Column("y", "categorical", tuple("abcd"[:classes])) if classes else Column("y", "numeric")
    )
    labels = rng.integers(0, classes or 100, (len(who), 1)).astype(float)
    table, n = Table("t", "t", "own", Schema((label,), None), labels, who), headcount // 3
    folds = outer_folds(table, n, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(who)))
    for fold in folds:
        parts = [fold.members, fold.spare, fold.test]
        assert sorted(np.concatenate(parts)) == list(range(len(who)))
        assert sum(len(set(who[rows])) for rows in parts) == headcount
        assert len(set(who[fold.members])) == n
        assert set(who[[*fold.others, *fold.shadow(1).members]]) <= set(who[fold.spare])
