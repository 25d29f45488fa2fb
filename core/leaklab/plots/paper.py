"""Charts for print, drawn with Matplotlib: vector PDF and SVG, and 300 dpi PNG."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from leaklab.plots import geometry, paper_axes, paper_layout, paper_marks
from leaklab.plots.chart import Chart, Series
from leaklab.plots.palette import LIGHT
from leaklab.plots.paper_layout import SMALL, TITLE, Layout, lay_out
from leaklab.plots.presets import DEFAULT_PRESET, DPI, FORMATS, Preset, preset_named
from leaklab.utils.errors import raise_if_errors, unknown

# Matplotlib's settings and font cache belong to the whole process.
_LOCK = threading.RLock()
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.fonttype": "path", "savefig.dpi": DPI}
_SAVING |= {"text.hinting": "none", "text.parse_math": False}
_SCREEN_DPI = 110


class PaperFigure(Figure):
    """It shows itself in a notebook without pyplot, and keeps its fonts when it is saved later."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _LOCK, matplotlib.rc_context(_SAVING):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(file := io.BytesIO(), format="png", dpi=2 * _SCREEN_DPI)
        return file.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DPI)}


def render(chart: Chart, form: str, preset: str = DEFAULT_PRESET) -> bytes:
    """The chart as the bytes of a "pdf", "svg" or "png" file of exactly the preset's width."""
    return render_all(chart, [form], preset)[form]


def render_all(chart: Chart, forms: Sequence[str], preset: str) -> dict[str, bytes]:
    """The chart in several formats, laid out once. Safe to call from several threads."""
    raise_if_errors(unknown("format", form, FORMATS) for form in forms if form not in FORMATS)
    files = {}
    with _drawn(chart, preset_named(preset)) as figure:
        figure.set_layout_engine(None)
        for form in forms:
            file = io.BytesIO()
            figure.savefig(file, format=form, dpi=DPI, metadata=_UNDATED.get(form))
            files[form] = file.getvalue()
    return files


def to_figure(chart: Chart, preset: str = DEFAULT_PRESET) -> Figure:
    """The chart as a Matplotlib figure, which lays itself out again when it is edited."""
    with _drawn(chart, preset_named(preset)) as figure:
        return figure


def font_warning(*charts: Chart) -> str:
    """Which characters of these charts would be drawn as boxes, or nothing."""
    with _LOCK:
        return paper_layout.lacking(text for chart in charts for text in _texts(chart))


def _texts(chart: Chart) -> Iterator[str]:
    yield from (chart.title, *chart.labels())
    for panel in chart.panels:
        yield from (panel.note, *panel.categories, *panel.x.tick_texts)
        yield from (rule.label for rule in panel.rules)
        yield from (text for m in panel.marks if isinstance(m, Series) for text in m.printed)
        if panel.picture:
            yield from (*panel.picture.rows, *panel.picture.columns)


@contextmanager
def _drawn(chart: Chart, preset: Preset) -> Iterator[Figure]:
    """The figure, without its blank panels, while its settings are in force."""
    chart = replace(chart, panels=[p for p in chart.panels if not p.blank] or chart.panels[:1])
    with _LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `font_warning` says it once.
        layout = lay_out(chart, preset)
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_settings(chart, layout.font))
        yield _figure(chart, preset, layout)


def _settings(chart: Chart, font: float) -> dict[Any, Any]:
    settings = {
        "font.family": paper_layout.families(),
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
        "grid.color": LIGHT.grid,
        "grid.linewidth": font * 0.06,
    }
    for tick in ("xtick", "ytick"):
        settings |= {f"{tick}.color": LIGHT.muted, f"{tick}.labelcolor": LIGHT.ink}
        settings |= {f"{tick}.labelsize": font * SMALL, f"{tick}.major.pad": font * 0.3}
        settings |= {f"{tick}.major.size": font * 0.3, f"{tick}.major.width": font * 0.07}
    return settings


def _figure(chart: Chart, preset: Preset, layout: Layout) -> Figure:
    panels, font, pad = chart.panels, layout.font, layout.font / 72 * 0.4
    height = preset.height if preset.fixed else min(layout.inches, preset.height)
    engine = ConstrainedLayoutEngine(w_pad=pad, h_pad=pad, wspace=0.04, hspace=0.03)
    figure = PaperFigure((preset.width, height), layout=engine)
    cells = figure.add_gridspec(len(layout.heights), layout.columns, height_ratios=layout.heights)
    every = [figure.add_subplot(cells[index]) for index in range(len(panels))]
    handles: dict[str, Any] = {}
    for index, (axes, panel) in enumerate(zip(every, panels, strict=True)):
        for mark in [] if panel.blank else panel.marks:
            handles.setdefault(mark.name, paper_marks.draw(axes, mark, panel, font))
        start = index - index % layout.columns
        paper_axes.frame(axes, panel, layout, row=panels[start : start + layout.columns])
        if geometry.repeats_categories(panels, index, layout.columns):
            axes.tick_params(labelleft=False)
    if layout.title:
        figure.suptitle(layout.title, size=font * TITLE, weight="bold")
    if keys := {text: handles[name] for name, text in layout.legend.items() if handles.get(name)}:
        figure.legend(
            keys.values(),
            keys,
            loc="outside lower center",
            ncols=layout.legend_columns,
            frameon=False,
            fontsize=font * SMALL,
            handlelength=2.6,
            columnspacing=1.2,
        )
    engine.execute(figure)
    wrapped = [
        paper_axes.fit_texts(axes, panel, layout) for axes, panel in zip(every, panels, strict=True)
    ]
    if any(wrapped):
        engine.execute(figure)
    for axes, panel in zip(every, panels, strict=True):
        paper_axes.label_points(axes, panel, font)
    return figure
