import numpy as np
import pytest

import leaklab
from leaklab.data.folds import outer_folds
from leaklab.generators import GENERATORS, dp
from leaklab.protocol.steps.generation import training_data
from leaklab.runs.tasks import resolve
from tests.tables import ROLES, coded, compute, mean, messy, people, quiet

TABLE = coded(messy(600))
TRAINING = training_data(outer_folds(TABLE, 200, 0)[0], 3)
BUILT_IN = list(GENERATORS)


def generate(name, seed=0, training=TRAINING, epsilon=1.0):
    generator = GENERATORS[name]
    settings = generator.settings()
    axes = {axis: {"epochs": 2, "epsilon": epsilon}[axis] for axis in generator.axes}
    if generator.train:
        axes = {"checkpoint": resolve(generator.train)(training, settings, seed, quiet, **axes)}
    made = resolve(generator.function)(training, settings, seed, quiet, **axes)
    return np.repeat(made["rows"], made.get("counts", 1), axis=0)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_generator_copes_with_a_messy_table(name):
    assert {"planet", "code"}.isdisjoint(TABLE.schema.names)
    rows = generate(name)
    assert rows.shape == (600, len(TABLE.schema.columns))
    for column, values in zip(TABLE.schema.columns, rows.T, strict=True):
        if column.categorical:
            assert set(values) <= set(range(len(column.categories)))
        else:
            assert column.has_missing or not np.isnan(values).any()
    if name != "dp":
        assert np.array_equal(rows, generate(name), equal_nan=True)


def test_sdvs_ctgan_runs_through_a_study(home):
    study = leaklab.Study(
        data=people(300)[["group", "town", "hired"]],
        **ROLES,
        n=100,
        m=500,
        generators="ctgan",
        epochs=2,
        attacks="mia",
    )
    result = compute(study, home)
    assert 0.5 < mean(result, "quality", generator="ctgan") < 1
    assert len(result.frames["training"]) == 5 * 2
    assert "sdv" in result.manifest.libraries


@pytest.mark.parametrize("epsilon", [0.001, 0.02, 0.3, 1, 1000])
def test_dp_spends_its_budget_and_no_more(epsilon):
    changed = dp.REPLACE_ONE * (len(TABLE.schema.columns) - 1)
    assert 0.999 * epsilon <= dp.measurement(TABLE.schema, 16, epsilon).map(changed) <= epsilon


def test_dp_keeps_the_marginals_at_a_large_budget():
    rows, column = generate("dp", epsilon=1000), TABLE.schema.sensitive
    assert rows[:, column].mean() == pytest.approx(TRAINING.members[:, column].mean(), abs=0.1)


def test_a_domain_read_off_the_rows_is_not_formally_private(store):
    study = leaklab.Study(data=people(300), **ROLES, generators="dp")
    assert "not formally private" in " ".join(store.estimate(study).notes)
    domains = {"age": [0, 100], "skill": [-9, 9], "town": ["north", "south", "east", "west"]}
    declared = study.replace(domains=domains | {"group": ["a", "b"], "hired": ["no", "yes"]})
    assert "not formally private" not in " ".join(store.estimate(declared).notes)


def test_own_generators_plug_in_and_a_failed_one_leaves_the_rest(tmp_path, monkeypatch):
    def broken(real, rows, seed):
        raise RuntimeError("out of ideas")

    def killed(real, rows, seed):
        import os

        os._exit(9)

    own = {"resample": lambda real, rows, seed: real.sample(rows, replace=True, random_state=seed)}
    for name, function in (own | {"broken": broken, "killed": killed}).items():
        monkeypatch.setitem(GENERATORS, name, None)
        del GENERATORS[name]
        leaklab.register_generator(name, function)
    study = leaklab.Study(
        data=people(300),
        **ROLES,
        m=2400,
        attacks="mia",
        generators=("broken", "killed", "resample"),
    )
    result = leaklab.run(study, cache=tmp_path)
    assert set(result.scores["generator"]) == {"identity", "resample"}
    assert mean(result, "mia", generator="resample") > 0.7
    reasons = list(result.manifest.failures.values())
    assert "out of ideas" in reasons[0] and "killed" in reasons[1]
    assert not result.manifest.complete
