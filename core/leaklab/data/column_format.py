"""Parsing numbers, dates and times in everyday formats, and writing them back in those formats."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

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

CENTURY_PIVOT = 40
"""Two-digit years below this are in the 2000s, and the rest in the 1900s."""
SHORT_YEAR = r"^(\d\d?[-/. ]\w+|[A-Za-z]+ \d\d?,?)[-/. ]\d\d($|[ T])"

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<m>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)", r"(?P<m>\d\d?)", r"(?P<y>\d{4}|\d\d)"
_NTH = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? )(?P<h>[01]?\d|2[0-4]):(?P<min>[0-5]\d)(?::(?P<s>[0-5]\d|60)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?"
)
_CERTAIN = (
    rf"(?P<y>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_WEEKDAY}{_NTH}[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_NTH}[-/, ]+{_YEAR}",
)
_AMBIGUOUS = (
    rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}",
    rf"{_DAY}\. ?{_MONTH}\. ?(?P<y>\d{{4}})",
    r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",
)
"""Date patterns in which the day and the month may be the other way round."""
_CLOCK = (
    r"^(?P<h>\d{1,3}):(?P<min>[0-5]\d)(?::(?P<s>[0-5]\d)(?:[.,]\d+)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?$"
)
_SPREADSHEET_EPOCH = 25_569

_NUMBER = re.compile(r"[-+−]?([$€£¥₹] ?)?(\d[\d.,'’ ]*?)( ?[$€£¥₹%])?")
_DATE_PARTS = (
    *("{Y:04}", "{m:02}", "{d:02}", "{y:02}", "{m}", "{d}"),
    *("{B}", "{b}", "{B_upper}", "{b_upper}", "{A}", "{a}"),
)
_TIME_PARTS = ("{H:02}", "{M:02}", "{S:02}", "{H}", "{I:02}", "{I}", "{p}", "{p_lower}")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,](\d*))?([eE])[-+]?\d+")
_ALWAYS = 1e300
"""The value of `ColumnFormat.small` for a column that is all in scientific notation."""
_Parts = dict[str, int | str]


def read_numbers(texts: pa.Array) -> dict[str, Array]:
    """Parse the texts as numbers twice: with a decimal "point" and with a decimal "comma".

    Returns an array under each of those two keys, with NaN where a text does not parse that way.
    """
    if not pc.all(pc.match_substring_regex(texts, _PLAIN)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
        for pattern, replacement in _REWRITES:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return {"point": _read_with_marks(texts, ".", ","), "comma": _read_with_marks(texts, ",", ".")}


def _read_with_marks(texts: pa.Array, decimal: str, thousands: str) -> Array:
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


def read_dates(texts: pa.Array) -> dict[str, Array]:
    """Parse the texts as dates twice: "day-first" and "month-first".

    Returns an array of seconds since 1970 (UTC) under each of those two keys, with NaN where a text
    does not parse that way.

    `pandas.to_datetime` is not used. It reads only the years 1677 to 2262, so the common
    placeholder 31/12/9999 would become missing. It also reads only one format at a time, whereas
    people mix several in a column.
    """
    texts = pc.utf8_lower(texts)
    day_first, month_first = np.full((2, len(texts)), np.nan)
    left = np.arange(len(texts))
    for pattern in (_CERTAIN[0], *_AMBIGUOUS, *_CERTAIN[1:]):
        if not len(left):
            break
        fits, parts = _extract(texts.take(left), f"^{pattern}{_TIME}$")
        if not fits.any():
            continue
        year = _number(parts, "y")
        year = np.where(year < 100, year + np.where(year < CENTURY_PIVOT, 2000, 1900), year)
        zone = _number(parts, "zh") * 3_600 + _number(parts, "zm") * 60
        time = _clock(parts) - np.where(_starts(parts, "sign", "-"), -zone, zone)
        day = _number(parts, "d")
        if _NAME in pattern:
            month = pc.index_in(parts.field("m"), pa.array(_MONTHS)).to_numpy() + 1.0
        else:
            month = _number(parts, "m")
        day_first[left[fits]] = _seconds(year, month, day) + time
        if pattern in _AMBIGUOUS:
            day, month = month, day
        month_first[left[fits]] = _seconds(year, month, day) + time
        left = left[~fits]
    return {"day-first": day_first, "month-first": month_first}


def read_times(texts: pa.Array) -> Array:
    """Parse times such as 09:05, 9:05:30 or 9:05 pm as minutes after midnight, or else NaN."""
    fits, parts = _extract(pc.utf8_lower(texts), _CLOCK)
    minutes = np.full(len(texts), np.nan)
    minutes[fits] = _clock(parts) / 60
    return minutes


def numbers_as_dates(values: Array) -> Array:
    """Convert numbers such as 20240131, or spreadsheet serial dates, to seconds since 1970."""
    compact = _seconds(values // 10_000, values // 100 % 100, values % 100)
    days = np.where((values > 0) & (values < 100_000), values - _SPREADSHEET_EPOCH, np.nan)
    return np.where((values >= 1e7) & (values < 1e8), compact, np.round(days * 86_400))


def _extract(texts: pa.Array, pattern: str) -> tuple[Array, pa.StructArray]:
    """Return a mask of the texts that match `pattern`, and the named groups of those matches."""
    parts = pc.extract_regex(texts, pattern)
    fits = parts.is_valid().to_numpy(zero_copy_only=False)
    return fits, parts.filter(fits)


def _number(parts: pa.StructArray, name: str) -> Array:
    return pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()


def _starts(parts: pa.StructArray, name: str, text: str) -> Array:
    return pc.starts_with(parts.field(name), text).to_numpy(zero_copy_only=False)


def _clock(parts: pa.StructArray) -> Array:
    """The parsed hours, minutes and seconds, as seconds after midnight."""
    hour, am, pm = _number(parts, "h"), _starts(parts, "half", "a"), _starts(parts, "half", "p")
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    return (hour * 60 + _number(parts, "min")) * 60 + _number(parts, "s")


def _seconds(year: Array, month: Array, day: Array) -> Array:
    """The start of each day in seconds since 1970, or NaN if there is no such day."""
    plausible = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(plausible, (year - 1970) * 12 + month - 1, 0).astype("int64")
    first, following = (
        (months + step).astype("datetime64[M]").astype("datetime64[D]").astype("int64")
        for step in (0, 1)
    )
    return np.where(plausible & (day <= following - first), (first + day - 1) * 86_400, np.nan)


@dataclass(frozen=True)
class ColumnFormat:
    """How one column's numbers, dates or times are written. By default, 1234.5 and 2024-01-31.

    type: Arrow's name for the column's type, where the source has types.
    decimals: the fewest decimal places to write.
    width: the number of digits that the whole part is padded to with leading zeros.
    template: a date's form, such as "{d:02}/{m:02}/{Y:04}", or a time's, such as "{H:02}:{M:02}".
    exponent: the letter of scientific notation, which is used for numbers under `small`.
    origin: whole numbers above 2^53 are stored as offsets from this number, to keep them exact.
    """

    type: str = ""
    decimals: int = 0
    width: int = 0
    mark: str = "."
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    template: str = ""
    exponent: str = "e"
    small: float = 1e-9
    origin: int = 0

    @property
    def is_time(self) -> bool:
        """Whether the numbers are times of day, held as minutes after midnight."""
        return "{M" in self.template and "{d" not in self.template

    @property
    def is_coded(self) -> bool:
        """Whether stored numbers differ from the file's: times, or offsets from `origin`."""
        return self.is_time or bool(self.origin)

    def number(self, value: float) -> str:
        if self.is_time:
            return self.template.format_map(_time_parts(round(value * 60)))
        if self.origin:
            return str(self.origin + round(value))
        if abs(value) < self.small and (value or self.small == _ALWAYS):
            fixed = self.decimals if self.small == _ALWAYS else 0
            text = np.format_float_scientific(value, min_digits=fixed, trim="k" if fixed else "-")
            return text.replace(".", self.mark).replace("e", self.exponent)
        whole, _, part = np.format_float_positional(abs(value)).partition(".")
        whole = f"{int(whole):,}".replace(",", self.thousands).zfill(self.width)
        part = part.ljust(self.decimals, "0")
        digits = f"{whole}{self.mark}{part}" if part else whole
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}{self.suffix}"

    def parse(self, text: str) -> float:
        """Convert a number or a time that the user typed to the value that this column stores."""
        if self.is_time and ":" in text:
            return float(read_times(pa.array([text]))[0])
        return float(int(text) - self.origin if self.origin else text)

    def date(self, value: pd.Timestamp) -> str:
        return self.template.format_map(_date_parts(value))


