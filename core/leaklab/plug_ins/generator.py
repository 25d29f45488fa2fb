"""The user's own generator: a function or class on data frames, or an SDV synthesizer by name.

SDV's settings are read from its source, because importing it would load torch into the dashboard.
"""

import ast
import copy
import inspect
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from inspect import Parameter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.classes import category_positions
from leaklab.data.schema import MISSING, Column, Schema
from leaklab.generators import GENERATORS, base
from leaklab.generators.base import (
    GENERATOR_AXES,
    Generator,
    Training,
    chosen_device,
    device_notes,
    preparing_seconds,
)
from leaklab.plug_ins import (
    SEEDS,
    UserCode,
    caller_origin,
    check_name,
    parameters_of,
    refresh_versions,
    required,
    seed_libraries,
    settings_of,
    unwrap_partial,
)
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.messages import InputError, counted, listing, unknown
from leaklab.utils.settings import Settings

_FILLED_IN = ("columns", *GENERATOR_AXES)
"""The study fills in a generator's parameter that has one of these names and no default."""
SDV_ENDING = "Synthesizer"
_SET_BY_THE_STUDY = ("epochs", "enable_gpu", "verbose")
"""The parameters of an SDV synthesizer that are not among its settings."""


def register_generator(
    name: str, function: Any, *, version: int | str = 1, cheap: bool = False
) -> None:
    """Offer your own generator to studies run from this process.

    The generator is given its training table (the members, repeated) as a data frame, and must
    return a data frame with the same columns and about `rows` rows. If you edit its code, or a
    module that it imports, its cached outputs are computed again.

    Args:
        name: the name to use for it in `generators` and `options`.
        function: `function(real, rows, seed)`, a class or object with `fit(real)` and
            `sample(rows)`, or an SDV synthesizer or its name. Its parameters with defaults are its
            settings. The study fills in any parameter named `columns`, `epochs` or `epsilon` that
            has no default.
        version: increase this when a data file that the generator reads changes, so that its
            cached outputs are not reused.
        cheap: whether it is fast enough to make the training data of the attacks' reference
            models too. Otherwise `cart` makes that data.

    Example:
        leaklab.register_generator("resample", lambda real, rows, seed: real.sample(rows))
        leaklab.run(leaklab.Study(generators=["resample"]))
    """
    check_name(name, GENERATORS)
    if isinstance(function, type) and function.__module__.startswith("sdv."):
        function = function.__name__
    if isinstance(function, str):
        entry = _sdv_entry(function, version)
    else:
        generate = UserGenerator(name, function, version)
        entry = Generator(
            name=name,
            title=name,
            explanation=generate.summary or "A generator of your own.",
            generate=generate,
            settings=settings_of(generate.parameters),
            axes=tuple(axis for axis in GENERATOR_AXES if axis in required(generate.parameters)),
        )
    GENERATORS[name] = replace(entry, name=name, title=name, slow=not cheap, origin=caller_origin())
    refresh_versions([name])


class UserGenerator(UserCode):
    """The user's generator, callable as a `Generator.generate`.

    `calls` maps each call that LeakLab makes ("function", or "new", "fit" and "sample") to the
    parameters that can be passed to it by name. `parameters` lists all of those.
    """

    def __init__(self, name: str, generator: Any, version: int | str) -> None:
        super().__init__(generator, version)
        inner = unwrap_partial(generator)
        is_class = inspect.isclass(inner)
        if all(callable(getattr(inner, method, None)) for method in ("fit", "sample")):
            self.calls = {"new": parameters_of(generator)} if is_class else {}
            for method in ("fit", "sample"):  # Skip `self`, and then `real` or `rows`.
                self.calls[method] = parameters_of(getattr(inner, method))[is_class + 1 :]
        elif callable(generator) and not is_class and _takes_three(generator):
            self.calls = {"function": parameters_of(generator)[3:]}
        else:
            raise InputError(
                f"The generator '{name}' must be a function of (real, rows, seed), or have the "
                "methods fit(real) and sample(rows)."
            )
        self.parameters = [one for call in self.calls.values() for one in call]
        if unfilled := sorted(set(required(self.parameters)) - set(_FILLED_IN)):
            raise InputError(
                f"The generator '{name}' needs a default for {listing(unfilled)}. A study can only "
                f"fill in {listing(_FILLED_IN)}."
            )

    def __call__(
        self, training: Training, settings: Settings, seed: int, progress: Progress, **axes: Any
    ) -> Output:
        real = training.schema.decode(training.repeated(np.random.default_rng(seed)))
        chosen = settings.model_dump(exclude_defaults=True) | dict.fromkeys(SEEDS, seed)
        values = {"columns": describe_columns(training.schema), **axes, **chosen}

        def arguments(call: str) -> dict[str, Any]:
            passed = (p for p in self.calls[call] if p.name in chosen or p.default is p.empty)
            return {one.name: values[one.name] for one in passed}

        seed_libraries(seed)
        if "function" in self.calls:
            made = self.wrapped(real, training.size, seed, **arguments("function"))
        else:
            is_class = "new" in self.calls
            model = self.wrapped(**arguments("new")) if is_class else copy.deepcopy(self.wrapped)
            model.fit(real, **arguments("fit"))
            progress(0.9, "sampling")
            made = model.sample(training.size, **arguments("sample"))
        self.check_unedited()
        return {"rows": _encode(training.schema, made)}


