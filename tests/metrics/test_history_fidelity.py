"""The fidelity of histories, on cases small enough to work out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from leaklab.data.schema import Schema
from leaklab.metrics.base import MetricInput
from leaklab.metrics.histories import rows_per_person, time_column, transitions
from tests.attacks.inputs import CAREER, LETTER, NUMBER, careers

STAYING = np.array([[1, 0], [2, 0], [3, 0], [1, 1], [2, 1], [3, 1.0]])
WHO = np.repeat([0, 1], 3)


def given(synthetic, people=WHO, real=STAYING):
    return MetricInput(
        Schema((NUMBER, LETTER), None), [0, 1], real, real[:0], synthetic, WHO, people
    )


def test_the_time_column_is_found_in_any_order_and_only_where_there_is_one():
    rows, who = careers(50, seed=0)
    order = np.random.default_rng(0).permutation(len(who))
    assert time_column(CAREER[::-1], rows[order, ::-1], who[order]) == 4
    assert time_column(CAREER[1:], rows[:, 1:], who) is None
    assert time_column([replace(NUMBER, kind="date")], rows[order, 4:], who[order]) == 0


def test_rows_per_person():
    assert rows_per_person(given(STAYING)) == 1
    assert rows_per_person(given(STAYING, np.array([0, 0, 0, 1, 1, 2]))) == pytest.approx(1 / 3)


def test_the_same_rows_in_other_histories_lose_what_follows_what():
    assert transitions(given(STAYING[::-1])) == 1
    assert transitions(given(STAYING, np.array([0, 0, 1, 1, 1, 0]))) == 0.5
    assert transitions(given(STAYING, np.array([0, 1, 0, 1, 0, 1]))) == 0


def test_without_a_time_column_nothing_follows():
    assert np.isnan(transitions(given(STAYING, real=STAYING * [0, 1])))
