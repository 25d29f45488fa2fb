"""Assigning columns their roles: label, sensitive attribute, person id, input or left out.

Declared domains are applied here too. A domain is a column's possible values, as stated by the user
without looking at the rows. A declared column's kind, categories, range and flags come from the
declaration alone, since differential privacy holds only if nothing else about the rows shapes a
generator's output.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.classes import Classes, Grouper, Grouping, category_positions
from leaklab.data.dataset import WHOLE, Dataset, ReadKind, as_categories, as_numbers
from leaklab.data.reading.kinds import retype
from leaklab.data.schema import MISSING, Column, Kind
from leaklab.data.spec import NO_PERSON_COLUMN, NONE, ROLES, DataSpec, given
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, collecting, counted, listed, raise_if_errors

_DETAILS = {"label": ("positive", "label_kind"), "sensitive": ("protected",)}
"""The settings that belong to each role, and so lapse when the role goes to another column."""


@dataclass(frozen=True, eq=False)
class Roles:
    """The columns' roles. `columns` are those that a generator sees, with the label last.

    `groupings` turn the attribute, and a label that is not a number, into classes.
    `constants` are the columns left out because they have the same value in every row.
    `public` is true if all categories and bounds were published or declared, not taken from rows.
    """

    label: str | None
    sensitive: str | None
    groupings: dict[str, Grouping]
    person: str | None
    columns: list[str]
    constants: list[str]
    public: bool
    notes: list[str]


def chosen_roles(dataset: Dataset, spec: DataSpec) -> dict[str, Any]:
    """The role settings of `spec`, completed with the table's default or remembered ones.

    If `spec` sets both the label and the attribute, even to "none", no default is added. Such
    settings therefore keep their meaning if a kept table's remembered roles change later.
    """
    own, default = given(spec, ROLES), dict(dataset.roles)
    for role in _DETAILS.keys() & own.keys():
        if own[role].casefold() == "none" and not _exact_name(dataset, own[role]):
            own[role] = NONE
    if own.keys() >= _DETAILS.keys():
        return own
    for (role, details), other in zip(_DETAILS.items(), reversed(_DETAILS), strict=True):
        column = _exact_name(dataset, default.get(role, ""))
        replaced = role in own and not (column and _exact_name(dataset, own[role]) == column)
        taken = other in own and column and _exact_name(dataset, own[other]) == column
        if replaced or taken or own.keys() & details:
            default = {key: value for key, value in default.items() if key not in details}
        if taken:
            del default[role]
    return default | own


def assign_roles(
    dataset: Dataset, spec: DataSpec, *, needs_label: bool = True
) -> tuple[Dataset, Roles]:
    """Decide each column's role, and return the dataset and the roles.

    The dataset's columns are converted to the kinds that the roles and declared domains require.
    """
    spec = _by_column_names(dataset, DataSpec(**chosen_roles(dataset, spec)), needs_label)
    dataset = _declare(dataset, spec)
    if spec.label and spec.label_kind == "number" and dataset.kinds[spec.label] != "date":
        dataset = retype(dataset, {spec.label: "numeric"}, spec)
    taken = {spec.label, spec.sensitive, spec.person, *spec.drop}
    free = [name for name in dataset.kinds if name not in taken]
    useless, reasons = left_out(dataset, (name for name in free if name not in spec.domains))
    inputs = [name for name in free if name not in useless]
    declared = all(name in dataset.domains for name in inputs)
    grouper = Grouper(dataset, spec, list(spec.domains), private=declared and bool(spec.domains))
    problems: list[str] = []
    groupings = {}
    for make, column in ((grouper.label, spec.label), (grouper.attribute, spec.sensitive)):
        with collecting(problems):
            if column and (grouping := make(column)):
                groupings[column] = grouping
    raise_if_errors(problems)
    if not inputs:
        aim = "predict the label from" if spec.label else "compare"
        raise InputError(
            f"No column is left to {aim}, once the attribute, identifiers, constant and dropped "
            "columns are set aside."
        )
    columns = [name for name in dataset.kinds if name in inputs or name == spec.sensitive]
    columns += [spec.label] if spec.label else []
    dataset.require_settled(columns)
    typed = {spec.label: spec.positive, spec.sensitive: spec.protected}
    public = declared and all(
        _is_public(groupings.get(name), dataset, name, typed[name]) for name in typed if name
    )
    constants = [name for name in free if name in useless and dataset.kinds[name] != "identifier"]
    chosen = spec.label, spec.sensitive, groupings, spec.person
    return dataset, Roles(*chosen, columns, constants, public, grouper.notes + reasons)


def left_out(dataset: Dataset, columns: Iterable[str]) -> tuple[set[str], list[str]]:
    """Find the identifier, index and constant columns to leave out. Returns them and notes."""
    reasons: dict[str, list[str]] = {}
    for name in columns:
        if name in dataset.indexes:
            reason = "Left out as the index that numbers the rows: {} (--numeric keeps it)."
        elif dataset.kinds[name] == "identifier":
            reason = (
                "Left out as identifiers or free text: {} (--categorical or --numeric keeps one)."
            )
        elif dataset.frame[name].nunique(dropna=False) < 2:
            reason = "Left out as the same in every row: {}."
        else:
            continue
        reasons.setdefault(reason, []).append(name)
    notes = [reason.format(listed(names)) for reason, names in reasons.items()]
    return {name for names in reasons.values() for name in names}, notes


def _by_column_names(dataset: Dataset, spec: DataSpec, needs_label: bool) -> DataSpec:
    """Check the roles, and return `spec` with exact column names and with "(none)" as None."""
    problems: list[str] = []

    def column(name: str | None) -> str | None:
        if name is None or name == NONE:
            return None
        with collecting(problems):
            return dataset.find([name])[0]
        return name

    label, sensitive = column(spec.label), column(spec.sensitive)
    person = spec.person if spec.person in NO_PERSON_COLUMN else column(spec.person)
    dropped = []
    with collecting(problems):
        dropped = dataset.find(spec.drop)
    domains = {column(name): domain for name, domain in spec.domains.items()}
    if label is None and (needs_label or spec.positive or spec.label_kind):
        useful = dataset.kinds.keys() - left_out(dataset, dataset.kinds)[0]
        choices = listed([name for name in dataset.kinds if name in useful], 12)
        problems.append(f"Choose the label with --label. It can be one of {choices}.")
    if sensitive is None and spec.protected:
        problems.append("Choose the sensitive attribute with --sensitive, or omit --protected.")
    if label and label == sensitive:
        problems.append(
            f"'{label}' cannot be both the label and the sensitive attribute. "
            "Choose another column for one of them."
        )
    for role, name in (("label", label), ("sensitive attribute", sensitive)):
        if name and name in (*dropped, person):
            other = "the person" if name == person else "left out"
            problems.append(f"'{name}' cannot be both the {role} and {other}.")
    raise_if_errors(problems)
    domains = {name: domain for name, domain in domains.items() if name not in (*dropped, person)}
    return spec.replace(
        label=label, sensitive=sensitive, person=person, drop=dropped, domains=domains
    )


def _is_public(
    grouping: Grouping | None, dataset: Dataset, name: str, typed: Sequence[str]
) -> bool:
    """Whether a label's or an attribute's classes are known without looking at the rows."""
    if isinstance(grouping, Classes):
        possible = [value for value in dataset.domains.get(name, ()) if value != MISSING]
        return dataset.kinds[name] == "categorical" and list(grouping.names) == possible
    return name in dataset.domains or bool(typed) or name in dataset.sides


def _exact_name(dataset: Dataset, typed: str) -> str | None:
    try:
        return dataset.find([typed])[0]
    except InputError:
        return None


def _declare(dataset: Dataset, spec: DataSpec) -> Dataset:
    """Attach the user's declared domains to the dataset, and convert those columns to match."""
    domains = dict(zip(dataset.find(spec.domains), spec.domains.values(), strict=True))
    kinds = {name: _declared_kind(dataset, name, domain, spec) for name, domain in domains.items()}
    ranges = {name: kind for name, kind in kinds.items() if kind != "categorical"}
    dataset = retype(dataset, ranges, spec)
    frame = dataset.frame.copy(deep=False)
    problems: list[str] = []
    for name in (name for name in domains if name not in ranges):
        with collecting(problems):
            frame[name] = _as_declared_categories(name, as_categories(frame[name]), domains[name])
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

    The categories in `values` must already be spelled as in the domain, which `_declare` ensures.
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


def _declared_kind(dataset: Dataset, name: str, domain: Sequence[str], spec: DataSpec) -> ReadKind:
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


def _as_declared_categories(name: str, values: pd.Series, domain: Sequence[str]) -> pd.Categorical:
    """Convert the values to the domain's categories. Raises `InputError` if any is outside it."""
    categories = [category for category in dict.fromkeys(domain) if category != MISSING]
    codes = np.append(category_positions(values.cat.categories, categories), -1)[values.cat.codes]
    _require_inside(name, (codes < 0) & values.notna().to_numpy())
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))


def _require_inside(name: str, outside: Array) -> None:
    if rows := int(outside.sum()):
        raise InputError(f"'{name}' is outside its declared domain in {counted(rows, 'row')}.")
