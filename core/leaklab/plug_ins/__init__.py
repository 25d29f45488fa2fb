"""The user's own generators, targets and attacks: their names, settings and versions."""

import copy
import inspect
import os
import random
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from inspect import Parameter
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PydanticUserError, TypeAdapter, ValidationError, create_model

from leaklab.attacks import ATTACKS
from leaklab.generators import AUDITED, GENERATORS
from leaklab.models.targets import TARGETS
from leaklab.plug_ins.fingerprint import Fingerprint, fingerprint_of
from leaklab.utils.messages import InputError
from leaklab.utils.settings import Entry, Registry, Settings, Several

REGISTRIES: tuple[Registry[Any], ...] = (GENERATORS, TARGETS, ATTACKS)
"""The registries that take plug-ins. No name is in two, so a name identifies an entry."""
SEEDS = ("seed", "random_state")
"""A plug-in's parameter with one of these names is passed the fold's seed."""
_SCALARS = (bool, int, float, str)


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


def caller_origin() -> str:
    """Describe where a `register_` function was called from, such as "the file mine.py".

    The text is saved in results that may be shared, so it names no folder outside the working
    directory.
    """
    frame = inspect.currentframe()
    assert frame and frame.f_back and frame.f_back.f_back
    if not (file := frame.f_back.f_back.f_globals.get("__file__")):
        return "a notebook or an interactive session"
    path, here = Path(os.path.abspath(file)), Path.cwd()  # noqa: PTH100 - links keep their names.
    return f"the file {path.relative_to(here).as_posix() if here in path.parents else path.name}"


class UserCode:
    """Wraps the user's function or object, so that it can be called like a built-in entry's."""

    def __init__(self, wrapped: Any, version: int | str) -> None:
        # Set first, so that a worker unpickles it before it imports any module of the user's.
        self.source = Fingerprint()
        self.wrapped, self.version = wrapped, version

    @property
    def summary(self) -> str:
        """The first line of the docstring of the user's function or object."""
        return (unwrap_partial(self.wrapped).__doc__ or "").strip().partition("\n")[0]

    def check_unedited(self) -> None:
        if edited := self.source.edited():
            raise ValueError(f"{edited[0].name} was edited while the study ran. Run it again")


def refresh_versions(names: Iterable[str]) -> None:
    """Hash the code of these plug-ins again, and update their versions in the registries."""
    for name, registry in product(names, REGISTRIES):
        if name in registry:
            registry[name] = _rehashed(registry[name])


def _rehashed(entry: Entry) -> Entry:
    """The entry with a version that covers its user's code as it is now."""
    for field, value in vars(entry).items():
        if isinstance(value, UserCode):
            code = copy.copy(value)  # Tasks that are already planned keep the earlier hash.
            code.source = fingerprint_of(code.wrapped)
            changes: dict[str, Any] = {field: code}
            return replace(entry, **changes, version=f"{code.version}/{code.source.digest}")
    return entry


def unwrap_partial(value: Any) -> Any:
    return getattr(value, "func", value)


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


def required(parameters: Iterable[Parameter]) -> list[str]:
    """The names of the parameters that have no default and are not a seed."""
    return [one.name for one in parameters if one.default is one.empty and one.name not in SEEDS]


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
    """The type of the parameter's setting, or None if it cannot be a setting."""
    default, annotation = parameter.default, parameter.annotation
    if type(default) in (tuple, list):
        kinds = {type(one) for one in default}
        kinds = {float} if kinds == {int, float} else kinds
        return Several[kinds.pop()] if len(kinds) == 1 and kinds <= {*_SCALARS} else None  # type: ignore[misc]
    if default is not None and type(default) not in _SCALARS:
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