def number_format(texts: Sequence[str], mark: str) -> ColumnFormat:
    """Infer a numeric column's format from a sample of its texts and its decimal mark."""
    matches = [match for text in texts if (match := _NUMBER.fullmatch(text))]
    scientific = [match for text in texts if (match := _SCIENTIFIC.fullmatch(text))]
    form = ColumnFormat(mark=mark, exponent=_commonest([match[2] for match in scientific]) or "e")
    if scientific and not matches:
        return replace(form, small=_ALWAYS, decimals=min(len(m[1] or "") for m in scientific))
    if scientific:
        form = replace(form, small=1e-4)
    elif any(f"0{mark}000000000" in text for text in texts):
        form = replace(form, small=0.0)
    if not matches:
        return form
    wholes, _, parts = zip(*(match[2].partition(mark) for match in matches), strict=True)
    padded = [whole for whole in wholes if re.fullmatch(r"0\d+", whole)]
    return replace(
        form,
        decimals=min(map(len, parts)),
        width=min(map(len, padded), default=0),
        thousands=_commonest(re.findall(r"\D", "".join(wholes))),
        prefix=_commonest([match[1] or "" for match in matches]),
        suffix=_commonest([match[3] or "" for match in matches]),
    )


def date_format(texts: Sequence[str], dates: Sequence[pd.Timestamp]) -> ColumnFormat:
    """Infer the date format that reproduces the most `texts` from their parsed `dates`."""
    return _best_template(texts, [_date_parts(date) for date in dates], {"Y", "m", "d"})


