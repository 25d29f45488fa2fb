"""A chart, described without any plotting library. `screen` and `paper` draw it.

All text here is plain text: the renderers escape it. Missing values (NaN) leave gaps.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from leaklab.plots.palette import BLUE, REST, Style
from leaklab.utils.arrays import Array
from leaklab.utils.messages import raise_if_errors

_JOINS = re.compile(r"(, |: | \+ )")


def floats(values: Any) -> Array:
    """Any sequence of numbers as an array, with NaN for pandas' missing values."""
    if hasattr(values, "to_numpy"):
        return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))
    return np.asarray(values, dtype=float)


def finite(values: Any) -> Array:
    array = floats(values).ravel()
    return array[np.isfinite(array)]


class _WithArrays:
    """Turns pandas columns into arrays, so that a process that only draws need not load pandas."""

    def __post_init__(self) -> None:
        for name in ("values", "heights", "edges", "x", "y", "low", "high", "x_low", "x_high"):
            if hasattr(values := getattr(self, name, None), "to_numpy"):
                object.__setattr__(self, name, floats(values))


@dataclass(frozen=True)
class Axis:
    """One axis of a panel.

    `limits` fixes the range; otherwise it covers the data, reference lines and `include`.
    `ticks` are the ticks' positions, and `tick_texts` their labels. `percent` shows 0.25 as 25%,
    and `whole` avoids fractional ticks.
    """

    label: str = ""
    log: bool = False
    limits: tuple[float, float] | None = None
    include: tuple[float, ...] = ()
    ticks: tuple[float, ...] = ()
    percent: bool = False
    whole: bool = False
    tick_texts: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Box(_WithArrays):
    """A boxplot with its points. A single value is a dot, with its `interval` if it has one.

    `note` is written to the right of a horizontal box, or above a vertical one if the panel has no
    brackets. `strong` makes it bold. `labels` name the values on hover, such as "fold 2".
    """

    name: str
    values: ArrayLike
    style: Style = BLUE
    note: str = ""
    strong: bool = False
    interval: tuple[float, float] | None = None
    labels: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Series(_WithArrays):
    """Points, a line or steps. A series with no name is left out of the legend.

    `low` and `high` are an interval on y: error bars where there are markers, else a band.
    `x_low` and `x_high` are error bars on x. Steps hold each y until the next x.
    Rings highlight the points of other series. `labels` name the points on hover. `printed` holds
    labels to draw beside the points, placed so that they hide as little as possible.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    style: Style = BLUE
    draw: Literal["line+points", "line", "points", "steps", "rings"] = "line+points"
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    x_low: ArrayLike | None = None
    x_high: ArrayLike | None = None
    labels: Sequence[str] = ()
    printed: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Bars(_WithArrays):
    """One bar per category. A panel's `Bars` stand side by side and share their categories."""

    name: str
    categories: Sequence[str]
    values: ArrayLike
    style: Style = BLUE
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Histogram(_WithArrays):
    """Bars over adjacent bins.

    `heights[i]` spans `edges[i]` to `edges[i + 1]`. A panel's histograms overlap.
    """

    name: str
    edges: ArrayLike
    heights: ArrayLike
    style: Style = BLUE


@dataclass(frozen=True, eq=False)
class Heatmap(_WithArrays):
    """A grid of coloured cells.

    `values[row][column]`, first row at the top. `name` labels the colour scale.
    `texts` are written in the cells. A `strong` cell is framed, and its text is bold.
    """

    name: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: ArrayLike
    limits: tuple[float, float] | None = None
    diverging: bool = False
    percent: bool = False
    texts: Sequence[Sequence[str]] = ()
    strong: Sequence[Sequence[bool]] = ()


@dataclass(frozen=True, eq=False)
class Images:
    """A grid of grey images: `pixels[row][column]` is a height x width array in [0, 1].

    `texts` are written under the images, and stand out where they are `strong`.
    """

    name: str
    pixels: ArrayLike
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    texts: Sequence[Sequence[str]] = ()
    strong: Sequence[Sequence[bool]] = ()