def _takes_three(function: Any) -> bool:
    try:
        inspect.signature(function).bind_partial("real", "rows", "seed")
    except TypeError:
        return False
    return True


def describe_columns(schema: Schema) -> dict[str, dict[str, Any]]:
    """Each column's kind, role, and categories or range, keyed by the column's name."""
    roles = {schema.sensitive: "sensitive"}
    if schema.labelled:
        roles[len(schema.columns) - 1] = "label"
    return {
        column.name: {"kind": column.kind, "role": roles.get(i), **_domain(column)}
        for i, column in enumerate(schema.columns)
    }


def _domain(column: Column) -> dict[str, Any]:
    if column.categorical:
        return {"categories": list(column.categories)}
    low, high = column.decode(np.array(column.bounds)).tolist()
    return {"low": low, "high": high, "whole": column.integer, "missing": column.has_missing}


def _encode(schema: Schema, made: Any) -> Array:
    """Code the generator's data frame as numbers. A `ValueError` says what is wrong with it."""
    if not isinstance(made, pd.DataFrame) or made.empty:
        got = "an empty one" if isinstance(made, pd.DataFrame) else type(made).__name__
        raise ValueError(f"the generator must return a data frame with rows (got {got})")
    if absent := [name for name in schema.names if name not in made]:
        raise ValueError(f"the generator's output lacks these columns: {', '.join(absent)}")
    if twice := [name for name in schema.names if list(made).count(name) > 1]:
        raise ValueError(f"the generator's output has these columns twice: {', '.join(twice)}")
    label = schema.names[-1]
    if schema.labelled and (unlabelled := int(made[label].isna().sum())):
        raise ValueError(
            f"the generator left the label '{label}' missing in {counted(unlabelled, 'row')}"
        )
    return np.column_stack(
        [(_codes if c.categorical else _numbers)(c, made[c.name]) for c in schema.columns]
    )


def _numbers(column: Column, cells: pd.Series) -> Array:
    if column.kind == "date":
        dates = pd.to_datetime(cells, errors="coerce", utc=True, format="mixed")
        values = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    else:
        values = pd.to_numeric(cells.astype(object), errors="coerce")
    if wrong := int((values.isna() & cells.notna()).sum()):
        kind, rows = "a date" if column.kind == "date" else "a number", counted(wrong, "row")
        raise ValueError(f"the generator's '{column.name}' is not {kind} in {rows}")
    return values.to_numpy(float, na_value=np.nan)


def _codes(column: Column, cells: pd.Series) -> Array:
    """The category codes of a generated column. A category of "2" may come back as 2.0."""
    if cells.hasnans and MISSING not in column.categories:
        raise ValueError(
            f"the generator left '{column.name}' missing in "
            f"{counted(int(cells.isna().sum()), 'row')}, and it is never missing in the real table"
        )
    which, found = pd.factorize(cells)
    codes = category_positions([*map(str, found), MISSING], column.categories)[which]
    if invented := int((codes < 0).sum()):
        raise ValueError(
            f"the generator invented a category in '{column.name}', in {counted(invented, 'row')}"
        )
    return codes.astype(float)


def _sdv_entry(name: str, version: int | str) -> Generator:
    if name not in _synthesizers():
        raise InputError(unknown("SDV synthesizer", name, _synthesizers()))
    defaults = _synthesizers()[name]
    parameters = [
        Parameter(setting, Parameter.KEYWORD_ONLY, default=default)
        for setting, default in defaults.items()
        if setting not in _SET_BY_THE_STUDY
    ]
    neural_fields: dict[str, Any] = {
        "axes": ("epochs",),
        "loss_names": base.GAN_LOSSES if "discriminator_dim" in defaults else ("training_loss",),
        "device": chosen_device,
        "notes": device_notes(name),
    }
    return Generator(
        name=name,
        title=name,
        explanation=f"SDV's {name}.",
        phrase=f"SDV's {name}",
        generate=partial(base.sdv_generate, name),
        seconds=lambda work: preparing_seconds(work) + base.training_seconds(work, 0.09),
        memory=base.sdv_memory,
        settings=settings_of(parameters),
        version=f"{version}/{name}",
        libraries=(*base.SDV_LIBRARIES, "copulas"),
        **(neural_fields if "epochs" in defaults else {}),
    )


@cache
def _synthesizers() -> dict[str, dict[str, Any]]:
    """SDV's single-table synthesizers by name, each with the defaults of its constructor."""
    spec = find_spec("sdv")
    assert spec and spec.origin
    found = {}
    for path in sorted(Path(spec.origin).with_name("single_table").glob("*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and node.bases and node.name.endswith(SDV_ENDING):
                found[node.name] = _defaults(node)
    return {name: one for name, one in found.items() if not name.startswith("Base")}


def _defaults(declared: ast.ClassDef) -> dict[str, Any]:
    """The literal defaults of a class's `__init__`."""
    defaults = {}
    for method in declared.body:
        if isinstance(method, ast.FunctionDef) and method.name == "__init__":
            names, values = method.args.args, method.args.defaults
            for name, value in zip(names[len(names) - len(values) :], values, strict=True):
                with suppress(ValueError):
                    defaults[name.arg] = ast.literal_eval(value)
    return defaults
