"""Encoding a table's readable values as the numeric matrix that a study works on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from leaklab.data.cautions import with_cautions
from leaklab.data.dataset import Dataset, as_categories, as_numbers, without_nan
from leaklab.data.roles import Roles, assign_roles, code_declared
from leaklab.data.schema import MISSING, OTHER, Column, Schema, Table
from leaklab.data.spec import EACH_ROW, IDENTICAL_ROWS, DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, collecting, counted, raise_if_errors

MAX_CATEGORIES = 600
"""The most categories that a column may have. Beyond that, the rarest are merged into `OTHER`.

This is enough for the census's occupations. Many more would exhaust a neural generator's memory.
"""
LARGEST_NUMBER = 1e36
"""The largest magnitude allowed in a column. Models compute in float32, which overflows at 3e38."""


@dataclass(frozen=True, eq=False)
class CodedTable:
    """A coded `table`, the same rows as they were read (`source`), and the columns' `roles`."""

    table: Table
    source: Dataset
    roles: Roles


def code_table(dataset: Dataset, spec: DataSpec) -> Table:
    """The table of `code_dataset`, for a caller that needs nothing else."""
    return code_dataset(dataset, spec).table


def code_dataset(dataset: Dataset, spec: DataSpec) -> CodedTable:
    """Give the columns the roles in `spec`, drop incomplete rows, and encode the rest."""
    dataset, roles = assign_roles(dataset, spec, needs_label=spec.needs_label)
    kept, notes = complete_rows(dataset.frame, roles)
    source = dataset.only(kept)
    table = code_rows(replace(source, notes=(*source.notes, *roles.notes, *notes)), roles)
    table = with_people(table, source.frame, roles.person)
    return CodedTable(with_cautions(table, source, roles), source, roles)


def role_values(frame: pd.DataFrame, roles: Roles, name: str) -> Array:
    """Encode the label or the sensitive attribute as numbers, with NaN where a row has no value."""
    grouping = roles.groupings.get(name)
    return grouping.code(frame[name]) if grouping else as_numbers(frame[name])


def complete_rows(frame: pd.DataFrame, roles: Roles) -> tuple[Array, list[str]]:
    """Return a mask of the rows with both a label and an attribute, and notes on the other rows."""
    kept, notes = np.ones(len(frame), dtype=bool), []
    for name in filter(None, (roles.label, roles.sensitive)):
        known = ~np.isnan(role_values(frame, roles, name))
        if lost := int((kept & ~known).sum()):
            notes.append(f"Left out {counted(lost, 'row')} with no value for '{name}'.")
            kept &= known
    return kept, notes


def code_rows(dataset: Dataset, roles: Roles, merge_rare: bool = True) -> Table:
    """Encode the rows as numbers. No row may be missing its label or its sensitive attribute.

    Without `merge_rare`, a column keeps all its categories, even beyond `MAX_CATEGORIES`.
    """
    matrix = np.empty((len(dataset.frame), len(roles.columns)))
    columns, notes = [], list(dataset.notes)
    problems: list[str] = []
    for position, name in enumerate(roles.columns):
        with collecting(problems):
            column, matrix[:, position] = _code_column(name, dataset, roles, merge_rare, notes)
            domain = dataset.domains.get(name)
            declared = domain is not None and set(column.categories) in (set(), set(domain))
            title, is_time = dataset.titles.get(name, ""), dataset.format_of(name).is_time
            columns.append(replace(column, description=title, declared=declared, is_time=is_time))
    raise_if_errors(problems)
    sensitive = roles.columns.index(roles.sensitive) if roles.sensitive else None
    schema = Schema(tuple(columns), sensitive, roles.public, labelled=roles.label is not None)
    about = (dataset.name, dataset.title, dataset.origin)
    return Table(*about, schema, matrix, notes=tuple(notes), warnings=dataset.warnings)


