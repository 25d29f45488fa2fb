"""Whether a synthetic column can be the same thing as the real one: gaps, values and range."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.base.phrases import counted
from leaklab.data.dataset import as_numbers, as_text
from leaklab.data.matching.numbers import distance, known

_OTHER_UNITS = 3
"""From this factor, in both the middle value and the largest, the units are not the same."""


@dataclass(frozen=True)
class Difference:
    """`reason` ends a sentence about the column. It is `fatal` if no comparison can mean much."""

    reason: str
    fatal: bool


def difference(values: pd.Series, real: pd.Series, called: str = "real") -> Difference | None:
    """Both columns are of one kind. No reason quotes a real value."""
    gaps, usual = values.isna().mean(), real.isna().mean()
    if gaps == 1 and (1 - usual) * len(values) >= 5:
        return Difference("is empty", fatal=True)
    if gaps == 1 or usual == 1:
        return None
    found = (_in_categories if real.dtype == "category" else _in_numbers)(values, real, called)
    if gaps - usual > 0.1 + _noise(values) and not (found and found.fatal):
        reason = f"is missing in {gaps:.0%} of the rows, against {usual:.0%} of the {called} ones"
        return Difference(reason, fatal=gaps - usual > 0.5)
    return found


def out_of_range(name: str, values: pd.Series, real: pd.Series) -> list[str]:
    """A remark on numbers or dates beyond any real one."""
    sides = {"below": values[values < real.min()], "above": values[values > real.max()]}
    ends = {"below": f"down to {as_text(values.min())}", "above": f"up to {as_text(values.max())}"}
    parts = [
        f"{side} it in {counted(len(rows), 'row')} ({ends[side]})"
        for side, rows in sides.items()
        if len(rows)
    ]
    remark = f"In the synthetic table, '{name}' is outside the real range: {', and '.join(parts)}."
    return [remark] if parts else []


def _in_categories(values: pd.Series, real: pd.Series, called: str) -> Difference | None:
    unseen = int((~values.dropna().isin(real.dropna().unique())).sum())
    # New people bring new values, about as often as the real rows have values seen only once.
    excess = unseen / values.count() - (real.value_counts() == 1).sum() / max(real.count(), 1)
    if excess <= 0.05 and unseen < values.count():
        return None
    reason = f"has values that no {called} row has, in {counted(unseen, 'row')} of {len(values):,}"
    return Difference(reason, fatal=excess > 0.5 or unseen == values.count())


def _in_numbers(values: pd.Series, real: pd.Series, called: str) -> Difference | None:
    numbers, truth = known(as_numbers(values)), known(as_numbers(real))
    gap, noise = distance(numbers, truth), _noise(values.dropna()) + _noise(real.dropna())
    outside = ((numbers < truth.min()) | (numbers > truth.max())).mean()
    if gap > min(0.75 + noise, 0.99) and min(len(numbers), len(truth)) >= 5:
        return Difference(f"hardly overlaps with the {called} values", fatal=True)
    if real.dtype.kind != "M" and (factor := _factor(numbers[numbers != 0], truth[truth != 0])):
        size = f"{factor:,.0f} times as large" if factor > 1 else f"1/{1 / factor:,.0f} as large"
        return Difference(f"has values about {size} as the {called} ones", fatal=True)
    if len(numbers) >= 20 and np.ptp(numbers) == 0 and (truth == numbers[0]).mean() < 0.5:
        return Difference("has one value only", fatal=True)
    if outside > 0.2 + noise:
        reason = f"is outside the {called} range in {outside:.0%} of the rows"
        return Difference(reason, fatal=outside > 0.5)
    if gap > 0.3 + noise:
        return Difference(f"is distributed quite unlike the {called} one", fatal=False)
    return None


def _factor(numbers: Array, truth: Array) -> float | None:
    if min(len(numbers), len(truth)) < 20:
        return None
    ratios = np.quantile(np.abs(numbers), [0.1, 0.5, 1]) / np.quantile(np.abs(truth), [0.1, 0.5, 1])
    agree = (ratios > _OTHER_UNITS).all() or (ratios < 1 / _OTHER_UNITS).all()
    return float(ratios[1]) if agree else None


def _noise(values: pd.Series) -> float:
    return float(1 / np.sqrt(max(len(values), 1)))
