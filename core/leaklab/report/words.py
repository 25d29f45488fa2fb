"""Numbers and names as they are written in sentences, tables and file names."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.utils.messages import counted

ABSENT = "–"


def number(value: float, *, percent: bool = False, signed: bool = False) -> str:
    """A score to three decimals, or a share as a percentage."""
    if pd.isna(value):
        return ABSENT
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if percent and 0 < value < 0.00005:
        return "< 0.01%"
    scale, places = (100, 2 if 0 < abs(value) < 0.01 else 1) if percent else (1, 3)
    rounded = round(value * scale, places) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    text = f"{rounded:{'+' if signed and rounded else ''}.{places}f}".replace("-", "−")
    return f"{text}%" if percent else text


def score_text(value: float, metric: str, *, signed: bool = False) -> str:
    """Format a value of this metric, as a percentage or to three decimals as it requires."""
    return number(value, percent=describe(metric).percent, signed=signed)


def interval(low: float, high: float, *, percent: bool = False, signed: bool = False) -> str:
    """An interval as "low to high", or `ABSENT` if an end is missing or both print the same.

    An interval with no width would claim a certainty that no sample gives.
    """
    first, last = (number(end, percent=percent, signed=signed) for end in (low, high))
    return ABSENT if first == last or ABSENT in (first, last) else f"{first} to {last}"


def score_range(values: Sequence[float], metric: str) -> str:
    """The range of the values as "low-high", or one number if both ends print the same."""
    return "–".join(dict.fromkeys(score_text(end, metric) for end in (min(values), max(values))))


def are_figures(cells: Collection[str]) -> bool:
    """Whether most of a column's filled cells are numbers, which are set flush right."""
    filled = [cell for cell in cells if cell]
    return sum(bool(re.match(r"[-+−–<\d]", cell)) for cell in filled) > len(filled) / 2


def out_of(part: float, whole: float) -> str:
    return ABSENT if pd.isna(part) or pd.isna(whole) else f"{int(part):,} of {int(whole):,}"


def sentence(clause: str) -> str:
    """The clause as a sentence, with a capital and a full stop."""
    text = clause[:1].upper() + clause[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def in_sentence(title: str) -> str:
    """A title without its capital, unless it starts with an abbreviation."""
    is_word = title[1:2].islower() and not any(letter.isupper() for letter in title[1:4])
    return title[0].lower() + title[1:] if is_word else title


def with_details(name: str, details: str) -> str:
    """A name with details in brackets, which join any that it ends with: "MST (private, ε 1)"."""
    if not details:
        return name
    return f"{name[:-1]}, {details})" if name.endswith(")") else f"{name} ({details})"


def paragraph(*sentences: str) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, sentences))


def p_number(p: float) -> str:
    """Format a p-value, so that rounding never makes a significant one look non-significant."""
    if pd.isna(p):
        return ABSENT
    if p < 0.001:
        return "< 0.001"
    if p < ALPHA <= round(p, 3):
        return f"{math.floor(p * 1e4) / 1e4:.4f}"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_value(p: float) -> str:
    """Format a p-value for a sentence, such as "p = 0.42" or "p < 0.001"."""
    text = p_number(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def duration(seconds: float) -> str:
    """A rough time, such as "40 seconds" or "3.5 hours"."""
    if seconds < 57.5:
        return counted(max(1, round(seconds)) if seconds < 10 else 5 * round(seconds / 5), "second")
    if seconds < 90 * 60:
        return counted(round(seconds / 60), "minute")
    return f"{round(seconds / 1800) / 2:,g} hours"


def slugs(texts: Iterable[str]) -> list[str]:
    """Distinct parts of file names, such as "cart-n-5000" for "cart, N = 5,000"."""
    seen: Counter[str] = Counter()
    stems = []
    for text in texts:
        words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=\d),(?=\d)", "", text.lower()))
        seen[stem := "-".join(words)[:80] or "result"] += 1
        stems.append(stem if seen[stem] == 1 else f"{stem}-{seen[stem]}")
    return stems
