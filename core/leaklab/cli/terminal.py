"""Printing. Users' text reaches the terminal as text, never as markup or control sequences."""

import codecs
import io
import sys
from typing import TYPE_CHECKING, Literal

from rich import box
from rich.console import Console
from rich.table import Table

from leaklab.utils.phrases import printable

if TYPE_CHECKING:
    import pandas as pd

_IN_ASCII = {"−": "-", "–": "-", "≥": ">=", "≤": "<=", "≈": "~", "×": "x", "ε": "epsilon"}
_IN_ASCII |= {"∞": "inf", "↑": "(higher is better)", "↓": "(lower is better)", "…": "...", "²": "2"}


def tolerate_any_encoding() -> None:
    """Make stdout and stderr spell out characters that they cannot encode, such as "≥" as ">=".

    Otherwise a minus sign could be printed as "?".
    """

    def spell(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        lacking = error.object[error.start : error.end]
        return "".join(_IN_ASCII.get(c) or ascii(c)[1:-1] for c in lacking), error.end

    codecs.register_error("leaklab-spell", spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="leaklab-spell")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str, style: str | None = None, *, stderr: bool = True) -> None:
    console(stderr=stderr).print(printable(text), style=style, soft_wrap=True)


def print_paragraph(text: str, style: str | None = None) -> None:
    """Print text, wrapped in a terminal but on one line in a file or pipe, so grep can find it."""
    screen = console()
    screen.print(printable(text), style=style, soft_wrap=not screen.is_terminal)


def print_table(cells: "pd.DataFrame") -> None:
    from leaklab.report.words import are_figures

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name, column in cells.items():
        side: Literal["left", "right"] = "right" if are_figures(column.astype(str)) else "left"
        table.add_column(printable(name), justify=side, overflow="fold")
    for row in cells.to_numpy():
        table.add_row(*(printable(str(cell)) for cell in row))
    screen = console()
    if not screen.is_terminal:
        screen.width = 200
    screen.print(table)
