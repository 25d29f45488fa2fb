"""What the private generators keep, what they never release, and what the result says of it.

Their noise cannot be seeded, so each check leaves a wide margin for it.
"""

import numpy as np
import pandas as pd
import pytest

from leaklab import Study
from leaklab.data.coding import MAX_CATEGORIES, code_dataset
from leaklab.data.folds import Fold
from leaklab.data.source_format import SourceFormat
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from leaklab.generators import dp
from leaklab.metrics.roc import epsilon_bound
from leaklab.models.targets import TARGETS
from tests.generators.making import PRIVATE, everyone, make, synthetic_frame
from tests.tables import ROLES, coded, compute, mean, people

DOMAINS = {
    "age": [0, 100, "whole"],
    "skill": [-9, 9, "(missing)"],
    "town": ["north", "south", "east", "west", "centre"],
    "group": ["a", "b"],
    "hired": ["no", "yes"],
}
every_private = pytest.mark.parametrize("name", PRIVATE)


def test_noisy_shares_become_the_nearest_possible_ones():
    assert dp.nearest_distribution(np.array([0.9, -0.3, 0.5])) == pytest.approx([0.7, 0, 0.3])


@every_private
def test_a_large_budget_keeps_a_link_to_the_label(name):
    frame = people(300)[["group", "town", "hired"]]
    frame["hired"] = np.where(frame["town"] == "north", "yes", "no")
    made = synthetic_frame(name, frame, epsilon=1000)
    assert ((made["town"] == "north") == (made["hired"] == "yes")).mean() > 0.95


@pytest.mark.parametrize("epsilon", [1, 1000])
@every_private
def test_nothing_that_one_person_alone_has_is_released(name, epsilon):
    """A town of their own, a far outlier, a fraction and a gap."""
    frame = people(2_000).assign(age=lambda t: t["age"].astype(float), pay=np.arange(2_000) % 500)
    frame.loc[0, ["town", "skill", "age", "pay"]] = "Atlantis", 1e9, 30.5, np.nan
    made = synthetic_frame(name, frame, epsilon=epsilon, repeats=5)
    assert set(made["town"]) <= {"north", "south", "east", "west"}
    assert made["skill"].abs().max() < 1e7
    assert (made["age"] % 1 == 0).all() and made["pay"].notna().all()


@every_private
def test_canaries_with_declared_values_show_no_more_than_epsilon_allows(name):
    """Everyone has a value of their own. The attacker looks for it in the output."""
    values = [f"code {k}" for k in range(400)]
    frame = people(400)[["group", "hired"]].assign(code=values)
    domains = {"code": values, "group": DOMAINS["group"], "hired": DOMAINS["hired"]}
    table = coded(frame, domains=domains, categorical="code")
    fold = Fold(table, np.arange(200), np.arange(200, 400), 200)

    def bound(epsilon):
        rows = make(name, fold, epsilon=epsilon, repeats=5)["rows"]
        members, others = np.isin(table.values[:, 1], rows[:, 1]).reshape(2, 200).sum(axis=1)
        return epsilon_bound(np.array([members, 200, others, 200]))

    assert bound(1) <= 1 and bound(1000) > 2


@pytest.mark.parametrize("unit, origin", [(1, 0), (1e-17, 0), (1e20, 0), (1, 3e9), (1, -1e12)])
def test_a_private_range_fits_the_column_in_any_unit_and_origin(unit, origin):
    rng = np.random.default_rng(0)
    frame = people(3_000).assign(skill=origin + unit * rng.normal(size=3_000))
    skill = (synthetic_frame("dp", frame, epsilon=30)["skill"] - origin) / unit
    assert np.quantile(skill, [0.1, 0.5, 0.9]) == pytest.approx([-1.28, 0, 1.28], abs=0.5)