def number_people(ids: pd.Series) -> Array:
    """Number the people from 0 and return each row's number. A row with no id is its own person."""
    people = pd.factorize(ids)[0]
    return np.where(people < 0, people.max() + np.cumsum(people < 0), people)


def with_people(table: Table, frame: pd.DataFrame, person: str | None) -> Table:
    """Record which rows are the same person, as the `person` setting says, and add a note."""
    if person in (None, EACH_ROW):
        return table
    notes = list(table.notes)
    if person == IDENTICAL_ROWS:
        hashes = pd.util.hash_pandas_object(pd.DataFrame(table.values), index=False)
        people = pd.factorize(hashes)[0]
    else:
        people = number_people(frame[person])
        if nameless := int(frame[person].isna().sum()):
            notes.append(
                f"Each row with no '{person}' is its own person ({counted(nameless, 'row')})."
            )
    headcount = int(people.max()) + 1
    by = "being identical" if person == IDENTICAL_ROWS else f"'{person}'"
    notes.append(
        f"The {len(people):,} rows belong to {headcount:,} people, matched by {by}. A person's "
        "rows stay together, and the training size N counts people, not rows."
    )
    return replace(table, people=None if headcount == len(people) else people, notes=tuple(notes))


def _code_column(
    name: str, dataset: Dataset, roles: Roles, merge_rare: bool, notes: list[str]
) -> tuple[Column, Array]:
    values = dataset.frame[name]
    if name in (roles.label, roles.sensitive):
        coded = role_values(dataset.frame, roles, name)
        if len(pd.unique(coded)) < 2:
            raise InputError(
                f"'{name}' has only one class among the rows that have both a label and an "
                "attribute."
            )
        if name in roles.groupings:
            return Column(name, "categorical", roles.groupings[name].names), coded
    if name in dataset.domains:
        column, coded = code_declared(name, values, dataset.domains[name])
    # A numeric column with one distinct value has no range to model, so it becomes categorical.
    elif values.dtype == "category" or values.nunique() < 2:
        column, coded = _code_categories(name, as_categories(values), merge_rare, notes)
    else:
        column, coded = _code_numbers(name, values)
    if column.bounds and np.abs(column.bounds).max() > LARGEST_NUMBER:
        raise InputError(
            f"'{name}' has numbers beyond {LARGEST_NUMBER:.0e}, which is more than the models can "
            "compute with. Give it in larger units or as a logarithm, blank any value that only "
            "stands for missing, or leave the column out with --drop."
        )
    return replace(column, has_missing=False) if name == roles.label else column, coded


def _code_numbers(name: str, values: pd.Series) -> tuple[Column, Array]:
    numbers = as_numbers(values)
    known = without_nan(numbers)
    column = Column(
        name,
        "date" if values.dtype.kind == "M" else "numeric",
        integer=bool((known == np.round(known)).all()),
        bounds=(float(known.min()), float(known.max())),
        has_missing=len(known) < len(numbers),
    )
    return column, numbers


def _code_categories(
    name: str, values: pd.Series, merge_rare: bool, notes: list[str]
) -> tuple[Column, Array]:
    names = pd.Index([MISSING, *values.cat.categories])
    codes = values.cat.codes.to_numpy(np.int64) + 1
    counts = np.bincount(codes, minlength=len(names))
    own = np.flatnonzero(counts)
    categories = tuple(names[own])
    if len(own) > MAX_CATEGORIES and merge_rare:
        common = np.sort(np.argsort(-counts, kind="stable")[: MAX_CATEGORIES - 1])
        notes.append(
            f"'{name}' has {len(own):,} values. All but the {len(common)} commonest are merged "
            f"into {OTHER}, in {counted(len(codes) - int(counts[common].sum()), 'row')}. A model "
            "that told them apart could leak more."
        )
        own, categories = common, (*names[common], OTHER)
    places = np.full(len(names), len(own))
    places[own] = np.arange(len(own))
    slots = MAX_CATEGORIES if len(own) > MAX_CATEGORIES else 0
    return Column(name, "categorical", categories, slots=slots), places[codes]
