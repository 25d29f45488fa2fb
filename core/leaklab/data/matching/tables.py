"""Encoding an audit's training, holdout and synthetic tables with one schema."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.cautions import FALSE_ALL_CLEAR, VOIDING_SHARE, names_people, with_cautions
from leaklab.data.coding import MAX_CATEGORIES, Coded, code_rows, complete_rows, with_people
from leaklab.data.dataset import Dataset, as_categories
from leaklab.data.matching.columns import Findings, difference, in_table, match_columns
from leaklab.data.matching.identifiers import IdentifierCopies, identifier_copies, is_counter
from leaklab.data.matching.spelling import match_names, renamed
from leaklab.data.matching.synthetic import compare, fill_roles
from leaklab.data.reading.kinds import retype
from leaklab.data.roles import Roles, assign_roles, chosen_roles
from leaklab.data.schema import Table
from leaklab.data.spec import EACH_ROW, DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.errors import raise_if_errors
from leaklab.utils.phrases import counted, listed

_INVENTED = "(in no real row)"
_SETS = MAX_CATEGORIES // 2


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The first frame's columns. Where another lacks one, its values are missing."""
    columns = {}
    for name, first in frames[0].items():
        parts = [f[name] if name in f else first[:0].reindex(range(len(f))) for f in frames]
        if first.dtype == "category":
            names = pd.Index(np.concatenate([p.cat.categories.astype(object) for p in parts]))
            parts = [part.cat.set_categories(names.unique()) for part in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns)


def narrowed(name: str, values: pd.Series, real_rows: int) -> tuple[pd.Series, list[str]]:
    """A column with too many categories, in as many as a table may have; and a note.

    Merging all the rare values would make strangers equal, and hide the values that leak most. So
    they are dealt into many small sets. Only the real rows count, and members like non-members.
    """
    if values.dtype != "category" or values.nunique(dropna=False) <= MAX_CATEGORIES:
        return values, []
    counts = values[:real_rows].value_counts(sort=False)
    counts.index = counts.index.astype(object)
    names = dict.fromkeys(counts.index[counts == 0], _INVENTED)
    counts, room = counts[counts > 0], MAX_CATEGORIES - 2
    if len(counts) <= room:
        return renamed(values, names), []
    order = np.lexsort((pd.util.hash_array(counts.index.to_numpy()), -counts.to_numpy()))
    rare = counts.index[order[room - _SETS :]]
    names |= {value: f"(rare values, set {k % _SETS + 1})" for k, value in enumerate(rare)}
    note = (
        f"'{name}' has {len(counts):,} values. Its {counted(len(rare), 'rarest value')} are dealt "
        f"into {_SETS} sets, and values in one set count as equal."
    )
    return renamed(values, names), [note]


def real_rows(train: Dataset, holdout: Dataset | None, roles: Roles, said: Findings) -> Dataset:
    """Both tables as one, with all the training table's columns."""
    if holdout is None:
        return train
    names, renamings = match_names(train, holdout)
    needed = [name for name in train.kinds if name in roles.columns or name == roles.person]
    if absent := [name for name in needed if name not in names]:
        lacking = f"There is no column {listed(absent)}, which the training table has."
        raise_if_errors(in_table("holdout", [lacking]))
    matched = match_columns(holdout, names, train, train.frame[needed], "holdout")
    problems = [f"'{name}' {found.reason}." for name, found in matched.differences.items()]
    raise_if_errors(in_table("holdout", problems))
    said.note("holdout", [*holdout.notes, *renamings, *matched.notes])
    for name in roles.columns:
        values, known = matched.frame[name], train.frame[name]
        if (found := difference(values, known, "training")) is None:
            continue
        if found.fatal and name in roles.groupings and values.dtype == "category":
            problems.append(
                f"'{name}' holds {listed(values.dropna().unique(), 4) or 'nothing'}, but the "
                f"training table holds {listed(known.cat.categories, 4)}. Use the same values."
            )
        said.warnings.append(
            f"In the holdout table, '{name}' {found.reason}. That alone tells members from "
            "non-members, so an attack's score may not be a leak."
        )
    raise_if_errors(in_table("holdout", problems))
    for name in (name for name in names if name not in needed):
        if train.frame[name].dtype == "category":
            matched.frame[name] = as_categories(holdout.frame[names[name]])
    frame = stacked([train.frame, matched.frame])
    if roles.person in (None, EACH_ROW):
        _check_apart(replace(train, frame=frame), len(train.frame), said)
    numbers = [train.row_numbers, holdout.row_numbers]
    known_numbers = [own for own in numbers if own is not None]
    row_numbers = np.concatenate(known_numbers) if len(known_numbers) == 2 else None
    frame.index = train.frame.index.append(holdout.frame.index)
    return replace(train, frame=frame, row_numbers=row_numbers)


def _check_apart(real: Dataset, size: int, said: Findings) -> None:
    """Ids from 1 up are not compared: each table may have been numbered by itself."""
    for name in (name for name in real.kinds if names_people(real, name)):
        members, others = real.frame[name][:size], real.frame[name][size:].dropna()
        shared = int(others.isin(members.dropna().unique()).sum())
        unique = members.nunique() == members.count()
        if shared > VOIDING_SHARE * len(others) and unique and not is_counter(members):
            said.void(
                f"In {counted(shared, 'holdout row')}, '{name}' has a value from the training "
                f"table. If those are the same people, {FALSE_ALL_CLEAR}."
            )


