"""The private generators' budgets, and that nothing but OpenDP's release depends on the rows."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from mbi import Domain
from opendp.extras.mbi import AIM, MST

from leaklab import Study
from leaklab.data.folds import Fold
from leaklab.generators import GENERATORS, dp, graphical_model, opendp_wrapper
from leaklab.generators.private import Cells
from leaklab.study.steps import training_data
from tests.generators.making import fold_of, make
from tests.tables import ROLES, coded, people, quiet

PRIVATE = [name for name, generator in GENERATORS.items() if generator.private]
DOMAINS = {
    "age": [0, 100, "whole"],
    "skill": [-9, 9, "(missing)"],
    "town": ["north", "south", "east", "west", "centre"],
    "group": ["a", "b"],
    "hired": ["no", "yes"],
}


@pytest.mark.parametrize("epsilon", [0.001, 0.02, 0.3, 1, 1000])
def test_dp_spends_its_budget_and_no_more(epsilon):
    """Replacing a person lowers one count and raises another, in each of three tables."""
    assert 0.999 * epsilon <= dp.measurement([4, 3, 5, 2], epsilon).map(6) <= epsilon


def test_dps_noise_is_that_of_its_full_sensitivity():
    members = np.zeros((10, 4), dtype=int)
    noise = np.concatenate(dp.noisy_tables(members, [1000, 1000, 1000, 2], 0.5)).ravel()
    # Its scale is 6 / 0.5, with a standard error of 0.15. Half the sensitivity would give 6.
    assert np.abs(noise).mean() == pytest.approx(12, abs=1.2)


def test_dp_counts_each_column_against_the_label():
    members = np.array([[0, 1, 0], [0, 0, 1], [2, 1, 1]])
    first, second = dp.noisy_tables(members, [3, 2, 2], 1000)
    assert first.tolist() == [[1, 1], [0, 0], [0, 1]] and second.tolist() == [[0, 1], [1, 1]]


def test_noisy_counts_become_the_nearest_possible_ones():
    assert dp.nearest_shares(np.array([9.0, -3, 5]), 10).tolist() == [0.7, 0, 0.3]


def test_rho_is_what_the_budget_allows():
    """Bun and Steinke's simple conversion gives 0.0175, and OpenDP's tighter one a little more."""
    assert opendp_wrapper.largest_rho(1, 1e-6) == pytest.approx(0.02436, abs=1e-5)


@pytest.mark.parametrize("algorithm, epsilon", [(MST, 0.001), (MST, 1), (MST, 1000), (AIM, 1)])
def test_the_noise_of_mst_and_aim_adds_up_to_the_budget(algorithm, epsilon, monkeypatch):
    """Of the budget, 0.25 + 0.75 x 0.9 is for counts, whose sensitivity is taken as 2."""
    released = []

    def estimate(domain, measurements, **more):
        released[:] = measurements
        return graphical_model.estimate(domain, measurements, **more)

    monkeypatch.setattr(opendp_wrapper, "estimate", estimate)
    make(algorithm.__name__.lower(), fold_of(people(200), 100), epsilon=epsilon)
    rho = sum(2**2 / (2 * one.stddev**2) for one in released)
    assert rho / opendp_wrapper.largest_rho(epsilon, 1e-6) == pytest.approx(0.922, abs=0.0031)


@pytest.mark.parametrize("name", PRIVATE)
def test_a_large_budget_keeps_a_link_to_the_label(name):
    frame = people(300)[["group", "town", "hired"]]
    frame["hired"] = np.where(frame["town"] == "north", "yes", "no")
    fold = fold_of(frame, 200)
    made = fold.table.schema.decode(make(name, fold, epsilon=1000)["rows"])
    assert ((made["town"] == "north") == (made["hired"] == "yes")).mean() > 0.97


@pytest.mark.parametrize("name", PRIVATE)
def test_neighbouring_tables_give_the_same_schema_bins_and_row_count(name):
    """One person, who alone has a fraction, a gap, another town and three rows, is replaced."""
    default = people(60).assign(who=np.arange(60) // 2, skill=lambda t: t["skill"].round())
    default["town"] = "north"
    odd = default.head(3).assign(who=0, skill=[0.5, np.nan, 8.9], town="centre", age=99)
    found = []
    for frame in (default, pd.concat([odd, default[2:]], ignore_index=True)):
        table = coded(frame, person="who", domains=DOMAINS)
        rows = np.arange(len(frame))
        fold, cells = Fold(table, rows[:-10], rows[-10:], 20), Cells(table.schema, 16)
        edges = [edge.tolist() for edge in cells.edges.values()]
        counted = len(cells.of_members(training_data(fold, 2)))
        found.append((table.schema, cells.sizes, edges, counted, make(name, fold)["rows"].shape))
    assert found[0] == found[1]
    assert found[0][0].public_domain and found[0][3:] == (20, (40, 5))


@pytest.mark.parametrize("name", PRIVATE)
def test_the_result_says_whom_epsilon_protects_and_when_it_does_not(name, store):
    study = Study(data=people(300), **ROLES, generators=name, attacks=())
    read_off, declared = (
        " ".join(store.estimate(one).notes) for one in (study, study.replace(domains=DOMAINS))
    )
    assert "ε protects the N members" in declared and "spends it again" in declared
    assert "not formally private" in read_off and "not formally private" not in declared


def test_the_graphical_model_is_the_joint_distribution_that_its_marginals_describe():
    """A ring of four columns, which needs a junction tree, and a fifth on its own."""
    rng, names, sizes = np.random.default_rng(0), "abcde", (2, 3, 2, 3, 2)
    cliques = ["ab", "cb", "cd", "ad", "e"]
    factors = [rng.random([sizes[names.index(n)] for n in clique]) + 0.1 for clique in cliques]
    joint = np.einsum(f"{','.join(cliques)}->{names}", *factors)
    joint /= joint.sum()

    def counts(clique):
        return 1000 * np.einsum(f"{names}->{clique}", joint)

    seen = [
        SimpleNamespace(clique=tuple(clique), noisy_measurement=counts(clique).ravel(), stddev=1)
        for clique in cliques
    ]
    domain = Domain(tuple(names), sizes)
    model = graphical_model.estimate(domain, seen, potentials=None, total=1000, progress=quiet)
    for unseen in ("ac", "db", "ea", "b"):
        np.testing.assert_allclose(model.project(tuple(unseen)).values, counts(unseen), atol=0.05)
    drawn = model.potentials.sample(100_000, rng)
    cells = np.ravel_multi_index([drawn[name] for name in names], sizes)
    shares = np.bincount(cells, minlength=math.prod(sizes)) / 100_000
    np.testing.assert_allclose(shares, joint.ravel(), atol=0.003)


def test_large_potentials_that_cancel_across_the_tree_lose_nothing():
    tree = graphical_model.JunctionTree(Domain(tuple("abc"), (2, 2, 2)), [("a", "b"), ("b", "c")])
    tilt = np.array([[0.0, 900], [0, 900]])
    for belief in tree.beliefs({("a", "b"): tilt, ("b", "c"): -tilt.T}).values():
        np.testing.assert_allclose(belief, 0.25)
