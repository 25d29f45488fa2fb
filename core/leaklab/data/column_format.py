"""How a column was written in its source, so that values can be written the same way again."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leaklab.utils.arrays import Array

_NUMBER = re.compile(r"[-+−]?([$€£¥₹] ?)?(\d[\d.,'’ ]*?)( ?[$€£¥₹%])?")
_DATE_PARTS = (
    *("{Y:04}", "{m:02}", "{d:02}", "{y:02}", "{m}", "{d}"),
    *("{B}", "{b}", "{B_upper}", "{b_upper}", "{A}", "{a}"),
)
_TIME_PARTS = ("{H:02}", "{M:02}", "{S:02}", "{H}", "{I:02}", "{I}", "{p}", "{p_lower}")
_MAX_DECIMALS = 12


@dataclass(frozen=True)
class ColumnFormat:
    """The defaults write 1234.5 and 2024-01-31.

    type: Arrow's name for the column's type, where the source has types.
    decimals: the fewest that a number has. `width` is that of digits padded with zeros.
    template: a date's form, such as "{d:02}/{m:02}/{Y:04}".
    """

    type: str = ""
    decimals: int = 0
    width: int = 0
    mark: str = "."
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    template: str = ""

    def number(self, value: float) -> str:
        whole, _, part = np.format_float_positional(abs(value)).partition(".")
        whole = f"{int(whole):,}".replace(",", self.thousands).zfill(self.width)
        part = part.ljust(self.decimals, "0")
        digits = f"{whole}{self.mark}{part}" if part else whole
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}{self.suffix}"

    def date(self, value: pd.Timestamp) -> str:
        return self.template.format_map(_parts(value))


def number_form(texts: Sequence[str], mark: str) -> ColumnFormat:
    """From some of a column's values, and its decimal mark."""
    matches = [match for text in texts if (match := _NUMBER.fullmatch(text))]
    if not matches:
        return ColumnFormat(mark=mark)
    wholes, _, parts = zip(*(match[2].partition(mark) for match in matches), strict=True)
    padded = [whole for whole in wholes if re.fullmatch(r"0\d+", whole)]
    return ColumnFormat(
        decimals=min(map(len, parts)),
        width=min(map(len, padded), default=0),
        mark=mark,
        thousands=_commonest(re.findall(r"\D", "".join(wholes))),
        prefix=_commonest([match[1] or "" for match in matches]),
        suffix=_commonest([match[3] or "" for match in matches]),
    )


def date_form(texts: Sequence[str], dates: Sequence[pd.Timestamp]) -> ColumnFormat:
    """The template that writes most of these dates as their texts."""
    pairs = [(text, _parts(date)) for text, date in zip(texts, dates, strict=True)]
    templates = sorted({_template(text, parts) for text, parts in pairs} - {""})

    def fit(template: str) -> tuple[int, int]:
        return sum(template.format_map(parts) == text for text, parts in pairs), len(template)

    return ColumnFormat(template=max(templates, key=fit, default=""))


def decimals_needed(values: Array) -> int | None:
    """The fewest decimals that hold all these numbers; None if they use all that a float has."""
    known = values[~np.isnan(values)]
    return next((d for d in range(_MAX_DECIMALS) if (known.round(d) == known).all()), None)


def _template(text: str, parts: dict[str, int | str]) -> str:
    """Empty unless the year, the month and the day are all found in the text."""
    template, used = "", set()
    time = re.search(r"\d\d?:\d\d", text)
    position, time_starts = 0, time.start() if time else len(text)
    while position < len(text):
        for field in _DATE_PARTS if position < time_starts else _TIME_PARTS:
            meaning, written = _meaning(field), field.format_map(parts)
            if meaning not in used and text.startswith(written, position):
                template, position = template + field, position + len(written)
                used.add(meaning)
                break
        else:
            template, position = template + text[position], position + 1
    return template if used >= {"Y", "m", "d"} else ""


def _meaning(field: str) -> str:
    return {"y": "Y", "B": "m", "b": "m", "a": "A", "I": "H"}.get(field[1], field[1])


def _parts(date: pd.Timestamp) -> dict[str, int | str]:
    month, day, half = date.month_name(), date.day_name(), "PM" if date.hour >= 12 else "AM"
    return {
        **{"Y": date.year, "y": date.year % 100, "m": date.month, "d": date.day},
        **{"B": month, "b": month[:3], "B_upper": month.upper(), "b_upper": month[:3].upper()},
        **{"A": day, "a": day[:3], "H": date.hour, "I": (date.hour - 1) % 12 + 1},
        **{"M": date.minute, "S": date.second, "p": half, "p_lower": half.lower()},
    }


def _commonest(items: Sequence[str]) -> str:
    return Counter(items).most_common(1)[0][0] if items else ""