def time_format(texts: Sequence[str], minutes: Array) -> ColumnFormat:
    """Infer the time format that reproduces the most `texts` from their parsed `minutes`."""
    found = _best_template(texts, [_time_parts(round(one * 60)) for one in minutes], {"H", "M"})
    return found if found.is_time else ColumnFormat(template="{H:02}:{M:02}:{S:02}")


def _best_template(texts: Sequence[str], parts: list[_Parts], needed: set[str]) -> ColumnFormat:
    pairs = list(zip(texts, parts, strict=True))
    templates = sorted({_template(text, own, needed) for text, own in pairs} - {""})

    def fit(template: str) -> tuple[int, int]:
        return sum(template.format_map(own) == text for text, own in pairs), len(template)

    return ColumnFormat(template=max(templates, key=fit, default=""))


def _template(text: str, parts: _Parts, needed: set[str]) -> str:
    """Turn a written date or time into a format template. Empty if a `needed` part is not found."""
    template, used = "", set()
    time = re.search(r"\d{1,3}:\d\d", text)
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
    return template if used >= needed else ""


def _meaning(field: str) -> str:
    """The part of a date that a template field writes: "m" for both "{m:02}" and "{B}"."""
    return {"y": "Y", "B": "m", "b": "m", "a": "A", "I": "H"}.get(field[1], field[1])


def _date_parts(date: pd.Timestamp) -> _Parts:
    month, day = date.month_name(), date.day_name()
    return {
        **{"Y": date.year, "y": date.year % 100, "m": date.month, "d": date.day},
        **{"B": month, "b": month[:3], "B_upper": month.upper(), "b_upper": month[:3].upper()},
        **{"A": day, "a": day[:3]},
        **_time_parts((date.hour * 60 + date.minute) * 60 + date.second),
    }


def _time_parts(seconds: int) -> _Parts:
    hour = max(seconds, 0) // 3_600
    half = "PM" if hour % 24 >= 12 else "AM"
    clock = {"H": hour, "I": (hour - 1) % 12 + 1, "M": seconds // 60 % 60, "S": seconds % 60}
    return {**clock, "p": half, "p_lower": half.lower()}


def _commonest(items: Sequence[str]) -> str:
    return Counter(items).most_common(1)[0][0] if items else ""
