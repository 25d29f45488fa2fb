"""Arranging a chart's panels and choosing their font, so that the figure fits its page.

Lengths are in font sizes, unless they are said to be in inches.
"""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from leaklab.plots import geometry, labelling
from leaklab.plots.chart import Bars, Box, Chart, Heatmap, Histogram, Images, Panel, Series
from leaklab.plots.presets import Preset
from leaklab.utils.phrases import listed

_OTHER_SCRIPTS = {"Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei"}


@cache
def families() -> list[str]:
    """Matplotlib's own font, then those that are installed for what it lacks."""
    return ["DejaVu Sans", *sorted(_OTHER_SCRIPTS & {entry.name for entry in fontManager.ttflist})]


def text_width(text: str, bold: bool = False) -> float:
    """The longest line's width, in font sizes."""
    return max(sum(_advance(character, bold) for character in line) for line in text.split("\n"))


def fitted(text: str, room: float, lines: int, bold: bool = False) -> str:
    """`text` on the fewest even lines that fit `room` font sizes, or else cut in the middle."""
    text = " ".join(text.split())
    for count in range(1, lines + 1):
        for characters in range(len(text) // count, len(text) + 1):
            parts = textwrap.wrap(text, max(characters, 1), break_long_words=count == lines > 2)
            if len(parts) <= count:
                break
        if text_width(even := "\n".join(parts), bold) <= room:
            return even
    kept = int(len(text) * min(0.9, lines * room / text_width(text, bold))) // 2
    return fitted(f"{text[:kept]}…{text[-kept:]}", room, lines, bold) if kept > 1 else "…"


def lacking(texts: Iterable[str]) -> str:
    """A warning about the characters that would be drawn as boxes, or nothing."""
    characters = dict.fromkeys(character for text in texts for character in text)
    missing = [c for c in characters if not c.isspace() and _family_with(c) is None]
    if not missing:
        return ""
    return (
        f"The figures' font lacks {listed(missing)}, so they are drawn as boxes. Relabel those "
        "texts, or for Chinese, Japanese and Korean install the font Noto Sans CJK."
    )


def _family_with(character: str) -> str | None:
    fonts = ((name, get_font(findfont(FontProperties(family=name)))) for name in families())
    return next((name for name, font in fonts if font.get_char_index(ord(character))), None)


@lru_cache(maxsize=4096)
def _advance(character: str, bold: bool) -> float:
    if (family := _family_with(character)) is None:
        return 1.15  # The box that stands in for it.
    font = get_font(findfont(FontProperties(family=family, weight="bold" if bold else "normal")))
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100


CHARACTER, LINE = 0.55, 1.35  # A character's usual width, and a line's height.
SMALL, TITLE = 0.9, 1.15  # The sizes of tick labels and the legend, and of the figure's title.
CELL = 0.85  # The size of the figures in a heat map's cells.


@dataclass(frozen=True)
class Layout:
    """`font` is in points. `heights` are those of each row's axes, and `height` the figure's."""

    font: float
    columns: int
    width: float
    heights: list[float]
    height: float
    title: str
    legend: dict[str, str]
    legend_columns: int

    @property
    def inches(self) -> float:
        return self.height * self.font / 72

    @property
    def panel_width(self) -> float:
        return self.width / self.columns


def lay_out(chart: Chart, preset: Preset) -> Layout:
    """The first arrangement that fits the page, trying smaller fonts and more columns in turn."""
    panels = chart.panels
    roomy = any(
        p.horizontal or len(p.categories) > 3 or p.picture or labelling.has_labels(p)
        for p in panels
    )
    tried = []
    for step in range(5):
        font = preset.font + (preset.smallest_font - preset.font) * step / 4
        room = max(1, min(len(panels), int(preset.width * 72 / font / (21 if roomy else 14))))
        default = min(chart.columns, room)
        for columns in range(default, room + 1):
            even = math.ceil(len(panels) / math.ceil(len(panels) / columns))
            tried.append(_arranged(chart, preset, font, even))
    tried = [one for one in tried if all(_cells_fit(p, one) for p in panels)] or tried
    give = 1.25 if preset.fixed else 1.1  # Axes can lose this much of their height.
    fitting = (layout for layout in tried if layout.inches <= preset.height * give)
    return next(fitting, min(tried, key=lambda layout: layout.inches))


def _cells_fit(panel: Panel, layout: Layout) -> bool:
    """Whether a heat map has room for the figures in its cells."""
    if not isinstance(grid := panel.picture, Heatmap) or not len(grid.texts):
        return True
    names = max(map(text_width, row_texts(panel, layout.panel_width, layout.columns)))
    room = layout.panel_width - names * SMALL - (7 if geometry.has_key(grid) else 2)
    widest = max(text_width(text) for row in grid.texts for text in row)
    return room / len(grid.columns) >= widest * CELL + 0.3


def _arranged(chart: Chart, preset: Preset, font: float, columns: int) -> Layout:
    panels, width = chart.panels, preset.width * 72 / font
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    heights = [max(_plot_height(panel, width / columns, columns) for panel in row) for row in rows]
    around = sum(max(_frame_height(panel, width / columns) for panel in row) for row in rows)
    title = fitted(chart.title, (width - 3) / TITLE, 3, bold=True)
    if title:
        around += 1.6 * (title.count("\n") + 1) + 0.6
    named = (m for panel in panels for m in panel.marks if isinstance(m, Series | Bars | Histogram))
    legend = {m.name: fitted(m.name, width / SMALL - 6, 1) for m in named if m.name}
    across = 0
    if legend:
        each = (max(map(text_width, legend.values())) + 4.6) * SMALL
        lines = math.ceil(len(legend) / max(1, int(width / each)))
        across = math.ceil(len(legend) / lines)
        around += 1.4 * lines + 1
    return Layout(font, columns, width, heights, sum(heights) + around, title, legend, across)


def _plot_height(panel: Panel, width: float, columns: int) -> float:
    if panel.blank:
        return 5
    if isinstance(panel.picture, Images):
        tall, wide = geometry.mosaic(panel.picture)[0].shape
        return (width - 6) * tall / wide
    if isinstance(panel.picture, Heatmap):
        return max(min(width * 0.5, 22), 1.1 * len(panel.picture.rows))
    if panel.horizontal:
        each = 1.5 if isinstance(panel.marks[0], Box) else 0.6 * len(panel.marks) + 0.3
        if any("\n" in text for text in row_texts(panel, width, columns)):
            each = max(each, 2.3)
        return max(5, len(panel.categories) * each)
    if labelling.has_labels(panel):
        return min(max(width * 0.6, 22), 27)
    return min(max(width * 0.45, 11), 20)


def _frame_height(panel: Panel, width: float) -> float:
    """What the texts above and below the axes take."""
    names = panel.picture.columns if panel.picture else [] if panel.horizontal else panel.categories
    texts, slanted = geometry.category_texts(names, characters_across(panel, width))
    depth = max((text.count("\n") + 1 for text in texts), default=1) * 1.1
    if slanted:
        depth = max(map(len, texts)) * CHARACTER * 0.6 + 1
    return depth + 4.5 + LINE * (geometry.headroom(panel) + bool(panel.note))


def row_texts(panel: Panel, width: float, columns: int) -> list[str]:
    """The names down the side of a picture or a horizontal panel."""
    if panel.picture:
        return [fitted(name, min(width * 0.35, 13), 1) for name in panel.picture.rows]
    sharing = columns if isinstance(panel.marks[0], Box) else 1
    room, lines = min(width * 0.5 * sharing, 24), 1 if len(panel.categories) > 16 else 2
    return [fitted(name, room, lines) for name in panel.categories]


def characters_across(panel: Panel, width: float) -> float:
    """How many characters of tick labels fit along the bottom of a panel."""
    return (width - 4) / (CHARACTER * SMALL) * (0.55 if isinstance(panel.picture, Heatmap) else 0.9)
