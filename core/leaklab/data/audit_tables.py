"""Coding an audit's training, holdout and synthetic tables with one schema."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leaklab.base.arrays import Array
from leaklab.base.errors import refuse
from leaklab.data.cautions import with_cautions
from leaklab.data.coding import Coded, code_rows, complete_rows, with_people
from leaklab.data.dataset import Dataset
from leaklab.data.matching.findings import Findings
from leaklab.data.matching.holdout import real_rows
from leaklab.data.matching.identifiers import IdentifierCopies, identifier_copies, is_counter
from leaklab.data.matching.names import match_names
from leaklab.data.matching.stacking import narrowed, stacked
from leaklab.data.matching.synthetic import compare, fill_roles
from leaklab.data.reading.kinds import retype
from leaklab.data.roles import Roles, assign_roles, chosen_roles
from leaklab.data.schema import Table
from leaklab.data.spec import DataSpec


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
    refuse(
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
