"""Text and tables as LaTeX. All text is escaped, so that no name can run as a command."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache

from leaklab.report.outline import TextTable
from leaklab.report.tables import Cell, ResultsTable
from leaklab.report.words import are_figures

_SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # After a line break, a bracket or a star would be read as its argument.
    "*": "{*}",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "ε": r"$\varepsilon$",
}
_IN_EVERY_FONT = "ßæÆøØœŒłŁı¡¿§°±×µ²³½£€©–—‘’“”…†‡"
_IN_T1_FONTS = "ąęįųĄĘĮŲðÐþÞđĐŋŊ«»„"
_PAGE_ROWS = 36  # About how many table rows fit on a page.
_BREAK = r"\\"
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_MEAN_CI = (
    r"\providecommand{\meanci}[2]{\begin{tabular}[t]{@{}c@{}}#1\\{\scriptsize(#2)}\end{tabular}}"
)


def escape(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", "".join(map(_character, plain)))


def table_latex(table: ResultsTable | TextTable) -> str:
    """A table in booktabs style, split into several if it is long."""
    if isinstance(table, ResultsTable):
        return results_latex(table)
    head, *rows = [list(map(str, row)) for row in [table.cells.columns, *table.cells.to_numpy()]]
    align = "".join("r" if are_figures(column) else "l" for column in zip(*rows, strict=True))
    lines = [_row(map(escape, row)) for row in [head, *rows]]
    return _paged(align, lines, table.caption, table.name)


def results_latex(results: ResultsTable) -> str:
    """The results table as LaTeX, with one row per arm.

    Each interval is set under its mean. A document can change that by defining `\\meanci` first.
    """
    head = ["Generator", *(_head(f"{column.title} {column.arrow}") for column in results.columns)]
    lines, group = [_row(head)], ""
    for row in results.rows:
        line = _row([escape(row.label), *map(_cell, row.cells)])
        if row.group and row.group != group:  # A result's heading stays with its first row.
            heading = rf"\multicolumn{{{len(head)}}}{{l}}{{\emph{{{escape(row.group)}}}}}"
            line, group = f"{_row([heading])}\n{line}", row.group
        lines.append(line)
    caption = results.caption_with_bold
    align = "l" + "c" * len(results.columns)
    return _paged(align, lines, caption, "results", tall=True)


def document(title: str, methods: str, figures: Mapping[str, str]) -> str:
    """A short article to copy from: the methods, `table.tex`, and figures with their captions."""
    lines = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx}"]
    lines += [r"\usepackage[margin=19mm]{geometry}", r"\begin{document}", r"\sloppy"]
    lines += [rf"\section*{{{escape(title)}}}"]
    lines += [f"{escape(paragraph)}\n" for paragraph in methods.split("\n\n")]
    lines += [r"\input{table}"]
    for name, caption in figures.items():
        lines += [r"\begin{figure}[htbp]", r"\centering"]
        lines += [rf"{_SHRINK}{{\includegraphics{{figures/{name}.pdf}}}}"]
        lines += [_caption(caption, f"fig:{name}"), r"\end{figure}"]
    return "\n".join([*lines, r"\end{document}", ""])


def _paged(align: str, rows: list[str], caption: str, name: str, *, tall: bool = False) -> str:
    """A `table` environment for each page of rows. The first row is the heading of every page.

    `tall` rows have an interval under each mean, so half as many fit.
    """
    head, *body = rows
    pages: list[list[str]] = [[]]
    for row in body:
        if sum(one.count("\n") + 1 for one in pages[-1]) >= _PAGE_ROWS // (2 if tall else 1):
            pages.append([])
        pages[-1].append(row)
    gap, macros = ("\n\\addlinespace\n", [_MEAN_CI]) if tall else ("\n", [])
    lines = [r"% Needs \usepackage{booktabs}, and graphicx to fit the page."]
    for number, page in enumerate(pages):
        lines += [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [r"\caption{Continued.}" if number else _caption(caption, f"tab:{name}")]
        lines += [r"\smallskip", r"\providecommand{\resizebox}[3]{#3}", *macros, f"{_SHRINK}{{%"]
        lines += [rf"\begin{{tabular}}{{{align}}}", r"\toprule", head, r"\midrule"]
        lines += [gap.join(page), r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _head(text: str) -> str:
    lines = textwrap.wrap(text, 16, break_long_words=False, break_on_hyphens=False)
    if len(lines) > 1 and len(lines[-1]) == 1:  # An arrow stays with its word.
        lines[-2:] = [" ".join(lines[-2:])]
    return rf"\shortstack{{{_BREAK.join(map(escape, lines))}}}" if len(lines) > 1 else escape(text)


def _cell(cell: Cell) -> str:
    mean = rf"\textbf{{{escape(cell.mean)}}}" if cell.best else escape(cell.mean)
    if marks := cell.marks.replace("‡", r"\ddagger"):
        mean += rf"\rlap{{$^{{{marks}}}$}}"
    return rf"\meanci{{{mean}}}{{{escape(cell.interval)}}}" if cell.interval else mean


@cache
def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character in _IN_T1_FONTS:
        return f"{{\\fontencoding{{T1}}\\selectfont {character}}}"
    if not character.isprintable():
        return ""
    accented = ord(character) < 0x180 and unicodedata.normalize("NFD", character)[0].isascii()
    if accented or character in _IN_EVERY_FONT:
        return character
    # pdfLaTeX fails on other characters, so it prints the code point. XeLaTeX and LuaLaTeX do not.
    return f"{{\\ifdefined\\Uchar {character}\\else[U+{ord(character):04X}]\\fi}}"


def _caption(text: str, label: str) -> str:
    return f"\\caption{{{escape(text)}}}\\label{{{label}}}"


def _row(cells: Iterable[str]) -> str:
    return f"{' & '.join(cells)} {_BREAK}"
