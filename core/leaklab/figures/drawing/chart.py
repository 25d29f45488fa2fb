"""A chart, described without any plotting library. `screen` and `paper` draw it.

All text here is plain text: the renderers escape it. Missing values (NaN) leave gaps.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from numpy.typing import ArrayLike

from leaklab.figures.drawing.palette import BLUE, Style


@dataclass(frozen=True)
class Axis:
    """`limits` fixes the range; otherwise it covers the data, the rules and `include`.

    `ticks` places the ticks, and `tick_texts` words them. `percent` shows 0.25 as 25%, and
    `whole` avoids fractional ticks.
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
class Box:
    """A boxplot with its points. A single value is a dot, with its `interval` if it has one.

    `note` stands at the end of its row in a horizontal panel, in bold if `strong`.
    """

    name: str
    values: ArrayLike
    style: Style = BLUE
    note: str = ""
    strong: bool = False
    interval: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Series:
    """Points, a line or steps. One with no name stays out of the legend.

    `low` and `high` are an interval on y: error bars where there are markers, else a band.
    `x_low` and `x_high` are error bars on x. Steps hold each y until the next x.
    `labels` name the points on hover, and are printed beside them if `annotate` is set.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    style: Style = BLUE
    draw: Literal["line+points", "line", "points", "steps"] = "line+points"
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    x_low: ArrayLike | None = None
    x_high: ArrayLike | None = None
    labels: Sequence[str] = ()
    annotate: bool = False


@dataclass(frozen=True, eq=False)
class Bars:
    """One bar per category. A panel's `Bars` stand side by side and share their categories."""

    name: str
    categories: Sequence[str]
    values: ArrayLike
    style: Style = BLUE
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Histogram:
    """`heights[i]` spans `edges[i]` to `edges[i + 1]`. A panel's histograms overlap."""

    name: str
    edges: ArrayLike
    heights: ArrayLike
    style: Style = BLUE


@dataclass(frozen=True, eq=False)
class Heatmap:
    """`values[row][column]`, first row at the top. `name` labels the colour scale."""

    name: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: ArrayLike
    limits: tuple[float, float] | None = None
    diverging: bool = False
    percent: bool = False


@dataclass(frozen=True, eq=False)
class Images:
    """A grid of grey images: `pixels[row][column]` is a height x width array in [0, 1]."""

    name: str
    pixels: ArrayLike
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()


Mark = Box | Series | Bars | Histogram | Heatmap | Images


@dataclass(frozen=True)
class Rule:
    """A reference line where `axis` equals `value`, such as chance."""

    value: float
    label: str = ""
    axis: Literal["x", "y"] = "y"


@dataclass(frozen=True)
class Bracket:
    """Joins two upright boxes, by position, under a p-value. `strong` sets it in bold."""

    left: int
    right: int
    text: str
    strong: bool = False


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. A heatmap or an image grid has a panel to itself.

    `horizontal` lays boxes or bars on their side; `y` is still the axis of their values.
    `notes_title` heads the boxes' notes. `empty` is shown in a panel with no marks.
    """

    title: str = ""
    marks: Sequence[Mark] = ()
    x: Axis = Axis()
    y: Axis = Axis()
    rules: Sequence[Rule] = ()
    brackets: Sequence[Bracket] = ()
    horizontal: bool = False
    notes_title: str = ""
    empty: str = "Not measured"

    @property
    def categories(self) -> list[str]:
        """The names along the category axis, if the panel has one."""
        if self.marks and isinstance(self.marks[0], Bars):
            return list(self.marks[0].categories)
        return [mark.name for mark in self.marks if isinstance(mark, Box)]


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

    def labels(self) -> list[str]:
        """The texts that `edit` can replace: panel titles, axis labels, then series' names."""
        texts = [text for p in self.panels for text in (p.title, p.x.label, p.y.label)]
        texts += [mark.name for panel in self.panels for mark in panel.marks]
        return [text for text in dict.fromkeys(texts) if text]

    def edit(self, *, title: str | None = None, labels: Mapping[str, str] | None = None) -> "Chart":
        """A copy with another title, and with each key of `labels` replaced by its value."""

        def new(text: str) -> str:
            return (labels or {}).get(text, text)

        panels = [
            replace(
                panel,
                title=new(panel.title),
                x=replace(panel.x, label=new(panel.x.label)),
                y=replace(panel.y, label=new(panel.y.label)),
                marks=[replace(mark, name=new(mark.name)) for mark in panel.marks],
            )
            for panel in self.panels
        ]
        return replace(self, panels=panels, title=self.title if title is None else title)
