"""One look per generator, everywhere: a colour, and a marker, dash and hatch for greyscale.

The hues follow Okabe and Ito's set for colour-blind readers, with three more of similar lightness.
All are mid-tones, so the same colour serves on light and dark pages.
"""

import zlib
from dataclasses import dataclass, replace
from typing import Literal

Marker = Literal[
    "circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x", "star", "pentagon"
]
Dash = Literal["solid", "dash", "dot", "dashdot", "longdash"]
Hatch = Literal["", "/", "\\", "x", ".", "-", "+"]


@dataclass(frozen=True)
class Style:
    """How one series looks. A `hollow` series has open markers and unfilled boxes."""

    colour: str
    marker: Marker = "circle"
    dash: Dash = "solid"
    hatch: Hatch = ""
    hollow: bool = False


BLUE = Style("#1C7CC0")
ORANGE = Style("#E69F00", "square", "dash", "/")
GREEN = Style("#009E73", "triangle-up", "dashdot", "\\")
PINK = Style("#CC79A7", "diamond", "longdash", "x")
RED = Style("#D55E00", "triangle-down", "dot", ".")
SKY = Style("#56B4E9", "cross", "dashdot", "-")
VIOLET = Style("#9467D6", "star", "dash", "+")
GREY = Style("#8A8F98", "x", "dot", "/")
OLIVE = Style("#999933", "pentagon", "longdash", "\\")

SERIES = (BLUE, ORANGE, GREEN, PINK, RED, SKY, VIOLET, OLIVE)
"""For series that are not generators, in the order to use them."""

FOCUS = Style("#C23B67", "square", "solid", "/")
REST = Style(GREY.colour)
"""For two groups of people, such as members and non-members."""

_GENERATORS = {
    "identity": BLUE,
    "cart": ORANGE,
    "ctgan": GREEN,
    "ctgan-fast": PINK,
    "tvae": RED,
    "copula": SKY,
    "dp": VIOLET,
    "disjoint": GREY,
    "independent": OLIVE,
    "synthetic": ORANGE,  # The table that an audit examines.
}
_OTHER_COLOURS = ("#CC6677", "#44AA99", "#AA4499", "#A9743B", "#6A9E3F")
_MARKERS: tuple[Marker, ...] = ("square", "triangle-up", "diamond", "triangle-down", "star")
_DASHES: tuple[Dash, ...] = ("solid", "dash", "dot", "dashdot", "longdash")
_HATCHES: tuple[Hatch, ...] = ("", "/", "\\", "x", ".")
_DEFENCES = {"ppan": 1, "ppan-score": 2, "quantile": 3}


def generator_style(generator: str, defence: str = "none") -> Style:
    """A generator's look. It depends on the names alone, so it is the same in every chart.

    A defended arm keeps its generator's colour and is drawn hollow.
    """
    style = _GENERATORS.get(generator)
    if style is None:
        code = zlib.crc32(generator.encode())
        style = Style(_OTHER_COLOURS[code % 5], _MARKERS[code // 5 % 5], "dash", "x")
    if defence == "none":
        return style
    return replace(variant(style, _DEFENCES.get(defence, 4)), hollow=True)


def variant(style: Style, index: int) -> Style:
    """The same colour with another dash, marker and hatch. Variant 0 is the style itself."""
    if index == 0:
        return style
    dashes = [dash for dash in _DASHES if dash != style.dash]
    markers = [marker for marker in _MARKERS if marker != style.marker]
    hatches = [hatch for hatch in _HATCHES if hatch != style.hatch]
    turn, step = divmod(index - 1, 4)
    return replace(style, dash=dashes[step], marker=markers[(step + turn) % 4], hatch=hatches[step])


@dataclass(frozen=True)
class Theme:
    """The colours of everything that is not a series. Each scale runs from low to high."""

    ink: str
    muted: str
    grid: str
    paper: str
    sequential: tuple[str, ...]
    diverging: tuple[str, ...]
    pixels: tuple[str, ...]


LIGHT = Theme(
    ink="#1F2430",
    muted="#636A77",
    grid="#E6E8EC",
    paper="#FFFFFF",
    sequential=("#F4F8FC", "#7DB4DD", "#0B4F85"),
    diverging=("#0B4F85", "#F7F7F7", "#A84400"),
    pixels=("#F3F4F6", "#111318"),
)
DARK = Theme(
    ink="#E8EAEE",
    muted="#A0A7B4",
    grid="#2C313B",
    paper="#161A22",
    sequential=("#1A212C", "#1C6CA8", "#A8D6F7"),
    diverging=("#7CC4F2", "#1E222B", "#F5B656"),
    pixels=("#1E222B", "#FFFFFF"),
)
