"""Charts for the screen, drawn with Plotly on a transparent background."""

import math
from dataclasses import dataclass
from typing import Literal

import plotly.graph_objects as go

from leaklab.plots import geometry, labelling
from leaklab.plots.chart import Bars, Box, Heatmap, Histogram, Panel, Series
from leaklab.plots.palette import DARK, LIGHT, Theme
from leaklab.plots.screen_marks import Spec, escape, traces

_FONT = '"Source Sans", "Source Sans Pro", system-ui, sans-serif'
_CHARACTER, _LINE = 6.0, 16  # Pixels taken by a character and by a line of small text.
_KEY, _KEY_LINE = 42, 19  # Pixels taken by a legend's symbol, and by one line of the legend.


@dataclass(frozen=True)
class _Frame:
    """A panel with its two axes, and the pixels that their text needs on each side."""

    panel: Panel
    x: Spec
    y: Spec
    left: float
    right: float
    top: float
    bottom: float
    title: str = ""
    note: str = ""


def to_plotly(
    panel: Panel, *, dark: bool, width: int, height: int | None = None, legend: bool = True
) -> go.Figure:
    """Draw the panel as a Plotly figure that fills a container about `width` pixels wide.

    The height suits the content unless it is given. A `legend` goes below and adds to the height.
    """
    theme = DARK if dark else LIGHT
    frame = _frame(panel, width, theme)
    shapes, notes = _decorations(frame, theme)
    wide = width - frame.left - frame.right
    tall = height - frame.top - frame.bottom if height else _plot_height(panel, wide)
    notes += _point_labels(panel, wide, tall, theme)
    keys = _legend_height(legend_names(panel) if legend else [], width)
    layout = {
        "template": {},
        "height": round(tall + frame.top + frame.bottom + keys),
        "margin": {"l": frame.left, "r": frame.right, "t": frame.top, "b": frame.bottom + keys},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": _FONT, "size": 12, "color": theme.ink},
        "hoverlabel": {"bgcolor": theme.paper, "font": {"color": theme.ink, "family": _FONT}},
        "hovermode": "closest",
        "barmode": "overlay",
        "showlegend": bool(keys),
        "legend": {"orientation": "h", "xref": "container", "yref": "container", "x": 0, "y": 0}
        | {"yanchor": "bottom", "tracegroupgap": 0, "maxheight": keys + 2 * _KEY_LINE},
        "xaxis": frame.x,
        "yaxis": frame.y,
        "shapes": shapes,
        "annotations": notes,
    }
    marks = [] if panel.blank else panel.marks
    named, data = legend_names(panel), []
    for mark in marks:
        own = traces(mark, panel, theme)
        keyed = own[-1] if mark.name in named else None  # Only the last trace is in the legend.
        group = dict.fromkeys(("name", "legendgroup"), escape(mark.name))
        data += [trace | group | {"showlegend": trace is keyed} for trace in own]
        named = [name for name in named if name != mark.name]
    return go.Figure(data, layout)


def legend_names(panel: Panel) -> list[str]:
    """The entries of a panel's legend. Boxes, heat maps and images have none."""
    keyed = (mark for mark in panel.marks if isinstance(mark, Series | Bars | Histogram))
    return [] if panel.blank else list(dict.fromkeys(mark.name for mark in keyed if mark.name))


def _legend_height(names: list[str], width: float) -> int:
    """The legend's height in pixels, given that Plotly fills one line after another."""
    lines, used, room = 0, math.inf, 0.9 * width  # A container may be narrower than planned.
    for entry in (_KEY + _CHARACTER * len(name) for name in names):
        lines, used = (lines, used + entry) if used + entry <= room else (lines + 1, entry)
    return _KEY_LINE * lines + 8 * bool(lines)


