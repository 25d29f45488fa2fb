"""Settings in which a list of values stands for one choice of each."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any, get_origin

import numpy as np

from leaklab.base.errors import InputError
from leaklab.base.settings import Settings

MOST_COMBINATIONS = 400


def swept(model: type[Settings], given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Those of the given settings that hold a list of choices.

    A setting that is itself a list, such as layer widths, takes a list of lists.
    """
    found = {}
    for name, value in given.items():
        if name in model.model_fields and _is_list(value):
            takes_list = get_origin(model.model_fields[name].annotation) in (tuple, list)
            if not takes_list or (len(value) and all(map(_is_list, value))):
                found[name] = value.tolist() if isinstance(value, np.ndarray) else list(value)
    return found


def without_defaults(model: type[Settings], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings as JSON, less the defaults. Every combination must be valid."""
    lists = swept(model, given)
    if empty := [name for name, values in lists.items() if not values]:
        raise InputError(*(f"Give at least one value for {name}." for name in empty))
    if (count := math.prod(map(len, lists.values()))) > MOST_COMBINATIONS:
        raise InputError(
            f"These lists multiply to {count:,} arms, and the most is {MOST_COMBINATIONS}."
        )
    choices = [
        model(**{**given, **dict(zip(lists, values, strict=True))})
        for values in product(*lists.values())
    ]
    changed = choices[0].model_dump(mode="json", exclude_defaults=True)
    dumps = [choice.model_dump(mode="json") for choice in choices]
    for name in lists:
        values = list({repr(dump[name]): dump[name] for dump in dumps}.values())
        if len(values) > 1:
            numbers = all(isinstance(value, int | float) for value in values)
            changed[name] = sorted(values) if numbers else values
    return dict(sorted(changed.items()))


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)
