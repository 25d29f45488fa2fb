"""Charts for print, drawn with Matplotlib: vector PDF and SVG, and 300 dpi PNG."""

import io
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from leaklab.plots import fonts, geometry, labelling, paper_marks
from leaklab.plots.chart import Chart, Heatmap
from leaklab.plots.palette import LIGHT
from leaklab.plots.paper_layout import TIER, TITLE, Frame, Layout, lay_out
from leaklab.plots.presets import DEFAULT_PRESET, DPI, FORMATS, Preset, preset_named
from leaklab.utils.arrays import Output, Progress
from leaklab.utils.messages import raise_if_errors, unknown

_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "png": {"pil_kwargs": {"compress_type": zlib.Z_RLE}},
}
_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.fonttype": "path", "savefig.dpi": DPI}
_SAVING |= {"text.hinting": "none", "text.parse_math": False}
_SCREEN_DPI = 110


class PaperFigure(Figure):
    """A figure that shows in a notebook without pyplot, and keeps its fonts when saved later."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with fonts.LOCK, matplotlib.rc_context(_SAVING):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(file := io.BytesIO(), format="png", dpi=2 * _SCREEN_DPI)
        return file.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DPI)}


def render(chart: Chart, form: str, preset: str = DEFAULT_PRESET) -> bytes:
    """The chart as the bytes of a "pdf", "svg" or "png" file of exactly the preset's width."""
    return render_all(chart, [form], preset)[form]


def render_all(chart: Chart, forms: Sequence[str], preset: str) -> dict[str, bytes]:
    """Render the chart in several formats, and return each file's bytes by format. Thread-safe."""
    raise_if_errors(unknown("format", form, FORMATS) for form in forms if form not in FORMATS)
    files = {}
    with _drawn(chart, preset_named(preset)) as figure:
        for form in forms:
            figure.savefig(file := io.BytesIO(), format=form, dpi=DPI, **_FILE_OPTIONS[form])
            files[form] = file.getvalue()
    return files


def render_task(*, chart: Chart, forms: Sequence[str], preset: str, progress: Progress) -> Output:
    """Run `render_all` as a worker's task, returning each file as an array of bytes."""
    files = render_all(chart, forms, preset)
    return {form: np.frombuffer(file, np.uint8) for form, file in files.items()}


def to_figure(chart: Chart, preset: str = DEFAULT_PRESET) -> Figure:
    """The chart as a Matplotlib figure, with one `Axes` for each panel that has values."""
    with _drawn(chart, preset_named(preset)) as figure:
        return figure


@contextmanager
def _drawn(chart: Chart, preset: Preset) -> Iterator[Figure]:
    """Yield the figure, without its blank panels, while its Matplotlib settings are in force."""
    chart = replace(chart, panels=[p for p in chart.panels if not p.blank] or chart.panels[:1])
    with fonts.LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `font_warning` reports these.
        layout = lay_out(chart, preset)
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_settings(chart, layout))
        yield _figure(layout)


def _settings(chart: Chart, layout: Layout) -> dict[Any, Any]:
    font = layout.font
    settings = {
        "font.family": fonts.families(),
        "font.size": font,
        **_SAVING,
        "text.color": LIGHT.ink,
        "svg.hashsalt": chart.name,
        "hatch.linewidth": font * 0.06,
        "axes.labelcolor": LIGHT.ink,
        "axes.edgecolor": LIGHT.muted,
        "axes.linewidth": font * 0.07,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titley": 1,
        "grid.color": LIGHT.grid,
        "grid.linewidth": font * 0.06,
    }
    for tick in ("xtick", "ytick"):
        settings |= {f"{tick}.color": LIGHT.muted, f"{tick}.labelcolor": LIGHT.ink}
        settings |= {f"{tick}.labelsize": layout.small, f"{tick}.major.pad": font * 0.3}
        settings |= {f"{tick}.major.size": font * 0.3, f"{tick}.major.width": font * 0.07}
    return settings


