"""Numbers and dates as people write them. Times with a zone become UTC."""

import numpy as np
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
