"""The fonts of printed figures: how wide a text is in them, and which characters they lack."""

import textwrap
from collections.abc import Iterable
from functools import cache, lru_cache

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from leaklab.base.phrases import listed

_OTHER_SCRIPTS = {"Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei"}


@cache
def families() -> list[str]:
    """Matplotlib's own font, then those that are installed for what it lacks."""
    return ["DejaVu Sans", *sorted(_OTHER_SCRIPTS & {entry.name for entry in fontManager.ttflist})]


def width(text: str, bold: bool = False) -> float:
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
        if width(even := "\n".join(parts), bold) <= room:
            return even
    kept = int(len(text) * min(0.9, lines * room / width(text, bold))) // 2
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