def _figure(layout: Layout) -> Figure:
    page = np.array([layout.width, layout.height])
    figure = PaperFigure((layout.width / 72, layout.height / 72))
    handles: dict[str, Any] = {}
    for frame in layout.frames:
        axes = figure.add_axes((*[frame.x, frame.y] / page, *[frame.width, frame.height] / page))
        _headings(axes, frame)
        if frame.panel.blank:
            axes.set_axis_off()
            continue
        for mark in frame.panel.marks:
            handles.setdefault(mark.name, paper_marks.draw(axes, mark, frame))
        if not frame.panel.diagram:
            _scales(axes, frame)
            _annotations(axes, frame)
            _point_labels(axes, frame)
    if layout.title:
        top = 1 - 0.3 * layout.font / layout.height
        figure.suptitle(layout.title, y=top, size=layout.font * TITLE, weight="bold")
    if keys := {text: handles[name] for name, text in layout.legend.items() if handles.get(name)}:
        figure.legend(
            keys.values(),
            keys,
            loc="lower center",
            ncols=layout.legend_columns,
            frameon=False,
            fontsize=layout.small,
            handlelength=2.4,
            handletextpad=0.5,
            columnspacing=1.2,
            labelspacing=0.35,
            borderaxespad=0,
        )
    return figure


def _headings(axes: Axes, frame: Frame) -> None:
    """Draw the panel's title, the note under it, and any message in its middle."""
    start, top = -frame.title_shift / frame.width, frame.above - 0.1 * frame.font
    look: dict[str, Any] = {"size": frame.font, "weight": "bold", "va": "top"}
    axes.set_title(frame.title, loc="left", x=start, pad=top, **look)
    if frame.note:
        level = 1 + (top - fonts.text_height(frame.title, frame.font)) / frame.height
        look = {"size": frame.small, "color": LIGHT.muted, "va": "top"}
        axes.text(start, level, frame.note, transform=axes.transAxes, **look)
    if frame.panel.message:
        message = fonts.fitted(frame.panel.message, frame.width * 0.9, frame.font, 3)
        look = {"color": LIGHT.muted, "ha": "center", "va": "center"}
        axes.text(0.5, 0.5, message, transform=axes.transAxes, **look)


def _scales(axes: Axes, frame: Frame) -> None:
    """Set the axes' ranges, ticks and labels."""
    panel, font, count = frame.panel, frame.font, len(frame.panel.categories)

    def numeric(side: str, which: geometry.Which) -> None:
        if getattr(panel, which).log:
            axes.set(**{f"{side}scale": "log"})
            axes.minorticks_off()
        axes.set(**{f"{side}lim": geometry.span(panel, which)})
        getattr(axes, f"{side}axis").grid(True)

    if panel.picture:
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        if isinstance(panel.picture, Heatmap):
            axes.invert_yaxis()
    elif panel.horizontal:
        numeric("x", "y")
        axes.set_ylim(count - 0.4, -0.6)
        axes.tick_params("y", length=0)
    else:
        numeric("y", "y")
        if count:
            axes.set_xlim(-0.55, count - 0.45)
            axes.tick_params("x", length=0, pad=font * 0.5)
        else:
            numeric("x", "x")
    slant: dict[str, Any] = {"rotation": frame.x_rotation, "ha": "right", "rotation_mode": "anchor"}
    slant["va"] = "center" if frame.x_rotation == 90 else "top"
    axes.set_xticks(*frame.x_ticks, **slant if frame.x_rotation else {})
    axes.set_yticks(*frame.y_ticks, linespacing=1)
    # With fixed label positions, Matplotlib need not measure every tick each time it draws.
    axes.set_xlabel(frame.x_label, va="bottom")
    axes.xaxis.set_label_coords(0.5, (0.6 * font - frame.below) / frame.height)
    axes.set_ylabel(frame.y_label)
    axes.yaxis.set_label_coords(-(frame.widest(frame.y_ticks[1]) + 0.9 * font) / frame.width, 0.5)


