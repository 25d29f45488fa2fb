"""A printed figure's grid: where its panels and a diagram's boxes go, and how texts are wrapped.

Margins are worked out from the widths of the texts, which is several times quicker than
Matplotlib's constrained layout. Lengths are in points.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from leaklab.plots import geometry
from leaklab.plots.chart import (
    Axis,
    Bars,
    Chart,
    Diagram,
    Heatmap,
    Histogram,
    Images,
    Panel,
    Rule,
    Series,
    panel_letter,
)
from leaklab.plots.fonts import LINE, fitted, text_height, text_width
from leaklab.plots.presets import MIN_FONT, Preset

Ticks = tuple[Sequence[float], Sequence[str]]
TITLE = 1.15
"""The size of the figure's title, in font sizes."""
TIER = 1.45
"""The height of one level of significance brackets, in multiples of the small font size."""
_SLANT = 40
_COLUMN_GAP, _ROW_GAP, _PADDING = 1.5, 1.7, 0.45  # In font sizes.


@dataclass
class Frame:
    """One panel on the page: its axes, the margins around them, and its texts as they are wrapped.

    font, small: the size of titles and axis labels, and that of all other text.
    least_height: the smallest height at which the labels beside the axes do not overlap.
    upright_rules: each vertical reference line, its x in points, and the tier (line) of its label.
    key: the ticks of a heat map's colour bar, if it has one.
    """

    panel: Panel
    font: float
    small: float
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    least_height: float = 0
    left: float = 0
    right: float = 0
    above: float = 0
    below: float = 0
    title: str = ""
    title_shift: float = 0
    note: str = ""
    headroom: float = 0
    upright_rules: Sequence[tuple[Rule, float, int]] = ()
    x_label: str = ""
    y_label: str = ""
    x_ticks: Ticks = ((), ())
    y_ticks: Ticks = ((), ())
    x_rotation: float = 0
    notes_rotation: float = 0
    key: Ticks | None = None
    key_label: str = ""

    def widest(self, texts: Sequence[str], bold: bool = False) -> float:
        return max((text_width(text, self.small, bold) for text in texts), default=0)


@dataclass
class Layout:
    """The layout of a whole figure. `legend` maps each series' name to its text in the legend."""

    width: float
    font: float
    small: float
    title: str
    legend: dict[str, str]
    legend_columns: int = 1
    height: float = 0
    rows: list[list[Frame]] = field(default_factory=list)

    @property
    def frames(self) -> list[Frame]:
        return [frame for row in self.rows for frame in row]

    @property
    def heading(self) -> float:
        """The room above the first row."""
        return text_height(self.title, self.font * TITLE) + self.font * (0.9 if self.title else 0.3)

    @property
    def around(self) -> float:
        """The height of everything but the axes: the heading, the margins and the legend."""
        lines = math.ceil(len(self.legend) / self.legend_columns)
        margins = sum(row[0].above + max(one.below for one in row) for row in self.rows)
        return self.heading + margins + self.small * (1.5 * lines + 0.5 * bool(lines))

    def total(self, squeeze: float) -> float:
        """The figure's height if each row's axes get `squeeze` times their preferred height."""
        return self.around + sum(_row_height(row, squeeze) for row in self.rows)


def lay_out(chart: Chart, preset: Preset) -> Layout:
    """Find a layout that fits the page, trying more columns first and then smaller fonts."""
    panels, page = chart.panels, preset.height * 72
    roomy = any(p.horizontal or len(p.categories) > 3 or p.picture or p.has_labels for p in panels)
    tried = []
    for font in preset.fonts:
        room = max(1, min(len(panels), int(preset.width * 72 / font / (18 if roomy else 14))))
        for columns in range(min(chart.columns, room), room + 1):
            even = math.ceil(len(panels) / math.ceil(len(panels) / columns))
            tried.append(layout := _arranged(chart, preset.width * 72, font, even))
            if layout.total(0.8) <= page:
                return _stacked(layout, page, preset.fixed)
    if not roomy and all(layout.total(0) > page for layout in tried):
        # Narrow panels are better than a figure that runs off the page.
        tried.append(_arranged(chart, preset.width * 72, preset.fonts[-1], room + 1))
    fitting = (layout for layout in tried if layout.total(0) <= page)
    return _stacked(next(fitting, min(tried, key=lambda one: one.total(0))), page, preset.fixed)


def _row_height(row: Sequence[Frame], squeeze: float) -> float:
    return max(max(frame.height * squeeze, frame.least_height) for frame in row)


