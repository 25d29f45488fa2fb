"""Coding an audit's training, holdout and synthetic tables with one schema."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.base.errors import InputError, refuse
from leaklab.base.phrases import counted, listed
from leaklab.data.cautions import cautions
from leaklab.data.coding import code_rows
from leaklab.data.dataset import Dataset
from leaklab.data.division import match_key
from leaklab.data.reading.kinds import retype
from leaklab.data.roles import Roles, assign_roles
from leaklab.data.schema import Table
from leaklab.data.spec import LAYOUT, DataSpec, given

_UNSEEN_SHARE = 0.05


@dataclass(frozen=True)
class IdentifierCopies:
    """How many people have a value in a left-out column, and how many find it in the release."""

    column: str
    members: int
    members_copied: int
    non_members: int
    non_members_copied: int


@dataclass(frozen=True, eq=False)
class AuditTables:
    table: Table
    training_size: int
    synthetic: Array
    unusable: dict[str, str] = field(default_factory=dict)
    identifiers: list[IdentifierCopies] = field(default_factory=list)
    files: dict[str, dict[str, Any]] = field(default_factory=dict)


def companion_specs(spec: DataSpec, holdout: str | None, synthetic: str) -> dict[str, DataSpec]:
    """The holdout is laid out like the training table. The synthetic one came from another tool."""
    shared = given(spec, ("decimal", "date_order", "exact_text", "label"))
    like_training = given(spec, (*LAYOUT, "task"))
    specs = {"holdout": DataSpec(data=holdout, **(shared | like_training))} if holdout else {}
    return specs | {"synthetic": DataSpec(data=synthetic, **shared)}


def code_audit_tables(
    training: Dataset, synthetic: Dataset, spec: DataSpec, holdout: Dataset | None = None
) -> AuditTables:
    """Training then holdout rows as one table, how many are training, and the synthetic rows.

    The training table decides the columns, their kinds and their roles.
    """
    roles = replace(assign_roles(training, spec, needs_label=False), domains={})
    person = [roles.person] if roles.person and roles.person in training.kinds else []
    notes, warnings, problems = [], [], []
    frames = [training.frame[roles.columns + person]]
    for part, other in (("holdout", holdout), ("synthetic", synthetic)):
        if other is None:
            frames.append(frames[0][:0])
            continue
        try:
            needed = roles.columns + person * (part == "holdout")
            aligned = _aligned(other, training, needed, spec)
            warnings += _unseen(aligned.frame, training.frame, roles, part)
        except InputError as error:
            problems += [f"In the {part} table: {problem}" for problem in error.problems]
            continue
        frames.append(aligned.frame)
        notes += [f"In the {part} table: {note}" for note in aligned.notes]
    refuse(problems)

    joined = replace(training, frame=_stacked(frames), notes=(*training.notes, *notes))
    coded, kept = code_rows(joined, replace(roles, person=None))
    parts = np.repeat([0, 1, 2], [len(frame) for frame in frames])
    sizes = np.bincount(parts[kept], minlength=3)
    refuse(
        f"The {part} table has no row with both a label and an attribute."
        for part, size in zip(("training", "holdout", "synthetic"), sizes, strict=True)
        if not size and (holdout or part != "holdout")
    )
    n_train, n_real = int(sizes[0]), int(sizes[:2].sum())
    table = replace(coded, values=coded.values[:n_real])
    if roles.person:
        people = code_rows(replace(joined, frame=joined.frame[parts < 2]), roles)[0]
        table = replace(table, people=people.people, notes=(*table.notes, people.notes[-1]))
        shared = np.intersect1d(table.person_of_row[:n_train], table.person_of_row[n_train:])
        if len(shared):
            warnings.append(
                f"{len(shared):,} people are in both the training and the holdout table. That "
                "hides a leak: the attacks count their holdout rows as non-members'."
            )
    members = replace(table, values=table.values[:n_train], people=table.person_of_row[:n_train])
    warnings += cautions(members, training, roles)
    table = replace(table, warnings=(*table.warnings, *warnings))
    return AuditTables(table, n_train, coded.values[n_real:])


def _aligned(other: Dataset, training: Dataset, needed: list[str], spec: DataSpec) -> Dataset:
    """The needed columns, with the training table's names, kinds and spellings."""
    by_case = {name.casefold(): name for name in other.kinds}
    own = {n: n if n in other.kinds else by_case.get(n.casefold(), "") for n in needed}
    if absent := [name for name, found in own.items() if not found]:
        raise InputError(f"There is no column {listed(absent)}, which the training table has.")
    other = retype(other, {own[name]: training.kinds[name] for name in needed}, spec)
    other.require_settled(own.values())
    frame = pd.DataFrame({name: other.frame[own[name]] for name in needed})
    for name, values in frame.items():
        if values.dtype == "category":
            frame[name] = _respelled(values, training.frame[name].cat.categories, spec.exact_text)
    return replace(other, frame=frame)


def _respelled(values: pd.Series, known: pd.Index, exact_text: bool) -> pd.Series:
    spellings = {} if exact_text else {match_key(name): name for name in known}
    names = [n if n in known else spellings.get(match_key(n), n) for n in values.cat.categories]
    places, distinct = pd.factorize(pd.Index(names, dtype=object))
    return pd.Series(pd.Categorical.from_codes(np.append(places, -1)[values.cat.codes], distinct))


def _unseen(frame: pd.DataFrame, training: pd.DataFrame, roles: Roles, part: str) -> list[str]:
    """Values that training never has usually mean that a tool wrote its own codes."""
    warnings = []
    for name in roles.columns:
        values = frame[name].dropna()
        if values.dtype != "category" or values.empty:
            continue
        unseen = int((~values.isin(training[name].cat.categories)).sum())
        if unseen == len(values) and name in [
            d.column for d in (roles.label, roles.sensitive) if d
        ]:
            raise InputError(
                f"'{name}' holds {listed(values.unique(), 4)}, but the training table holds "
                f"{listed(training[name].cat.categories, 4)}. Use the same values in both."
            )
        if unseen > _UNSEEN_SHARE * len(values):
            warnings.append(
                f"In {counted(unseen, 'row')} of the {part} table, '{name}' has a value that the "
                "training table never has. If that is only another spelling or code, the scores "
                "understate both likeness and leaks."
            )
    return warnings


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    columns = {}
    for name, first in frames[0].items():
        parts = [
            frame[name] if name in frame else first[:0].reindex(frame.index) for frame in frames
        ]
        if first.dtype == "category":
            names = pd.Index(np.concatenate([p.cat.categories.astype(object) for p in parts]))
            parts = [part.cat.set_categories(names.unique()) for part in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns)