def _point_labels(panel: Panel, width: float, height: float, theme: Theme) -> list[Spec]:
    labels = labelling.placed(panel, (width, height), lambda text: (len(text) * 5.6, 13))
    return [
        {
            "text": escape(label.text),
            "x": math.log10(label.point[0]) if panel.x.log else label.point[0],
            "y": math.log10(label.point[1]) if panel.y.log else label.point[1],
            "ax": label.offset[0],
            "ay": -label.offset[1],
            "font": {"size": 11, "color": theme.ink},
            "borderpad": 0,
            "arrowhead": 0,
            "arrowwidth": 0.7,
            "standoff": 4,
            "arrowcolor": theme.muted if label.far else "rgba(0,0,0,0)",
        }
        for label in labels
    ]


def _plot_height(panel: Panel, width: float) -> float:
    first = panel.marks[0] if panel.marks else None
    if isinstance(first, Heatmap):
        return max(200, (30 if len(first.texts) else 18) * len(first.rows))
    if panel.horizontal:
        each = 22 if isinstance(first, Box) else max(20, 9 * len(panel.marks) + 6)
        return max(130, each * len(panel.categories))
    return min(max(width * 0.5, 180), 420 if panel.has_labels else 280)


def _frame(panel: Panel, width: float, theme: Theme) -> _Frame:
    first = panel.marks[0] if panel.marks else None
    if panel.blank:
        return _Frame(panel, {"visible": False}, {"visible": False}, 8, 8, 26, 8, panel.title)
    characters = (width - 60) / _CHARACTER
    right = 12.0
    if isinstance(first, Heatmap):
        x = _named(list(first.columns), characters - 25)
        y, right = _rows(list(first.rows), characters * 0.3), 75
    elif panel.horizontal:
        x, y = (
            _numeric(panel, "y", 4),
            _rows(panel.categories, min(characters * 0.55, 40)),
        )
        notes = [mark.note for mark in panel.marks if isinstance(mark, Box)]
        right += _CHARACTER * max(map(len, [*notes, panel.notes_title]))
    elif panel.categories:
        x, y = _named(panel.categories, characters), _numeric(panel, "y", 6)
    else:
        x, y = _numeric(panel, "x", int(min(width / 55, 9))), _numeric(panel, "y", 6)
    labels = (panel.y.label, panel.x.label) if panel.horizontal else (panel.x.label, panel.y.label)
    across_texts, down_texts = x["ticktext"], y["ticktext"]
    x, y = (
        {"gridcolor": theme.grid, "linecolor": theme.muted, "zeroline": False}
        | {"title": {"text": escape(label), "standoff": 6, "font": {"size": 12}}}
        | axis
        | {"ticktext": [escape(text) for text in axis["ticktext"]]}
        for axis, label in zip((x, y), labels, strict=True)
    )
    deep = max((text.count("\n") + 1 for text in across_texts), default=0) * _LINE
    if x.get("tickangle"):
        deep = round(_longest(across_texts) * 0.7) + 10
    left = _longest(down_texts) + 10 + 22 * bool(labels[1])
    title = geometry.wrap(panel.title, int((width - 20) / 7.2), 2)
    note = geometry.wrap(panel.note, int((width - 10) / 5.6), 3)
    return _Frame(
        panel,
        {"showline": True} | x,
        y,
        left=left,
        right=right,
        top=6 + _title_height(title) + _LINE * (geometry.headroom(panel) + len(note.splitlines())),
        title=title,
        note=note,
        bottom=deep + 8 + 22 * bool(labels[0]),
    )


def _title_height(title: str) -> int:
    return 4 * bool(title) + 18 * len(title.splitlines())


def _longest(texts: list[str]) -> float:
    return _CHARACTER * max((len(line) for text in texts for line in text.split("\n")), default=0)


def _numeric(panel: Panel, which: Literal["x", "y"], most: int) -> Spec:
    axis = panel.x if which == "x" else panel.y
    low, high = geometry.span(panel, which)
    places, texts = geometry.ticks(axis, low, high, most)
    return {
        "type": "log" if axis.log else "linear",
        "range": [math.log10(low), math.log10(high)] if axis.log else [low, high],
        "tickvals": places,
        "ticktext": texts,
        "tickangle": 0,
    }


def _named(names: list[str], characters: float) -> Spec:
    texts, slanted = geometry.category_texts(names, characters)
    return _rows(names, 0) | {
        "ticktext": texts,
        "tickangle": -40 if slanted else 0,
        "range": [-0.5, len(names) - 0.5],
    }


