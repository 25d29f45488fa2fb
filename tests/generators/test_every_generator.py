"""The checks that every registered generator must pass."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from leaklab.generators import GENERATORS
from leaklab.generators.base import HELD_OUT_LOSSES, Workload
from leaklab.plots.palette import NAMED
from tests.generators.making import everyone, fit, fold_of, make, synthetic_frame
from tests.tables import coded, messy, people

N, REPEATS = 100, 2
NO_ROLES = {"positive": (), "sensitive": None, "protected": ()}
FOLDS = {
    "messy": lambda: fold_of(messy(300), N),
    "several classes, categories only": lambda: fold_of(
        people(300)[["group", "hired", "town"]], N, label="town", positive=()
    ),
    "numeric label, numbers only": lambda: fold_of(
        people(300)[["age", "skill"]], N, label="skill", **NO_ROLES
    ),
}


def generators(condition=lambda generator: True):
    names = [name for name, generator in GENERATORS.items() if condition(generator)]
    return pytest.mark.parametrize("name", names)


@cache
def fold(kind):
    return FOLDS[kind]()


@cache
def made(name, kind):
    return make(name, fold(kind), epsilon=1000)


def same(first, second):
    return np.array_equal(first, second, equal_nan=True)


def with_other_non_members(original):
    values, others = original.table.values.copy(), np.append(original.spare, original.test)
    values[others] = values[original.members[0]]
    return replace(original, table=replace(original.table, values=values))


@generators()
def test_its_entry_says_all_that_pages_and_plans_ask(name):
    generator = GENERATORS[name]
    assert generator.title and generator.explanation and generator.phrase
    assert generator.colour in NAMED
    assert all(field.title for field in generator.settings.model_fields.values())
    small, large = Workload(100, 1_000, 5, 20, 1), Workload(5_000, 100_000, 17, 100, 20)
    assert 0 < generator.seconds(small) < generator.seconds(large)
    assert generator.memory(small) <= generator.memory(large) < 2e9
    assert generator.private == ("epsilon" in generator.axes)


def test_no_two_generators_look_alike():
    assert len({generator.colour for generator in GENERATORS.values()}) == len(GENERATORS)


@pytest.mark.parametrize("kind", FOLDS)
@generators()
def test_its_rows_fit_the_schema(name, kind):
    rows, columns = made(name, kind)["rows"], fold(kind).table.schema.columns
    assert rows.shape == (N * REPEATS, len(columns))
    for column, values in zip(columns, rows.T, strict=True):
        known = values[~np.isnan(values)]
        assert column.has_missing or len(known) == len(values)
        if column.categorical:
            assert set(values) <= set(range(len(column.categories)))
        else:
            inside = column.bounds[0] <= known.min() and known.max() <= column.bounds[1]
            assert inside or GENERATORS[name].private  # Bounds are single people's values.
            assert not column.integer or same(known, known.round())


@generators(lambda generator: not generator.private and not generator.needs_others)
def test_its_rows_follow_from_the_members_and_the_seed_alone(name):
    first, changed = made(name, "messy")["rows"], with_other_non_members(fold("messy"))
    assert same(first, make(name, changed)["rows"])


@generators(lambda generator: not generator.private and not generator.real_rows)
def test_another_seed_gives_other_rows(name):
    kind = "several classes, categories only"
    assert not same(made(name, kind)["rows"], make(name, fold(kind), seed=1)["rows"])


@generators(lambda generator: generator.private)
def test_a_private_one_is_not_seeded(name):
    first, second = (make(name, fold("messy"), epsilon=20)["rows"] for _ in range(2))
    assert not same(first, second)


def with_column(values):
    """A fold whose label is the sign of `skill`, with that column replaced by these values."""
    frame = people(300)[["group", "skill", "hired"]]
    frame["hired"] = np.where(frame["skill"] > -0.4, "yes", "no")
    return everyone(coded(frame.assign(skill=values(frame["skill"]))))


@generators(lambda generator: generator.role == "generator")
def test_a_columns_unit_and_origin_change_nothing(name):
    """The output, in the first unit, has the same spread and the same link to the label."""

    def summary(unit, origin):
        fold = with_column(lambda skill: origin + unit * skill)
        rows = make(name, fold, repeats=3, epsilon=1000)["rows"]
        skill = (rows[:, 1] - origin) / unit
        return skill.mean(), skill.std(), 3 * ((skill > -0.4) == rows[:, -1]).mean()

    # Private noise cannot be seeded, and a GAN's training magnifies rounding errors.
    noisy = GENERATORS[name].private or GENERATORS[name].loss_names
    expected = pytest.approx(summary(1, 0), abs=0.3 if noisy else 0.05)
    assert summary(1e-8, 0) == expected and summary(1, 3e9) == expected


@generators(lambda generator: generator.role == "generator")
def test_a_very_common_value_is_a_value_of_its_own(name):
    rng = np.random.default_rng(0)
    debt = np.where(rng.random(400) < 0.9, 0, rng.lognormal(8, 1, 400))
    frame = people(400)[["group", "hired"]].assign(debt=debt, sign=rng.choice([-1, 1], 400))
    made = synthetic_frame(name, frame, epsilon=1000)
    assert set(made["sign"]) <= {-1, 1}
    assert not made["debt"].between(0, debt[debt > 0].min() / 4, "neither").mean() > 0.03
    # Two epochs teach a GAN or an autoencoder no shares, not even those of categories.
    learnt = not GENERATORS[name].loss_names or GENERATORS[name].loss_names == HELD_OUT_LOSSES
    assert (made["debt"] == 0).mean() > (0.75 if learnt else 0.1)


@generators(lambda generator: generator.loss_names)
def test_it_records_its_losses_for_each_epoch(name):
    output = made(name, "messy")
    assert output["losses"].shape == (2, len(GENERATORS[name].loss_names))
    assert tuple(output["loss_names"]) == GENERATORS[name].loss_names
    assert np.isfinite(output["losses"]).all()


@generators(lambda generator: generator.train)
def test_a_paused_fit_resumes_to_the_same_result(name):
    whole = fit(name, fold("messy"), 3)
    resumed = fit(name, fold("messy"), 3, checkpoint=fit(name, fold("messy"), 1))
    assert whole.keys() == resumed.keys()
    assert all(same(whole[part], resumed[part]) for part in whole)


@generators(lambda generator: generator.loss_names == HELD_OUT_LOSSES)
def test_members_and_non_members_losses_part_as_it_memorises(name):
    losses = fit(name, fold("messy"), 15, repeats=20, batch_size=100)["losses"]
    members, others = losses.T
    assert members[-1] < members[0]
    assert others[-1] - members[-1] > max(1, others[0] - members[0])
