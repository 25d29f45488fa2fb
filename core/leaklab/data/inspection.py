"""What the Data page and `leaklab inspect` say about a table."""

from typing import Any

import pandas as pd

from leaklab.base.errors import InputError
from leaklab.base.phrases import counted
from leaklab.data.cautions import repeated_identifiers
from leaklab.data.coding import code_table
from leaklab.data.dataset import Dataset
from leaklab.data.roles import chosen_roles, left_out
from leaklab.data.schema import Table
from leaklab.data.spec import IDENTICAL_ROWS, ROLES, DataSpec, given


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
        dataset.find(name for name in (*spec.drop, spec.person) if name and name != IDENTICAL_ROWS)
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
    people = f" of {table.headcount:,} people" * (table.people is not None)
    sentences = [
        f"A study uses {rows:,} rows{people} and {counted(len(schema.columns), 'column')}."
    ]
    for role, position in (("label", -1), ("sensitive attribute", schema.sensitive)):
        column, chosen = schema.columns[position], int(table.values[:, position].sum())
        sentences.append(
            f"The {role} is '{column.name}': '{column.categories[1]}' in {counted(chosen, 'row')} "
            f"({chosen / rows:.1%}), against '{column.categories[0]}'."
        )
    return sentences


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