def _stacked(layout: Layout, page: float, fixed: bool) -> Layout:
    """Give each row its final height and place, squeezing the axes as little as the page allows."""
    shares = np.arange(2 if fixed else 1, 0, -0.01)
    squeeze = next((share for share in shares if layout.total(share) <= page), 0)
    layout.height = max(layout.total(squeeze), page if fixed else 0)
    top = layout.height - layout.heading
    for row in layout.rows:
        height = _row_height(row, squeeze)
        top -= row[0].above + height
        for frame in row:
            frame.y, frame.height = top, height
            if frame.panel.has_values_axis and not frame.panel.horizontal:
                frame.y_ticks = _number_ticks(frame, "y", height, across=False)
        top -= max(frame.below for frame in row)
    return layout


def _arranged(chart: Chart, width: float, font: float, columns: int) -> Layout:
    small, panels = max(MIN_FONT, font * 0.875), chart.panels
    marks = (mark for panel in panels for mark in panel.marks)
    names = (mark.name for mark in marks if isinstance(mark, Series | Bars | Histogram))
    legend = {name: fitted(name, width - 5 * small, small, 1) for name in names if name}
    title = fitted(chart.title, width - 2 * font, font * TITLE, 3, bold=True)
    layout = Layout(width, font, small, title, legend)
    if legend:
        each = max(text_width(text, small) for text in legend.values()) + 4.2 * small
        lines = math.ceil(len(legend) / max(1, int(width / each)))
        layout.legend_columns = math.ceil(len(legend) / lines)
    shared = len(panels) > 1 and geometry.repeats_categories(panels, 1, columns)
    frames = [Frame(panel, font, small) for panel in panels]
    for index, frame in enumerate(frames):
        named = not geometry.repeats_categories(panels, index, columns)
        _measure_sides(frame, width / columns, named, shared)
    lefts = [max(frame.left for frame in frames[column::columns]) for column in range(columns)]
    rights = [max(frame.right for frame in frames[column::columns]) for column in range(columns)]
    plot = (width - sum(lefts) - sum(rights)) / columns
    for index, frame in enumerate(frames):
        column = index % columns
        frame.left, frame.right, frame.width = lefts[column], rights[column], plot
        frame.x = sum(lefts[: column + 1]) + sum(rights[:column]) + plot * column
        _measure_below(frame)
        _measure_above(frame, panel_letter(index) if panels[1:] else "")
    layout.rows = [frames[start : start + columns] for start in range(0, len(frames), columns)]
    for row in layout.rows:  # Align the titles of the panels in each row.
        headroom = max(frame.headroom + text_height(frame.note, small) for frame in row)
        above = headroom + max(text_height(frame.title, font) for frame in row) + 0.5 * font
        for frame in row:
            frame.above = above
    return layout


def _measure_sides(frame: Frame, cell: float, named: bool, shared: bool) -> None:
    """Set the frame's left and right margins and preferred height, in a cell of this width.

    `named` is whether the row labels are drawn, and `shared` whether they also serve the panel
    beside this one.
    """
    panel, font, small = frame.panel, frame.font, frame.small
    frame.left = frame.right = 0.6 * font
    frame.height = frame.least_height = 5 * font
    if panel.blank or panel.diagram:
        return
    if panel.picture or panel.horizontal:
        _measure_rows(frame, cell, named, shared)
    else:
        wanted = (0.6, 22, 27) if panel.has_labels else (0.5, 11, 19)
        frame.height = float(np.clip(cell * wanted[0], wanted[1] * font, wanted[2] * font))
        frame.least_height = frame.height * 0.55
        every = [geometry.ticks(panel.y, *geometry.span(panel, "y"), n)[1] for n in range(2, 7)]
        frame.left = max(map(frame.widest, every)) + font
    label = panel.x.label if panel.horizontal else panel.y.label
    frame.y_label = fitted(label if named else "", frame.height * 0.9, font, 3)
    frame.left += text_height(frame.y_label, font) + 0.3 * font * bool(frame.y_label)
    frame.least_height = max(frame.least_height, text_width(frame.y_label, font) - font)
    if panel.has_values_axis and (panel.horizontal or not panel.categories):
        frame.right = 1.3 * font  # For half of the last tick's text.
    if panel.horizontal:
        frame.left = max(frame.left, font)
        if notes := frame.widest([panel.notes_title, *(box.note for box in panel.boxes)], True):
            frame.right = notes + 1.1 * font
    elif names := panel.picture.columns if panel.picture else panel.categories:
        pitch = 0.92 * (cell - frame.left - frame.right) / len(names)
        texts, rotation = _column_names(names, pitch, small)
        if rotation == _SLANT:  # A slanted name reaches to the left of its column.
            reach = (text_width(t, small) * 0.77 - pitch * (k + 0.5) for k, t in enumerate(texts))
            frame.left = max(frame.left, max(reach) + font)


