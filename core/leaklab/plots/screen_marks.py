"""Each kind of mark as Plotly traces."""

import html
from typing import Any

import numpy as np

from leaklab.plots import geometry
from leaklab.plots.chart import (
    Axis,
    Bars,
    Box,
    Heatmap,
    Histogram,
    Mark,
    Panel,
    Series,
    finite,
    floats,
)
from leaklab.plots.palette import Style, Theme

Spec = dict[str, Any]


def escape(text: str) -> str:
    """Escape text so that Plotly does not read it as HTML, mathematics or a template."""
    safe = html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "%&#123;")
    return safe.replace("\n", "<br>")


def traces(mark: Mark, panel: Panel, theme: Theme) -> list[Spec]:
    """The traces of one mark."""
    match mark:
        case Box():
            return _box(mark, panel)
        case Series():
            return _series(mark, panel)
        case Bars():
            return [_bars(mark, panel, theme)]
        case Histogram():
            return [_histogram(mark, panel)]
        case Heatmap():
            return [_heatmap(mark, theme)]
    raise TypeError("Diagrams and images have no Plotly traces. Draw them with `plots.paper`.")


def _tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def _marker(style: Style, size: float) -> Spec:
    symbol = f"{style.marker}-open" if style.hollow else style.marker
    return {"color": style.colour, "symbol": symbol, "size": size}


def _value(value: float, axis: Axis) -> str:
    if axis.percent:
        return geometry.short_number(value, percent=True)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _hover(texts: list[str]) -> Spec:
    return {"hovertext": [escape(text.strip()) for text in texts], "hoverinfo": "text"}


def _errors(centre: Any, low: Any, high: Any, colour: str) -> Spec | None:
    if low is None or high is None:
        return None
    above, below = floats(high) - floats(centre), floats(centre) - floats(low)
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 1.2, "width": 3}


def _box(box: Box, panel: Panel) -> list[Spec]:
    values = finite(box.values)
    if not values.size:
        return []
    place = list(panel.marks).index(box)
    across, along = ("y", "x") if panel.horizontal else ("x", "y")
    if values.size == 1:
        low, high = ([end] for end in box.interval or (np.nan, np.nan))
        dot: Spec = {"type": "scatter", "mode": "markers", across: [place], along: values}
        dot["marker"] = _marker(box.style, 9)
        dot[f"error_{along}"] = _errors(values, low, high, box.style.colour)
        return [dot | _hover([f"{box.name}: {values[0]:.3f}"])]
    numbers = geometry.five_numbers(values)
    keys = ("lowerfence", "q1", "median", "q3", "upperfence")
    outline = {key: [number] for key, number in zip(keys, numbers, strict=True)} | {
        "type": "box",
        across: [place],
        "orientation": "h" if panel.horizontal else "v",
        "width": geometry.BOX_WIDTH,
        "whiskerwidth": 0.4,
        "line": {"color": box.style.colour, "width": 1.5},
        "fillcolor": _tint(box.style.colour, 0 if box.style.hollow else 0.2),
        "hoverinfo": "skip",
    }
    summary = f"mean {values.mean():.3f}, median {numbers[2]:.3f}"
    points = {
        "type": "scatter",
        "mode": "markers",
        across: place + geometry.jitter(values.size),
        along: values,
        "marker": _marker(box.style, 4 if panel.horizontal else 5) | {"opacity": 0.75},
    }
    return [
        outline,
        points | _hover([f"{box.name}\n{text}\n{summary}" for text in point_texts(box)]),
    ]


def point_texts(box: Box) -> list[str]:
    """The hover text of each finite value of a box, such as "fold 2: 0.791"."""
    values = floats(box.values)
    pairs = zip(box.labels or [""] * len(values), values, strict=True)
    return [f"{label}: {v:.3f}".removeprefix(": ") for label, v in pairs if np.isfinite(v)]


