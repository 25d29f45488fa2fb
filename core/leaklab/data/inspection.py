"""What the Data page and `leaklab inspect` say about a table."""

from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.cautions import repeated_identifiers
from leaklab.data.coding import code_table
from leaklab.data.dataset import Dataset, as_text
from leaklab.data.roles import chosen_roles, left_out
from leaklab.data.schema import Column, Table
from leaklab.data.spec import NO_PERSON_COLUMN, ROLES, DataSpec, given
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import counted


def inspect_table(dataset: Dataset, spec: DataSpec) -> dict[str, Any]:
    """JSON values. `study` describes the roles, and is empty until there are some."""
    report = {
        "title": dataset.title,
        "rows": len(dataset.frame),
        "columns": dataset.overview(),
        "study": [],
        "notes": [*dataset.notes, *left_out(dataset, dataset.kinds)[1]],
        "warnings": [*dataset.warnings, *repeated_identifiers(dataset)],
        "questions": list(dataset.questions(dataset.kinds).values()),
    }
    if not {"label", "sensitive"} & chosen_roles(dataset, spec).keys():
        dataset.find(
            name for name in (*spec.drop, spec.person) if name and name not in NO_PERSON_COLUMN
        )
        return report
    try:
        table = code_table(dataset, spec)
    except InputError as error:
        if given(spec, ROLES):
            raise
        # The user chose nothing wrong: the table's usual roles do not suit these rows.
        return report | {"warnings": [*dataset.warnings, *error.problems]}
    sentences = {"study": describe_roles(table), "notes": table.notes, "warnings": table.warnings}
    return report | {key: list(value) for key, value in sentences.items()}


def describe_roles(table: Table) -> list[str]:
    schema, rows = table.schema, len(table.values)
    people = "" if table.people is None else f" of {table.headcount:,} people"
    label = _describe(schema.columns[-1], table.values[:, -1], "classes")
    attribute = "There is no sensitive attribute, so no attribute attack runs."
    if (position := schema.sensitive) is not None:
        groups = _describe(schema.columns[position], table.values[:, position], "groups")
        attribute = f"The sensitive attribute is {groups}."
    return [
        f"A study uses {rows:,} rows{people} and {counted(len(schema.columns), 'column')}.",
        f"The label is {label}.",
        attribute,
    ]


def _describe(column: Column, values: Array, classes: str) -> str:
    if not column.categorical:
        low, high = (as_text(end) for end in column.decode(np.array([values.min(), values.max()])))
        return f"'{column.name}': a number from {low} to {high}"
    sizes = np.bincount(values.astype(np.intp), minlength=len(column.categories))
    if len(sizes) == 2:
        return (
            f"'{column.name}': '{column.categories[1]}' in {counted(int(sizes[1]), 'row')} "
            f"({sizes[1] / len(values):.1%}), against '{column.categories[0]}'"
        )
    largest, smallest = (
        f"'{column.categories[place]}' in {counted(int(sizes[place]), 'row')}"
        for place in (sizes.argmax(), sizes.argmin())
    )
    return f"'{column.name}': {len(sizes)} {classes}, from {largest} to {smallest}"


def columns_table(dataset: Dataset) -> pd.DataFrame:
    """A line of text for each column."""
    rows = [
        (
            f"{name} ({dataset.titles[name]})" if name in dataset.titles else name,
            column["kind"],
            f"{column['missing']:,}",
            f"{column['distinct']:,}",
            dataset.examples(name),
        )
        for name, column in zip(dataset.kinds, dataset.overview(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["Column", "Kind", "Missing", "Distinct", "Values"])