def _annotations(axes: Axes, frame: Frame) -> None:
    """Draw the reference lines, the significance brackets and the boxes' notes."""
    panel, small = frame.panel, frame.small
    line: dict[str, Any] = {"color": LIGHT.muted, "linewidth": frame.font * 0.08}

    def write(text: str, x: float, y: float, strong: bool = False, **look: Any) -> None:
        """Write text at (x, y), in points from the axes' lower left corner."""
        look |= {"color": LIGHT.ink, "weight": "bold"} if strong else {"color": LIGHT.muted}
        if text:
            at = (x / frame.width, y / frame.height)
            axes.text(*at, text, size=small, transform=axes.transAxes, **look)

    def write_above(text: str, x: float, rise: float, strong: bool = False) -> None:
        half = fonts.text_width(text, small, strong) / 2
        write(text, min(max(x, half), frame.width - half), frame.height + rise, strong, ha="center")

    def category(place: float, length: float, margin: float) -> float:
        return length * (place + margin) / (len(panel.categories) - 1 + 2 * margin)

    for rule, x, tier in frame.upright_rules:
        axes.axvline(rule.value, dashes=(5, 3), **line)
        write_above(rule.label, x, (0.4 + TIER * tier) * small)
    crossings, level_rules = sorted(x for _, x, _ in frame.upright_rules), 0
    for rule, share in geometry.rules_in_range(panel, upright=False):
        axes.axhline(rule.value, dashes=(5, 3), **line)
        level, level_rules = share * frame.height, level_rules + bool(rule.label)
        label = fonts.fitted(rule.label, frame.width - small, small, 1)
        # Labels take turns at the left and the right, in the first gap between vertical lines.
        width = fonts.text_width(label, small) + 0.8 * small
        gaps = [gap for gap in pairwise([0, *crossings, frame.width]) if gap[1] - gap[0] >= width]
        gaps = gaps or [(0, frame.width)]
        x = gaps[0][0] if level_rules % 2 else gaps[-1][1] - width
        write(label, x + 0.4 * small, level + (-1.05 if level > 1.3 * small else 0.4) * small)
    for bracket, tier in zip(panel.brackets, geometry.bracket_levels(panel), strict=True):
        rise, ends = (TIER * tier + 0.3) * small, [bracket.left, bracket.right]
        raised = offset_copy(axes.get_xaxis_transform(), axes.get_figure(True), 0, rise, "points")
        ticks: dict[str, Any] = {"marker": 3, "markersize": small * 0.3, "mew": line["linewidth"]}
        axes.plot(ends, [1, 1], transform=raised, clip_on=False, **line, **ticks)
        middle = category(sum(ends) / 2, frame.width, 0.55)
        write_above(bracket.text, middle, rise + 0.3 * small, bracket.strong)
    margin = frame.width + 0.5 * frame.font
    write(panel.notes_title, margin, frame.height + 0.4 * small)
    for place, box in enumerate(panel.boxes):
        if panel.horizontal:
            level = frame.height - category(place, frame.height, 0.6)
            write(box.note, margin, level, box.strong, va="center")
        elif not panel.brackets:
            look = {"ha": "center", "va": "bottom", "rotation": frame.notes_rotation}
            write(
                box.note, category(place, frame.width, 0.55), frame.height + 1, box.strong, **look
            )


def _point_labels(axes: Axes, frame: Frame) -> None:
    small = frame.small
    line = {"arrowstyle": "-", "color": LIGHT.muted, "lw": small * 0.06, "shrinkA": 0, "shrinkB": 2}
    for label in labelling.placed(
        frame.panel,
        (frame.width, frame.height),
        lambda text: (fonts.text_width(text, small), fonts.text_height(text, small)),
    ):
        axes.annotate(
            label.text,
            label.point,
            label.offset,
            textcoords="offset points",
            ha="center",
            va="center",
            size=small,
            zorder=5,
            bbox={"boxstyle": "square,pad=0.05", "fc": "white", "ec": "none", "alpha": 0.7},
            arrowprops=line if label.far else None,
        )
