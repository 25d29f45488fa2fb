"""Positions, ranges and ticks that both renderers share, so that print matches the screen."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leaklab.plots.chart import (
    Axis,
    Bars,
    Box,
    Heatmap,
    Histogram,
    Images,
    Panel,
    Rule,
    Series,
    finite,
    floats,
)

Floats = NDArray[np.float64]
Which = Literal["x", "y"]
BOX_WIDTH = 0.56
_GAP, _TEXT_GAP = 2, 14  # Pixels between the tiles of an image grid, and under one with a text.


def span(panel: Panel, which: Which) -> tuple[float, float]:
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
    margin = 0.11 if panel.has_labels else 0.06
    if axis.log or not (grounded and low == 0):
        low -= width * (0.13 if labelled else margin)  # A rule's label hangs below it.
    high += width * margin
    return (10**low, 10**high) if axis.log else (low, high)


def shares(axis: Axis, ends: tuple[float, float], values: Any) -> Floats:
    """Each value's position along the axis, from 0 at its start to 1 at its end."""
    (low, high), places = ends, floats(values)
    if axis.log:
        low, high, places = np.log(low), np.log(high), np.log(np.where(places > 0, places, np.nan))
    return (places - low) / (high - low)


def rules_in_range(panel: Panel, *, upright: bool) -> list[tuple[Rule, float]]:
    """The vertical or horizontal reference lines that show, each with its position from 0 to 1."""
    placed = (
        (rule, float(shares(getattr(panel, rule.axis), span(panel, rule.axis), [rule.value])[0]))
        for rule in panel.rules
        if ((rule.axis == "x") != panel.horizontal) == upright
    )
    return [(rule, share) for rule, share in placed if 0 <= share <= 1]


def ticks(axis: Axis, low: float, high: float, most: int = 6) -> tuple[list[float], list[str]]:
    """The positions and labels of an axis's ticks: its own, or about `most` round numbers."""
    from matplotlib.ticker import LogLocator, MaxNLocator  # Imported here because it is slow.

    if axis.ticks:
        places = _spread(sorted(axis.ticks), axis.log, low, high, most)
        if axis.tick_texts:
            return places, [axis.tick_texts[axis.ticks.index(place)] for place in places]
    elif axis.log:
        locator = LogLocator(subs=(1,) if high / low > 150 else (1, 2, 5), numticks=100)
        places = _spread(locator.tick_values(low, high), True, low, high, most)
    else:
        round_values = MaxNLocator(most, steps=(1, 2, 5, 10), integer=axis.whole).tick_values
        first, second, *_ = every = round_values(low, high)
        places = [float(place) for place in every if _inside(place, low, high)]
        scale, sign = (100, "%") if axis.percent else (1, "")
        decimals = max(0, -math.floor(math.log10((second - first) * scale) + 1e-6))
        return places, [f"{p * scale:z,.{decimals}f}{sign}".replace("-", "−") for p in places]
    return places, [short_number(place, axis.percent) for place in places]


def _inside(value: float, low: float, high: float) -> bool:
    return low - abs(low) * 1e-9 <= value <= high + abs(high) * 1e-9


def _spread(values: Iterable[float], log: bool, low: float, high: float, most: int) -> list[float]:
    """Keep the values between `low` and `high`, dropping any that is too close to the last."""
    place = math.log10 if log else float
    room = (place(high) - place(low)) / (most + 1)
    kept: list[float] = []
    for value in values:
        if _inside(value, low, high) and (not kept or place(value) - place(kept[-1]) >= room):
            kept.append(float(value))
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
    """The centres and the width of these bars, offset to stand beside the panel's other bars."""
    width = 0.8 / len(panel.marks)
    offset = (list(panel.marks).index(bars) + 0.5) * width - 0.4
    return np.arange(len(bars.categories), dtype=float) + offset, width


def bracket_levels(panel: Panel) -> list[int]:
    """Give each bracket a level (0 is the lowest) so that no two brackets overlap."""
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
    """The number of lines of text to leave room for between a panel's axes and its title."""
    upright = "y" if panel.horizontal else "x"
    heading = panel.notes_title or any(r.label and r.axis == upright for r in panel.rules)
    return max(max(bracket_levels(panel), default=-1) + 1, int(bool(heading)))


def repeats_categories(panels: Sequence[Panel], index: int, columns: int) -> bool:
    """Whether a horizontal panel has the same categories as the first panel in its row."""
    first, panel = panels[index - index % columns], panels[index]
    same = first.horizontal and panel.horizontal and first.categories == panel.categories
    return same and first is not panel


def wrap(text: str, width: int, lines: int = 3) -> str:
    """Wrap `text` onto at most `lines` lines, cutting the middle out of any that is too long."""
    width = max(width, 4)
    parts = textwrap.wrap(text, width, break_long_words=False) or [""]
    if len(parts) > lines:
        parts[lines - 1 :] = [" ".join(parts[lines - 1 :])]
    half = width // 2
    return "\n".join(p if len(p) <= width + 3 else f"{p[:half]}…{p[-half:]}" for p in parts)


def category_texts(names: Sequence[str], characters: float) -> tuple[list[str], bool]:
    """Tick labels for an axis that is `characters` wide, and whether to slant them to fit."""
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


def cells(heatmap: Heatmap) -> list[tuple[int, int, str, bool, bool]]:
    """For each cell with a text: its row, column and text, whether it is bold, and whether dark."""
    low, high = colour_span(heatmap)
    depth = (floats(heatmap.values) - low) / ((high - low) or 1)
    deep = np.abs(2 * depth - 1) > 0.6 if heatmap.diverging else depth > 0.62
    return [
        (
            row,
            column,
            text,
            bool(len(heatmap.strong) and heatmap.strong[row][column]),
            deep[row, column],
        )
        for row, texts in enumerate(heatmap.texts)
        for column, text in enumerate(texts)
        if text
    ]


def mosaic(images: Images) -> tuple[Floats, Floats, Floats]:
    """Join the images into one array, with NaN between them.

    Returns the array, the centres of the rows of images, and the centres of the columns.
    """
    pixels = floats(images.pixels)
    rows, columns, height, width = pixels.shape
    below = _TEXT_GAP if len(images.texts) else _GAP
    padded = np.pad(pixels, [(0, 0), (0, 0), (0, below), (0, _GAP)], constant_values=np.nan)
    return (
        padded.transpose(0, 2, 1, 3).reshape(rows * (height + below), -1)[:, :-_GAP],
        np.arange(rows, dtype=float) * (height + below) + (height - 1) / 2,
        np.arange(columns, dtype=float) * (width + _GAP) + (width - 1) / 2,
    )


def image_texts(images: Images) -> list[tuple[float, float, str, bool]]:
    """Each text under an image: its centre in the mosaic, the text, and whether it is strong."""
    _, down, across = mosaic(images)
    drop = down[0] + _TEXT_GAP / 2
    return [
        (across[column], down[row] + drop, text, images.strong[row][column])
        for row, texts in enumerate(images.texts)
        for column, text in enumerate(texts)
        if text
    ]
