"""Matching and encoding an audit's three tables, and recording what was done with each column."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from leaklab.data.coding import CodedTable, number_people, with_people
from leaklab.data.dataset import Dataset, as_categories
from leaklab.data.matching import encoding, overlap
from leaklab.data.matching.columns import (
    ReadTables,
    blank_like,
    difference,
    in_table,
    match_columns,
    match_names,
)
from leaklab.data.matching.identifiers import IdentifierCopies, find_identifiers
from leaklab.data.matching.recognition import is_counter, looks_hashed, quotes_a_row
from leaklab.data.matching.release import Messages, align_release
from leaklab.data.reading.kinds import group_remarks, retype
from leaklab.data.roles import Roles, assign_roles, chosen_roles
from leaklab.data.schema import Table
from leaklab.data.spec import NO_PERSON_COLUMN, DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.messages import counted, listed, raise_if_errors

Status = Literal["compared", "cleared", "unexamined", "absent"]


class ColumnStatus(NamedTuple):
    """What an audit did with one column: one entry in its ledger (its list of all columns).

    `note` says why, and ends a sentence that starts with the column's name.
    """

    column: str
    status: Status
    note: str


@dataclass(frozen=True, eq=False)
class AuditTables(CodedTable):
    """An audit's three tables, matched and coded alike, with what matching them found.

    `table` holds the training rows, of which there are `training_size`, and then the holdout's.
    The order of its rows and columns does not depend on the files. `source` has the same row order.

    synthetic: the release's rows, coded like the table's.
    synthetic_people: each of those rows' person, if the release has a person column.
    unusable: the columns that are absent or cannot be compared, and why. They are left empty.
    changed: the synthetic columns that are rounded, recoded, rescaled or unusable throughout. A row
        that differs from a real one only in these still counts as a copy.
    ledger: what was done with each released column.
    identifiers: the real identifiers and free text that the release holds.
    in_order: the columns that copy the members' values at the same row number or the same id.
    files: for "train", "holdout" and "synthetic", the file's `name`, `sha256` and `rows`.
    independent_rows: the release is known to be unrelated rows in random order, not sequences.
    """

    training_size: int
    synthetic: Array
    synthetic_people: Array | None
    unusable: dict[str, str]
    changed: list[str]
    ledger: list[ColumnStatus]
    identifiers: list[IdentifierCopies]
    in_order: list[str]
    files: dict[str, dict[str, Any]]
    independent_rows: bool = False

    @property
    def compared(self) -> list[int]:
        """The positions of the columns that attacks, copies and quality use."""
        return _compared(self.table, self.unusable)


def code_audit_tables(
    spec: DataSpec,
    train: Dataset,
    synthetic: Dataset,
    holdout: Dataset | None = None,
    *,
    random_split: bool = False,
) -> AuditTables:
    """Match the holdout and the release to the training table, which decides kinds and roles.

    `random_split` says that LeakLab divided the real rows at random itself. The test of whether
    the two tables share more rows than such a split gives could then only be a false alarm.

    Raises:
        InputError: The holdout lacks a column, or no column of the release can be compared.
    """
    parts = {"train": train, "holdout": holdout, "synthetic": synthetic}
    files = {part: _file(dataset) for part, dataset in parts.items() if dataset}
    names, renamings = match_names(train, synthetic)
    spec = DataSpec(**chosen_roles(train, spec) | {"domains": {}})
    train = replace(_with_indexes(train, synthetic, names, spec), roles={}, domains={})
    train, roles = assign_roles(train, spec, needs_label=False)
    size, dropped = len(train.frame), train.find(spec.drop)
    messages = Messages([*train.notes, *roles.notes], [*train.warnings])
    source = _real_rows(train, holdout, roles, messages)
    messages.note("synthetic", [*synthetic.notes, *renamings])
    if synthetic.other_sheets:
        messages.warn_critically(
            f"The release's workbook also holds {listed(synthetic.other_sheets)}, which no test "
            "looked at. Delete those sheets, or audit each."
        )
    if quotes_a_row(synthetic.skipped_rows, source.frame):
        messages.warn_critically(
            "A title or a remark beside the release's table has several rare values of one real "
            "row. Delete it."
        )
    people, synthetic_people = np.arange(len(source.frame)), None
    if roles.person and roles.person not in NO_PERSON_COLUMN:
        people = number_people(source.frame[roles.person])
        if roles.person not in names and (own := _guess_person_column(synthetic, names)):
            names[roles.person] = own
            messages.note("synthetic", [f"'{own}' is assumed to identify each row's person."])
        if roles.person in names:
            synthetic_people = number_people(synthetic.frame[names[roles.person]])

    tables = ReadTables(source, size, synthetic, names)
    identifiers = find_identifiers(tables, people, roles.columns, roles.person)
    skipped = {*dropped, *(one.column for one in identifiers if one.certain)}
    roles = encoding.in_column_order(_with_shared_codes(roles, tables, skipped, messages))
    real, released, unusable, changed = align_release(tables, roles, messages)
    roles = _without_unusable(roles, unusable, messages)

    everything = replace(train, frame=_stacked([real, released]))
    whole, count = encoding.unmerged(everything, roles), len(real)
    table, rows = replace(whole, values=whole.values[:count]), whole.values[count:]
    columns = _compared(table, unusable)
    in_order = overlap.columns_in_order(table, rows, columns, tables)

    # An empty row describes no one, but would count as a copy of an empty real row.
    if (empty := released.isna().all(axis=1).to_numpy()).any() and not empty.all():
        messages.note("synthetic", [f"Skipped {counted(int(empty.sum()), 'row')} with no values."])
        rows = rows[~empty]
        if synthetic_people is not None:
            synthetic_people = number_people(pd.Series(synthetic_people[~empty]))

    order = encoding.row_order(table, size, people)
    source = source.take(order)
    table = replace(table, values=table.values[order], notes=tuple(messages.notes))
    table = with_people(table, source.frame, roles.person)
    for warning in (
        *overlap.shared_people(table, source, size, roles.person, random_split),
        *overlap.holdout_seen(table, size, rows, columns),
    ):
        messages.warn_critically(warning)
    table = replace(
        table,
        warnings=tuple(messages.warnings),
        critical_warnings=tuple(messages.critical_warnings),
    )
    table = encoding.with_roles(table, whole.values, everything, train, people, roles)
    return AuditTables(
        table=table,
        source=source,
        roles=roles,
        training_size=size,
        synthetic=rows,
        synthetic_people=synthetic_people,
        unusable=unusable,
        changed=changed,
        ledger=_ledger(replace(tables, real=source), roles, dropped, unusable, identifiers),
        identifiers=identifiers,
        in_order=in_order,
        files=files,
    )


def _ledger(
    tables: ReadTables,
    roles: Roles,
    dropped: Collection[str],
    unusable: Mapping[str, str],
    identifiers: Sequence[IdentifierCopies],
) -> list[ColumnStatus]:
    """Return the status of each synthetic column, then of each real column that was not released.

    `unusable` gives the reason why a column could not be compared.
    """
    real, synthetic, names = tables.real, tables.synthetic, tables.names
    real_names = {own: name for name, own in names.items()}
    leaking = {one.found_in for one in identifiers}

    def status(own: str) -> tuple[Status, str]:
        name, values = real_names.get(own), synthetic.frame[own]
        if name in roles.columns and name not in unusable:
            return "compared", "was compared with the real values and attacked"
        if own in leaking:
            return "compared", "holds values that match real identifiers"
        if values.nunique(dropna=False) < 2 and not synthetic.unread.get(own):
            return "cleared", "is the same in every row" if values.count() else "is empty"
        if values.is_unique and is_counter(values):
            return "cleared", "only numbers the rows"
        if name is None:
            return "unexamined", "is not in the training table, so there is nothing to compare"
        if looks_hashed(values) and not looks_hashed(real.frame[name]):
            return "unexamined", "holds hashes, which may be salted hashes of real values"
        if name == roles.person:
            return "cleared", "groups the rows by person, and holds no real identifier"
        if name in dropped:
            return "unexamined", "was left out with --drop"
        if name in unusable:
            return "unexamined", unusable[name]
        if real.kinds[name] == "identifier":
            return "cleared", "was searched, and holds no real identifier or passage of text"
        return "unexamined", "varies, but is the same in every row of the training table"

    ledger = [ColumnStatus(own, *status(own)) for own in synthetic.kinds]
    unread = synthetic.unread_columns
    ledger += [ColumnStatus(own, "unexamined", "cannot be read as a column") for own in unread]
    absent = (name for name in real.kinds if name not in (*names, *unread))
    return ledger + [ColumnStatus(name, "absent", "is not in the release") for name in absent]


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate the frames, keeping the first one's columns. An absent column is left missing."""
    columns = {}
    for name, first in frames[0].items():
        parts = [f[name] if name in f else blank_like(first, len(f)) for f in frames]
        if first.dtype == "category" and not all(
            first.cat.categories.equals(p.cat.categories) for p in parts
        ):
            names = pd.Index(np.concatenate([p.cat.categories.astype(object) for p in parts]))
            parts = [part.cat.set_categories(names.unique()) for part in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns)


