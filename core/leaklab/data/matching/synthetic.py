"""The synthetic table's rows in the real rows' terms, with no broken column to blind attacks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leaklab.base.errors import InputError
from leaklab.base.phrases import counted, listed
from leaklab.data.coding import LARGEST_NUMBER, role_values
from leaklab.data.dataset import Dataset, as_numbers
from leaklab.data.matching import numbers
from leaklab.data.matching.columns import Matched, match_columns
from leaklab.data.matching.findings import Findings
from leaklab.data.matching.likeness import difference, out_of_range
from leaklab.data.matching.recoding import recoded, twins
from leaklab.data.roles import Roles


@dataclass(frozen=True, eq=False)
class Compared:
    """`real` is rounded where `synthetic` is. Its `unusable` columns, by reason, are left empty."""

    real: pd.DataFrame
    synthetic: pd.DataFrame
    unusable: dict[str, str]


def compare(
    synthetic: Dataset, names: Mapping[str, str], source: Dataset, roles: Roles, said: Findings
) -> Compared:
    real = source.frame[roles.columns].reset_index(drop=True)
    matched = match_columns(synthetic, names, source, real, "synthetic")
    _find_differences(matched, real)
    said.note("synthetic", matched.notes)
    frame, unusable = matched.frame, {}
    for name, found in matched.differences.items():
        sentence = f"In the synthetic table, '{name}' {found.reason}."
        if found.fatal:
            frame[name], unusable[name] = real[name][:0].reindex(frame.index), sentence
            said.void(f"{sentence} It cannot be compared, so a leak through it would be missed.")
        else:
            said.warnings.append(
                f"{sentence} If that comes from how the table was saved, the scores understate "
                "both likeness and leaks."
            )
    if len(unusable) == len(roles.columns):
        raise InputError(
            f"No column of the synthetic table can be compared with the training table's. It has "
            f"{listed(synthetic.kinds)}, and the training table has {listed(roles.columns)}.",
            *[text for name, text in unusable.items() if name in names][:5],
        )
    for name in real:
        if real[name].dtype != "category" and real[name].count() and name not in unusable:
            frame[name], real[name] = _settled(name, frame[name], real[name], said)
    return Compared(real, frame, unusable)


def fill_roles(frame: pd.DataFrame, real: pd.DataFrame, roles: Roles, said: Findings) -> None:
    """Rows with no label or attribute are left out, and blanking either must not hide a copy."""
    rng = np.random.default_rng(0)
    for name in filter(None, (roles.label, roles.sensitive)):
        gaps, usual = (np.isnan(role_values(rows, roles, name)) for rows in (frame, real))
        if 1.5 * usual.mean() < gaps.mean() < 1:
            drawn = rng.choice(np.flatnonzero(~gaps), len(gaps))
            frame[name] = frame[name].array.take(np.where(gaps, drawn, np.arange(len(gaps))))
            lacking = f"{counted(int(gaps.sum()), 'row')} with no known '{name}'"
            said.note("synthetic", [f"Gave {lacking} that of another row, at random."])


def _find_differences(matched: Matched, real: pd.DataFrame) -> None:
    """Add the columns that are unlike the real ones, but restore those that were only recoded."""
    frame, unread = matched.frame, set(matched.differences)
    for name in real:
        if name not in unread and (found := difference(frame[name], real[name])):
            matched.differences[name] = found
    sound = [name for name in real if name not in matched.differences]
    doubtful = [name for name in matched.differences if name not in unread]
    if not sound or not doubtful:
        return
    pairs = twins(frame[sound], real[sound])
    for name in doubtful:
        restored = recoded(frame[name], real[name], pairs)
        if restored and difference(restored[0], real[name]) is None:
            frame[name] = restored[0]
            matched.remark(name, [restored[1]])
            del matched.differences[name]


def _settled(
    name: str, values: pd.Series, real: pd.Series, said: Findings
) -> tuple[pd.Series, pd.Series]:
    """Members and non-members are rounded alike, so a rounded copy is found and none invented."""
    if found := numbers.rounding(values, real):
        coarsen, step = found
        values, real = (numbers.like(real, coarsen(as_numbers(own))) for own in (values, real))
        said.notes.append(
            f"The synthetic table has '{name}' rounded to {step}, so the real values are rounded "
            "likewise to be compared. Fidelity does not count what the rounding lost."
        )
    said.notes += out_of_range(name, values, real)
    # One absurd value would stretch the column's scale until all the others look equal.
    low, high = np.nanmin(as_numbers(real)), np.nanmax(as_numbers(real))
    reach = min(10 * (high - low), LARGEST_NUMBER / 10) or 1
    return numbers.like(real, as_numbers(values).clip(low - reach, high + reach)), real
