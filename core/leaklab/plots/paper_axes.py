"""A panel's frame on Matplotlib axes: scales, ticks, titles, rules, brackets and labels."""

from collections.abc import Sequence
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.transforms import ScaledTranslation

from leaklab.plots import geometry, labelling, paper_layout
from leaklab.plots.chart import Box, Images, Panel
from leaklab.plots.palette import LIGHT
from leaklab.plots.paper_layout import LINE, SMALL, Layout, characters_across, row_texts

_NOTE = 0.8  # The size of notes and of points' labels, in font sizes.


def frame(axes: Axes, panel: Panel, layout: Layout, row: Sequence[Panel]) -> None:
    """Everything but the marks. The titles of a `row` of panels stand level."""
    font, headroom = layout.font, max(map(geometry.headroom, row))
    pad = font * (0.6 + LINE * (headroom + any(one.note for one in row)))
    axes.set_title(panel.title, loc="left", y=1, pad=pad, size=font, weight="bold", gid="title")
    if panel.message:
        middle: dict[str, Any] = {"ha": "center", "va": "center", "transform": axes.transAxes}
        message = paper_layout.fitted(panel.message, layout.panel_width * 0.55, 3)
        axes.text(0.5, 0.5, message, color=LIGHT.muted, **middle)
    if panel.blank:
        axes.set_axis_off()
        return
    if panel.note:
        rise = (0, font * (0.7 + LINE * headroom))
        note: dict[str, Any] = {"color": LIGHT.muted, "size": font * SMALL, "in_layout": False}
        axes.annotate(
            panel.note, (0, 1), rise, "axes fraction", "offset points", gid="note", **note
        )
    _scales(axes, panel, layout)
    _decorate(axes, panel, font)


def fit_texts(axes: Axes, panel: Panel, layout: Layout) -> bool:
    """Wrap the texts that are longer than the laid-out axes allow, and say whether any was."""
    figure, box, place = axes.get_figure(root=True), axes.get_position(), axes.get_subplotspec()
    assert figure and place
    tall = figure.get_figheight() * 72 / layout.font
    left, right = box.x0 * layout.width, box.x1 * layout.width
    start = place.colspan.start * layout.panel_width
    end = max(start + layout.panel_width - 0.5, right)
    middle = (left + right) / 2
    across = max(right - left, 2 * min(middle - start - 0.5, end - middle))
    texts = [(axes.xaxis.label, across), (axes.yaxis.label, box.height * tall + 1)]
    wrapped = False
    for text, room in texts:
        whole = text.get_text()
        text.set_text(paper_layout.fitted(whole, room - 1, 3))
        wrapped |= text.get_text() != whole
    # A title may start above the row labels, if it would otherwise need a second line.
    indent = min(
        0, max(end - left - 0.5 - paper_layout.text_width(panel.title, True), start + 1 - left)
    )
    title = paper_layout.fitted(panel.title, end - left - indent - 0.5, 3, bold=True)
    for heading in axes.findobj(lambda artist: artist.get_gid() == "title"):
        heading.set(text=title, x=indent / (right - left))
    for note in (text for text in axes.texts if text.get_gid() == "note"):
        note.set_text(paper_layout.fitted(panel.note, (end - left) / SMALL, 1))
    _shrink_rows(axes, panel, box.height * tall)
    return wrapped or title != panel.title


def label_points(axes: Axes, panel: Panel, font: float) -> None:
    size = font * _NOTE
    width, height = (side * 72 / axes.figure.dpi for side in (axes.bbox.width, axes.bbox.height))
    line = {"arrowstyle": "-", "color": LIGHT.muted, "lw": font * 0.05, "shrinkA": 0, "shrinkB": 2}
    for label in labelling.placed(
        panel, (width, height), lambda text: (paper_layout.text_width(text) * size, size * 1.15)
    ):
        axes.annotate(
            label.text,
            label.point,
            label.offset,
            textcoords="offset points",
            ha="center",
            va="center",
            size=size,
            zorder=5,
            in_layout=False,
            bbox={"boxstyle": "square,pad=0.05", "fc": "white", "ec": "none", "alpha": 0.7},
            arrowprops=line if label.far else None,
        )


