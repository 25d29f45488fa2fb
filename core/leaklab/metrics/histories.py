"""Fidelity metrics for people with several rows: rows per person, and row-to-row transitions."""

from collections.abc import Sequence

import numpy as np

from leaklab.data.schema import Column
from leaklab.metrics.base import Metric, MetricInput
from leaklab.metrics.statistics import NAN
from leaklab.utils.arrays import Array

STATES = 8
"""For `transitions`: the bins of a numeric column, or the commonest categories kept apart."""


def time_column(columns: Sequence[Column], rows: Array, people: Array) -> int | None:
    """The position of the column that orders each person's rows, if there is one.

    That is a number that mostly moves by one step, such as a year or a visit's number, or a date
    that varies within a person, or a number that rises down each person's rows in the file.
    """
    by_person = np.argsort(people, kind="stable")
    same = np.diff(people[by_person]) == 0
    evidence = np.zeros(len(columns))
    for j, column in enumerate(columns):
        if not column.categorical and same.any():
            rank = np.unique(rows[:, j], return_inverse=True)[1]
            steps = np.diff(rank[np.lexsort((rank, people))])[same]
            rising = np.mean(np.diff(rank[by_person])[same] > 0)
            dated = np.mean(steps > 0) if column.kind == "date" else 0
            evidence[j] = max(np.mean(steps == 1), dated, rising if rising > 0.95 else 0)
    return int(evidence.argmax()) if evidence.max() > 0.5 else None


def rows_per_person(given: MetricInput) -> float:
    """One minus the Kolmogorov-Smirnov distance between the two tables' lengths of history."""
    from scipy.stats import ks_2samp

    sides = (given.member_people, given.synthetic_people)
    real, synthetic = (np.unique(people, return_counts=True)[1] for people in sides)
    return 1 - float(ks_2samp(real, synthetic, method="asymp").statistic)


def transitions(given: MetricInput) -> float:
    """The overlap of real and synthetic (value, next value) frequencies, averaged over columns.

    Returns NaN if no column orders the rows in time.
    """
    columns = [given.schema.columns[j] for j in given.columns]
    real, synthetic = given.members[:, given.columns], given.synthetic[:, given.columns]
    time = time_column(columns, real, given.member_people)
    if time is None or len(columns) < 2:
        return NAN
    real_steps = _steps(real[:, time], given.member_people)
    synthetic_steps = _steps(synthetic[:, time], given.synthetic_people)
    if not synthetic_steps.size:
        return 0.0
    overlaps = []
    for j in np.delete(np.arange(len(columns)), time):
        states = _states(columns[j], real[:, j], synthetic[:, j])
        shares = map(_transition_shares, states, (real_steps, synthetic_steps))
        overlaps.append(np.minimum(*shares).sum())
    return float(np.mean(overlaps))


def _steps(time: Array, people: Array) -> Array:
    """Pairs of consecutive rows of one person, as row numbers of shape (2, pairs)."""
    order = np.lexsort((time, people))
    return np.array([order[:-1], order[1:]])[:, np.diff(people[order]) == 0]


def _transition_shares(states: Array, steps: Array) -> Array:
    """The share of the steps that go from each state to each state."""
    before, after = states[steps]
    return np.bincount(before * (STATES + 1) + after, minlength=(STATES + 1) ** 2) / len(before)


def _states(column: Column, real: Array, synthetic: Array) -> list[Array]:
    """Each value's state, from 0 to `STATES`, in the real rows and in the synthetic ones."""
    if column.categorical or np.isnan(real).all():
        import pandas as pd  # Every worker imports this module, and few need pandas.

        commonest = pd.Series(real).value_counts().index[:STATES]
        return [commonest.get_indexer(pd.Index(values)) + 1 for values in (real, synthetic)]
    edges = np.nanquantile(real, np.arange(1, STATES) / STATES, method="lower")
    return [np.where(np.isnan(v), STATES, np.searchsorted(edges, v)) for v in (real, synthetic)]


ROWS_PER_PERSON = Metric(
    name="rows_per_person",
    title="Rows per person",
    explanation="How closely the number of rows that a synthetic person has follows the real "
    "people's. 1 is the same distribution.",
    unit="Similarity",
    better="higher",
    measure=rows_per_person,
    needs_histories=True,
)
TRANSITIONS = Metric(
    name="transitions",
    title="What follows what",
    explanation="How closely a value and the same person's next value go together as they do in "
    "the real table. 1 is the same distribution.",
    unit="Similarity",
    better="higher",
    measure=transitions,
    needs_histories=True,
)
