"""Where the labels of points go, so that they cover neither each other nor the data.

adjustText is not used: it needs drawn Matplotlib axes, which the dashboard's Plotly charts do not
have, and on 14 labels it took up to ten times as long (1.2 s against 0.11 s).

Lengths are in the renderer's own unit, from the lower left corner of the axes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from leaklab.plots import geometry
from leaklab.plots.chart import Panel, Series, floats
from leaklab.utils.arrays import Array

Pair = tuple[float, float]
_ANGLES = np.radians([40, -40, 140, -140, 0, 180, 90, -90, 20, -20, 65, -65, 115, -115, 160, -160])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_GAPS = np.array([0.6, 1.4, 2.4, 3.6, 5.0, 7.0])  # From the point, in lines of text.
_ALONG = np.linspace(0, 1, 14)[:, None, None]


@dataclass(frozen=True)
class Label:
    """The label of one point, and where it is placed.

    `point` is in the data's units, and `offset` leads from it to the centre of the text.
    A `far` label needs a line to its point.
    """

    text: str
    point: Pair
    offset: Pair
    far: bool


def placed(panel: Panel, size: Pair, measure: Callable[[str], Pair]) -> list[Label]:
    """Choose a position for each point label of a panel whose axes have this `size`.

    `measure` gives a text's width and height. A label with no free position is left out.
    """
    if not panel.has_labels:
        return []
    series = [mark for mark in panel.marks if isinstance(mark, Series) and mark.draw != "rings"]
    wanted = [
        (text, (x, y), at)
        for one in series
        for text, x, y, at in zip(
            one.printed, floats(one.x), floats(one.y), _at(panel, size, one.x, one.y), strict=False
        )
        if text and np.isfinite(at).all()
    ]
    points = np.concatenate([_at(panel, size, one.x, one.y) for one in series])
    strokes = _strokes(panel, size, series)
    taken = np.empty((0, 4))  # Each label's centre and half size.
    labels = []
    # Place the labels of crowded points first, while there is still room near them.
    for text, point, at in sorted(wanted, key=lambda one: -_crowding(one[2], points, size)):
        half = np.array(measure(text)) / 2
        line = 2 * half[1]
        gaps = np.repeat(_GAPS, len(_DIRECTIONS))[:, None]
        directions = np.tile(_DIRECTIONS, (len(_GAPS), 1))
        near = at + directions * gaps * line
        centres = near + np.clip(directions * 2.5, -1, 1) * half
        leaders = at + (near - at) * _ALONG
        blocked = ((centres < half) | (centres > size - half)).any(axis=1)
        blocked |= _covered(centres, half + taken[:, 2:] + line * 0.1, taken[:, :2]) > 0
        cost = (
            gaps[:, 0] * 1.5
            + 30 * _covered(centres, half + line * 0.45, points)
            + np.minimum(_covered(centres, half + line * 0.1, strokes), 6)
            + sum(2 * _covered(step, taken[:, 2:], taken[:, :2]) for step in leaders)
        )
        if blocked.all():
            continue
        best = int(np.argmin(np.where(blocked, np.inf, cost)))
        offset = centres[best] - at
        # A label needs a leader line if it is far from its point, or close to several points.
        apart = np.hypot(*np.maximum(np.abs(points - centres[best]) - half, 0).T)
        far = gaps[best, 0] > _GAPS[0] or np.sum(apart < line * 0.9) > 1
        labels.append(Label(text, point, (offset[0], offset[1]), bool(far)))
        taken = np.vstack([taken, [*centres[best], *half]])
        if far:
            strokes = np.concatenate([strokes, leaders[:, best]])
    return labels


def _at(panel: Panel, size: Pair, x: Any, y: Any) -> Array:
    across = geometry.shares(panel.x, geometry.span(panel, "x"), x)
    return np.column_stack([across, geometry.shares(panel.y, geometry.span(panel, "y"), y)]) * size


def _strokes(panel: Panel, size: Pair, series: list[Series]) -> Array:
    """Sample points along every line, error bar and reference line, for labels to avoid."""
    ends = []
    for one in series:
        if "line" in one.draw:
            at = _at(panel, size, one.x, one.y)
            ends.append((at[:-1], at[1:]))
        if one.low is not None and one.high is not None:
            ends.append((_at(panel, size, one.x, one.low), _at(panel, size, one.x, one.high)))
        if one.x_low is not None and one.x_high is not None:
            ends.append((_at(panel, size, one.x_low, one.y), _at(panel, size, one.x_high, one.y)))
    across, up = geometry.span(panel, "x"), geometry.span(panel, "y")
    for rule in panel.rules:
        level = [rule.value] * 2
        at = _at(panel, size, *((level, up) if rule.axis == "x" else (across, level)))
        ends.append((at[:1], at[1:]))
    steps = np.linspace(0, 1, 40)[:, None, None]
    return np.concatenate(
        [np.empty((0, 2)), *((a + (b - a) * steps).reshape(-1, 2) for a, b in ends)]
    )


def _covered(centres: Array, half: Array, points: Array) -> Array:
    """For each centre, how many of the points lie within `half` of it on both axes."""
    return (np.abs(centres[:, None] - points) < half).all(axis=2).sum(axis=1)


def _crowding(at: Array, points: Array, size: Pair) -> int:
    return int(_covered(at[None], np.array(size) / 8, points)[0])
