"""Drawing each kind of mark with Matplotlib. Sizes scale with the font, to suit every preset."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from matplotlib.path import Path

from leaklab.plots import geometry, paper_layout
from leaklab.plots.chart import (
    Bars,
    Box,
    Diagram,
    Heatmap,
    Histogram,
    Images,
    Mark,
    Panel,
    Series,
    finite,
    floats,
)
from leaklab.plots.fonts import LINE, text_height
from leaklab.plots.palette import FOCUS, LIGHT, Style
from leaklab.plots.paper_layout import Frame

_MARKERS = {
    "circle": "o",
    "square": "s",
    "triangle-up": "^",
    "diamond": "D",
    "triangle-down": "v",
    "cross": "P",
    "x": "X",
    "star": "*",
    "pentagon": "p",
}
_DASHES: dict[str, Any] = {
    "solid": "-",
    "dash": (0, (3.5, 1.5)),
    "dot": (0, (1, 1.2)),
    "dashdot": (0, (4.5, 1.3, 1, 1.3)),
    "longdash": (0, (7, 1.8)),
}


def draw(axes: Axes, mark: Mark, frame: Frame) -> Any:
    """Draw one mark, and return its legend handle, or None if it has no legend entry."""
    panel, font = frame.panel, frame.font
    match mark:
        case Box():
            _box(axes, mark, panel, font)
        case Series():
            return _series(axes, mark, font)
        case Bars():
            return _bars(axes, mark, panel, font)
        case Histogram():
            heights, edges = floats(mark.heights), floats(mark.edges)
            return axes.stairs(heights, edges, fill=True, **_hatched(mark.style, 0.25, font))
        case Heatmap():
            _heatmap(axes, mark, frame)
        case Images():
            _images(axes, mark, frame)
        case Diagram():
            _diagram(axes, mark, frame)
    return None


def _marker(style: Style, size: float) -> dict[str, Any]:
    return {
        "marker": _MARKERS[style.marker],
        "markersize": size * {"star": 1.4, "diamond": 0.85, "square": 0.9}.get(style.marker, 1),
        "markerfacecolor": "white" if style.hollow else style.colour,
        "markeredgecolor": style.colour,
        "markeredgewidth": size * (0.2 if style.hollow else 0.05),
    }


def _fill(style: Style, opacity: float, font: float) -> dict[str, Any]:
    return {
        "facecolor": to_rgba(style.colour, 0 if style.hollow else opacity),
        "edgecolor": style.colour,
        "linewidth": font * 0.09,
    }


def _hatched(style: Style, opacity: float, font: float) -> dict[str, Any]:
    return _fill(style, opacity, font) | {"hatch": style.hatch * (5 if font < 12 else 2)}


def _whiskers(style: Style, font: float) -> dict[str, Any]:
    thin = font * 0.08
    return {"ecolor": style.colour, "elinewidth": thin, "capsize": font * 0.17, "capthick": thin}


def _errors(centre: Any, low: Any, high: Any) -> Any:
    if low is None or high is None:
        return None
    return np.clip([floats(centre) - floats(low), floats(high) - floats(centre)], 0, None)


def _box(axes: Axes, box: Box, panel: Panel, font: float) -> None:
    values = finite(box.values)
    if not values.size:
        return
    place = list(panel.marks).index(box)
    if values.size == 1:
        ends = ([end] for end in box.interval or (np.nan, np.nan))
        dot = _marker(box.style, font * 0.6) | _whiskers(box.style, font)
        dot["xerr" if panel.horizontal else "yerr"] = _errors(values, *ends)
        axes.errorbar(*((values, [place]) if panel.horizontal else ([place], values)), **dot)
        return

    def plot(along: Any, across: Any, **look: Any) -> None:
        across = place + floats(across)
        axes.plot(*((along, across) if panel.horizontal else (across, along)), **look)

    low, q1, median, q3, high = geometry.five_numbers(values)
    half, cap, gap = geometry.BOX_WIDTH / 2, geometry.BOX_WIDTH / 5, np.nan
    corner, size = (q1, place - half), (q3 - q1, 2 * half)
    if not panel.horizontal:
        corner, size = corner[::-1], size[::-1]
    axes.add_artist(Rectangle(corner, *size, **_fill(box.style, 0.25, font)))
    plot(
        [low, low, gap, low, q1, gap, q3, high, gap, high, high],
        [-cap, cap, gap, 0, 0, gap, 0, 0, gap, -cap, cap],
        color=box.style.colour,
        linewidth=font * 0.1,
    )
    look = {"color": LIGHT.ink, "linewidth": font * 0.11, "solid_capstyle": "butt"}
    plot([median, median], [-half, half], zorder=4, **look)
    points = _marker(box.style, font * 0.28)
    plot(values, geometry.jitter(values.size), linestyle="", alpha=0.8, zorder=3, **points)


def _series(axes: Axes, series: Series, font: float) -> Line2D:
    x, y, style = floats(series.x), floats(series.y), series.style
    if series.draw == "rings":
        ring: dict[str, Any] = _marker(style, font * 1.35) | {
            "markerfacecolor": "none",
            "markeredgewidth": font * 0.1,
        }
        return axes.plot(x, y, linestyle="", zorder=2.5, **ring)[0]
    steps, points = series.draw == "steps", "points" in series.draw
    if points:
        errors = _errors(y, series.low, series.high), _errors(x, series.x_low, series.x_high)
        axes.errorbar(x, y, *errors, fmt="none", **_whiskers(style, font))
    elif series.low is not None and series.high is not None:
        band = {
            "color": style.colour,
            "alpha": 0.18,
            "linewidth": 0,
            "step": "post" if steps else None,
        }
        axes.fill_between(x, floats(series.low), floats(series.high), **band)  # type: ignore[arg-type]
    (line,) = axes.plot(
        x,
        y,
        color=style.colour,
        linewidth=font * 0.15,
        linestyle="" if series.draw == "points" else _DASHES[style.dash],
        drawstyle="steps-post" if steps else "default",
        zorder=3,
        **(_marker(style, font * 0.52) if points else {}),
    )
    return line


def _bars(axes: Axes, bars: Bars, panel: Panel, font: float) -> Any:
    places, width = geometry.bar_places(panel, bars)
    options: dict[str, Any] = _hatched(bars.style, 0.3 if bars.style.hatch else 0.85, font) | {
        "xerr" if panel.horizontal else "yerr": _errors(bars.values, bars.low, bars.high),
        "error_kw": {"ecolor": LIGHT.ink, "elinewidth": font * 0.08},
    }
    plot = axes.barh if panel.horizontal else axes.bar
    return plot(places, floats(bars.values), width * 0.88, **options)


def _heatmap(axes: Axes, heatmap: Heatmap, frame: Frame) -> None:
    values, font = floats(heatmap.values), frame.font
    low, high = geometry.colour_span(heatmap)
    scale = LIGHT.diverging if heatmap.diverging else LIGHT.sequential
    mesh = axes.pcolormesh(
        np.arange(values.shape[1] + 1) - 0.5,
        np.arange(values.shape[0] + 1) - 0.5,
        values,
        cmap=LinearSegmentedColormap.from_list("scale", scale),
        vmin=low,
        vmax=high,
        edgecolors="white",
        linewidth=font * 0.04,
    )
    for row, column, text, strong, deep in geometry.cells(heatmap):
        look: dict[str, Any] = {
            "color": "white" if deep else LIGHT.ink,
            "weight": "bold" if strong else "normal",
        }
        axes.text(column, row, text, ha="center", va="center", size=frame.small, **look)
        if strong:
            corner = (column - 0.47, row - 0.46)
            axes.add_artist(Rectangle(corner, 0.94, 0.92, fill=False, ec=LIGHT.ink, lw=font * 0.1))
    if heatmap.diverging and not len(heatmap.texts):
        # Mark negative cells with a minus, as both ends of the scale look alike in greyscale.
        for row, column in np.argwhere(values < low * 0.25):
            axes.text(column, row, "−", ha="center", va="center", color="white", size=frame.small)
    if frame.key:
        beside = axes.inset_axes((1 + 0.6 * font / frame.width, 0, 0.7 * font / frame.width, 1))
        bar = axes.figure.colorbar(mesh, beside)
        bar.set_label(frame.key_label, size=frame.small, labelpad=font * 0.3)
        bar.set_ticks(frame.key[0], labels=frame.key[1])
        bar.ax.spines[:].set_visible(False)


def _images(axes: Axes, images: Images, frame: Frame) -> None:
    colours = LinearSegmentedColormap.from_list("pixels", LIGHT.pixels)
    axes.imshow(geometry.mosaic(images)[0], colours, vmin=0, vmax=1, interpolation="none")
    axes.set_anchor("NW")
    for x, y, text, strong in geometry.image_texts(images):
        colour, weight = (FOCUS.colour, "bold") if strong else (LIGHT.muted, "normal")
        axes.text(x, y, text, ha="center", va="center", size=frame.small, c=colour, weight=weight)


def _diagram(axes: Axes, diagram: Diagram, frame: Frame) -> None:
    """Draw a diagram's boxes and arrows. Coordinates are in points from the upper left corner."""
    font, placed = (
        frame.font,
        paper_layout.place_nodes(diagram, frame.width, frame.font, frame.small),
    )
    axes.set(xlim=(0, frame.width), ylim=(frame.height, 0))
    axes.set_axis_off()
    for name, box in placed.items():
        node = diagram.nodes[name]
        shape = f"round,pad=0,rounding_size={font * 0.9}" if node.step else "square,pad=0"
        fill = _fill(node.style, 0.22 if node.step else 0.07, font)
        corner = (box.left, box.top)
        axes.add_artist(FancyBboxPatch(corner, box.width, box.height, shape, clip_on=False, **fill))
        top = box.top + (box.height - box.text_height) / 2
        look: dict[str, Any] = {"ha": "center", "va": "top", "linespacing": LINE}
        axes.text(box.middle, top, box.title, weight="bold", **look)
        axes.text(
            box.middle, top + text_height(box.title, font), box.detail, size=frame.small, **look
        )
    for start, end in diagram.arrows:
        route = Path(paper_layout.route_arrow(placed[start], placed[end]))
        head = f"-|>,head_length={font * 0.45},head_width={font * 0.2}"
        line = {"color": LIGHT.muted, "linewidth": font * 0.09, "clip_on": False}
        axes.add_artist(FancyArrowPatch(path=route, arrowstyle=head, **line))  # type: ignore[arg-type]
