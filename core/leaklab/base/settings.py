"""The base of every settings value: frozen, validated and serialisable."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from leaklab.base.errors import InputError, unknown

T = TypeVar("T")


def _as_tuple(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(value)
    return () if value is None else (value,)


Several = Annotated[tuple[T, ...], BeforeValidator(_as_tuple)]
"""A tuple that also accepts a single value or a list."""


class Settings(BaseModel):
    """Constructing one with bad values raises a single `InputError` that lists them all.

    A field's `title` and `description` are its label and help text wherever it is offered.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            details = error.errors()
            # A list that lost its bad items is not too short as well.
            inside = {detail["loc"][0] for detail in details if detail["loc"][1:]}
            details = [d for d in details if d["type"] != "too_short" or d["loc"][0] not in inside]
            problems = [line for detail in details for line in self._explain(detail)]
            # Rules that span fields only run on well-typed values, so try them on the rest.
            bad = {detail["loc"][0] for detail in details if detail["loc"]}
            if bad & values.keys():
                try:
                    type(self)(**{key: value for key, value in values.items() if key not in bad})
                except InputError as more:
                    problems += [p for p in more.problems if not p.endswith("is required.")]
            raise InputError(*dict.fromkeys(problems)) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some settings changed."""
        return type(self)(**{**dict(self), **changes})

    @classmethod
    def _explain(cls, detail: Mapping[str, Any]) -> tuple[str, ...]:
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return cause.problems
        name = str(detail["loc"][0]) if detail["loc"] else ""
        if detail["type"] == "extra_forbidden":
            return (unknown("setting", name, cls.model_fields),)
        if detail["type"] == "missing":
            return (f"The setting '{name}' is required.",)
        message = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
        message = message.replace("a valid integer", "a whole number").split(", unable to")[0]
        return (f"{name}: {message} (got {detail['input']!r})." if name else message,)