def _scales(axes: Axes, panel: Panel, layout: Layout) -> None:
    characters = characters_across(panel, layout.panel_width)
    across, along = (axes.yaxis, axes.xaxis) if panel.horizontal else (axes.xaxis, axes.yaxis)
    across.set_label_text(panel.x.label)
    along.set_label_text(panel.y.label)
    count = len(panel.categories)
    if picture := panel.picture:
        axes.spines[:].set_visible(False)
        down: Any = range(len(picture.rows))
        right: Any = range(len(picture.columns))
        if isinstance(picture, Images):
            _, down, right = geometry.mosaic(picture)
        else:
            axes.invert_yaxis()
        _rows(axes, panel, layout, down)
        _names(axes, picture.columns, right, characters)
    elif panel.horizontal:
        _numeric(along, panel, "y", int(min(max(layout.panel_width / 6.5, 3), 7)))
        _rows(axes, panel, layout, range(count))
        axes.set_ylim(count - 0.4, -0.6)
    else:
        _numeric(along, panel, "y", 6)
        if count:
            axes.set_xlim(-0.55, count - 0.45)
            _names(axes, panel.categories, range(count), characters)
        else:
            _numeric(across, panel, "x", int(min(characters / 6, 8)))


def _numeric(target: PlotAxis, panel: Panel, which: Literal["x", "y"], most: int) -> None:
    axis = panel.x if which == "x" else panel.y
    low, high = geometry.span(panel, which)
    name = "x" if target is target.axes.xaxis else "y"
    target.axes.set(**{f"{name}lim": (low, high)})
    target.axes.set(**{f"{name}scale": "log" if axis.log else "linear"})
    target.set_ticks(*geometry.ticks(axis, low, high, most))
    target.set_ticks([], minor=True)
    target.grid(True)


def _rows(axes: Axes, panel: Panel, layout: Layout, places: Any) -> None:
    texts = row_texts(panel, layout.panel_width, layout.columns)
    axes.set_yticks(places[: len(texts)], texts, linespacing=1)
    axes.tick_params("y", length=0)


def _shrink_rows(axes: Axes, panel: Panel, height: float) -> None:
    """Where rows are closer than their names are tall, the names shrink to fit."""
    names = axes.get_yticklabels() if panel.picture or panel.horizontal else []
    lines = max((name.get_text().count("\n") + 1 for name in names), default=0)
    if lines and (share := height / len(names) / lines) < 1:
        for text in (*names, *axes.texts):
            text.set_fontsize(float(text.get_fontsize()) * share)


def _names(axes: Axes, names: Sequence[str], places: Any, characters: float) -> None:
    texts, slanted = geometry.category_texts(names, characters)
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(places[: len(names)], texts, **slant)  # type: ignore[arg-type]
    axes.tick_params("x", length=0, pad=4)


def _decorate(axes: Axes, panel: Panel, font: float) -> None:
    """Rules, brackets and notes."""
    em = font / 72
    on_x, on_y = axes.get_xaxis_transform(), axes.get_yaxis_transform()
    line: dict[str, Any] = {"color": LIGHT.muted, "linewidth": font * 0.08}

    def write(text: str, at: Any, on: Any, shift: Any, strong: bool = False, **align: Any) -> None:
        align |= {"color": LIGHT.ink if strong else LIGHT.muted, "size": font * _NOTE}
        align |= {"weight": "bold" if strong else "normal", "annotation_clip": False}
        if text:
            axes.annotate(
                text, at, (shift[0] * font, shift[1] * font), on, "offset points", **align
            )

    for rule in panel.rules:
        if (rule.axis == "x") != panel.horizontal:
            axes.axvline(rule.value, dashes=(5, 3), **line)
            write(rule.label, (rule.value, 1), on_x, (0, 0.35), ha="center")
        else:
            axes.axhline(rule.value, dashes=(5, 3), **line)
            write(rule.label, (0, rule.value), on_y, (0.3, -0.25), va="top")
    for bracket, level in zip(panel.brackets, geometry.bracket_levels(panel), strict=True):
        rise, ends = LINE * level + 0.3, [bracket.left, bracket.right]
        raised = on_x + ScaledTranslation(0, rise * em, axes.figure.dpi_scale_trans)
        ticks: dict[str, Any] = {"marker": 3, "markersize": font * 0.28, "mew": font * 0.08}
        axes.plot(ends, [1, 1], transform=raised, clip_on=False, **line, **ticks)
        write(bracket.text, (sum(ends) / 2, 1), on_x, (0, rise + 0.28), bracket.strong, ha="center")
    write(panel.notes_title, (1, 1), axes.transAxes, (0.5, 0.35))
    for place, mark in enumerate(panel.marks):
        if isinstance(mark, Box) and panel.horizontal:
            write(mark.note, (1, place), on_y, (0.5, 0), mark.strong, va="center")
