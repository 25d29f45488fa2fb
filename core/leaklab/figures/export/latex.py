"""Text and tables as LaTeX. Whatever a name holds, it is printed and never run."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd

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
    "ε": r"$\varepsilon$",
}
_IN_EVERY_FONT = "ßæÆøØœŒłŁı¡¿§°±×µ²³½£€©–—‘’“”…†"
_IN_T1_FONTS = "ąęįųĄĘĮŲðÐþÞđĐŋŊ«»„"
_WIDEST, _LONGEST = 86, 40  # Characters across and rows down a page.


def escape(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", "".join(map(_character, plain)))


def table(frame: pd.DataFrame, caption: str, name: str) -> str:
    """A booktabs table of text cells, continued if it is long. Padded cells are indented."""
    cells = [[str(cell) for cell in row] for row in [frame.columns, *frame.to_numpy()]]
    columns = list(zip(*cells, strict=True))
    align = "".join("r" if _numeric(column[1:]) else "l" for column in columns)
    wide = sum(max(map(len, column)) + 2 for column in columns) > _WIDEST
    lines = ["% Needs \\usepackage{booktabs}" + ", and graphicx to fit the page" * wide + "."]
    for page, groups in enumerate(_pages(cells[1:])):
        spaced = any(len(group) > 1 for group in groups)
        body = ("\n\\addlinespace\n" if spaced else "\n").join(
            "\n".join(map(_row, group)) for group in groups
        )
        tabular = [f"\\begin{{tabular}}{{{align}}}", r"\toprule", _row(cells[0]), r"\midrule"]
        tabular += [body, r"\bottomrule", r"\end{tabular}"]
        if wide:
            fallback = r"\providecommand{\resizebox}[3]{#3}"
            tabular = [fallback, r"\resizebox{\linewidth}{!}{%", *tabular, "}"]
        lines += [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [r"\caption{Continued.}" if page else _caption(caption, f"tab:{name}")]
        lines += [r"\smallskip", *tabular, r"\end{table}"]
    return "\n".join(lines) + "\n"


def document(title: str, methods: str, figure: str, caption: str) -> str:
    """A short article with the methods, the main figure and `table.tex`, to copy from."""
    lines = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx}", r"\begin{document}"]
    lines += [f"\\section*{{{escape(title)}}}"]
    lines += [f"{escape(paragraph)}\n" for paragraph in methods.split("\n\n")]
    lines += [r"\begin{figure}[htbp]", r"\centering"]
    lines += [f"\\includegraphics[width=\\linewidth]{{figures/{figure}.pdf}}"]
    lines += [_caption(caption, f"fig:{figure}"), r"\end{figure}"]
    return "\n".join([*lines, r"\input{table}", r"\end{document}", ""])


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
    # pdfLaTeX stops at other scripts, so it gets the code; XeLaTeX and LuaLaTeX get the letter.
    return f"{{\\ifdefined\\Uchar {character}\\else[U+{ord(character):04X}]\\fi}}"


def _caption(text: str, label: str) -> str:
    return f"\\caption{{{escape(text)}}}\\label{{{label}}}"


def _row(cells: Sequence[str]) -> str:
    return " & ".join("\\quad " * cell.startswith(" ") + escape(cell) for cell in cells) + r" \\"


def _numeric(cells: Sequence[str]) -> bool:
    return sum(bool(re.match(r"[-+−–<\d]|$", cell)) for cell in cells) > len(cells) / 2


def _pages(rows: list[list[str]]) -> list[list[list[list[str]]]]:
    """Pages of groups of rows. An indented row stays with the row above it."""
    pages: list[list[list[list[str]]]] = [[]]
    for row in rows:
        if row[0].startswith(" ") and pages[-1]:
            pages[-1][-1].append(row)
        elif sum(map(len, pages[-1])) < _LONGEST:
            pages[-1].append([row])
        else:
            pages.append([[row]])
    return pages