def _file(dataset: Dataset) -> dict[str, Any]:
    """The source file's name, checksum and row count. With no file, the values are hashed."""
    file = dataset.file or {"name": dataset.title, "sha256": dataset.checksum()}
    return {**file, "rows": len(dataset.frame)}


def _compared(table: Table, unusable: Collection[str]) -> list[int]:
    return [j for j in encoding.by_name(table) if table.schema.names[j] not in unusable]


def _with_indexes(
    train: Dataset, synthetic: Dataset, names: Mapping[str, str], spec: DataSpec
) -> Dataset:
    """The training table, with each column that counts the synthetic rows marked as an index."""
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


def _real_rows(
    train: Dataset, holdout: Dataset | None, roles: Roles, messages: Messages
) -> Dataset:
    """Both real tables as one, with all the training table's columns."""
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
    messages.note("holdout", [*holdout.notes, *renamings, *group_remarks(matched.remarks)])
    for name in roles.columns:
        values, known = matched.frame[name], train.frame[name]
        if (found := difference(values, known, "training")) is None:
            continue
        if found.fatal and name in roles.groupings and values.dtype == "category":
            problems.append(f"'{name}' {found.reason}. Use the same values in both tables.")
        messages.warnings.append(
            f"In the holdout table, '{name}' {found.reason}. An attack could use that alone to "
            "tell members from non-members, so a high score may not mean a leak."
        )
    raise_if_errors(in_table("holdout", problems))
    for name in (name for name in names if name not in needed):
        if train.frame[name].dtype == "category":
            matched.frame[name] = as_categories(holdout.frame[names[name]]).array
    frame, size = _stacked([train.frame, matched.frame]), len(train.frame)
    for name, values in frame.select_dtypes("category").items():
        # Sort the categories. If those found only in the holdout came last, a high code alone would
        # reveal a non-member.
        codes = values.cat.codes.to_numpy()
        if train.kinds[name] == "identifier" or not np.isin(codes[size:], codes[:size]).all():
            frame[name] = values.cat.reorder_categories(values.cat.categories.sort_values())
    frame.index = train.frame.index.append(holdout.frame.index)
    numbers = [own for own in (train.row_numbers, holdout.row_numbers) if own is not None]
    row_numbers = np.concatenate(numbers) if len(numbers) == 2 else None
    return replace(train, frame=frame, row_numbers=row_numbers)


