"""Printing text, tables and results. Users' text is never taken as markup or control sequences."""

import codecs
import io
import json
import shlex
import sys
from typing import TYPE_CHECKING, Literal

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from leaklab.utils.messages import printable

if TYPE_CHECKING:
    import pandas as pd

    from leaklab.execution.results import Result
    from leaklab.report.answer import Answer

_STYLES = {"leak": "bold red", "caution": "bold yellow", "clear": "bold green", "": "bold"}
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


def print_result(result: "Result") -> None:
    """Print a result's conclusion, main table, brief sections and notes."""
    from leaklab.report.outline import outline
    from leaklab.report.sentences import STAR
    from leaklab.report.tables import ResultsTable
    from leaklab.study.small_cells import pool_small_cells

    result = pool_small_cells(result)
    shown = outline(result, brief=True)
    _print_answer(shown.answers[0])
    if isinstance(table := shown.table, ResultsTable):
        print_table(table.frame(intervals=False))
        print_paragraph(STAR + " A dagger marks the best." * table.marks_best, "dim")
    else:
        print_table(table.frame())
    for section in (one for one in shown.sections if one.sentences or one.tables):
        print_paragraph(f"\n{section.title}", "bold")
        for sentence in section.sentences:
            print_paragraph(f"- {sentence}")
        for detail in section.tables:
            print_table(detail.cells)
            print_paragraph(detail.caption, "dim")
    for place, note in enumerate(result.manifest.notes):
        print_paragraph(f"Note: {note}" if place else f"\nNote: {note}", "dim")
    if shown.answers[0].tone == "leak":
        print_paragraph(f"\nNext step, to get a table that passes: {_search_command(result)}")
    if not sys.stdout.isatty():  # If the output is redirected, show the warnings on stderr.
        _print_warnings(result)


def print_verdict_json(result: "Result") -> None:
    from leaklab.study.small_cells import pool_small_cells

    result = pool_small_cells(result)
    typer.echo(json.dumps(result.manifest.model_dump(mode="json")["verdict"], indent=2))
    _print_warnings(result)


def _search_command(result: "Result") -> str:
    """The `leaklab synthesize` command to suggest after this result.

    It keeps the columns' roles, so that no dropped column is released and no person's rows are
    split up.
    """
    data, settings = result.manifest.data, result.manifest.settings
    table = "YOUR_FILE" if data.get("origin", "own") == "own" else data["name"]
    roles = {name: data.get(name) for name in ("label", "sensitive")}
    roles |= {name: ",".join(settings.get(name, ())) for name in ("positive", "protected", "drop")}
    roles |= {"person": settings.get("person"), "label-kind": settings.get("label_kind")}
    flags = [word for name, value in roles.items() if value for word in (f"--{name}", value)]
    flags += ["--merge-rare"] * bool(settings.get("merge_rare"))
    return shlex.join(["leaklab", "synthesize", table, *flags, "--out", "safe"])


def _print_answer(top: "Answer") -> None:
    if top.verdict:
        print_paragraph(f"{top.verdict.upper()}: {top.text}", _STYLES[top.tone])
        print_paragraph(f"\nWhat to do: {top.advice}")
    else:
        print_paragraph(f"{top.name}\n", "bold")
        print_paragraph(top.lead or top.text, None if top.tiles else _STYLES[top.tone])
        for tile in top.tiles:
            print_paragraph(f"  {tile.text}", _STYLES[tile.tone])
        if top.advice:
            print_paragraph(f"\n{top.advice}")
    for warning in top.caveats:
        print_paragraph(f"Warning: {warning}", "yellow")
    if top.evidence:
        print_paragraph("\nEvidence", "bold")
    for sentence in top.evidence:
        print_paragraph(f"- {sentence}")


def _print_warnings(result: "Result") -> None:
    for warning in result.manifest.warnings:
        say(f"Warning: {warning}", "yellow")