def _measure_rows(frame: Frame, cell: float, named: bool, shared: bool) -> None:
    """Set the row labels, margins and height of a heat map, image grid or horizontal panel."""
    panel, picture, font, small = frame.panel, frame.panel.picture, frame.font, frame.small
    names = list(picture.rows if picture else panel.categories)
    room = min(cell * (0.8 if shared else 0.45), 23 * font)
    lines = 1 if len(names) > (8 if shared else 16) or isinstance(picture, Heatmap) else 2
    texts = [fitted(name, room, small, lines) for name in names]
    pitch = max((text_height(text, small) for text in texts), default=0) / LINE * 1.08
    places = geometry.mosaic(picture)[1] if isinstance(picture, Images) else range(len(names))
    if named:
        frame.y_ticks = list(places)[: len(texts)], texts
        frame.left = frame.widest(texts) + 0.8 * font
    frame.least_height = max(3.5 * font, pitch * (len(names) + 0.2))
    if isinstance(picture, Images):
        tall, wide = geometry.mosaic(picture)[0].shape
        frame.height = min((cell - frame.left - frame.right) / wide, font / 6) * tall
        frame.least_height = frame.height
    elif picture:
        frame.height = max(min(cell * 0.5, 22 * font), 1.3 * font * len(names))
        _measure_key(frame, picture, cell - frame.left)
    else:
        each = 1.7 if panel.boxes else 0.6 * len(panel.marks) + 0.4
        frame.height = max(5 * font, len(names) * max(each * font, pitch * 1.15))


def _measure_key(frame: Frame, heatmap: Heatmap, room: float) -> None:
    """Make room for a heat map's colour bar, and drop the cells' texts if they cannot fit.

    If the texts fit only without the colour bar, the bar is left out.
    """
    font = frame.font
    key = geometry.ticks(Axis(percent=heatmap.percent), *geometry.colour_span(heatmap), 4)
    label = fitted(heatmap.name, frame.height * 0.9, frame.small, 2)
    bar = frame.widest(key[1]) + text_height(label, frame.small) + 2.8 * font
    texts = [text for row in heatmap.texts for text in row]
    needed = (frame.widest(texts, bold=True) + 0.3 * font) * len(heatmap.columns)
    if texts and needed > room - frame.right:
        frame.panel = replace(frame.panel, marks=[replace(heatmap, texts=())])
    elif texts and needed > room - bar:
        return
    frame.key, frame.key_label, frame.right = key, label, bar
    frame.least_height = max(frame.least_height, text_width(label, frame.small), 6 * font)


def _measure_below(frame: Frame) -> None:
    """Set the ticks, label and margin under the axes. The frame's width must already be set."""
    panel, font, small = frame.panel, frame.font, frame.small
    frame.below = font
    if panel.diagram:
        placed = place_nodes(panel.diagram, frame.width, font, small)
        frame.height = frame.least_height = max(node.bottom for node in placed.values())
    if panel.blank or panel.diagram:
        return
    names = panel.picture.columns if panel.picture else panel.categories
    if panel.horizontal or not (names or panel.picture):
        which: geometry.Which = "y" if panel.horizontal else "x"
        frame.x_ticks = _number_ticks(frame, which, frame.width, across=True)
    elif names:
        picture = panel.picture
        places = geometry.mosaic(picture)[2] if isinstance(picture, Images) else range(len(names))
        texts, frame.x_rotation = _column_names(names, frame.width / (len(places) + 0.1), small)
        frame.x_ticks = list(places)[: len(texts)], texts
    depth = max((text_height(text, small) for text in frame.x_ticks[1]), default=0)
    if frame.x_rotation:
        angle = math.radians(frame.x_rotation)
        depth = frame.widest(frame.x_ticks[1]) * math.sin(angle) + depth * math.cos(angle)
    room = frame.width + 2 * min(frame.left, frame.right) - font
    frame.x_label = fitted(panel.y.label if panel.horizontal else panel.x.label, room, font, 3)
    frame.below += depth + text_height(frame.x_label, font) + 0.5 * font


def _measure_above(frame: Frame, letter: str) -> None:
    """Set the frame's title and note, and the room for brackets and reference lines' labels."""
    panel, font, small = frame.panel, frame.font, frame.small
    title, room = f"{letter} {panel.title}".strip(), frame.width + frame.right - 0.5 * font
    # A title may start left of the axes, if it would otherwise need a second line.
    longest = max(text_width(title, font, True), text_width(panel.note, small))
    frame.title_shift = float(np.clip(longest - room, 0, frame.left - 0.5 * font))
    frame.title = fitted(title, room + frame.title_shift + 0.01, font, 3, bold=True)
    frame.note = fitted(panel.note, room + frame.title_shift + 0.01, small, 3)
    frame.upright_rules = list(_upright_rules(frame))
    tiers = (tier + 1 for rule, _, tier in frame.upright_rules if rule.label)
    frame.headroom = max([geometry.headroom(panel), *tiers]) * TIER * small
    if not (panel.horizontal or panel.brackets) and any(box.note for box in panel.boxes):
        widest = frame.widest([box.note for box in panel.boxes], bold=True)
        crowded = widest + 1 > frame.width / len(panel.boxes)
        frame.notes_rotation = 90 * crowded
        frame.headroom = widest + small * 0.5 if crowded else TIER * small


