"""Charts for print, drawn with Matplotlib: vector PDF and SVG, and 300 dpi PNG."""

import io
import math
import threading
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.transforms import ScaledTranslation

from leaklab.base.errors import refuse, unknown
from leaklab.figures.drawing import geometry, paper_marks
from leaklab.figures.drawing.chart import Box, Chart, Heatmap, Images, Panel
from leaklab.figures.drawing.palette import LIGHT
from leaklab.figures.drawing.presets import DEFAULT_PRESET, DPI, FORMATS, PRESETS, Preset

# Matplotlib's settings and font cache belong to the whole process.
_LOCK = threading.Lock()
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_OTHER_SCRIPTS = {"Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei"}
_CHARACTER, _LINE = 0.55, 1.35  # A character's width and a line's height, in font sizes.


def render(chart: Chart, form: str, preset: str = DEFAULT_PRESET) -> bytes:
    """The chart as the bytes of a "pdf", "svg" or "png" file of exactly the preset's width."""
    return render_all(chart, [form], preset)[form]


def render_all(chart: Chart, forms: Sequence[str], preset: str) -> dict[str, bytes]:
    """The chart in several formats, laid out once. Safe to call from several threads."""
    problems = [unknown("format", form, FORMATS) for form in forms if form not in FORMATS]
    refuse(problems + [unknown("preset", preset, PRESETS)] * (preset not in PRESETS))
    files = {}
    with _LOCK, matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_settings(chart, PRESETS[preset].font))
        figure = _figure(chart, PRESETS[preset])
        figure.draw_without_rendering()
        figure.set_layout_engine(None)
        for form in forms:
            file = io.BytesIO()
            figure.savefig(file, format=form, dpi=DPI, metadata=_UNDATED.get(form))
            files[form] = file.getvalue()
    return files


def _settings(chart: Chart, font: float) -> dict[Any, Any]:
    installed = sorted(_OTHER_SCRIPTS & {entry.name for entry in fontManager.ttflist})
    settings = {
        "font.family": ["DejaVu Sans", *installed],
        "font.size": font,
        "text.parse_math": False,
        "text.hinting": "none",
        "text.color": LIGHT.ink,
        "pdf.fonttype": 42,
        "svg.fonttype": "path",
        "svg.hashsalt": chart.name,
        "hatch.linewidth": font * 0.06,
        "axes.labelcolor": LIGHT.ink,
        "axes.edgecolor": LIGHT.muted,
        "axes.linewidth": font * 0.07,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": LIGHT.grid,
        "grid.linewidth": font * 0.06,
    }
    for tick in ("xtick", "ytick"):
        settings |= {f"{tick}.color": LIGHT.muted, f"{tick}.labelcolor": LIGHT.ink}
        settings |= {f"{tick}.labelsize": font * 0.9, f"{tick}.major.pad": font * 0.3}
        settings |= {f"{tick}.major.size": font * 0.3, f"{tick}.major.width": font * 0.07}
    return settings


def _figure(chart: Chart, preset: Preset) -> Figure:
    panels, em = chart.panels, preset.font / 72
    roomy = any(p.horizontal or len(p.categories) > 3 or _picture(p) for p in panels)
    fits = int(preset.width / em / (24 if roomy else 14))
    columns = max(1, min(chart.columns, len(panels), fits))
    if len(panels) == 4 and columns == 3:
        columns = 2
    rows, width = math.ceil(len(panels) / columns), preset.width / columns / em
    headroom = max(geometry.headroom(panel) for panel in panels)

    figure = Figure(layout="constrained")
    figure.get_layout_engine().set(w_pad=em * 0.4, h_pad=em * 0.4, wspace=0.04, hspace=0.04)  # type: ignore[union-attr, call-arg]
    heights = [
        max(_plot_height(panel, width) for panel in panels[start : start + columns])
        for start in range(0, len(panels), columns)
    ]
    cells = figure.add_gridspec(rows, columns, height_ratios=heights)
    legend: dict[str, Any] = {}
    depth = 0.0
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(cells[index])
        for mark in panel.marks:
            if (handle := paper_marks.draw(axes, mark, panel, preset.font)) and mark.name:
                legend.setdefault(geometry.wrap(mark.name, 50, 1), handle)
        depth = max(depth, _axes(axes, panel, width, columns))
        if geometry.repeats_categories(panels, index, columns):
            axes.tick_params(labelleft=False)
        _decorate(axes, panel, em)
        title = geometry.wrap(panel.title, int((width - 3) / 0.65), 2)
        pad = preset.font * (0.6 + _LINE * headroom)
        axes.set_title(title, loc="left", y=1, pad=pad, size=preset.font, weight="bold")

    height = sum(heights) + rows * (depth + 4.5 + _LINE * headroom)
    if chart.title:
        title = geometry.wrap(chart.title, int(preset.width / em / 0.78))
        figure.suptitle(title, size=preset.font * 1.15, weight="bold")
        height += 1.6 * (title.count("\n") + 1) + 0.6
    if legend:
        each = max(map(len, legend)) * _CHARACTER * 0.9 + 4.2
        lines = math.ceil(len(legend) / max(1, int(preset.width / em / each)))
        figure.legend(
            legend.values(),
            legend,
            loc="outside lower center",
            ncols=math.ceil(len(legend) / lines),
            frameon=False,
            fontsize=preset.font * 0.9,
            handlelength=2.6,
            columnspacing=1.2,
        )
        height += 1.4 * lines + 1
    figure.set_size_inches(preset.width, preset.height or height * em)
    return figure


