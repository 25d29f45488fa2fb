"""The search for copies, on coded rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklab.audit.copies import CopySearch, histories
from leaklab.data.schema import distinct
from leaklab.data.stored import shipped_table

VARIED = (60, 2, 8, 6, 40_000, 150, 9, 4_000, 1_800)
"""How many values each column has. No two of a few thousand people come close."""


def drawn(rows, seed, sizes=VARIED):
    return np.random.default_rng(seed).integers(sizes, size=(rows, len(sizes))).astype(float)


REAL, FRESH = drawn(2000, 0), drawn(1000, 1)


def search(release, real=REAL):
    people = np.arange(len(real))
    return CopySearch(real, people, people < len(real) // 2, *distinct(release))


def test_fresh_rows_are_no_copies():
    found = search(FRESH)
    assert (found.changed, found.sure_copies()) == ((), (0, 0))
    assert found.matches() == [(0, 1000, 0, 2000), (0, 1000, 0, 1000), (0, 1000, 0, 2000)]


@pytest.mark.parametrize("person", [5, 1500])
def test_one_copy_is_found_of_a_member_or_of_the_holdout(person):
    assert search(np.vstack([FRESH, REAL[person]])).sure_copies() == (1, 1)


def test_one_copy_is_found_with_one_value_changed():
    assert search(np.vstack([FRESH, REAL[5] + np.eye(9)[0]])).sure_copies() == (1, 1)


def test_a_few_people_many_times_count_by_rows():
    found = search(np.vstack([FRESH[:100], *[REAL[:6]] * 150]))
    rows, _, once = found.matches()
    assert found.sure_copies() == (6, 900) and rows.figure.value == pytest.approx(0.9)
    assert rows.beyond_chance(10) and not once.beyond_chance(10)
    assert found.repeated() == (6, 0, 0, 2000)


@pytest.mark.parametrize(("changed", "rows"), [((8,), 1000), ((4,), 300), ((4, 7), 1000)])
def test_columns_that_were_changed_throughout_are_named_and_left_out(changed, rows):
    release = REAL[:1000].copy()
    release[:rows, changed] += 0.5
    found = search(release)
    assert found.changed == changed and found.matches()[0] == (1000, 0, 0, 2000)


@pytest.mark.parametrize("name", ["adult", "acs-ma-2018"])
def test_strangers_who_match_by_coincidence_are_no_copies(name):
    values = shipped_table(name).values
    for seed in range(2):
        rows = values[np.random.default_rng(seed).permutation(len(values))[:3000]]
        found = search(rows[2000:], rows[:2000])
        assert found.matches()[2].copying > 0
        assert (found.changed, found.sure_copies()) == ((), (0, 0))
        assert not any(one.beyond_chance(4) for one in found.matches())


def test_columns_that_follow_from_each_other_are_no_extra_evidence():
    rows = drawn(3000, 2, (50_000, 2, 4))
    rows = np.column_stack([rows, rows[:, 0] / 5, rows[:, 0] * 0.8])
    found = search(rows[2000:], rows[:2000])
    assert found.matches()[2].copying > 0 and found.sure_copies() == (0, 0)


@pytest.mark.parametrize("missing", [0, 100])
def test_one_copy_is_found_among_measurements_that_never_repeat(missing):
    rows = np.random.default_rng(0).normal(size=(3000, 4))
    rows[1000 : 1000 + missing] = np.nan
    assert search(np.vstack([rows[2000:], rows[5]]), rows[:2000]).sure_copies() == (1, 1)
    rows = rows[:, [0, 0]] * [1, -0.2]
    assert search(np.vstack([rows[2000:], rows[5]]), rows[:2000]).sure_copies() == (0, 0)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_a_history_is_the_same_whatever_its_order_and_its_persons_number(seed):
    rng = np.random.default_rng(seed)
    rows, people, order = drawn(60, seed), np.arange(60) % 12, rng.permutation(60)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    whole = histories(rows, people)
    assert np.array_equal(whole, histories(rows[order], 7 + 3 * people[order]))
    assert (whole[0] != histories(rows[1:], people[1:])[0]).all()