def test_a_column_with_no_common_value_is_written_blank():
    spec = DataSpec(**ROLES)
    frame = people(200).assign(job=[f"job {k % 40}" for k in range(200)])
    table = code_dataset(read_dataset(frame, spec), spec)
    rows = make("dp", everyone(table.table), epsilon=0.1)["rows"]
    form, blank = SourceFormat(table, private=True), ["age", "skill", "job"]
    assert (form.text(rows)[blank] == "").all(axis=None)
    assert form.typed(rows)[blank].isna().all(axis=None)
    assert table.table.schema.decode(rows)[blank].isna().all(axis=None)


@pytest.mark.parametrize("label", ["hired", "town", "skill"])
def test_a_blank_table_is_scored_as_useless_by_every_target(label, paths):
    roles = ROLES if label == "hired" else {"label": label, "sensitive": "group"}
    small = {"data": people(100), "n": 30, "m": 30, "epsilon": 0.01, "attacks": ("mia", "dcr")}
    study = Study(**small, **roles, generators="dp-supervised", targets=tuple(TARGETS))
    result = compute(study, paths)
    assert mean(result, "utility", generator="dp-supervised", target="forest") <= 0.5
    assert any("dp-supervised" in text and "'age'" in text for text in result.manifest.warnings)


def test_a_declared_column_keeps_its_rare_values_among_undeclared_ones():
    frame = people(300)
    frame.loc[0, "town"] = "centre"
    declared, not_declared = (
        synthetic_frame("dp", frame, epsilon=1000, repeats=100, domains=domains)
        for domains in ({"town": DOMAINS["town"]}, {})
    )
    assert "centre" in set(declared["town"]) and "centre" not in set(not_declared["town"])


def test_declaring_the_domain_that_the_rows_have_makes_another_cache_key():
    frame = people(100)
    towns = coded(frame).schema.columns[3].categories
    plain, declared = (everyone(coded(frame, domains=d)) for d in ({}, {"town": towns}))
    assert plain.table.fingerprint == declared.table.fingerprint
    assert plain.fingerprint != declared.fingerprint


@every_private
def test_neighbouring_tables_give_the_same_declared_schema_and_row_count(name):
    """One person, who alone has a fraction, a gap, another town and three rows, is replaced."""
    plain = people(60).assign(who=np.arange(60) // 2, skill=lambda t: t["skill"].round())
    plain["town"] = "north"
    odd = plain.head(3).assign(who=0, skill=[0.5, np.nan, 8.9], town="centre", age=99)
    found = []
    for frame in (plain, pd.concat([odd, plain[2:]], ignore_index=True)):
        table, rows = coded(frame, person="who", domains=DOMAINS), np.arange(len(frame))
        made = make(name, Fold(table, rows[:-10], rows[-10:], 20))
        found.append((table.schema, made["rows"].shape))
    assert found[0] == found[1] and found[0][1] == (40, 5)


@every_private
def test_the_result_states_its_guarantee_and_what_that_does_not_cover(name, store):
    study = Study(data=people(300), **ROLES, generators=name, attacks=(), epsilon=0.5)
    chosen, declared = (
        " ".join(store.estimate(one).notes) for one in (study, study.replace(domains=DOMAINS))
    )
    assert "ε = 0.5, δ = 1e-06." in chosen and "categories and ranges of 'age'" in chosen
    assert f"ε = 0.5, δ = {0 if name == 'dp' else 1e-6}." in declared
    assert "does not cover the number of members" in declared and "ranges of" not in declared
    assert "--merge-rare" in chosen and "--merge-rare" not in declared


@every_private
def test_a_column_merged_by_exact_counts_is_released_only_if_declared(name, store):
    """Every job is as common as the next, so one person decides which of them are merged."""
    jobs = [f"job {k}" for k in range(MAX_CATEGORIES + 1)]
    frame = people(10 * len(jobs))[["group", "hired"]].assign(job=jobs * 10)
    merged, declared = (
        synthetic_frame(name, frame, epsilon=1000, domains=d) for d in ({}, {"job": jobs})
    )
    assert merged["job"].isna().all() and set(merged["group"]) == {"a", "b"}
    assert declared["job"].isin(jobs).all()
    notes = store.estimate(Study(data=frame, **ROLES, generators=name, attacks=())).notes
    assert f"{name} leaves 'job' blank" in " ".join(notes)
