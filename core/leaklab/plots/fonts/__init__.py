"""The font of printed figures: how wide a text is in it, and which characters it lacks."""

import textwrap
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from leaklab.plots.chart import Chart, Series
from leaklab.utils.messages import listed

LOCK = threading.RLock()
"""Held while drawing, since Matplotlib's settings and font cache belong to the whole process."""
FAMILY = "LeakLab Sans"
FOLDER = Path(__file__).parent
LINE = 1.2
"""The height of a line, in font sizes."""
_OTHER_SCRIPTS = {"Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei"}


@cache
def families() -> list[str]:
    """The shipped font, then the installed ones that supply the characters which it lacks."""
    for file in FOLDER.glob("*.ttf"):
        fontManager.addfont(file)
    installed = {entry.name for entry in fontManager.ttflist}
    return [FAMILY, "DejaVu Sans", *sorted(_OTHER_SCRIPTS & installed)]


def text_width(text: str, size: float, bold: bool = False) -> float:
    """The width of the longest line, in points."""
    return size * max(sum(_advance(letter, bold) for letter in line) for line in text.split("\n"))


def text_height(text: str, size: float) -> float:
    """The height of all lines, in points. An empty text takes no room."""
    return size * LINE * len(text.splitlines())


def fitted(text: str, room: float, size: float, lines: int, bold: bool = False) -> str:
    """Wrap `text` onto the fewest lines of similar length that fit within `room` points.

    If it needs more than `lines` lines, its middle is replaced by an ellipsis.
    """
    text = " ".join(text.split())
    if text_width(text, size, bold) <= room:
        return text
    for count in range(2, lines + 1):
        for characters in range(len(text) // count, len(text) + 1):
            parts = textwrap.wrap(text, max(characters, 1), break_long_words=False)
            if len(parts) <= count:
                break
        if text_width(even := "\n".join(parts), size, bold) <= room:
            return even
    kept = int((len(text) - 2) * min(0.9, lines * room / text_width(text, size, bold))) // 2
    return fitted(f"{text[:kept]}…{text[-kept:]}", room, size, lines, bold) if kept > 1 else "…"


def font_warning(*charts: Chart) -> str:
    """A warning that lists the characters in these charts that no font can draw, or ""."""
    characters = dict.fromkeys("".join(text for chart in charts for text in _texts(chart)))
    with LOCK:
        missing = [one for one in characters if not one.isspace() and _family_with(one) is None]
    if not missing:
        return ""
    return (
        f"The figures' font lacks {listed(missing)}, so they are drawn as boxes. Relabel those "
        "texts, or for Chinese, Japanese and Korean install the font Noto Sans CJK."
    )


def _texts(chart: Chart) -> Iterator[str]:
    yield from (chart.title, *chart.labels())
    for panel in chart.panels:
        yield from (panel.note, *panel.categories, *panel.x.tick_texts)
        yield from (rule.label for rule in panel.rules)
        yield from (text for m in panel.marks if isinstance(m, Series) for text in m.printed)
        if panel.picture:
            yield from (*panel.picture.rows, *panel.picture.columns)
        if panel.diagram:
            yield from (node.title + node.detail for node in panel.diagram.nodes.values())


@lru_cache(maxsize=4096)
def _family_with(character: str) -> str | None:
    fonts = ((name, get_font(findfont(FontProperties(family=name)))) for name in families())
    return next((name for name, font in fonts if font.get_char_index(ord(character))), None)


@lru_cache(maxsize=4096)
def _advance(character: str, bold: bool) -> float:
    if (family := _family_with(character)) is None:
        return 1.15  # The width of the box that is drawn for a missing character.
    font = get_font(findfont(FontProperties(family=family, weight="bold" if bold else "normal")))
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
