"""Printing. Users' text reaches the terminal as text, never as markup or control sequences."""

import codecs
import io
import sys
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    import pandas as pd

_IN_ASCII = {"−": "-", "–": "-", "≥": ">=", "≤": "<=", "≈": "~", "×": "x", "ε": "epsilon"}
_IN_ASCII |= {"∞": "inf", "↑": "(higher is better)", "↓": "(lower is better)", "…": "..."}


def tolerate_any_encoding() -> None:
    """Spell out what the output's encoding lacks. A minus sign must not become a "?"."""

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


def printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


def say(text: str, style: str | None = None, *, stderr: bool = True) -> None:
    console(stderr=stderr).print(printable(text), style=style, soft_wrap=True)


def print_table(cells: "pd.DataFrame", left: tuple[str, ...] = ("Measure", "Arm", "Note")) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in cells.columns:
        table.add_column(
            printable(name), justify="left" if name in left else "right", overflow="fold"
        )
    for row in cells.to_numpy():
        table.add_row(*(printable(str(cell)) for cell in row))
    screen = console()
    if not screen.is_terminal:
        screen.width = 200
    screen.print(table)
