"""Numbers as they are written in sentences and tables."""

import math

import pandas as pd

from leaklab.base.phrases import counted
from leaklab.figures.text.measures import ALPHA

ABSENT = "–"


def number(value: float, *, percent: bool = False, signed: bool = False) -> str:
    """A score to three decimals, or a share as a percentage."""
    if pd.isna(value):
        return ABSENT
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    scale, places = (100, 2 if 0 < abs(value) < 0.01 else 1) if percent else (1, 3)
    rounded = round(value * scale, places) + 0.0
    text = f"{rounded:{'+' if signed and rounded else ''}.{places}f}"
    return text.replace("-", "−") + "%" * percent


def interval(low: float, high: float, *, percent: bool = False, signed: bool = False) -> str:
    if pd.isna(low) or pd.isna(high):
        return ABSENT
    first, last = (number(end, percent=percent, signed=signed) for end in (low, high))
    return first if first == last else f"{first} to {last}"


def p_number(p: float) -> str:
    """A p-value that never rounds across the significance level."""
    if pd.isna(p):
        return ABSENT
    if p < 0.001:
        return "< 0.001"
    if p < ALPHA <= round(p, 3):
        return f"{math.floor(p * 1e4) / 1e4:.4f}"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_value(p: float) -> str:
    """For example "p = 0.42" or "p < 0.001"."""
    text = p_number(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def significant(p: float) -> bool:
    return bool(pd.notna(p) and p < ALPHA)


def duration(seconds: float) -> str:
    """A rough time, such as "40 seconds" or "3.5 hours"."""
    if seconds < 57.5:
        return counted(max(1, round(seconds)) if seconds < 10 else 5 * round(seconds / 5), "second")
    if seconds < 90 * 60:
        return counted(round(seconds / 60), "minute")
    return f"{round(seconds / 1800) / 2:,g} hours"
