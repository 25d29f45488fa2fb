"""Writing CSV files in which no cell can run as a spreadsheet formula (CSV injection)."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r" *(-+|\++|[=@]|[+-][$€£¥₹]? ?[\d.,'’ ]+([eE][+-]?\d+)? ?[$€£¥₹%]?) *")
"""Text that only looks like a formula: bare signs, and signed numbers in any notation."""


def is_formula(cell: object) -> bool:
    return isinstance(cell, str) and bool(_FORMULA.match(cell)) and not _HARMLESS.fullmatch(cell)


def escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if is_formula(cell) else cell


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.copy()
    for name, column in frame.select_dtypes(["object", "string", "category"]).items():
        if any(map(is_formula, column.unique())):
            safe[name] = column.map(escape_formula)
    return safe.rename(columns=escape_formula)


def to_csv(frame: pd.DataFrame, delimiter: str = ",") -> bytes:
    """The frame as CSV. Text that is not ASCII gets a byte-order mark, or Excel would garble it."""
    text = escape_formulas(frame).to_csv(index=False, sep=delimiter, lineterminator="\r\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