def _picture(panel: Panel) -> Heatmap | Images | None:
    return next((mark for mark in panel.marks if isinstance(mark, Heatmap | Images)), None)


def _plot_height(panel: Panel, width: float) -> float:
    """The height that the axes want, in font sizes like `width`."""
    picture = _picture(panel)
    if isinstance(picture, Images):
        tall, wide = geometry.mosaic(picture)[0].shape
        return (width - 6) * tall / wide
    if isinstance(picture, Heatmap):
        return max(min(width * 0.5, 22), 1.1 * len(picture.rows))
    if panel.horizontal:
        boxes = isinstance(panel.marks[0], Box) if panel.marks else True
        return max(7, len(panel.categories) * (1.6 if boxes else 0.7 * len(panel.marks) + 0.8))
    return min(max(width * 0.45, 11), 20)


def _axes(axes: Axes, panel: Panel, width: float, columns: int) -> float:
    """Set scales, ticks and labels, and return the depth of the tick labels below the axes."""
    if not panel.marks:
        axes.set_axis_off()
        axes.text(0.5, 0.5, panel.empty, ha="center", va="center", color=LIGHT.muted)
        return 0
    characters = (width - 4) / (_CHARACTER * 0.9)
    across, along = (axes.yaxis, axes.xaxis) if panel.horizontal else (axes.xaxis, axes.yaxis)
    across.set_label_text(geometry.wrap(panel.x.label, int(characters), 2))
    along.set_label_text(geometry.wrap(panel.y.label, int(max(characters, 28)), 2))
    if picture := _picture(panel):
        axes.spines[:].set_visible(False)
        down: Any = range(len(picture.rows))
        right: Any = range(len(picture.columns))
        if isinstance(picture, Images):
            _, down, right = geometry.mosaic(picture)
        else:
            axes.invert_yaxis()
            characters *= 0.55
        _rows(axes, picture.rows, down, 18)
        return _names(axes, picture.columns, right, characters)
    _numeric(along, panel, "y", 4 if panel.horizontal else 6)
    count = len(panel.categories)
    if panel.horizontal:
        _rows(axes, panel.categories, range(count), min(int(characters * 0.45 * columns), 44))
        axes.set_ylim(count - 0.4, -0.6)
    elif count:
        axes.set_xlim(-0.55, count - 0.45)
        return _names(axes, panel.categories, range(count), characters)
    else:
        _numeric(across, panel, "x", int(min(characters / 6, 8)))
    return 1


def _numeric(target: PlotAxis, panel: Panel, which: Literal["x", "y"], most: int) -> None:
    axis = panel.x if which == "x" else panel.y
    low, high = geometry.span(panel, which)
    name = "x" if target is target.axes.xaxis else "y"
    target.axes.set(**{f"{name}lim": (low, high)})
    target.axes.set(**{f"{name}scale": "log" if axis.log else "linear"})
    target.set_ticks(*geometry.ticks(axis, low, high, most))
    target.set_ticks([], minor=True)
    target.grid(True)


def _rows(axes: Axes, names: Sequence[str], places: Any, characters: int) -> None:
    texts = [geometry.wrap(name, characters, 1 if len(names) > 6 else 2) for name in names]
    axes.set_yticks(places[: len(names)], texts)
    axes.tick_params("y", length=0)


def _names(axes: Axes, names: Sequence[str], places: Any, characters: float) -> float:
    texts, slanted = geometry.category_texts(names, characters)
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(places[: len(names)], texts, **slant)  # type: ignore[arg-type]
    axes.tick_params("x", length=0, pad=4)
    if slanted:
        return max(map(len, texts)) * _CHARACTER * 0.6 + 1
    return max((text.count("\n") + 1 for text in texts), default=0) * 1.1


def _decorate(axes: Axes, panel: Panel, em: float) -> None:
    """Rules, brackets and notes."""
    if not panel.marks:
        return
    font = em * 72
    on_x, on_y = axes.get_xaxis_transform(), axes.get_yaxis_transform()
    line: dict[str, Any] = {"color": LIGHT.muted, "linewidth": font * 0.08}

    def write(text: str, at: Any, on: Any, shift: Any, strong: bool = False, **align: Any) -> None:
        align |= {"color": LIGHT.ink if strong else LIGHT.muted, "size": font * 0.8}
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
        rise, ends = _LINE * level + 0.3, [bracket.left, bracket.right]
        raised = on_x + ScaledTranslation(0, rise * em, axes.figure.dpi_scale_trans)
        ticks: dict[str, Any] = {"marker": 3, "markersize": font * 0.28, "mew": font * 0.08}
        axes.plot(ends, [1, 1], transform=raised, clip_on=False, **line, **ticks)
        write(bracket.text, (sum(ends) / 2, 1), on_x, (0, rise + 0.28), bracket.strong, ha="center")
    write(panel.notes_title, (1, 1), axes.transAxes, (0.5, 0.35))
    for place, mark in enumerate(panel.marks):
        if isinstance(mark, Box) and panel.horizontal:
            write(mark.note, (1, place), on_y, (0.5, 0), mark.strong, va="center")
