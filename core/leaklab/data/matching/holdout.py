"""The holdout's rows below the training table's. Unlike a synthetic table, it must fit whole."""

from dataclasses import replace

import numpy as np

from leaklab.base.errors import refuse
from leaklab.base.phrases import counted, listed
from leaklab.data.cautions import FALSE_ALL_CLEAR, VOIDING_SHARE, names_people
from leaklab.data.dataset import Dataset, as_categories
from leaklab.data.matching.columns import match_columns
from leaklab.data.matching.findings import Findings, in_table
from leaklab.data.matching.identifiers import is_counter
from leaklab.data.matching.likeness import difference
from leaklab.data.matching.names import match_names
from leaklab.data.matching.stacking import stacked
from leaklab.data.roles import Roles
from leaklab.data.spec import EACH_ROW


def real_rows(train: Dataset, holdout: Dataset | None, roles: Roles, said: Findings) -> Dataset:
    """Both tables as one, with all the training table's columns."""
    if holdout is None:
        return train
    names, renamings = match_names(train, holdout)
    needed = [name for name in train.kinds if name in roles.columns or name == roles.person]
    if absent := [name for name in needed if name not in names]:
        lacking = f"There is no column {listed(absent)}, which the training table has."
        refuse(in_table("holdout", [lacking]))
    matched = match_columns(holdout, names, train, train.frame[needed], "holdout")
    problems = [f"'{name}' {found.reason}." for name, found in matched.differences.items()]
    refuse(in_table("holdout", problems))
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
    refuse(in_table("holdout", problems))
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