def _series(series: Series, panel: Panel) -> list[Spec]:
    x, y, style = floats(series.x), floats(series.y), series.style
    if series.draw == "rings":
        ring = _marker(style, 19) | {"line": {"width": 1.4}}
        return [
            {
                "type": "scatter",
                "mode": "markers",
                "x": x,
                "y": y,
                "marker": ring,
                "hoverinfo": "skip",
            }
        ]
    shape = "hv" if series.draw == "steps" else "linear"
    labels = list(series.labels) or [""] * len(x)
    texts = [
        f"{label or series.name}\n{panel.x.label or 'x'}: {_value(a, panel.x)}\n"
        f"{panel.y.label or 'y'}: {_value(b, panel.y)}"
        for label, a, b in zip(labels, x, y, strict=True)
    ]
    mode = {"line+points": "lines+markers", "points": "markers"}.get(series.draw, "lines")
    trace = _hover(texts) | {
        "type": "scatter",
        "x": x,
        "y": y,
        "mode": mode,
        "line": {"color": style.colour, "dash": style.dash, "width": 2, "shape": shape},
        "marker": _marker(style, 8),
        "error_x": _errors(x, series.x_low, series.x_high, _tint(style.colour, 0.7)),
    }
    if "points" in series.draw or series.low is None or series.high is None:
        return [trace | {"error_y": _errors(y, series.low, series.high, _tint(style.colour, 0.7))}]
    edge = {"type": "scatter", "mode": "lines", "x": x, "hoverinfo": "skip"}
    edge["line"] = {"width": 0, "shape": shape}
    fill = {"fill": "tonexty", "fillcolor": _tint(style.colour, 0.18)}
    return [edge | {"y": floats(series.low)}, edge | fill | {"y": floats(series.high)}, trace]


def _bars(bars: Bars, panel: Panel, theme: Theme) -> Spec:
    places, width = geometry.bar_places(panel, bars)
    across, along = ("y", "x") if panel.horizontal else ("x", "y")
    values, style = floats(bars.values), bars.style
    pairs = zip(bars.categories, values, strict=True)
    return _hover([f"{bars.name}\n{name}: {_value(v, panel.y)}" for name, v in pairs]) | {
        "type": "bar",
        across: places,
        along: values,
        "width": width * 0.92,
        "orientation": "h" if panel.horizontal else "v",
        "marker": {
            "color": _tint(style.colour, 0.15 if style.hollow else 0.85),
            "line": {"color": style.colour, "width": 1.2 * style.hollow},
            "pattern": {
                "shape": style.hatch,
                "fillmode": "overlay",
                "fgcolor": "#FFFFFF",
                "fgopacity": 0.6,
                "size": 5,
                "solidity": 0.2,
            },
        },
        f"error_{along}": _errors(values, bars.low, bars.high, theme.muted),
    }


def _histogram(histogram: Histogram, panel: Panel) -> Spec:
    x = np.repeat(floats(histogram.edges), 2)
    y = np.concatenate([[0], np.repeat(floats(histogram.heights), 2), [0]])
    return _hover([f"{histogram.name}: {_value(height, panel.y)}" for height in y]) | {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "fill": "tozeroy",
        "fillcolor": _tint(histogram.style.colour, 0.28),
        "line": {"color": histogram.style.colour, "width": 1.5},
    }


def _heatmap(heatmap: Heatmap, theme: Theme) -> Spec:
    values = floats(heatmap.values)
    low, high = geometry.colour_span(heatmap)
    scale = Axis(percent=heatmap.percent)
    places, texts = geometry.ticks(scale, low, high, 5)
    return {
        "type": "heatmap",
        "z": values,
        "zmin": low,
        "zmax": high,
        "xgap": 1,
        "ygap": 1,
        "colorscale": list(theme.diverging if heatmap.diverging else theme.sequential),
        "colorbar": {
            "title": {"text": escape(heatmap.name), "side": "right", "font": {"size": 12}},
            "tickvals": places,
            "ticktext": texts,
            "thickness": 10,
            "outlinewidth": 0,
            "xpad": 6,
            "ypad": 0,
        },
        "hoverinfo": "text",
        "hovertext": [
            [
                escape(f"{row}, {column}: {_value(value, scale)}")
                for column, value in zip(heatmap.columns, line, strict=True)
            ]
            for row, line in zip(heatmap.rows, values, strict=True)
        ],
    }