@dataclass(frozen=True, eq=False)
class AuditTables(Coded):
    """`table` holds the training rows, of which there are `training_size`, and then the holdout's.

    synthetic: its rows, coded like the table's.
    unusable: the synthetic columns that cannot be the same thing as the real ones, each with a
        sentence on why. They hold only missing values.
    identifiers: the left-out identifiers and free text that the synthetic table has too.
    files: for "train", "holdout" and "synthetic", the file's `name`, `sha256` and `rows`.
    """

    training_size: int
    synthetic: Array
    unusable: dict[str, str]
    identifiers: list[IdentifierCopies]
    files: dict[str, dict[str, Any]]


def code_audit_tables(
    spec: DataSpec, train: Dataset, synthetic: Dataset, holdout: Dataset | None = None
) -> AuditTables:
    """The training table decides the columns, their kinds and their roles."""
    parts = {"train": train, "holdout": holdout, "synthetic": synthetic}
    files = {part: _file(dataset) for part, dataset in parts.items() if dataset}
    names, renamings = match_names(train, synthetic)
    spec = DataSpec(**chosen_roles(train, spec) | {"domains": {}})
    train = replace(_with_indexes(train, synthetic, names, spec), roles={}, domains={})
    train, roles = assign_roles(train, spec, needs_label=False)
    said = Findings([*train.notes, *roles.notes], [*train.warnings])
    source = real_rows(train, holdout, roles, said)
    said.note("synthetic", [*synthetic.notes, *renamings])
    identifiers = identifier_copies(source, len(train.frame), synthetic, names, roles)
    compared = compare(synthetic, names, source, roles, said)
    roles = _without(roles, compared.unusable, said)
    fill_roles(compared.synthetic, compared.real, roles, said)

    frame = stacked([compared.real, compared.synthetic])
    kept, notes = complete_rows(frame, roles)
    real = kept[: len(source.frame)]
    size, source = int(real[: len(train.frame)].sum()), source.only(real)
    count = len(source.frame)
    sizes = {"training": size, "synthetic": kept.sum() - count}
    raise_if_errors(
        f"The {part} table has no row with both a label and an attribute."
        for part, rows in (sizes | ({"holdout": count - size} if holdout else {})).items()
        if not rows
    )
    frame = frame[kept].reset_index(drop=True)
    for name in (name for name in frame if name not in roles.groupings):
        frame[name], more = narrowed(name, frame[name], count)
        notes += more
    whole = code_rows(replace(train, frame=frame, notes=(*said.notes, *notes)), roles)
    table = with_people(replace(whole, values=whole.values[:count]), source.frame, roles.person)
    table = _with_warnings(table, size, train, roles, said)
    rows = whole.values[count:]
    return AuditTables(table, source, roles, size, rows, compared.unusable, identifiers, files)


def _file(dataset: Dataset) -> dict[str, Any]:
    """A table that came from no known file has the checksum of its values."""
    file = dataset.file or {"name": dataset.title, "sha256": dataset.checksum()}
    return {**file, "rows": len(dataset.frame)}


def _with_indexes(
    train: Dataset, synthetic: Dataset, names: Mapping[str, str], spec: DataSpec
) -> Dataset:
    """A column that counts the synthetic rows is an index, whatever it is called."""
    indexes = [
        name
        for name, own in names.items()
        if train.kinds[name] == "numeric"
        and name not in (spec.label, spec.sensitive)
        and synthetic.kinds[own] == "identifier"
        and train.frame[name].is_unique
        and is_counter(synthetic.frame[own])
    ]
    train = retype(train, dict.fromkeys(indexes, "identifier"), spec)
    return replace(train, indexes=(*train.indexes, *indexes))


def _without(roles: Roles, unusable: Collection[str], said: Findings) -> Roles:
    """A label or an attribute that cannot be compared is a column like any other."""
    if roles.label in unusable:
        said.warnings.append(f"Without '{roles.label}' there is no label, so no model is trained.")
        roles = replace(roles, label=None)
    if roles.sensitive in unusable:
        said.warnings.append(f"Without '{roles.sensitive}' there is no attribute to attack.")
        roles = replace(roles, sensitive=None)
    groupings = {name: own for name, own in roles.groupings.items() if name not in unusable}
    return replace(roles, groupings=groupings, public=False)


def _with_warnings(table: Table, size: int, train: Dataset, roles: Roles, said: Findings) -> Table:
    people = table.person_of_row
    if shared := len(np.intersect1d(people[:size], people[size:])):
        said.void(
            f"{shared:,} people are in both the training and the holdout table. That hides a "
            "leak: the attacks count their holdout rows as non-members'."
        )
    table = replace(table, warnings=tuple(said.warnings), voiding=tuple(said.voiding))
    members = replace(table, values=table.values[:size], people=people[:size])
    return replace(with_cautions(members, train, roles), values=table.values, people=table.people)
