"""Each kind of mark on Matplotlib axes. Sizes follow the font size, so they suit every preset."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from leaklab.plots import geometry
from leaklab.plots.chart import (
    Axis,
    Bars,
    Box,
    Heatmap,
    Histogram,
    Images,
    Mark,
    Panel,
    Series,
    finite,
    floats,
)
from leaklab.plots.palette import LIGHT, Style
from leaklab.plots.paper_layout import CELL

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


def draw(axes: Axes, mark: Mark, panel: Panel, font: float) -> Any:
    """Draw one mark, and return what stands for it in the legend, if anything does."""
    match mark:
        case Box():
            _box(axes, mark, panel, font)
        case Series():
            return _series(axes, mark, font)
        case Bars():
            return _bars(axes, mark, panel, font)
        case Histogram():
            heights, edges = floats(mark.heights), floats(mark.edges)
            return axes.stairs(heights, edges, fill=True, **_fill(mark.style, 0.25, font))
        case Heatmap():
            _heatmap(axes, mark, font)
        case Images():
            colours = LinearSegmentedColormap.from_list("pixels", LIGHT.pixels)
            axes.imshow(geometry.mosaic(mark)[0], colours, vmin=0, vmax=1, interpolation="none")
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
        "hatch": style.hatch * (5 if font < 12 else 2),
        "linewidth": font * 0.09,
    }


def _box_hatch(style: Style, font: float) -> dict[str, Any]:
    hatch = style.hatch * (4 if font < 12 else 2) if style.hatched else ""
    return {"hatch": hatch}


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
        low, high = ([end] for end in box.interval or (np.nan, np.nan))
        dot = _marker(box.style, font * 0.6) | _whiskers(box.style, font)
        dot["xerr" if panel.horizontal else "yerr"] = _errors(values, low, high)
        axes.errorbar(*((values, [place]) if panel.horizontal else ([place], values)), **dot)
        return
    keys = ("whislo", "q1", "med", "q3", "whishi")
    line = {"color": box.style.colour, "linewidth": font * 0.1}
    axes.bxp(
        [dict(zip(keys, geometry.five_numbers(values), strict=True))],
        [place],
        widths=geometry.BOX_WIDTH,
        capwidths=geometry.BOX_WIDTH * 0.4,
        orientation="horizontal" if panel.horizontal else "vertical",
        patch_artist=True,
        showfliers=False,
        manage_ticks=False,
        boxprops=_fill(box.style, 0.2, font) | _box_hatch(box.style, font),
        whiskerprops=line,
        capprops=line,
        medianprops=line | {"color": LIGHT.ink, "zorder": 4, "solid_capstyle": "butt"},
    )
    across = place + geometry.jitter(values.size)
    points = (values, across) if panel.horizontal else (across, values)
    axes.plot(*points, linestyle="", alpha=0.8, zorder=3, **_marker(box.style, font * 0.3))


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
    options: dict[str, Any] = _fill(bars.style, 0.3 if bars.style.hatch else 0.85, font) | {
        "xerr" if panel.horizontal else "yerr": _errors(bars.values, bars.low, bars.high),
        "error_kw": {"ecolor": LIGHT.ink, "elinewidth": font * 0.08},
    }
    plot = axes.barh if panel.horizontal else axes.bar
    return plot(places, floats(bars.values), width * 0.88, **options)


def _heatmap(axes: Axes, heatmap: Heatmap, font: float) -> None:
    values = floats(heatmap.values)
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
        look = {"color": "white" if deep else LIGHT.ink, "weight": "bold" if strong else "normal"}
        axes.text(column, row, text, ha="center", va="center", size=font * CELL, **look)  # type: ignore[arg-type]
        if strong:
            corner = (column - 0.47, row - 0.46)
            axes.add_patch(Rectangle(corner, 0.94, 0.92, fill=False, ec=LIGHT.ink, lw=font * 0.1))
    if heatmap.diverging and not len(heatmap.texts):
        # Without colour, the two ends of the scale look alike.
        for row, column in np.argwhere(values < low * 0.25):
            axes.text(column, row, "−", ha="center", va="center", color="white")
    if not geometry.has_key(heatmap):
        return
    bar = axes.figure.colorbar(mesh, ax=axes, aspect=28, pad=0.03, label=heatmap.name)
    places, texts = geometry.ticks(Axis(percent=heatmap.percent), low, high, 5)
    bar.set_ticks(places, labels=texts)
    bar.ax.spines[:].set_visible(False)
