"""Tables as CSV that a spreadsheet shows and never evaluates."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?")


def inert(cell: object) -> object:
    """Text that a spreadsheet would take for a formula, behind an apostrophe. The rest as it is."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def inert_frame(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.copy()
    for column in frame.select_dtypes(["object", "string", "category"]):
        safe[column] = frame[column].map(inert)
    return safe.rename(columns=inert)


def to_csv(frame: pd.DataFrame) -> bytes:
    """With a byte-order mark, without which Excel garbles accents."""
    return inert_frame(frame).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
