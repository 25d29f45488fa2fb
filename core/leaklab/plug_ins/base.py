"""What the three kinds of plug-in share: their names, their settings and their versions."""

import copy
import inspect
import os
import random
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PydanticUserError, TypeAdapter, ValidationError, create_model

from leaklab.attacks import ATTACKS
from leaklab.generators import AUDITED, GENERATORS
from leaklab.models.targets import TARGETS
from leaklab.plug_ins.fingerprint import Code, code_of
from leaklab.utils.errors import InputError
from leaklab.utils.registry import Entry, Registry
from leaklab.utils.settings import Settings, Several

REGISTRIES: tuple[Registry[Any], ...] = (GENERATORS, TARGETS, ATTACKS)
"""The registries that take plug-ins. No name is in two, so a name identifies an entry."""
PLAIN = (bool, int, float, str)
SEEDS = ("seed", "random_state")
"""A plug-in's parameter with one of these names is passed the fold's seed."""


def all_entries() -> dict[str, Entry]:
    """Every generator, target and attack, by name."""
    return {name: entry for registry in REGISTRIES for name, entry in registry.items()}


def entry_named(name: str) -> Entry | None:
    return next((registry[name] for registry in REGISTRIES if name in registry), None)


def check_name(name: str, registry: Registry[Any]) -> None:
    """Raise an `InputError` if a plug-in's name is malformed or taken.

    A plug-in may only take the name of an earlier plug-in of its own kind.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name):
        raise InputError(
            f"The {registry.noun}'s name must start with a letter, and have up to 40 letters, "
            "digits, - and _."
        )
    if name == AUDITED.name:
        raise InputError(f"'{name}' is a built-in generator. Choose another name.")
    for other in REGISTRIES:
        if name in other and not (other is registry and other[name].plug_in):
            whose = "your own" if other[name].plug_in else "a built-in"
            raise InputError(f"'{name}' is {whose} {other.noun}. Choose another name.")


def renew(names: Iterable[str]) -> None:
    """Hash the code of these plug-ins again, and update their versions in the registries."""
    for name in names:
        for registry in REGISTRIES:
            if name in registry:
                registry[name] = registry[name].renew(registry[name])


def caller_origin() -> str:
    """Describe where a `register_` function was called from, such as "the file mine.py".

    The text is saved in results that may be shared, so it names no folder outside the working
    directory.
    """
    if not (file := sys._getframe(2).f_globals.get("__file__")):
        return "a notebook or an interactive session"
    path, here = Path(os.path.abspath(file)), Path.cwd()  # noqa: PTH100 - links keep their names.
    return f"the file {path.relative_to(here).as_posix() if here in path.parents else path.name}"


class UserCode:
    """Wraps the function or object `given` by the user, to be called like a built-in entry's."""

    def __init__(self, given: Any, version: int | str) -> None:
        self.code = Code()  # First, so that a worker unpickles it before it imports `given`.
        self.given, self.version = given, version

    @property
    def summary(self) -> str:
        """The first line of the docstring of the user's function or object."""
        return (getattr(self.given, "func", self.given).__doc__ or "").strip().partition("\n")[0]

    def entry_fields(self, field: str) -> dict[str, Any]:
        """Fields for a registry entry: this wrapper as `field`, and a `renew` that rehashes it."""
        return {field: self, "renew": partial(self._renewed, field)}

    def check_unedited(self) -> None:
        if edited := self.code.edited():
            raise ValueError(f"{edited[0].name} was edited while the study ran. Run it again")

    def _renewed(self, field: str, entry: Entry) -> Entry:
        now = copy.copy(self)
        now.code = code_of(self.given)
        changes: dict[str, Any] = {field: now, "version": f"{now.version}/{now.code.fingerprint}"}
        return replace(entry, **changes)


def seed_libraries(seed: int) -> None:
    """Seed the global generators of Python, NumPy and torch, for code that takes no seed."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def parameters_of(function: Any) -> list[Parameter]:
    """A function's parameters, without `*args` and `**kwargs`."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Compiled code may have no signature.
        return []
    with suppress(NameError, AttributeError):
        signature = inspect.signature(function, eval_str=True)
    unnamed = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    return [one for one in signature.parameters.values() if one.kind not in unnamed]


def settings_of(parameters: Iterable[Parameter], untyped: Any = None) -> type[Settings]:
    """Build a settings class with a field for each parameter whose default fits in a study file.

    A parameter with no usable annotation gets the type `untyped` if that is given, and otherwise
    the type of its default.
    """
    fields: dict[str, Any] = {}
    for one in parameters:
        usable = not (one.name.startswith("_") or one.name in SEEDS or hasattr(Settings, one.name))
        if usable and (kind := _type_of(one, untyped)) is not None:
            default = tuple(one.default) if isinstance(one.default, list) else one.default
            fields[one.name] = kind, default
    return create_model("PlugInSettings", __base__=Settings, **fields)


def _type_of(parameter: Parameter, untyped: Any) -> Any:
    default, annotation = parameter.default, parameter.annotation
    if type(default) in (tuple, list):
        kinds = {type(one) for one in default}
        kinds = {float} if kinds == {int, float} else kinds
        return Several[kinds.pop()] if len(kinds) == 1 and kinds <= {*PLAIN} else None  # type: ignore[misc]
    if default is not None and type(default) not in PLAIN:
        return None
    if type(default) is float and not np.isfinite(default):
        return None
    if annotation is not Parameter.empty and not isinstance(annotation, str):
        with suppress(PydanticUserError, ValidationError):
            adapter = TypeAdapter(annotation)
            adapter.json_schema()
            adapter.validate_python(default)
            return annotation
    return untyped or (None if default is None else type(default))