def _guess_person_column(synthetic: Dataset, names: Mapping[str, str]) -> str | None:
    """The one unmatched synthetic column that could be a person's id, if there is just one."""
    spare = [
        own
        for own, kind in synthetic.kinds.items()
        if own not in names.values() and kind != "date"
        if 20 <= synthetic.frame[own].nunique() < len(synthetic.frame)
        if kind != "numeric" or is_counter(synthetic.frame[own])
    ]
    return spare[0] if len(spare) == 1 else None


def _with_shared_codes(
    roles: Roles, tables: ReadTables, skipped: Collection[str], messages: Messages
) -> Roles:
    """Extend the compared columns with identifiers that many people share, such as postcodes."""

    def recurs(values: pd.Series, among: pd.Series) -> bool:
        return bool(as_categories(values).isin(among.dropna().unique()).mean() >= 0.1)

    real, size = tables.real, tables.training_size
    split = size if size < len(real.frame) else size // 2
    codes = [
        name
        for name, values in real.frame.items()
        if real.kinds[name] == "identifier" and name in tables.names
        if name not in (*skipped, *roles.columns, roles.person)
        if not (values[:size].is_unique and is_counter(values[:size]))
        if recurs(values[split:], values[:split]) and recurs(tables.released(name), values)
    ]
    if codes:
        messages.notes.append(
            "These identifiers are compared as categories, because many people share each value: "
            f"{listed(codes)}."
        )
    return replace(roles, columns=[*codes, *roles.columns])


def _without_unusable(roles: Roles, unusable: Collection[str], messages: Messages) -> Roles:
    """Remove the label or the attribute from the roles if it cannot be compared, and warn of it."""
    if roles.label in unusable:
        messages.warnings.append(
            f"Without '{roles.label}' there is no label, so no model is trained."
        )
        roles = replace(roles, label=None)
    if roles.sensitive in unusable:
        messages.warnings.append(f"Without '{roles.sensitive}' there is no attribute to attack.")
        roles = replace(roles, sensitive=None)
    groupings = {name: own for name, own in roles.groupings.items() if name not in unusable}
    return replace(roles, groupings=groupings, public=False)
