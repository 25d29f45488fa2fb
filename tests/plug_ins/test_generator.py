"""What a plug-in may be, what it is given, and what is said when its output is wrong."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pytest
from pydantic import Field

from leaklab import InputError, Study, register_generator
from leaklab.generators import GENERATORS
from tests.generators.making import everyone, fold_of, make
from tests.tables import ROLES, coded, compute, mean, messy, people

pytestmark = pytest.mark.usefixtures("own_folder")
FOLD = fold_of(messy(300), 100)
NAMES = FOLD.table.schema.names
AGE = NAMES.index("age")


def older(real, rows, seed, years=0):
    """Everyone, some years on."""
    return real.assign(age=real["age"] + years)


class Older:
    def __init__(self, years=0, random_state=None):
        self.years, self.seed = years, random_state

    def fit(self, real):
        self.real = real

    def sample(self, rows):
        return older(self.real, rows, self.seed, self.years).head(rows)


def years_added(given, **settings):
    register_generator("mine", given)
    rows = make("mine", FOLD, **settings)["rows"]
    return rows[:, AGE].mean() - FOLD.table.values[FOLD.members, AGE].mean()


def test_rows_that_come_back_unchanged_are_the_members():
    register_generator("mine", older)
    assert np.array_equal(make("mine", FOLD)["rows"], make("identity", FOLD)["rows"], True)
    assert GENERATORS["mine"].explanation == "Everyone, some years on."
    assert GENERATORS["mine"].origin == "the file test_generator.py"


@pytest.mark.parametrize(
    "given, settings",
    [
        (older, {"years": "3"}),
        (Older, {"years": 3}),
        (partial(older, years=3), {}),
        (partial(Older, years=3), {}),
        (Older(3), {}),
    ],
)
def test_functions_classes_and_objects_register_alike(given, settings):
    assert years_added(given, **settings) == pytest.approx(3)


def test_parameters_with_plain_defaults_are_settings():
    def mine(
        real,
        rows,
        seed,
        noise: Annotated[float, Field(ge=0, title="Noise")] = 1,
        how: Literal["a", "b"] = "a",
        most: int | None = None,
        layers=(8, 8),
        quick=True,
        helper=len,
        anything=None,
    ):
        return real

    register_generator("mine", mine)
    fields = GENERATORS["mine"].settings.model_fields
    assert list(fields) == ["noise", "how", "most", "layers", "quick"]
    assert fields["noise"].title == "Noise"
    with pytest.raises(InputError) as error:
        Study(generators="mine", options={"mine": {"noise": -1, "how": "c", "nois": 2}})
    assert len(error.value.problems) == 3 and "Did you mean 'noise'?" in str(error.value)


def test_a_setting_is_an_axis(paths):
    register_generator("mine", Older)
    small = {"data": people(200), **ROLES, "m": 160, "attacks": (), "targets": "logistic"}
    result = compute(Study(**small, generators="mine", options={"mine": {"years": [0, 50]}}), paths)
    assert mean(result, "copies_members", **{"mine.years": 0}) == 1
    assert mean(result, "copies_members", **{"mine.years": 50}) == 0


def test_it_can_ask_for_the_columns_and_the_studys_epochs():
    told = {}

    def mine(real, rows, seed, columns, epochs):
        told.update(columns, epochs=epochs)
        return real

    register_generator("mine", mine)
    make("mine", FOLD, epochs=7)
    assert list(told) == [*NAMES, "epochs"] and told["epochs"] == 7
    numbers = {"kind": "numeric", "role": None, "whole": True, "missing": False}
    assert told["age"] == numbers | {"low": 18, "high": 69}
    assert told["hired"] == {"kind": "categorical", "role": "label", "categories": ["no", "yes"]}
    assert told["group"]["role"] == "sensitive" and told["skill"]["missing"]
    assert told["joined"]["low"] == messy(300)["joined"].min()


def test_the_last_column_of_a_table_with_no_label_is_an_ordinary_one():
    roles = []

    def mine(real, rows, seed, columns):
        roles.extend(column["role"] for column in columns.values())
        return real

    table = coded(people(50), label="skill", positive=())
    table = replace(table, schema=replace(table.schema, labelled=False))
    table.values[:3, -1] = np.nan
    register_generator("mine", mine)
    assert np.isnan(make("mine", everyone(table), repeats=1)["rows"][:, -1]).sum() == 3
    assert "label" not in roles


def test_one_that_takes_no_seed_is_seeded_all_the_same():
    register_generator("mine", lambda real, rows, seed: real.sample(rows, replace=True))
    first, again, other = (make("mine", FOLD, seed=seed)["rows"] for seed in (0, 0, 1))
    assert np.array_equal(first, again, True) and not np.array_equal(first, other, True)


def test_other_spellings_of_a_category_and_of_missing_are_understood():
    def respelled(real, rows, seed):
        town = real["town"].mask(real["town"] == "(missing)").str.upper()
        return real.assign(town=town, joined=real["joined"].astype(str), age=real["age"] * 1.0)

    register_generator("mine", respelled)
    assert np.array_equal(make("mine", FOLD)["rows"], make("identity", FOLD)["rows"], True)


@pytest.mark.parametrize(
    "change, reason",
    [
        (lambda t: t.assign(hired=t["hired"].mask(t.index < 3)), "label 'hired' missing in 3 rows"),
        (lambda t: t.assign(group=None), "left 'group' missing in 200 rows"),
        (lambda t: t.assign(town="Atlantis"), "invented a category in 'town', in 200 rows"),
        (lambda t: t.assign(age="old"), "'age' is not a number in 200 rows"),
        (lambda t: t.assign(joined="then"), "'joined' is not a date in 200 rows"),
        (lambda t: t.assign(age=np.inf), "beyond 3e38 in 'age'"),
        (lambda t: t.drop(columns="age"), "lacks these columns: age"),
        (lambda t: pd.concat([t, t["age"]], axis=1), "these columns twice: age"),
        (lambda t: t.head(0), "got an empty one"),
        (lambda t: None, "got NoneType"),
    ],
)
def test_a_wrong_output_is_refused_for_the_right_reason(change, reason):
    register_generator("mine", lambda real, rows, seed: change(real))
    with pytest.raises(ValueError, match=reason):
        make("mine", FOLD)


@pytest.mark.parametrize(
    "name, given, reason",
    [
        ("cart", older, "built-in"),
        ("my own", older, "letters, digits"),
        ("forest", older, "built-in target"),
        ("mine", 3, "must be a function"),
        ("mine", dict, "must be a function"),
        ("mine", lambda real: real, "must be a function of"),
        ("mine", lambda real, rows, seed, depth: real, "needs a default for depth"),
        ("mine", "CopulaGAN", "Did you mean 'CopulaGANSynthesizer'"),
    ],
)
def test_what_cannot_be_a_generator_is_refused(name, given, reason):
    with pytest.raises(InputError, match=reason):
        register_generator(name, given)


def test_an_sdv_synthesizer_plugs_in_by_name():
    name = "CopulaGANSynthesizer"
    study = Study(generators=name, options={name: {"batch_size": [50, 100]}})
    assert study.swept_settings(name) == {"batch_size": [50, 100]}
    made = make(name, fold_of(people(300)[["group", "town", "hired"]], 100), batch_size=100)
    assert made["rows"].shape == (200, 3) and made["losses"].shape == (2, 2)
    with pytest.raises(InputError, match="Choose from: CopulaGANSynthesizer, GaussianCopula"):
        Study(generators="NoSuchSynthesizer")