def _upright_rules(frame: Frame) -> Iterator[tuple[Rule, float, int]]:
    """Place the vertical reference lines. A label goes a line higher if it would meet another."""
    taken: list[tuple[int, float, float]] = []
    for rule, share in geometry.rules_in_range(frame.panel, upright=True):
        width, x = text_width(rule.label, frame.small), share * frame.width
        left = min(max(x - width / 2, 0), frame.width - width)
        right = left + width + frame.small
        met = {tier for tier, start, end in taken if start < right and left < end}
        tier = next(k for k in count(int(width > frame.width)) if k not in met)
        taken += [(tier, left, right)] * bool(rule.label)
        yield rule, x, tier


def _number_ticks(frame: Frame, which: geometry.Which, length: float, across: bool) -> Ticks:
    """As many ticks as fit without overlapping. `across` is True for a horizontal axis."""
    axis, span = getattr(frame.panel, which), geometry.span(frame.panel, which)
    for most in range(8 if across else 6, 0, -1):
        places, texts = geometry.ticks(axis, *span, most)
        needed = frame.widest(texts) + frame.small if across else 1.9 * frame.small
        if (np.diff(geometry.shares(axis, span, places)) * length >= needed).all():
            break
    return places, texts


def _column_names(names: Sequence[str], pitch: float, size: float) -> tuple[list[str], float]:
    """Fit labels to columns that are `pitch` apart. Return them and their rotation in degrees."""
    word = max(text_width(word, size) for name in names for word in name.split() or [""])
    level = [fitted(name, max(pitch - 0.5 * size, word), size, 3) for name in names]
    halves = np.array([text_width(text, size) / 2 for text in level])
    whole = "".join(level).count("…") == "".join(names).count("…")
    if whole and word < 1.4 * pitch and (halves[1:] + halves[:-1] + 0.3 * size <= pitch).all():
        return level, 0
    texts = [fitted(name, 14 * size, size, 1) for name in names]
    if pitch >= 1.6 * size:
        return texts, _SLANT
    stride = math.ceil(size / pitch)
    return ["" if place % stride else text for place, text in enumerate(texts)], 90


@dataclass(frozen=True)
class PlacedNode:
    """A node's rectangle, and its texts as they are wrapped in it."""

    left: float
    top: float
    width: float
    height: float
    title: str
    detail: str
    text_height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> float:
        return self.left + self.width / 2


def place_nodes(diagram: Diagram, width: float, font: float, small: float) -> dict[str, PlacedNode]:
    """Lay out a diagram's nodes, and return each one's rectangle by name.

    Columns are equally wide, and each row is as tall as its longest text.
    """
    nodes, gap, padding = diagram.nodes, _COLUMN_GAP * font, _PADDING * font
    pitch = (width + gap) / max(node.column + node.span for node in nodes.values())
    placed, top = {}, 0.0
    for row in sorted({node.row for node in nodes.values()}):
        texts = {}
        for name, node in nodes.items():
            if node.row == row:
                room = pitch * node.span - gap - 2 * padding
                title = fitted(node.title, room, font, 4, bold=True)
                detail = "\n".join(
                    fitted(line, room, small, 9) for line in node.detail.splitlines()
                )
                texts[name] = title, detail, text_height(title, font) + text_height(detail, small)
        height = max(tall for *_, tall in texts.values()) + 2 * padding
        for name, text in texts.items():
            left, wide = pitch * nodes[name].column, pitch * nodes[name].span - gap
            placed[name] = PlacedNode(left, top, wide, height, *text)
        top += height + _ROW_GAP * font
    return placed


def route_arrow(start: PlacedNode, end: PlacedNode) -> list[tuple[float, float]]:
    """The points of an arrow's path: along a row, straight down, or down and then across."""
    if start.top == end.top:
        level = start.top + start.height / 2
        ends = (start.right, end.left) if start.left < end.left else (start.left, end.right)
        return [(x, level) for x in ends]
    left, right = max(start.left, end.left), min(start.right, end.right)
    if left < right:
        return [((left + right) / 2, start.bottom), ((left + right) / 2, end.top)]
    level, side = end.top + end.height / 2, end.left if start.left < end.left else end.right
    return [(start.middle, start.bottom), (start.middle, level), (side, level)]
