"""Positions, ranges and ticks that both renderers share, so that print matches the screen."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leaklab.figures.drawing.chart import Axis, Bars, Box, Heatmap, Histogram, Images, Panel, Series

Floats = NDArray[np.float64]
BOX_WIDTH = 0.56
_GAP = 2  # Pixels between the tiles of an image grid.


def floats(values: Any) -> Floats:
    """Any sequence of numbers as an array, with NaN for pandas' missing values."""
    if hasattr(values, "to_numpy"):
        return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))
    return np.asarray(values, dtype=float)


def finite(values: Any) -> Floats:
    array = floats(values).ravel()
    return array[np.isfinite(array)]


def span(panel: Panel, which: Literal["x", "y"]) -> tuple[float, float]:
    """The range of a numeric axis, with a margin."""
    axis = panel.x if which == "x" else panel.y
    if axis.limits:
        return axis.limits
    parts: list[Any] = [axis.include, [rule.value for rule in panel.rules if rule.axis == which]]
    grounded = False
    for mark in panel.marks:
        if isinstance(mark, Series):
            on_x, on_y = [mark.x, mark.x_low, mark.x_high], [mark.y, mark.low, mark.high]
            parts += on_x if which == "x" else on_y
        elif isinstance(mark, Histogram):
            parts += [mark.edges] if which == "x" else [mark.heights, [0]]
            grounded = which == "y"
        elif isinstance(mark, Bars):
            parts += [mark.values, mark.low, mark.high, [0]]
            grounded = True
        elif isinstance(mark, Box):
            parts += [mark.values, mark.interval]
    values = np.concatenate([finite(part) for part in parts if part is not None])
    if axis.log:
        values = np.log10(values[values > 0])
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    width = (high - low) or abs(high) or 1.0
    labelled = which == "y" and any(r.label and r.axis == "y" for r in panel.rules)
    if axis.log or not (grounded and low == 0):
        low -= width * (0.13 if labelled else 0.06)  # A rule's label hangs below it.
    high += width * 0.06
    return (10**low, 10**high) if axis.log else (low, high)


def ticks(axis: Axis, low: float, high: float, most: int = 6) -> tuple[list[float], list[str]]:
    """About `most` round positions in the range, or the axis's own, and their texts."""
    if axis.ticks:
        chosen = _spread(sorted(axis.ticks), axis.log, low, high, most)
        if axis.tick_texts:
            return chosen, [axis.tick_texts[axis.ticks.index(value)] for value in chosen]
    elif axis.log:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        steps = (1,) if high / low > 150 else (1, 2, 5)
        candidates = [step * 10.0**power for power in powers for step in steps]
        chosen = _spread(candidates, True, low, high, most)
    else:
        rough = max((high - low) / most, 1 if axis.whole else 0)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * 0.999)
        first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
        chosen = [index * step for index in range(first, last + 1)]
        scale = 100 if axis.percent else 1
        places = max(0, -math.floor(math.log10(step * scale) + 1e-9))
        texts = [f"{value * scale:,.{places}f}{'%' * axis.percent}" for value in chosen]
        return chosen, [text.replace("-", "−") for text in texts]
    return chosen, [short_number(value, axis.percent) for value in chosen]


def _spread(values: list[float], log: bool, low: float, high: float, most: int) -> list[float]:
    """The values in range, without those too close to the one before."""
    place = math.log10 if log else float
    room = (place(high) - place(low)) / (most + 1)
    kept: list[float] = []
    for value in values:
        inside = low - abs(low) * 1e-9 <= value <= high + abs(high) * 1e-9
        if inside and (not kept or place(value) - place(kept[-1]) >= room):
            kept.append(value)
    return kept


def short_number(value: float, percent: bool = False) -> str:
    """A number in few characters: 0.25, 500, 2.5k, 1M, 0.1%."""
    scale, suffix = 1.0, ""
    if percent:
        scale, suffix = 0.01, "%"
    elif abs(value) >= 1000:
        scale, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k")
    digits = np.format_float_positional(value / scale, 3, fractional=False, trim="-")
    return digits.replace("-", "−") + suffix


def jitter(count: int) -> Floats:
    """Repeatable sideways offsets for a box's points, evenly spread within the box."""
    golden = (np.arange(count) * 0.618034 + 0.5) % 1
    return (golden - 0.5) * BOX_WIDTH * 0.7


