"""Numbers, dates and times as people write them: reading them, and writing them back that way."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from leaklab.utils.arrays import Array

_EXPONENT = r"([eE][+-]?\d+)?"
_GROUPED = r"[1-9]\d{0,2}(MARK\d{2,3})*MARK\d{3}"
_PLAIN = rf"^-?(\d+\.?\d*|\.\d+){_EXPONENT}$"
_REWRITES = (
    (r"[−–]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^([+-]?)[$€£¥₹] ?", r"\1"),
    (r" ?[$€£¥₹%]$", ""),
    (r"^\+", ""),
)


def read_numbers(texts: pa.Array) -> dict[str, Array]:
    """The values with a decimal "point" and with a decimal "comma"; NaN where one does not fit."""
    if not pc.all(pc.match_substring_regex(texts, _PLAIN)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
        for pattern, replacement in _REWRITES:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return {"point": _read(texts, ".", ","), "comma": _read(texts, ",", ".")}


def _read(texts: pa.Array, decimal: str, thousands: str) -> Array:
    marks = f"[{thousands} '’]"
    whole = rf"(\d+|{_GROUPED.replace('MARK', marks)})"
    fits = pc.match_substring_regex(
        texts, rf"^-?({whole}([{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}$"
    )
    digits = pc.replace_substring_regex(texts.filter(fits), marks, "")
    values = np.full(len(texts), np.nan)
    values[fits.to_numpy(zero_copy_only=False)] = pc.replace_substring(digits, decimal, ".").cast(
        pa.float64()
    )
    return np.where(np.isfinite(values), values, np.nan)


CENTURY_PIVOT = 40
"""Two-digit years below this are in the 2000s, and the rest in the 1900s."""
SHORT_YEAR = r"^(\d\d?[-/. ]\w+|[A-Za-z]+ \d\d?,?)[-/. ]\d\d($|[ T])"

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<m>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)", r"(?P<m>\d\d?)", r"(?P<y>\d{4}|\d\d)"
_NTH = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? )(?P<h>\d\d?):(?P<min>\d\d)(?::(?P<s>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?"
)
_CERTAIN = (
    rf"(?P<y>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_DAY}\. ?{_MONTH}\. ?(?P<y>\d{{4}})",
    r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",
    rf"{_WEEKDAY}{_NTH}[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_NTH}[-/, ]+{_YEAR}",
)
_ORDERS = {
    "day-first": rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}",
    "month-first": rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}",
}
_SPREADSHEET_EPOCH = 25_569


def read_dates(texts: pa.Array) -> dict[str, Array]:
    """Seconds since 1970 if "day-first" and if "month-first"; NaN where that is no date."""
    texts = pc.utf8_lower(texts)
    certain = np.full(len(texts), np.nan)
    for pattern in _CERTAIN:
        certain = _fill(certain, texts, pattern)
    return {order: _fill(certain, texts, pattern) for order, pattern in _ORDERS.items()}


def numbers_as_dates(values: Array) -> Array:
    """Seconds since 1970 for numbers such as 20240131, or a spreadsheet's count of days."""
    compact = _seconds(values // 10_000, values // 100 % 100, values % 100)
    days = np.where((values > 0) & (values < 100_000), values - _SPREADSHEET_EPOCH, np.nan)
    return np.where((values >= 1e7) & (values < 1e8), compact, np.round(days * 86_400))


def _fill(seconds: Array, texts: pa.Array, pattern: str) -> Array:
    """`seconds`, with its gaps filled where the pattern reads the text."""
    gaps = np.flatnonzero(np.isnan(seconds))
    parts = pc.extract_regex(texts.take(gaps), f"^{pattern}{_TIME}$")
    found = parts.is_valid().to_numpy(zero_copy_only=False)
    if not found.any():
        return seconds
    parts = parts.filter(found)

    def number(name: str) -> Array:
        return pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()

    def equals(name: str, text: str) -> Array:
        return pc.equal(parts.field(name), text).to_numpy(zero_copy_only=False)

    if _NAME in pattern:
        month = pc.index_in(parts.field("m"), pa.array(_MONTHS)).to_numpy() + 1.0
    else:
        month = number("m")
    year, hour = number("y"), number("h")
    year = np.where(year < 100, year + np.where(year < CENTURY_PIVOT, 2000, 1900), year)
    hour = np.where(equals("half", ""), hour, hour % 12 + 12 * equals("half", "pm"))
    zone = (number("zh") * 60 + number("zm")) * np.where(equals("sign", "-"), -1, 1)
    time = (hour * 60 + number("min") - zone) * 60 + number("s")
    filled = seconds.copy()
    filled[gaps[found]] = _seconds(year, month, number("d")) + time
    return filled


def _seconds(year: Array, month: Array, day: Array) -> Array:
    plausible = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(plausible, (year - 1970) * 12 + month - 1, 0).astype("int64")
    first, following = (
        (months + step).astype("datetime64[M]").astype("datetime64[D]").astype("int64")
        for step in (0, 1)
    )
    return np.where(plausible & (day <= following - first), (first + day - 1) * 86_400, np.nan)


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
