"""Chart styles. A generator has the same colour, marker, dash and hatch in every chart.

The hues are Okabe and Ito's set for colour-blind readers, plus others of similar lightness. All are
mid-tones, so the same colour serves on light and dark pages. The marker, dash and hatch tell series
apart in greyscale.
"""

import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar, get_args

T = TypeVar("T")
Marker = Literal[
    "circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x", "star", "pentagon"
]
Dash = Literal["solid", "dash", "dot", "dashdot", "longdash"]
Hatch = Literal["", "/", "\\", "x", "|", "-", "+"]


@dataclass(frozen=True)
class Style:
    """How one series looks. A `hollow` series has open markers and unfilled boxes.

    Only bars and histograms are hatched: on a box, hatching would be mistaken for its points.
    """

    colour: str
    marker: Marker = "circle"
    dash: Dash = "solid"
    hatch: Hatch = ""
    hollow: bool = False


BLUE = Style("#1C7CC0")
ORANGE = Style("#E69F00", "square", "dash", "/")
GREEN = Style("#009E73", "triangle-up", "dashdot", "\\")
PINK = Style("#CC79A7", "diamond", "longdash", "x")
RED = Style("#D55E00", "triangle-down", "dot", "|")
SKY = Style("#56B4E9", "cross", "dashdot", "-")
VIOLET = Style("#AE94F2", "star", "dash", "+")
GREY = Style("#8A8F98", "x", "dot", "/")
OLIVE = Style("#999933", "pentagon", "longdash", "\\")

SERIES = (BLUE, ORANGE, GREEN, PINK, RED, SKY, VIOLET, OLIVE)
"""The styles for series that are not generators, in the order to use them."""

FOCUS = Style("#C23B67", "square", "solid", "/")
REST = Style(GREY.colour)
"""`FOCUS` and `REST` are the styles for two groups of people, such as members and non-members."""

RING = Style("#6B7280", hollow=True)
"""The style of the rings that highlight chosen points."""

NAMED = {
    "blue": BLUE,
    "orange": ORANGE,
    "green": GREEN,
    "pink": PINK,
    "red": RED,
    "sky": SKY,
    "violet": VIOLET,
    "grey": GREY,
    "olive": OLIVE,
    "teal": Style("#14C4C4", "diamond", "solid", "+"),
    "wine": Style("#962F4B", "pentagon", "dash", "-"),
    "indigo": Style("#5548D9", "triangle-up", "dot", "x"),
    "brown": Style("#8F6238", "triangle-down", "longdash", "/"),
    "purple": Style("#BB34BE", "square", "dashdot", "\\"),
    "lime": Style("#62C435", "cross", "dash", "|"),
}
"""The styles that a generator can choose by name, through its `colour` field."""
_PLUG_IN_COLOURS = ("#D6338F", "#E0554B", "#4F86A8", "#3D8F6B", "#C98A6B")
_MARKERS: tuple[Marker, ...] = get_args(Marker)
_DASHES: tuple[Dash, ...] = get_args(Dash)
_HATCHES: tuple[Hatch, ...] = get_args(Hatch)[1:]
_LIGHTEST, _DARKEST = 0.35, -0.4  # Shares of white and of black in a shade.


def named_style(colour: str, name: str) -> Style:
    """The style in `NAMED` for `colour`, or else one that is picked by a hash of `name`."""
    own = _PLUG_IN_COLOURS[zlib.crc32(name.encode()) % len(_PLUG_IN_COLOURS)]
    return NAMED.get(colour, Style(own, "star", "solid", "x"))


def generator_style(generator: str, defence: str | None = None) -> Style:
    """A generator's style. It depends only on the names, so it is the same in every chart.

    With a defence it keeps its colour and is drawn hollow.
    """
    # Imported here, so that a process that only draws starts quickly.
    from leaklab.adversarial.defences import DEFENCES, NO_DEFENCE
    from leaklab.generators import describe_generator

    style = named_style(describe_generator(generator).colour, generator)
    if defence in (None, NO_DEFENCE):
        return style
    place = [*DEFENCES, defence].index(defence)
    return replace(_variant(style, place + 1), hollow=True)


def shades(style: Style, count: int) -> list[Style]:
    """`count` variants of a style, from light to dark, for the values of a swept setting."""
    if count == 1:
        return [style]
    amounts = (_LIGHTEST + (_DARKEST - _LIGHTEST) * k / (count - 1) for k in range(count))
    return [
        replace(_variant(style, k), colour=_shade(style.colour, amount))
        for k, amount in enumerate(amounts)
    ]


def distinct(styles: Iterable[Style]) -> list[Style]:
    """The styles, changed so that no two look alike, in colour or in greyscale."""
    wanted = list(styles)
    shaded = {style: iter(shades(style, count)) for style, count in Counter(wanted).items()}
    given: list[Style] = []
    for style in (next(shaded[one]) for one in wanted):
        variants = (_variant(style, index) for index in range(len(_MARKERS) * len(_DASHES)))
        outlines = {(one.marker, one.dash, one.hollow) for one in given}
        fresh = (one for one in variants if (one.marker, one.dash, one.hollow) not in outlines)
        given.append(next(fresh, style))
    return given


def _variant(style: Style, index: int) -> Style:
    """Another dash, marker and hatch in the same colour. Variant 0 is the style itself."""
    if index == 0:
        return style

    def later(kinds: tuple[T, ...], own: T) -> T:
        return kinds[((kinds.index(own) if own in kinds else -1) + index) % len(kinds)]

    return replace(
        style,
        marker=later(_MARKERS, style.marker),
        dash=later(_DASHES, style.dash),
        hatch=later(_HATCHES, style.hatch),
    )


def _shade(colour: str, amount: float) -> str:
    end = 255 if amount > 0 else 0
    parts = (round(part + (end - part) * abs(amount)) for part in bytes.fromhex(colour[1:]))
    return "#" + bytes(parts).hex().upper()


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
