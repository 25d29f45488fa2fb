"""Encoding an audit's rows as numbers, with no row dropped and no values merged.

A study drops rows with no label, may make the label binary, and pools rare categories. In an audit
each of those steps could hide a leak, so the values stay as they are, and the schema maps them to
classes where classes are needed.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.data.cautions import with_cautions
from leaklab.data.coding import code_rows, complete_rows, role_values
from leaklab.data.dataset import Dataset
from leaklab.data.matching.columns import plain_text
from leaklab.data.roles import Roles
from leaklab.data.schema import NO_CLASS, ClassMap, Table
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted


def in_column_order(roles: Roles) -> Roles:
    """Sort the columns by name, with the label last, so that file order has no effect."""
    columns = sorted(roles.columns, key=lambda name: (name == roles.label, plain_text(name), name))
    return replace(roles, columns=columns)


def by_name(table: Table) -> list[int]:
    """The columns' positions sorted by name, regardless of which column is the label."""
    names = table.schema.names
    return sorted(range(len(names)), key=lambda j: (plain_text(names[j]), names[j]))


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
    no_roles = replace(roles, label=None, sensitive=None, groupings={})
    return code_rows(rows, no_roles, merge_rare=False)


def with_roles(
    table: Table, coded: Array, rows: Dataset, train: Dataset, people: Array, roles: Roles
) -> Table:
    """Add the label, the attribute and the warnings that a study would give to the real `table`.

    `rows` holds the training, holdout and synthetic rows, and `coded` holds them encoded. `people`
    gives each real row's person. All three are in the files' order.
    """
    size = len(train.frame)
    # Warnings about repeated people come from all the members' rows.
    members = replace(table, values=table.values[:size], people=table.person_of_row[:size])
    table = replace(with_cautions(members, train, roles), values=table.values, people=table.people)
    if not (roles.label or roles.sensitive):
        return table
    complete = complete_rows(rows.frame, roles)[0]
    notes = _incomplete_notes(np.split(complete, [size, len(table.values)]))
    # Warnings about the label and the attribute come from the rows that a study would use.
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

    schema = replace(study.schema, columns=table.schema.columns, label_map=class_map(roles.label))
    critical_warnings = table.critical_warnings or study.critical_warnings
    warnings = [
        text
        for text in study.warnings
        if text in critical_warnings or text not in study.critical_warnings
    ]
    return replace(
        table,
        schema=replace(schema, attribute_map=class_map(roles.sensitive)),
        notes=(*table.notes, *notes),
        warnings=tuple(dict.fromkeys([*table.warnings, *warnings])),
        critical_warnings=critical_warnings,
    )


def _incomplete_notes(complete: list[Array]) -> list[str]:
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
