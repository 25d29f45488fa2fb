"""Summaries of a table for the Data page and `leaklab inspect`.

For a user's own table they show no value that fewer than ten people have, and so no minimum or
maximum either.
"""

from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.cautions import names_people, repeated_identifiers
from leaklab.data.coding import code_table, number_people
from leaklab.data.dataset import Dataset, as_numbers
from leaklab.data.features import MIN_PEOPLE, people_by_code
from leaklab.data.roles import chosen_roles, left_out
from leaklab.data.schema import Column, Table
from leaklab.data.spec import NO_PERSON_COLUMN, ROLES, DataSpec, given
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted


def inspect_table(dataset: Dataset, spec: DataSpec) -> dict[str, Any]:
    """The output of `leaklab inspect --json`. Its `study` is empty until there are roles."""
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
        # The user chose nothing wrong: the table's default roles do not suit these rows.
        return report | {"warnings": [*dataset.warnings, *error.problems]}
    sentences = {
        "study": _describe_roles(dataset, table),
        "notes": table.notes,
        "warnings": table.warnings,
    }
    return report | {key: list(value) for key, value in sentences.items()}


def columns_table(dataset: Dataset, person: str | None = None) -> pd.DataFrame:
    """A summary table with one row for each column. `person` names the column of person ids."""
    # If the user names no person column, use the identifier with the fewest distinct values.
    chosen = [] if person in NO_PERSON_COLUMN else dataset.find([str(person)])
    named = chosen or [name for name in dataset.kinds if names_people(dataset, name)]
    numberings = (number_people(dataset.frame[name]) for name in named)
    people = min(numberings, key=np.max, default=np.arange(len(dataset.frame)))
    rows = []
    for column in dataset.overview():
        name, missing = column["name"], column["missing"]
        few = 0 < missing < _min_people(dataset)
        rows.append(
            (
                f"{name} ({dataset.titles[name]})" if name in dataset.titles else name,
                "time of day" if dataset.format_of(name).is_time else column["kind"],
                f"under {MIN_PEOPLE}" if few else f"{missing:,}",
                f"{column['distinct']:,}",
                _values(dataset, name, people),
            )
        )
    return pd.DataFrame(rows, columns=["Column", "Kind", "Missing", "Distinct", "Values"])


def first_rows(dataset: Dataset, count: int) -> pd.DataFrame:
    """The first rows as text. They are people's records, so show them only when asked to."""
    rows = dataset.frame.head(count).astype(object)
    texts = rows.apply(lambda values: values.map(dataset.writer_of(values.name), "ignore"))
    return texts.fillna("")


def _min_people(dataset: Dataset) -> int:
    return MIN_PEOPLE if dataset.origin == "own" else 1


def _values(dataset: Dataset, name: str, people: Array) -> str:
    """Summarise a column as text: its commonest categories, or the range of its numbers."""
    values = dataset.frame[name]
    if values.dtype != "category":
        return _range(dataset, name, as_numbers(values), people)
    if dataset.kinds[name] == "identifier" and dataset.origin == "own":
        return ""
    sizes = people_by_code(values.cat.codes.to_numpy(), people)
    common = [k for k in np.argsort(-sizes, kind="stable")[:4] if sizes[k] >= _min_people(dataset)]
    shown = [t if len(t) <= 30 else f"{t[:27]}..." for t in values.cat.categories[common]]
    return ", ".join([*shown, "..."] if shown and len(shown) < (sizes > 0).sum() else shown)


def _range(dataset: Dataset, name: str, values: Array, people: Array) -> str:
    """Describe a numeric or date column's range as text.

    For a user's own table the ends are rounded, and at least ten people lie at or beyond each, so
    that no individual's extreme value is shown.
    """
    min_people, form = _min_people(dataset), dataset.format_of(name)
    known = np.flatnonzero(~np.isnan(values))
    rising = known[np.argsort(values[known])]
    lows, highs = (values[r[~pd.Index(people[r]).duplicated()]] for r in (rising, rising[::-1]))
    if len(lows) < 2 * min_people:
        return ""
    say = dataset.writer_of(name)
    low, high, mostly = lows[min_people - 1], highs[min_people - 1], "mostly " * (min_people > 1)
    if dataset.frame[name].dtype.kind == "M":
        ends = np.floor([low, high]).astype(int).astype("datetime64[D]").astype("datetime64[Y]")
        return mostly + " to ".join(dict.fromkeys(map(str, ends)))
    if min_people > 1 and high > low:
        step = 60 if form.is_time else 10 ** np.floor(np.log10((high - low) / 2))
        low, high = np.ceil(low / step - 1e-9) * step, np.floor(high / step + 1e-9) * step
    return mostly + " to ".join(dict.fromkeys(map(say, sorted([low, high]))))


def _describe_roles(dataset: Dataset, table: Table) -> list[str]:
    schema, rows = table.schema, len(table.values)
    people = "" if table.people is None else f" of {table.headcount:,} people"
    if schema.label.categorical:
        label = _classes(dataset, table, schema.label, table.labels, "classes")
    else:
        span = _range(dataset, schema.label.name, table.labels, table.person_of_row)
        label = ", ".join(filter(None, [f"'{schema.label.name}': a number", span]))
    attribute = "There is no sensitive attribute, so no attribute attack runs."
    if schema.sensitive is not None:
        groups = _classes(dataset, table, schema.attribute, table.sensitive, "groups")
        attribute = f"The sensitive attribute is {groups}."
    return [
        f"A study uses {rows:,} rows{people} and {counted(len(schema.columns), 'column')}.",
        f"The label is {label}.",
        attribute,
    ]


def _classes(dataset: Dataset, table: Table, column: Column, codes: Array, noun: str) -> str:
    sizes = np.bincount(codes, minlength=len(column.categories))
    people = people_by_code(codes, table.person_of_row, len(sizes))
    if dataset.origin == "own" and people.min() < MIN_PEOPLE:
        return f"'{column.name}': {len(sizes)} {noun}, the smallest with under {MIN_PEOPLE} people"
    if len(sizes) == 2:
        return (
            f"'{column.name}': '{column.categories[1]}' in {counted(int(sizes[1]), 'row')} "
            f"({sizes[1] / len(codes):.1%}), against '{column.categories[0]}'"
        )
    largest, smallest = (
        f"'{column.categories[place]}' in {counted(int(sizes[place]), 'row')}"
        for place in (sizes.argmax(), sizes.argmin())
    )
    return f"'{column.name}': {len(sizes)} {noun}, from {largest} to {smallest}"
