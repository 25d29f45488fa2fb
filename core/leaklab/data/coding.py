"""From readable values and their roles to the numbers that a study works on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.base.errors import InputError, refuse
from leaklab.base.phrases import counted, listed
from leaklab.data.cautions import cautions
from leaklab.data.dataset import MISSING, Dataset, as_categories
from leaklab.data.division import match_key
from leaklab.data.roles import Roles, assign_roles
from leaklab.data.schema import Column, Schema, Table
from leaklab.data.spec import IDENTICAL_ROWS, DataSpec

MAX_CATEGORIES = 600
"""Room for the census's occupations. Wider one-hot rows exhaust a neural generator's memory."""
OTHER = "(rare values)"
_DAY = 86_400


def code_table(dataset: Dataset, spec: DataSpec) -> Table:
    roles = assign_roles(dataset, spec)
    table, _ = code_rows(dataset, roles)
    return replace(table, warnings=(*table.warnings, *cautions(table, dataset, roles)))


def code_rows(dataset: Dataset, roles: Roles) -> tuple[Table, Array]:
    """The coded table, and which of the dataset's rows are in it."""
    notes = [*dataset.notes, *roles.notes]
    divisions = {
        division.column: division for division in (roles.label, roles.sensitive) if division
    }
    sides = {name: division.code(dataset.frame[name]) for name, division in divisions.items()}
    kept = np.ones(len(dataset.frame), dtype=bool)
    for name, side in sides.items():
        if lost := int((kept & np.isnan(side)).sum()):
            notes.append(f"Left out {counted(lost, 'row')} with no value for '{name}'.")
            kept &= ~np.isnan(side)
    refuse(
        f"'{name}' has only one class among the rows that have both a label and an attribute."
        for name, side in sides.items()
        if not 0 < side[kept].sum() < kept.sum()
    )
    frame = dataset.frame if kept.all() else dataset.frame[kept]
    matrix = np.empty((len(frame), len(roles.columns)))
    columns = []
    problems: list[str] = []
    for position, name in enumerate(roles.columns):
        try:
            if name in divisions:
                column, values = (
                    Column(name, "categorical", divisions[name].names),
                    sides[name][kept],
                )
            else:
                column, values = _code_column(name, frame[name], roles.domains.get(name), notes)
        except InputError as error:
            problems += error.problems
            continue
        matrix[:, position] = values
        columns.append(replace(column, description=dataset.titles.get(name, "")))
    refuse(problems)
    public = all(name in roles.domains or name in divisions for name in roles.columns)
    sensitive = roles.columns.index(roles.sensitive.column) if roles.sensitive else None
    schema = Schema(tuple(columns), sensitive, public, labelled=roles.label is not None)
    people = _people(frame, matrix, roles.person, notes)
    about = (dataset.name, dataset.title, dataset.origin)
    return Table(*about, schema, matrix, people, tuple(notes), dataset.warnings), kept


def _code_column(
    name: str, values: pd.Series, domain: Sequence[str] | None, notes: list[str]
) -> tuple[Column, Array]:
    # A number that is either one value or missing has no range for a generator to model.
    if values.dtype == "category" or (domain is None and values.nunique() < 2):
        return _code_categories(name, as_categories(values), domain, notes)
    dates = values.dtype.kind == "M"
    numbers = _days(values) if dates else values.to_numpy()
    known = numbers[~np.isnan(numbers)]
    has_missing = len(known) < len(numbers)
    if domain is None:
        bounds = (float(known.min()), float(known.max()))
    else:
        bounds = _declared_bounds(name, domain, dates)
        outside = int(((known < bounds[0]) | (known > bounds[1])).sum())
        _require_inside(name, outside, has_missing and MISSING not in domain)
        has_missing = MISSING in domain
    integer = bool((known == np.round(known)).all())
    return Column(name, "date" if dates else "numeric", (), integer, bounds, has_missing), numbers


def _code_categories(
    name: str, values: pd.Series, domain: Sequence[str] | None, notes: list[str]
) -> tuple[Column, Array]:
    names = pd.Index([MISSING, *values.cat.categories])
    codes = values.cat.codes.to_numpy(np.int64) + 1
    counts = np.bincount(codes, minlength=len(names))
    if domain is not None:
        categories = list(dict.fromkeys(domain))
        loose = {match_key(category): place for place, category in enumerate(categories)}
        exact = {category: place for place, category in enumerate(categories)}
        places = np.array([exact.get(n, loose.get(match_key(n), -1)) for n in names])
        _require_inside(name, int(counts[1:][places[1:] < 0].sum()), counts[0] and places[0] < 0)
        return Column(name, "categorical", tuple(categories)), places[codes]
    own = np.flatnonzero(counts)
    lumped = len(own) > MAX_CATEGORIES
    if lumped:
        common = np.sort(np.argsort(-counts, kind="stable")[: MAX_CATEGORIES - 1])
        notes.append(
            f"'{name}' has {len(own):,} values. All but the {len(common)} commonest count as one, "
            f"{OTHER}, in {counted(len(codes) - int(counts[common].sum()), 'row')}. A model that "
            "told them apart could leak more."
        )
        own = common
    places = np.full(len(names), len(own))
    places[own] = np.arange(len(own))
    return Column(name, "categorical", (*names[own], *[OTHER] * lumped)), places[codes]


def _days(dates: pd.Series) -> Array:
    seconds = dates.to_numpy("datetime64[s]").astype(np.int64)
    return np.where(dates.isna(), np.nan, seconds / _DAY)


def _declared_bounds(name: str, domain: Sequence[str], dates: bool) -> tuple[float, float]:
    ends = pd.Series([end for end in domain if end != MISSING], dtype=object)
    if dates:
        bounds = _days(pd.to_datetime(ends, format="ISO8601", errors="coerce"))
    else:
        bounds = pd.to_numeric(ends, errors="coerce").to_numpy(np.float64)
    if len(bounds) != 2 or not np.isfinite(bounds).all() or bounds[0] >= bounds[1]:
        raise InputError(
            f"The declared domain of '{name}' must be its lowest and then its highest possible "
            f"value, not {listed(domain) or 'empty'}."
        )
    return float(bounds[0]), float(bounds[1])


def _require_inside(name: str, outside: int, undeclared_missing: bool) -> None:
    if outside:
        raise InputError(f"'{name}' is outside its declared domain in {counted(outside, 'row')}.")
    if undeclared_missing:
        raise InputError(f"'{name}' has missing values: add {MISSING} to its declared domain.")


def _people(
    frame: pd.DataFrame, matrix: Array, person: str | None, notes: list[str]
) -> Array | None:
    if person is None:
        return None
    if person == IDENTICAL_ROWS:
        people = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(matrix), index=False))[0]
    else:
        people = pd.factorize(frame[person])[0]
        if nameless := int((people < 0).sum()):
            notes.append(f"{counted(nameless, 'row')} with no '{person}' count as a person each.")
            people[people < 0] = people.max() + 1 + np.arange(nameless)
    headcount = int(people.max()) + 1
    by = "being identical" if person == IDENTICAL_ROWS else f"'{person}'"
    notes.append(
        f"The {len(people):,} rows belong to {headcount:,} people, by {by}. A person's rows stay "
        "together, and N counts people."
    )
    return None if headcount == len(people) else people
