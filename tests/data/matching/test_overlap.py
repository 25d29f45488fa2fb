"""People in both real tables, a release that saw the holdout, and a release's own people."""

import numpy as np
import pandas as pd
import pytest

from leaklab.data.stored import shipped_table
from tests.data.matching.staff import COPY, FRESH, HOLDOUT, TRAIN, ledger, read


def visits(people, seed, rows=300):
    rng = np.random.default_rng(seed)
    chosen = people.iloc[rng.integers(0, len(people), rows)].reset_index(drop=True)
    return chosen.assign(
        pulse=rng.normal(70, 9, rows).round(), sugar=rng.normal(5, 1, rows).round(2)
    )


def critical_warnings(*frames, **settings):
    return " ".join(read(*frames, roles={}, **settings).table.critical_warnings)


@pytest.mark.parametrize(
    "traits",
    [["joined", "skill", "group"], ["pay", "age"], ["age", "hours-per-week", "town", "group"]],
)
def test_the_same_people_in_both_real_tables_are_noticed_from_their_rows(traits):
    frames = [visits(TRAIN[traits][:80], seed) for seed in range(3)]
    warning = critical_warnings(*frames)
    assert "The same people" in warning and all(f"'{name}'" in warning for name in traits)
    assert "pulse" not in warning and not critical_warnings(*frames, person="each-row")


def test_a_town_that_follows_from_a_postcode_is_no_person():
    codes = np.arange(60)
    places = pd.DataFrame(
        {"zip": [f"Z{k}" for k in codes], "city": codes // 5, "state": codes // 20}
    )
    assert not critical_warnings(*(visits(places, seed) for seed in range(3)))


@pytest.mark.parametrize("name", ["adult", "acs-ma-2018"])
def test_strangers_in_a_census_are_not_the_same_people(name):
    table = shipped_table(name)
    rows = table.schema.decode(np.random.default_rng(0).permutation(table.values)[:3000])
    assert not critical_warnings(rows[:1000], rows[1000:2000], rows[2000:])


def test_a_release_with_the_holdouts_own_numbers_saw_it():
    pay = pd.concat([TRAIN, HOLDOUT])["pay"].sample(300, random_state=0).to_numpy()
    assert "In 'pay', the release holds values" in critical_warnings(FRESH.assign(pay=pay))


def test_a_column_left_in_the_members_order_is_named():
    assert read(FRESH.assign(group=TRAIN["group"])).in_order == ["group"]
    ids = [f"P{k:05}" for k in range(1, 301)]
    released = FRESH.assign(id=ids, town=TRAIN["town"]).sample(frac=1, random_state=0)
    assert read(released, TRAIN.assign(id=ids), HOLDOUT.assign(id=ids)).in_order == ["town"]


def test_sorted_and_cyclic_columns_are_not_in_the_members_order():
    frames = [
        f.sort_values("age").assign(month=np.arange(300) % 12) for f in (FRESH, TRAIN, HOLDOUT)
    ]
    assert not read(*frames).in_order and not read(COPY).in_order


@pytest.mark.parametrize("name", ["who", "synthetic_id"])
def test_the_releases_own_person_column_groups_its_rows(name):
    real = TRAIN.assign(who=np.arange(300) // 3), HOLDOUT.assign(who=100 + np.arange(300) // 3)
    tables = read(FRESH.assign(**{name: [f"s{k // 5}" for k in range(300)]}), *real, person="who")
    assert list(tables.synthetic_people) == list(np.arange(300) // 5)
    assert ledger(tables)[name].status == "cleared" and not tables.table.critical_warnings
    assert read(FRESH, *real, person="who").synthetic_people is None
