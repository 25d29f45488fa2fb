"""A plug-in's settings, read from the parameters that have defaults."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from inspect import Parameter
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError, create_model

from leaklab.base.settings import Settings, Several

PLAIN = (bool, int, float, str)


def parameters_of(function: Any) -> list[Parameter]:
    """Those that have a name of their own."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Compiled code need not say.
        return []
    with suppress(NameError, AttributeError):
        signature = inspect.signature(function, eval_str=True)
    unnamed = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    return [one for one in signature.parameters.values() if one.kind not in unnamed]


def settings_of(parameters: Iterable[Parameter]) -> type[Settings]:
    """A default that no study file could hold, such as a function, is not a setting."""
    fields: dict[str, Any] = {}
    for one in parameters:
        usable = not one.name.startswith("_") and not hasattr(Settings, one.name)
        if usable and (kind := _kind(one)) is not None:
            default = tuple(one.default) if isinstance(one.default, list) else one.default
            fields[one.name] = kind, default
    return create_model("PlugInSettings", __base__=Settings, **fields)


def _kind(parameter: Parameter) -> Any:
    default, annotation = parameter.default, parameter.annotation
    if type(default) in (tuple, list):
        kinds = {type(one) for one in default}
        kinds = {float} if kinds == {int, float} else kinds
        return Several[kinds.pop()] if len(kinds) == 1 and kinds <= {*PLAIN} else None  # type: ignore[misc]
    if default is not None and type(default) not in PLAIN:
        return None
    if annotation is not Parameter.empty and not isinstance(annotation, str):
        with suppress(PydanticUserError, ValidationError):
            adapter = TypeAdapter(annotation)
            adapter.json_schema()
            adapter.validate_python(default)
            return annotation
    return None if default is None else type(default)