def _rows(names: list[str], characters: float) -> Spec:
    return {
        "type": "linear",
        "tickvals": list(range(len(names))),
        "ticktext": [geometry.wrap(n, int(characters), 1 if len(names) > 6 else 2) for n in names],
        "ticklabelstandoff": 3,
        "range": [len(names) - 0.5, -0.5],
        "showgrid": False,
        "fixedrange": True,
    }


def _decorations(frame: _Frame, theme: Theme) -> tuple[list[Spec], list[Spec]]:
    """A panel's title, reference lines, brackets and notes, as Plotly (shapes, annotations)."""
    panel = frame.panel
    shapes: list[Spec] = []
    notes: list[Spec] = []

    def write(text: str, strong: bool = False, size: int = 11, **place: object) -> None:
        font = {"size": size, "color": theme.ink if strong else theme.muted}
        shown = f"<b>{escape(text)}</b>" if strong else escape(text)
        corner = {"xref": "x domain", "yref": "y domain", "x": 0, "y": 1, "borderpad": 0}
        if text:
            notes.append(corner | {"text": shown, "font": font, "showarrow": False} | place)

    heading: Spec = {"xanchor": "left", "yanchor": "top", "xshift": -frame.left, "align": "left"}
    write(frame.title, True, 14, yshift=frame.top - 2, **heading)
    write(panel.message, size=13, x=0.5, y=0.5)
    if panel.blank:
        return shapes, notes
    below_title = frame.top - (_title_height(frame.title) or 2)
    write(frame.note, size=12, yshift=below_title, **heading)
    if isinstance(panel.picture, Heatmap):
        for row, column, text, strong, deep in geometry.cells(panel.picture):
            font = {"size": 12, "color": theme.paper if deep else theme.ink}
            write(text, strong, xref="x", yref="y", x=column, y=row, font=font)
            if strong:
                box = {"x0": column - 0.47, "x1": column + 0.47, "y0": row - 0.46, "y1": row + 0.46}
                shapes.append(box | {"type": "rect", "line": {"color": theme.ink, "width": 1.2}})
    for rule in panel.rules:
        log = (panel.x if rule.axis == "x" else panel.y).log
        at = math.log10(rule.value) if log else rule.value
        line = {"type": "line", "line": {"color": theme.muted, "width": 1.2, "dash": "4px,3px"}}
        if (rule.axis == "x") != panel.horizontal:
            ends = {"x0": rule.value, "x1": rule.value, "y0": 0, "y1": 1}
            shapes.append(line | ends | {"xref": "x", "yref": "y domain"})
            write(rule.label, xref="x", x=at, xanchor="center", yanchor="bottom")
        else:
            ends = {"y0": rule.value, "y1": rule.value, "x0": 0, "x1": 1}
            shapes.append(line | ends | {"xref": "x domain", "yref": "y"})
            write(
                rule.label,
                yref="y",
                y=at,
                xanchor="left",
                yanchor="top",
                xshift=2,
                yshift=-1,
                bgcolor=theme.paper,
            )
    for bracket, level in zip(panel.brackets, geometry.bracket_levels(panel), strict=True):
        rise, left, right = _LINE * level + 3, bracket.left, bracket.right
        shapes.append(
            {"type": "path", "xref": "x", "yref": "y domain", "ysizemode": "pixel", "yanchor": 1}
            | {"path": f"M{left},{rise - 4}L{left},{rise}L{right},{rise}L{right},{rise - 4}"}
            | {"line": {"color": theme.muted, "width": 1}}
        )
        middle: Spec = {
            "xref": "x",
            "x": (left + right) / 2,
            "yanchor": "bottom",
            "yshift": rise - 1,
        }
        write(bracket.text, bracket.strong, **middle)
    write(panel.notes_title, x=1, xanchor="left", yanchor="bottom", xshift=6)
    for place, mark in enumerate(panel.marks):
        if isinstance(mark, Box) and panel.horizontal:
            write(mark.note, mark.strong, x=1, yref="y", y=place, xanchor="left", xshift=6)
    return shapes, notes