@dataclass(frozen=True)
class Node:
    """A box in a diagram's grid. Data is drawn with square corners, and a `step` with round ones.

    `span` is the number of columns that it covers.
    """

    title: str
    detail: str
    row: int
    column: int
    style: Style = REST
    step: bool = False
    span: int = 1


@dataclass(frozen=True, eq=False)
class Diagram:
    """Nodes by name, and the arrows between them as (from, to)."""

    nodes: Mapping[str, Node]
    arrows: Sequence[tuple[str, str]]
    name: str = ""


Mark = Box | Series | Bars | Histogram | Heatmap | Images | Diagram
_NAME_FIELDS: dict[type, str] = {Box: "Name of a box", Heatmap: "Colour scale"}


def _values(mark: Mark) -> Array:
    match mark:
        case Series():
            return finite(mark.y)
        case Histogram():
            return finite(mark.heights)
        case Images():
            return finite(mark.pixels)
        case Diagram():
            return np.ones(len(mark.nodes))
    return finite(mark.values)


@dataclass(frozen=True)
class Rule:
    """A reference line where `axis` equals `value`, such as chance."""

    value: float
    label: str = ""
    axis: Literal["x", "y"] = "y"


@dataclass(frozen=True)
class Bracket:
    """A significance bracket between two vertical boxes, given by index. `strong` bolds `text`."""

    left: int
    right: int
    text: str
    strong: bool = False


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. A heat map, an image grid or a diagram has a panel to itself.

    `horizontal` lays boxes or bars on their side; `y` is still the axis of their values.
    `notes_title` is the heading above the boxes' notes. `note` is a short line under the title.
    `empty` is shown in a panel with nothing to draw, and `all_zero` over values that are all 0.
    """

    title: str = ""
    marks: Sequence[Mark] = ()
    x: Axis = Axis()
    y: Axis = Axis()
    rules: Sequence[Rule] = ()
    brackets: Sequence[Bracket] = ()
    horizontal: bool = False
    notes_title: str = ""
    note: str = ""
    empty: str = "Not measured"
    all_zero: str = "All are 0"

    @property
    def blank(self) -> bool:
        return not any(_values(mark).size for mark in self.marks)

    @property
    def message(self) -> str:
        """The text for the middle of the panel if it has no values or only zeros, or else ""."""
        if self.blank:
            return self.empty
        return "" if any(_values(mark).any() for mark in self.marks) else self.all_zero

    @property
    def picture(self) -> Heatmap | Images | None:
        return next((mark for mark in self.marks if isinstance(mark, Heatmap | Images)), None)

    @property
    def diagram(self) -> Diagram | None:
        return next((mark for mark in self.marks if isinstance(mark, Diagram)), None)

    @property
    def printed_only(self) -> bool:
        """Whether the dashboard shows a static picture of it, as it has nothing to hover over."""
        return any(isinstance(mark, Diagram | Images) for mark in self.marks)

    @property
    def boxes(self) -> list[Box]:
        return [mark for mark in self.marks if isinstance(mark, Box)]

    @property
    def has_labels(self) -> bool:
        """Whether any of its points has a label printed beside it."""
        return any(isinstance(mark, Series) and any(mark.printed) for mark in self.marks)

    @property
    def has_values_axis(self) -> bool:
        """Whether `y` is a numeric axis, whose range can be set."""
        return not (self.blank or self.picture or self.diagram)

    def turned(self, upright: bool) -> "Panel":
        """The panel with its boxes upright or on their side. Other marks stay as they are."""
        if not self.boxes or upright != self.horizontal:
            return self
        above = f"Above each box: {self.notes_title}" if upright and self.notes_title else ""
        note = ". ".join(filter(None, [self.note, above]))
        return replace(self, horizontal=not upright, brackets=(), notes_title="", note=note)

    @property
    def categories(self) -> list[str]:
        """The names along the category axis, if the panel has one."""
        if self.marks and isinstance(self.marks[0], Bars):
            return list(self.marks[0].categories)
        return [box.name for box in self.boxes]


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels in a grid at most `columns` wide, with one legend.

    `name` is the stem of its files. `caption` explains it, and is never drawn.
    """

    name: str
    panels: Sequence[Panel]
    title: str = ""
    caption: str = ""
    columns: int = 2

    @property
    def blank(self) -> bool:
        return all(panel.blank for panel in self.panels)

    def labels(self) -> list[str]:
        """The texts that `edit` can replace."""
        return list(self.fields())

    def fields(self) -> dict[str, str]:
        """Map each text that `edit` can replace to its role, such as "Title of panel (b)"."""
        found: dict[str, str] = {}
        shown = [panel for panel in self.panels if not panel.blank]
        for place, panel in enumerate(shown):
            where = f"panel {panel_letter(place)}" if shown[1:] else "the panel"
            x, y = ("Vertical", "Horizontal") if panel.horizontal else ("Horizontal", "Vertical")
            found.setdefault(panel.title, f"Title of {where}")
            found.setdefault(panel.x.label, f"{x} axis of {where}")
            found.setdefault(panel.y.label, f"{y} axis of {where}")
        for mark in (mark for panel in shown for mark in panel.marks):
            found.setdefault(mark.name, _NAME_FIELDS.get(type(mark), "Legend entry"))
        return {text: field for text, field in found.items() if text}

    def edit(
        self,
        *,
        title: str | None = None,
        labels: Mapping[str, str] | None = None,
        limits: Mapping[int, tuple[float, float]] | None = None,
        upright: bool | None = None,
    ) -> "Chart":
        """A changed copy of the chart.

        title: the heading above all panels.
        labels: new wording for texts among `fields`.
        limits: the range of the axis of values, by the panel's index.
        upright: True stands every box upright, and False lays it on its side.
        """
        limits = limits or {}
        raise_if_errors(self._limit_problems(limits))

        def new(text: str) -> str:
            return relabelled(text, labels or {})

        def renamed(mark: Mark) -> Mark:
            if isinstance(mark, Series):
                mark = replace(mark, printed=list(map(new, mark.printed)))
            if isinstance(mark, Bars):
                mark = replace(mark, categories=list(map(new, mark.categories)))
            return replace(mark, name=new(mark.name))

        panels = [
            replace(
                panel if upright is None else panel.turned(upright),
                title=new(panel.title),
                x=replace(panel.x, label=new(panel.x.label)),
                y=replace(panel.y, label=new(panel.y.label), limits=limits.get(i, panel.y.limits)),
                marks=list(map(renamed, panel.marks)),
            )
            for i, panel in enumerate(self.panels)
        ]
        return replace(self, panels=panels, title=self.title if title is None else title)

    def _limit_problems(self, limits: Mapping[int, tuple[float, float]]) -> Iterator[str]:
        for index, (low, high) in limits.items():
            if index not in range(len(self.panels)) or not self.panels[index].has_values_axis:
                yield f"The figure has no panel {index} with an axis of values. The first is 0."
            elif not -np.inf < low < high < np.inf:
                yield f"An axis cannot run from {low:g} to {high:g}: the end must be the larger."
            elif self.panels[index].y.log and low <= 0:
                yield f"A logarithmic axis cannot start at {low:g}: it must start above 0."


def panel_letter(place: int) -> str:
    """The letter of the panel at this index: (a), (b) and so on, with (aa) after (z)."""
    return f"({ascii_lowercase[place % 26] * (place // 26 + 1)})"


def relabelled(text: str, labels: Mapping[str, str]) -> str:
    """Replace `text` by its entry in `labels`, or else replace each of its parts.

    So renaming a generator also renames it in "Trees, leaf 25", "Trees + PPAN" and "Pairs: Trees".
    """
    if text in labels:
        return labels[text]
    return "".join(labels.get(part, part) for part in _JOINS.split(text))


def label_parts(text: str) -> list[str]:
    return _JOINS.split(text)[::2]
