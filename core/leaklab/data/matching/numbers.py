"""Converting another table's numbers and dates to the real table's units and precision."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from leaklab.data.column_format import numbers_as_dates
from leaklab.data.dataset import DAY, as_dates, as_numbers
from leaklab.utils.arrays import Array
from leaklab.utils.phrases import counted

Rounding = Callable[[Array], Array]

_CLOCKS = {
    "days since 1970, as R counts them": (0, 1),
    "a spreadsheet's days": (-25_569, 1),
    "days since 1904": (-24_107, 1),
    "days since 1960, as SAS and Stata count them": (-3_653, 1),
    "days since the year 1": (-719_163, 1),
    "MATLAB's days": (-719_529, 1),
    "Julian days": (-2_440_587.5, 1),
    "seconds since 1970": (0, DAY),
    "milliseconds since 1970": (0, DAY * 1e3),
    "microseconds since 1970": (0, DAY * 1e6),
    "nanoseconds since 1970": (0, DAY * 1e9),
    "seconds since 1960, as SAS counts them": (-3_653, DAY),
    "milliseconds since 1960, as Stata counts them": (-3_653, DAY * 1e3),
    "seconds since 1582, as SPSS counts them": (-141_428, DAY),
}
"""Conventions for storing dates as numbers: the epoch (in days since 1970) and units per day."""
_COMPACT = "dates such as 20240131"
_LAST_DAY = 2_900_000
_SAMPLE = 20_000
_MIN_STEPS = 5


def known(numbers: Array) -> Array:
    return numbers[~np.isnan(numbers)]


def distance(one: Array, other: Array) -> float:
    """The Kolmogorov-Smirnov distance between two samples, from 0 to 1."""
    # Not `scipy.stats.ks_2samp`: importing it takes longer than matching a small audit's tables.
    one, other = np.sort(known(one)), np.sort(known(other))
    if not len(one) or not len(other):
        return 1.0
    points = np.concatenate([one, other])
    below = [np.searchsorted(side, points, side="right") / len(side) for side in (one, other)]
    return float(np.abs(below[0] - below[1]).max())


def as_days(numbers: Array, real: Array) -> tuple[Array, str]:
    """Convert numbers to days since 1970, by the convention that best fits the `real` dates.

    Returns the days, and a remark that names the convention.
    """
    days = {name: start + numbers / ticks for name, (start, ticks) in _CLOCKS.items()}
    days[_COMPACT] = np.where(numbers >= 1e7, numbers_as_dates(numbers) / DAY, np.nan)
    best = min(days, key=lambda name: _misfit(days[name], real))
    return np.where(np.abs(days[best]) < _LAST_DAY, days[best], np.nan), f"Numbers read as {best}"


def as_ticks(days: Array, real: Array) -> tuple[Array, str]:
    """Convert days since 1970 to numbers, by the convention that best fits the `real` numbers.

    Returns the numbers, and a remark that names the convention.
    """
    ticks = {name: (days - start) * count for name, (start, count) in _CLOCKS.items()}
    dates = as_dates(days * DAY).dt
    ticks[_COMPACT] = (dates.year * 10_000 + dates.month * 100 + dates.day).to_numpy(np.float64)
    best = min(ticks, key=lambda name: _misfit(ticks[name], real))
    return ticks[best], f"Dates read as {best}"


def like(real: pd.Series, numbers: Array) -> pd.Series:
    """The numbers as a column: as dates (from days since 1970) if the `real` one holds dates."""
    return as_dates(np.round(numbers * DAY)) if real.dtype.kind == "M" else pd.Series(numbers)


def without_sentinel(numbers: Array, real: Array) -> tuple[Array, list[str]]:
    """Replace a missing-value code such as -999 with NaN. Returns the numbers and any remark.

    A number counts as such a code if it is common and lies outside the real range.
    """
    missing = np.isnan(real).mean()
    if not 0 < missing < 1 or np.isnan(numbers).any():
        return numbers, []
    outside = numbers[(numbers < np.nanmin(real)) | (numbers > np.nanmax(real))]
    values, counts = np.unique(outside, return_counts=True)
    if not len(values) or counts.max() < max(3, missing / 2 * len(numbers), 0.9 * len(outside)):
        return numbers, []
    sentinel = values[counts.argmax()]
    return np.where(numbers == sentinel, np.nan, numbers), [f"{sentinel:g} read as missing"]


def restored_from_float32(numbers: Array, real: Array) -> tuple[Array, list[str]]:
    """Undo float32 rounding: replace each number by the real one that it equals in float32.

    Returns the numbers, and a remark if any changed.
    """
    values = np.unique(known(real))
    if not len(values):
        return numbers, []

    def near(own: Array) -> tuple[Array, Array]:
        above = np.searchsorted(values, own).clip(max=len(values) - 1)
        lower, upper = values[(above - 1).clip(min=0)], values[above]
        nearest = np.where(own - lower < upper - own, lower, upper)
        return nearest, (_float32(nearest) == _float32(own)) & (nearest != own)

    nearest, same = near(numbers)
    # For large numbers float32 is so coarse that unrelated values match. Estimate how often by
    # shifting the numbers slightly and counting the matches.
    by_chance = max(near(numbers * (1 + shift))[1].sum() for shift in (-3e-7, 3e-7))
    fine = np.abs(nearest) * 2.0**-23 < np.diff(values).min(initial=np.inf)
    same &= fine | (same.sum() > 3 * by_chance)
    remarks = ["Numbers that differ from real ones only by rounding to 32 bits count as equal"]
    return np.where(same, nearest, numbers), remarks if same.any() else []


def rounding(written: pd.Series, real: pd.Series) -> tuple[Rounding, str] | None:
    """Detect rounding that all the `written` values show and many real ones do not.

    Returns the coarsest such rounding as a function and its description, or None.
    """
    numbers, values = (np.unique(known(as_numbers(column))) for column in (written, real))
    if len(numbers) < _MIN_STEPS or len(values) < _MIN_STEPS:
        return None
    if real.dtype.kind == "M":
        timeless = (numbers % 1 == 0).all() and (values % 1 > 0).mean() > 0.1
        return (np.floor, "whole days") if timeless else None
    for coarsen, name in _roundings(numbers):
        if all(_unchanged(coarsen, _some(numbers, n)).all() for n in (4, 50, len(numbers) + 1)):
            untouched = float(_unchanged(coarsen, _some(values, 2_000)).mean())
            # Ignore a rounding that the written values could fit by chance.
            if untouched < 0.9 and untouched ** len(numbers) < 1e-3:
                return _directed(coarsen, name, as_numbers(written), as_numbers(real))
    merged = len(np.unique(_float32(values))) < len(values)
    return (_float32, "32 bits") if merged and (_float32(numbers) == numbers).all() else None


def _directed(coarsen: Rounding, name: str, written: Array, real: Array) -> tuple[Rounding, str]:
    """Switch the rounding to floor or ceiling (as age bands use) if that fits clearly better."""
    if not isinstance(coarsen, partial) or coarsen.func is not _to_step:
        return coarsen, name
    options = [(coarsen, name)]
    for way, word in ((np.floor, "below"), (np.ceil, "above")):
        options.append((partial(coarsen, way=way), f"{name} {word}"))
    unmatched = [1 - _overlap(own(known(real)), coarsen(known(written))) for own, _ in options]
    best = int(np.argmin(unmatched))
    return options[best if unmatched[0] - unmatched[best] > 0.05 else 0]


def _overlap(real: Array, written: Array) -> float:
    """The share of the written values that can each be paired with an equal real one."""
    own, theirs = (pd.Series(side).value_counts() for side in (written, real))
    room = theirs.reindex(own.index, fill_value=0)
    if len(written) > min(len(real), 20 * len(own)):  # Common values are compared by their shares.
        room = room * len(written) / len(real)
    return float(np.minimum(own, room).sum() / len(written))


def _roundings(numbers: Array) -> Iterator[tuple[Rounding, str]]:
    top = int(np.floor(np.log10(np.ptp(numbers))))
    for power in range(top, top - 7, -1):
        for times in (5, 1):
            step = np.format_float_positional(round(times * 10.0**power, -power), trim="-")
            yield partial(_to_step, times=times, power=power), f"the nearest {step}"
        digits = top - power + 1
        yield partial(_to_digits, digits=digits), counted(digits, "significant digit")


def _to_step(numbers: Array, times: int, power: int, way: Rounding | None = None) -> Array:
    if way:
        step = times * 10.0**power
        numbers = way((numbers / step).round(9)) * step
    return (np.round(numbers / times, -power) * times).round(-power) + 0.0


def _to_digits(numbers: Array, digits: int) -> Array:
    distinct, places = np.unique(numbers, return_inverse=True)
    return np.array([float(f"{number:.{digits}g}") for number in distinct])[places]


def _unchanged(coarsen: Rounding, numbers: Array) -> Array:
    """Which numbers the rounding leaves as they are, allowing for float64 and float32 error."""
    rounded = coarsen(numbers)
    close = np.abs(rounded - numbers) <= 1e-14 * np.abs(numbers)
    return close | (_float32(rounded) == numbers)


def _some(numbers: Array, count: int) -> Array:
    return numbers[:: len(numbers) // count + 1]


def _float32(numbers: Array) -> Array:
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(np.float64)


def _misfit(numbers: Array, real: Array) -> float:
    return distance(numbers[:_SAMPLE], real[:_SAMPLE]) + float(np.isnan(numbers).mean())
