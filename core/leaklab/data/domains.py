"""Declared domains: a column's possible values, as stated by the user without looking at the rows.

A declared column's kind, categories, range and flags come from the declaration alone, since
differential privacy holds only if nothing else about the rows shapes a generator's output.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.data.classes import category_positions
from leaklab.data.dataset import WHOLE, Dataset, ReadKind, as_categories, as_numbers
from leaklab.data.reading.kinds import retype
from leaklab.data.schema import MISSING, Column, Kind
from leaklab.data.spec import DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError, collecting, raise_if_errors
from leaklab.utils.phrases import counted, listed


def declare(dataset: Dataset, spec: DataSpec) -> Dataset:
    """Attach the user's declared domains to the dataset, and convert those columns to match."""
    domains = dict(zip(dataset.find(spec.domains), spec.domains.values(), strict=True))
    kinds = {name: _kind(dataset, name, domain, spec) for name, domain in domains.items()}
    ranges = {name: kind for name, kind in kinds.items() if kind != "categorical"}
    dataset = retype(dataset, ranges, spec)
    frame = dataset.frame.copy(deep=False)
    problems: list[str] = []
    for name in (name for name in domains if name not in ranges):
        with collecting(problems):
            frame[name] = _within(name, as_categories(frame[name]), domains[name])
    raise_if_errors(problems)
    return replace(
        dataset,
        frame=frame,
        kinds={**dataset.kinds, **kinds},
        domains={**dataset.domains, **domains},
        unsettled={c: s for c, s in dataset.unsettled.items() if kinds.get(c) != "categorical"},
    )


def code_declared(name: str, values: pd.Series, domain: Sequence[str]) -> tuple[Column, Array]:
    """Encode a column using only its declared domain, and return its `Column` and its values.

    The categories in `values` must already be spelled as in the domain, which `declare` ensures.
    """
    if values.hasnans and MISSING not in domain:
        raise InputError(f"'{name}' has missing values: add {MISSING} to its declared domain.")
    if values.dtype == "category":
        categories = pd.Index(list(dict.fromkeys(domain)))
        places = categories.get_indexer([*values.cat.categories, MISSING])
        return Column(name, "categorical", tuple(categories)), places[values.cat.codes]
    dates, numbers = values.dtype.kind == "M", as_numbers(values)
    if (bounds := _bounds(domain, dates=dates)) is None:
        raise InputError(
            f"The declared domain of '{name}' must be its lowest and then its highest possible "
            f"value, not {listed(domain) or 'empty'}."
        )
    whole = WHOLE in domain
    _require_inside(
        name, (numbers < bounds[0]) | (numbers > bounds[1]) | (whole & (numbers % 1 > 0))
    )
    kind: Kind = "date" if dates else "numeric"
    return Column(name, kind, (), whole, bounds, MISSING in domain), numbers


def published(dataset: Dataset) -> Mapping[str, Sequence[str]]:
    """Return the domains that came with the table, with each numeric one marked as whole numbers.

    The mark is added here because census tables saved in storage format 1 lack it.
    """
    return {
        name: [*domain, WHOLE] if dataset.kinds[name] == "numeric" else domain
        for name, domain in dataset.domains.items()
    }


def _kind(dataset: Dataset, name: str, domain: Sequence[str], spec: DataSpec) -> ReadKind:
    """Infer a declared column's kind. Two rising numbers or dates usually declare a range."""
    values, ends = dataset.frame[name], _ends(domain)
    if dataset.kinds[name] == "categorical" and values.count():
        return "categorical"
    if _bounds(domain, dates=False) is None:
        if _bounds(domain, dates=True):
            return "date"
        # Two numbers in the wrong order are a mistaken range, which `code_declared` will report.
        mistaken = len(ends) <= 2 and dataset.kinds[name] in ("numeric", "date")
        return dataset.kinds[name] if mistaken and values.count() else "categorical"
    chosen = [*spec.positive] if name == spec.label else [*spec.protected]
    has_role = name in (spec.label, spec.sensitive) and not any(t[:1] in "<>≤≥" for t in chosen)
    codes = all(re.fullmatch(r"-?\d+", end) for end in ends) and int(ends[1]) - int(ends[0]) == 1
    as_number = name == spec.label and spec.label_kind == "number"
    return "categorical" if has_role and codes and not as_number else "numeric"


def _ends(domain: Sequence[str]) -> list[str]:
    return [end for end in domain if end not in (MISSING, WHOLE)]


def _bounds(domain: Sequence[str], *, dates: bool) -> tuple[float, float] | None:
    ends = pd.Series(_ends(domain), dtype=object)
    if dates:
        bounds = as_numbers(pd.to_datetime(ends, format="ISO8601", errors="coerce"))
    else:
        bounds = pd.to_numeric(ends, errors="coerce").to_numpy(np.float64)
    if len(bounds) != 2 or not np.isfinite(bounds).all() or bounds[0] >= bounds[1]:
        return None
    return float(bounds[0]), float(bounds[1])


def _within(name: str, values: pd.Series, domain: Sequence[str]) -> pd.Categorical:
    """Convert the values to the domain's categories. Raises `InputError` if any is outside it."""
    categories = [category for category in dict.fromkeys(domain) if category != MISSING]
    codes = np.append(category_positions(values.cat.categories, categories), -1)[values.cat.codes]
    _require_inside(name, (codes < 0) & values.notna().to_numpy())
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))


def _require_inside(name: str, outside: Array) -> None:
    if rows := int(outside.sum()):
        raise InputError(f"'{name}' is outside its declared domain in {counted(rows, 'row')}.")
