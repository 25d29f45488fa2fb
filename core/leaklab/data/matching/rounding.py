"""Detecting that one table's numbers or times were rounded, so that the others can be too."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd

from leaklab.data.dataset import DAY, as_numbers, without_nan
from leaklab.data.matching.columns import as_float32
from leaklab.utils.arrays import Array
from leaklab.utils.messages import counted

Rounding = Callable[[Array], Array]

_MIN_STEPS = 5
_TIME_STEPS = {"whole days": DAY, "whole hours": 3_600, "whole minutes": 60}


def detect_rounding(written: pd.Series, real: pd.Series) -> tuple[Rounding, str] | None:
    """Detect rounding that all the `written` values show and many real ones do not.

    Returns the coarsest such rounding as a function and its description, or None.
    """
    numbers, values = (np.unique(without_nan(as_numbers(column))) for column in (written, real))
    if len(numbers) < _MIN_STEPS or len(values) < _MIN_STEPS:
        return None
    if real.dtype.kind == "M":
        for name, seconds in _TIME_STEPS.items():
            cut = partial(_to_time_step, seconds=seconds)
            if (cut(numbers) == numbers).all() and (cut(values) != values).mean() > 0.1:
                return cut, name
        return None
    for coarsen, name in _roundings(numbers):
        if all(_unchanged(coarsen, _thinned(numbers, n)).all() for n in (4, 50, len(numbers) + 1)):
            untouched = float(_unchanged(coarsen, _thinned(values, 2_000)).mean())
            # Ignore a rounding that the written values could fit by chance.
            if untouched < 0.9 and untouched ** len(numbers) < 1e-3:
                return _directed(coarsen, name, as_numbers(written), as_numbers(real))
    merged = len(np.unique(as_float32(values))) < len(values)
    return (as_float32, "32 bits") if merged and (as_float32(numbers) == numbers).all() else None


def one_sided_rounding(real: pd.Series, size: int) -> tuple[Rounding, str] | None:
    """Detect rounding in only the training rows (the first `size`), or in only the holdout.

    Attacks would tell members from non-members by that alone, and the blind control would not.
    """
    for one, other in permutations([real[:size].dropna(), real[size:].dropna()]):
        if rounding := detect_rounding(one, other):
            numbers = as_numbers(other)
            merges = len(np.unique(rounding[0](numbers))) < 0.99 * other.nunique()
            # A small table may hold only round values by chance.
            if merges and _unchanged(rounding[0], numbers).mean() ** len(one) < 1e-9:
                return rounding
    return None


def _directed(coarsen: Rounding, name: str, written: Array, real: Array) -> tuple[Rounding, str]:
    """Switch the rounding to floor or ceiling (as age bands use) if that fits clearly better."""
    if not isinstance(coarsen, partial) or coarsen.func is not _to_step:
        return coarsen, name
    options = [(coarsen, name)]
    for way, word in ((np.floor, "below"), (np.ceil, "above")):
        options.append((partial(coarsen, way=way), f"{name} {word}"))
    unmatched = [
        1 - _paired_share(own(without_nan(real)), coarsen(without_nan(written)))
        for own, _ in options
    ]
    best = int(np.argmin(unmatched))
    return options[best if unmatched[0] - unmatched[best] > 0.05 else 0]


def _paired_share(real: Array, written: Array) -> float:
    """The share of the written values that can each be paired with an equal real one."""
    own, theirs = (pd.Series(side).value_counts() for side in (written, real))
    room = theirs.reindex(own.index, fill_value=0)
    if len(written) > min(len(real), 20 * len(own)):  # Common values are compared by their shares.
        room = room * len(written) / len(real)
    return float(np.minimum(own, room).sum() / len(written))


def _roundings(numbers: Array) -> Iterator[tuple[Rounding, str]]:
    """Yield the roundings that these numbers may have had, from the coarsest to the finest."""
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


def _to_time_step(days: Array, seconds: int) -> Array:
    return np.round(days * DAY) // seconds * seconds / DAY


def _to_digits(numbers: Array, digits: int) -> Array:
    distinct, places = np.unique(numbers, return_inverse=True)
    return np.array([float(f"{number:.{digits}g}") for number in distinct])[places]


def _unchanged(coarsen: Rounding, numbers: Array) -> Array:
    """Which numbers the rounding leaves as they are, allowing for float64 and float32 error."""
    rounded = coarsen(numbers)
    close = np.abs(rounded - numbers) <= 1e-14 * np.abs(numbers)
    return close | (as_float32(rounded) == numbers)


def _thinned(numbers: Array, count: int) -> Array:
    """At most `count` of the numbers, evenly spread."""
    return numbers[:: len(numbers) // count + 1]
