"""Encoding an audit's rows as numbers, with no row dropped and no values merged.

A study drops rows with no label, may make the label binary, and pools rare categories. In an audit
each of those steps could hide a leak, so the values stay as they are, and the schema maps them to
classes where classes are needed.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.data.cautions import with_cautions
from leaklab.data.coding import MAX_CATEGORIES, code_rows, complete_rows, role_values
from leaklab.data.dataset import Dataset
from leaklab.data.matching.columns import plain
from leaklab.data.roles import Roles
from leaklab.data.schema import MISSING, NO_CLASS, ClassMap, Table
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import counted


def in_column_order(roles: Roles) -> Roles:
    """Sort the columns by name, with the label last, so that file order has no effect."""
    columns = sorted(roles.columns, key=lambda name: (name == roles.label, plain(name), name))
    return replace(roles, columns=columns)


def by_name(table: Table) -> list[int]:
    """The columns' positions sorted by name, regardless of which column is the label."""
    names = table.schema.names
    return sorted(range(len(names)), key=lambda j: (plain(names[j]), names[j]))


def row_order(table: Table, size: int, people: Array) -> Array:
    """Return a row order that depends only on content: the `size` training rows, then the holdout.

    Attacks split people at random by position, so without this, sorting or shuffling a file could
    change a borderline verdict. A person's rows stay together, in the file's order.
    """
    hashes = np.zeros(len(people), np.uint64)
    for j in by_name(table):
        ranks = np.unique(table.values[:, j], return_inverse=True)[1].astype(np.uint64)
        hashes = pd.util.hash_array(hashes + ranks + np.uint64(1))
    of_person = np.zeros(people.max() + 1, np.uint64)
    np.add.at(of_person, people, hashes)
    return np.lexsort((people, of_person[people], np.arange(len(people)) >= size))


def unmerged(rows: Dataset, roles: Roles) -> Table:
    """Encode the rows as a table with no label or attribute, without merging any categories."""
    table = code_rows(rows, replace(roles, label=None, sensitive=None, groupings={}))
    columns = list(table.schema.columns)
    for j, name in enumerate(roles.columns):
        values = rows.frame[name]
        if values.dtype == "category" and values.nunique(dropna=False) > MAX_CATEGORIES:
            used, table.values[:, j] = np.unique(values.cat.codes, return_inverse=True)
            names = tuple(pd.Index([*values.cat.categories, MISSING])[used])
            columns[j] = replace(columns[j], categories=names, slots=MAX_CATEGORIES)
    return replace(table, schema=replace(table.schema, columns=tuple(columns)))


def with_roles(
    table: Table, coded: Array, rows: Dataset, train: Dataset, people: Array, roles: Roles
) -> Table:
    """Add the label, the attribute and the warnings that a study would give to the real `table`.

    `rows` holds the training, holdout and synthetic rows, and `coded` holds them encoded. `people`
    gives each real row's person. All three are in the files' order.
    """
    size = len(train.frame)
    members = replace(table, values=table.values[:size], people=table.person_of_row[:size])
    table = replace(with_cautions(members, train, roles), values=table.values, people=table.people)
    if not (roles.label or roles.sensitive):
        return table
    complete = complete_rows(rows.frame, roles)[0]
    notes = _incomplete(np.split(complete, [size, len(table.values)]))
    kept = np.flatnonzero(complete[:size])
    study = code_rows(replace(rows, frame=rows.frame.iloc[kept]), roles)
    study = with_cautions(replace(study, people=people[kept]), train, roles)

    def class_map(name: str | None) -> ClassMap | None:
        if name is None or name not in roles.groupings:
            return None
        position = roles.columns.index(name)
        classes = np.nan_to_num(role_values(rows.frame, roles, name), nan=NO_CLASS).astype(int)
        values, first = np.unique(coded[:, position], return_index=True)
        known = ~np.isnan(values)
        return ClassMap(
            column=study.schema.columns[position],
            values=tuple(values[known].tolist()),
            classes=tuple(classes[first[known]].tolist()),
            missing=NO_CLASS if known.all() else int(classes[first[-1]]),
        )

    maps = {"label_map": class_map(roles.label), "attribute_map": class_map(roles.sensitive)}
    critical_warnings = table.critical_warnings or study.critical_warnings
    warnings = [
        text
        for text in study.warnings
        if text in critical_warnings or text not in study.critical_warnings
    ]
    return replace(
        table,
        schema=replace(study.schema, columns=table.schema.columns, **maps),  # type: ignore[arg-type]
        notes=(*table.notes, *notes),
        warnings=tuple(dict.fromkeys([*table.warnings, *warnings])),
        critical_warnings=critical_warnings,
    )


def _incomplete(complete: list[Array]) -> list[str]:
    notes = []
    for part, kept in zip(("training", "holdout", "synthetic"), complete, strict=True):
        if len(kept) and not kept.any():
            raise InputError(f"The {part} table has no row with both a label and an attribute.")
        if lacking := int((~kept).sum()):
            notes.append(
                f"The {part} table has {counted(lacking, 'row')} with no label or no attribute. "
                "Such rows are still checked for leaks, and are left out only of scores that need "
                "the missing value."
            )
    return notes
