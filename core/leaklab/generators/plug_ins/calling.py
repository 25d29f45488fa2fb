"""Calling a user's own generator, which turns a readable data frame into another."""

import copy
import inspect
import random
import sys
from collections.abc import Mapping, Sequence
from inspect import Parameter
from typing import Any, Self

import numpy as np

from leaklab.base.arrays import Output, Progress
from leaklab.base.errors import InputError
from leaklab.base.phrases import listing
from leaklab.base.settings import Settings
from leaklab.generators.base import GENERATOR_AXES, Training
from leaklab.generators.plug_ins.code import Code, code_of
from leaklab.generators.plug_ins.declaring import parameters_of, settings_of
from leaklab.generators.plug_ins.frames import describe_columns, encode

SEEDS = ("seed", "random_state")
ON_REQUEST = ("columns", *GENERATOR_AXES)
"""A parameter of this name that has no default is filled in by the study."""


class PlugIn:
    """`given` is a function, or a class or an object with `fit` and `sample`.

    `calls` has, for each call that is made to it, the parameters that can be passed by name.
    """

    def __init__(self, name: str, given: Any, version: int | str) -> None:
        self.given, self.version, self.code = given, version, Code()
        inner = getattr(given, "func", given)  # Of a partial.
        summary = (inner.__doc__ or "").strip().partition("\n")[0]
        self.explanation = summary or "A generator of your own."
        is_class = inspect.isclass(inner)
        if all(callable(getattr(inner, method, None)) for method in ("fit", "sample")):
            self.calls = {"new": parameters_of(given)} if is_class else {}
            for method in ("fit", "sample"):
                self.calls[method] = parameters_of(getattr(inner, method))[1 + is_class :]
        elif callable(given) and not is_class and _takes_three(given):
            self.calls = {"function": parameters_of(given)[3:]}
        else:
            raise InputError(
                f"The generator '{name}' must be a function of (real, rows, seed), or have the "
                "methods fit(real) and sample(rows)."
            )
        named = [one for call in self.calls.values() for one in call if one.name not in SEEDS]
        required = {one.name for one in named if one.default is Parameter.empty}
        if unknown := sorted(required.difference(ON_REQUEST)):
            raise InputError(
                f"The generator '{name}' needs a default for {listing(unknown)}. A study can only "
                f"fill in {listing(ON_REQUEST)}."
            )
        self.axes = tuple(axis for axis in GENERATOR_AXES if axis in required)
        self._named = [one for one in named if one.name not in required]

    @property
    def settings(self) -> type[Settings]:
        return settings_of(self._named)

    def as_it_is_now(self) -> Self:
        now = copy.copy(self)
        now.code = code_of(self.given)
        return now

    def __call__(
        self, training: Training, settings: Settings, seed: int, progress: Progress, **axes: Any
    ) -> Output:
        real = training.schema.decode(training.repeated(np.random.default_rng(seed)))
        asked = {"columns": describe_columns(training.schema), **axes}
        given = settings.model_dump(exclude_defaults=True) | dict.fromkeys(SEEDS, seed)
        named = {call: _arguments(self.calls[call], given, asked) for call in self.calls}
        _seed_libraries(seed)
        if "function" in named:
            made = self.given(real, training.size, seed, **named["function"])
        else:
            model = self.given(**named["new"]) if "new" in named else copy.deepcopy(self.given)
            model.fit(real, **named["fit"])
            progress(0.9, "sampling")
            made = model.sample(training.size, **named["sample"])
        if edited := self.code.edited():
            raise ValueError(f"{edited[0].name} was edited while the study ran. Run it again")
        return {"rows": encode(training.schema, made)}


def _takes_three(function: Any) -> bool:
    try:
        inspect.signature(function).bind_partial("real", "rows", "seed")
    except TypeError:
        return False
    return True


def _arguments(
    parameters: Sequence[Parameter], given: Mapping[str, Any], asked: Mapping[str, Any]
) -> dict[str, Any]:
    offered = {one.name: asked[one.name] for one in parameters if _asks(one)}
    return offered | {one.name: given[one.name] for one in parameters if one.name in given}


def _asks(parameter: Parameter) -> bool:
    return parameter.name in ON_REQUEST and parameter.default is Parameter.empty


def _seed_libraries(seed: int) -> None:
    """For a generator that takes no seed, and draws from a library's global state."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