def five_numbers(values: Floats) -> tuple[float, float, float, float, float]:
    """Lower whisker, quartiles and upper whisker, by Tukey's rule of 1.5 interquartile ranges."""
    q1, median, q3 = (float(q) for q in np.percentile(values, [25, 50, 75]))
    reach = 1.5 * (q3 - q1)
    near = values[(values >= q1 - reach) & (values <= q3 + reach)]
    return min(float(near.min()), q1), q1, median, q3, max(float(near.max()), q3)


def bar_places(panel: Panel, bars: Bars) -> tuple[Floats, float]:
    """The centres and the width of one set of bars among the panel's."""
    width = 0.8 / len(panel.marks)
    offset = (list(panel.marks).index(bars) + 0.5) * width - 0.4
    return np.arange(len(bars.categories), dtype=float) + offset, width


def bracket_levels(panel: Panel) -> list[int]:
    """Each bracket's height, from 0, such that none crosses another."""
    levels: dict[int, int] = {}
    reach = [(min(b.left, b.right), max(b.left, b.right)) for b in panel.brackets]
    for index in sorted(range(len(reach)), key=lambda i: reach[i][1] - reach[i][0]):
        left, right = reach[index]
        taken = {
            level for i, level in levels.items() if reach[i][0] <= right >= left <= reach[i][1]
        }
        levels[index] = min(set(range(len(reach))) - taken)
    return [levels[index] for index in range(len(reach))]


def headroom(panel: Panel) -> int:
    """Lines of text between a panel's axes and its title."""
    upright = "y" if panel.horizontal else "x"
    heading = panel.notes_title or any(r.label and r.axis == upright for r in panel.rules)
    return max(max(bracket_levels(panel), default=-1) + 1, int(bool(heading)))


def repeats_categories(panels: Sequence[Panel], index: int, columns: int) -> bool:
    """Whether a horizontal panel's rows are already named by the first panel beside it."""
    first, panel = panels[index - index % columns], panels[index]
    same = first.horizontal and panel.horizontal and first.categories == panel.categories
    return same and first is not panel


def wrap(text: str, width: int, lines: int = 3) -> str:
    """`text` on at most `lines` lines. What does not fit is cut from the middle."""
    width = max(width, 4)
    parts = textwrap.wrap(text, width, break_long_words=False) or [""]
    if len(parts) > lines:
        parts[lines - 1 :] = [" ".join(parts[lines - 1 :])]
    half = width // 2
    return "\n".join(p if len(p) <= width + 3 else f"{p[:half]}…{p[-half:]}" for p in parts)


def category_texts(names: Sequence[str], characters: float) -> tuple[list[str], bool]:
    """Texts for an axis `characters` wide, and whether they must be slanted to fit."""
    each = int(characters / max(len(names), 1))
    pieces = [textwrap.wrap(name, max(each, 1), break_long_words=False) for name in names]
    if all(len(lines) <= 3 and all(len(line) <= each for line in lines) for lines in pieces):
        return ["\n".join(lines) for lines in pieces], False
    stride = math.ceil(2 * len(names) / characters)
    return [wrap(name, 20, 1) if i % stride == 0 else "" for i, name in enumerate(names)], True


def colour_span(heatmap: Heatmap) -> tuple[float, float]:
    if heatmap.limits:
        return heatmap.limits
    values = finite(heatmap.values)
    top = float(np.abs(values).max(initial=0)) or 1.0
    return (-top, top) if heatmap.diverging else (float(values.min(initial=0)), top)


def mosaic(images: Images) -> tuple[Floats, Floats, Floats]:
    """The grid as one array with NaN between tiles, and the centres of its rows and columns."""
    pixels = floats(images.pixels)
    rows, columns, height, width = pixels.shape
    padded = np.pad(pixels, [(0, 0), (0, 0), (0, _GAP), (0, _GAP)], constant_values=np.nan)
    whole = padded.transpose(0, 2, 1, 3).reshape(rows * (height + _GAP), -1)[:-_GAP, :-_GAP]
    return (
        whole,
        np.arange(rows, dtype=float) * (height + _GAP) + (height - 1) / 2,
        np.arange(columns, dtype=float) * (width + _GAP) + (width - 1) / 2,
    )
