"""The budget and the noise are what they claim, and every query's sensitivity holds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opendp.mod import OpenDPException

from leaklab.data.schema import Column, Schema
from leaklab.generators import GENERATORS
from leaklab.generators.base import Training
from leaklab.generators.private import accountant as module
from leaklab.generators.private.accountant import Accountant
from tests.generators.making import PRIVATE
from tests.tables import quiet

NOBODY = np.zeros((10, 1))
PEOPLE = 300
LABELS = {
    "two classes": Column("y", "categorical", ("no", "yes")),
    "several classes": Column("y", "categorical", tuple("abc")),
    "a number": Column("y", "numeric", bounds=(0, 2)),
}


def test_rho_is_what_the_budget_allows():
    """Canonne, Kamath and Steinke's conversion, at the half of delta that thresholds leave."""
    rho, order = module._largest_rho(1, 1e-6), np.linspace(2, 100, 10_000)
    epsilon = order * rho + np.log(1 - 1 / order) - (np.log(5e-7) + np.log(order)) / (order - 1)
    assert 0.999 < epsilon.min() <= 1


@pytest.mark.parametrize("delta", [0, 1e-6])
@pytest.mark.parametrize("epsilon", [0.001, 0.3, 1000])
def test_opendp_allows_the_whole_budget_and_no_more(epsilon, delta):
    accountant = Accountant(NOBODY, epsilon, delta)
    for _ in range(3):
        accountant.histograms(lambda rows: [np.zeros(2)], 1, 0.2)
        accountant.best(lambda rows: np.zeros(2), 1, 0.4 / 3)
    with pytest.raises(OpenDPException):
        accountant.best(lambda rows: np.zeros(2), 1, 0.001)


@pytest.mark.parametrize("delta, expected", [(0, 2**0.5 * 6 / 0.5), (1e-6, 16.2)])
def test_the_noise_is_that_of_replacing_a_person_in_every_histogram(delta, expected):
    """Its standard error is under 2%. Adding a person, not replacing one, would give 29% less."""
    accountant = Accountant(NOBODY, 1, delta)
    noise = accountant.histograms(lambda rows: [np.zeros(1_500)] * 3, 3, 0.5)
    assert np.std(noise) == pytest.approx(expected, rel=0.1)
    assert accountant.deviation(3, 0.5) == pytest.approx(expected, rel=0.01)


def test_only_a_frequent_value_passes_the_threshold():
    rows = np.repeat([[7.0], [np.nan], [8.0], [9.0]], [200, 200, 2, 1], axis=0)
    [passed] = Accountant(rows, 1, 1e-6).frequent_values(lambda rows: rows, 1, 1.0)
    assert sorted(map(str, passed)) == ["7.0", "nan"]
    assert passed[7] == pytest.approx(200, abs=40)


def training_of(label, declared):
    """A category, a zero-inflated amount with gaps, a whole number and the label."""
    rng = np.random.default_rng(0)
    amount = rng.choice([0, np.nan, 1], PEOPLE, p=[0.4, 0.1, 0.5]) * rng.uniform(1, 90, PEOPLE)
    y = (
        rng.integers(len(label.categories), size=PEOPLE)
        if label.categorical
        else 2 * rng.random(PEOPLE)
    )
    rows = np.column_stack([rng.integers(3, size=PEOPLE), amount, rng.integers(99, size=PEOPLE), y])
    columns = (
        Column("job", "categorical", tuple("abcd")),
        Column("amount", "numeric", bounds=(0, 100), has_missing=True),
        Column("age", "numeric", integer=True, bounds=(0, 100)),
        label,
    )
    return Training(Schema(columns, None, declared), rows, 1, np.arange(PEOPLE), rows[:0], rows[:0])


def record_queries(name, training, monkeypatch):
    """Run a generator. Returns its accountant, and each query's statistic, distance and metric."""
    found, ask = [], Accountant._ask

    def recording(self, statistic, distance, noise, share):
        found.append((self, statistic, distance, str(noise.input_metric)))
        return ask(self, statistic, distance, noise, share)

    monkeypatch.setattr(Accountant, "_ask", recording)
    generator = GENERATORS[name]
    few = {"steps": 3} if "steps" in generator.settings.model_fields else {}
    generator.generate(training, generator.settings(**few), 0, quiet, epsilon=100)
    return found[0][0], [query[1:] for query in found]


def moved(metric, first, second):
    """How far a statistic moved, in the metric that OpenDP was given."""
    if isinstance(first, dict):
        gaps = np.array([first.get(key, 0) - second.get(key, 0) for key in first | second])
        return np.count_nonzero(gaps), np.linalg.norm(gaps), np.abs(gaps).max()
    order = {"L1": 1, "L2": 2, "LI": np.inf}[metric[:2]]
    return np.linalg.norm(first - second, order)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    "name, label",
    [(name, "two classes") for name in PRIVATE]
    + [("dp-supervised", "several classes"), ("dp-supervised", "a number")],
)
def test_no_query_moves_more_than_its_sensitivity(name, label, declared, monkeypatch):
    training = training_of(LABELS[label], declared)
    accountant, queries = record_queries(name, training, monkeypatch)
    assert accountant.left == pytest.approx(0, abs=1e-9)
    answers = [statistic(training.members) for statistic, _, _ in queries]
    numbers = st.floats(-1e30, 1e30) | st.sampled_from([0.0, 0.5, 50.0, 100.0])
    labels = st.integers(0, len(LABELS[label].categories) - 1) if label != "a number" else numbers
    stranger = st.tuples(st.integers(0, 3), numbers | st.just(np.nan), numbers, labels)

    @settings(max_examples=12, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, PEOPLE - 1), stranger)
    def check(person, replacement):
        neighbour = training.members.copy()
        neighbour[person] = replacement
        for (statistic, distance, metric), answer in zip(queries, answers, strict=True):
            assert np.all(np.less_equal(moved(metric, answer, statistic(neighbour)), distance))

    check()


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("name", PRIVATE)
def test_the_rows_reach_the_output_through_opendp_alone(name, declared, monkeypatch):
    """Given the same answers, other rows and another schema read off them give the same output."""
    answers, ask = [], Accountant._ask

    def recording(self, *query):
        answers.append(ask(self, *query))
        return answers[-1]

    def replaying(self, statistic, distance, noise, share):
        self.left -= share
        statistic(other.members)
        return answers.pop(0)

    first = training_of(LABELS["a number"], declared)
    read_off = Column("x", "numeric", integer=True, bounds=(5, 6))
    columns = (Column("job", "categorical", ("z",)), read_off, read_off, read_off)
    schema = first.schema if declared else Schema(columns, None)
    other = Training(schema, np.zeros((PEOPLE, 4)), 1, first.people, NOBODY, NOBODY)
    generator, outputs = GENERATORS[name], []
    for training, method in ((first, recording), (other, replaying)):
        monkeypatch.setattr(Accountant, "_ask", method)
        outputs.append(generator.generate(training, generator.settings(), 0, quiet, epsilon=100))
    np.testing.assert_array_equal(outputs[0]["rows"], outputs[1]["rows"])
