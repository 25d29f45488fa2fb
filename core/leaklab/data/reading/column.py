"""Deciding one column's kind and reading its values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from leaklab.data.column_format import (
    CENTURY_PIVOT,
    SHORT_YEAR,
    ColumnFormat,
    date_form,
    number_form,
    numbers_as_dates,
    read_dates,
    read_numbers,
)
from leaklab.data.dataset import ReadKind, as_categories, as_dates
from leaklab.data.reading.cells import NO_VALUE_MARKS, Text, among, matching
from leaklab.data.reading.identifiers import is_numeric_identifier, is_text_identifier
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import counted, listed

_SAMPLE = 300
_DATE_SAMPLE = 60
_STRAY_SHARE = 0.1
_READERS: dict[ReadKind, tuple[str, Callable[[pa.Array], dict[str, Array]]]] = {
    "numeric": ("decimal", read_numbers),
    "date": ("date_order", read_dates),
}
_NOUNS = {"numeric": "number", "date": "date"}
_PROVEN = {
    "comma": "Read with a decimal comma",
    "day-first": "Dates read with the day first",
    "month-first": "Dates read with the month first",
}


@dataclass
class Reading:
    """One column, read.

    remarks: phrases that the column's name completes, so that like columns share a note.
    proves: what the column shows about the file, such as {"decimal": "comma"}.
    unsettled: the setting that would decide between two readings; `values` is then still text.
    """

    kind: ReadKind
    values: pd.Series
    remarks: list[str] = field(default_factory=list)
    proves: dict[str, str] = field(default_factory=dict)
    unsettled: str | None = None
    form: ColumnFormat = field(default_factory=ColumnFormat)


def read_column(
    name: str,
    column: pa.Array | pa.ChunkedArray,
    wanted: ReadKind | None,
    conventions: Mapping[str, str | None],
    exact_text: bool,
) -> Reading:
    """`conventions` give the decimal mark and date order, for values that fit both."""
    if pa.types.is_timestamp(column.type):
        dates = pd.Series(column.to_numpy(zero_copy_only=False).astype("datetime64[s]"))
        if wanted == "numeric":
            raise InputError(f"'{name}' holds dates, so it cannot be read as numbers.")
        return _as_wanted(Reading("date", dates), wanted)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        remarks = ["Infinite values read as missing"] if np.isinf(values).any() else []
        numbers = pd.Series(np.where(np.isinf(values), np.nan, values))
        return _from_numbers(name, Reading("numeric", numbers, remarks), column, wanted)
    text = Text.of(column)
    reading = _from_text(name, text, wanted, conventions, exact_text)
    if text.marks:
        reading.remarks.append(f"{listed(text.marks)} read as missing")
    return reading


def _from_text(
    name: str,
    text: Text,
    wanted: ReadKind | None,
    conventions: Mapping[str, str | None],
    exact_text: bool,
) -> Reading:
    remarks = []
    if wanted is None and len(text.values) and _padded_codes(text):
        remarks.append("Digits with leading zeros read as codes, not numbers")
    elif wanted in (None, "numeric", "date"):
        kinds: list[ReadKind] = ["date", "numeric"] if wanted == "date" else ["numeric", "date"]
        for kind in kinds[: 1 if wanted == "numeric" else 2]:
            reading = _parse(text, kind, conventions, forced=wanted is not None)
            if reading and kind == "numeric" and not reading.unsettled:
                return _from_numbers(name, reading, text, wanted)
            if reading:
                return reading
        if wanted and len(text.values):
            raise InputError(f"No value in '{name}' can be read as a {_NOUNS[wanted]}.")
        if wanted:
            empty = np.full(len(text.codes), np.nan)
            return Reading(wanted, as_dates(empty) if wanted == "date" else pd.Series(empty))
        digits = matching(text.values, r"^-?[\d.,]*\d$")
        if text.counts[digits].sum() > text.counts.sum() / 2:
            remarks.append("Numbers mixed with text, so not read as numbers (see --numeric)")
    sample = text.values[:_SAMPLE].to_pylist()
    rows = int((text.codes >= 0).sum())
    if wanted == "identifier" or (
        wanted is None and is_text_identifier(name, len(text.values), rows, sample)
    ):
        return Reading("identifier", text.exact())
    values = text.categories(merge_spellings=not exact_text)
    if len(values.cat.categories) < len(text.values):
        remarks.append("Spellings that differ only in capitals or a final full stop merged")
    return Reading("categorical", values, remarks)


def _padded_codes(text: Text) -> bool:
    return bool(matching(text.values, r"^0\d+$").any() and matching(text.values, r"^\d+$").all())


def _parse(
    text: Text, kind: ReadKind, conventions: Mapping[str, str | None], forced: bool
) -> Reading | None:
    """The column as numbers or dates, or None if it is not mostly that."""
    setting, reader = _READERS[kind]
    if not forced and np.isnan(np.fmax(*reader(text.values[:_SAMPLE]).values())).all():
        return None
    readings = reader(text.values)
    (first, one), (second, other) = readings.items()
    unread, counts = np.isnan(one) & np.isnan(other), text.counts
    stray = unread & ~among(text.values, NO_VALUE_MARKS)
    few_strays = counts[stray].sum() <= _STRAY_SHARE * counts.sum() and (~unread).sum() > 10
    if unread.all() or (stray.any() and not few_strays and not forced):
        return None

    only = [order for order, own in readings.items() if (np.isnan(own) & ~unread).any()]
    proven = {first: second, second: first}[only[0]] if len(only) == 1 else None
    two_ways = bool((np.abs(one - other) > 0).any())
    chosen = proven or (conventions.get(setting) if two_ways else first)
    if chosen is None:
        return Reading(kind, text.exact(), unsettled=setting)
    values = np.where(np.isnan(readings[chosen]), np.fmax(one, other), readings[chosen])
    remarks = [_PROVEN[chosen]] if chosen in _PROVEN and (proven or two_ways) else []
    remarks += _remarks(text, kind, chosen, unread, stray)
    spread = text.spread(values)
    series = as_dates(spread) if kind == "date" else pd.Series(spread)
    sample = np.flatnonzero(~unread)[: _SAMPLE if kind == "numeric" else _DATE_SAMPLE]
    texts = text.values.take(sample).to_pylist()
    if kind == "date":
        form = date_form(texts, list(as_dates(values[sample])))
    else:
        form = number_form(texts, "," if chosen == "comma" else ".")
    return Reading(kind, series, remarks, {setting: proven} if proven else {}, form=form)


def _remarks(text: Text, kind: ReadKind, chosen: str, unread: Array, stray: Array) -> list[str]:
    remarks, read = [], text.values.filter(~unread)
    if marks := text.values.filter(unread & ~stray).to_pylist():
        remarks.append(f"{listed(sorted(marks))} read as missing")
    if stray.any():
        rows = np.flatnonzero(np.append(stray, False)[text.codes])
        remarks.append(
            f"{counted(len(rows), 'value')} not readable as a {_NOUNS[kind]} read as missing, "
            f"the first in data row {rows[0] + 1:,} (--categorical keeps them)"
        )
    if kind == "date":
        if matching(read, SHORT_YEAR).any():
            remarks.append(f"Two-digit years read as 19{CENTURY_PIVOT} to 20{CENTURY_PIVOT - 1}")
        return remarks
    if matching(read, rf"\d[{',' if chosen == 'point' else '.'} '’]\d").any():
        remarks.append("Thousands separators removed")
    if matching(read, "[$€£¥₹%]").any():
        remarks.append("Currency and per cent signs removed")
    return remarks


def _from_numbers(
    name: str, reading: Reading, source: Text | pa.Array, wanted: ReadKind | None
) -> Reading:
    values = reading.values.to_numpy()
    if wanted == "identifier" or (wanted is None and is_numeric_identifier(name, values)):
        text = source if isinstance(source, Text) else Text.of(source)
        return Reading("identifier", text.exact())  # As text: long numbers do not fit a float.
    if wanted == "date":
        seconds = numbers_as_dates(values)
        if (np.isnan(seconds) != np.isnan(values)).any():
            raise InputError(f"The numbers in '{name}' are neither 20240131 nor spreadsheet dates.")
        remark = "Numbers read as dates, as 20240131 or as a spreadsheet's count of days"
        form = ColumnFormat(template="{Y:04}{m:02}{d:02}" if (values >= 1e7).any() else "")
        return Reading("date", as_dates(seconds), [*reading.remarks, remark], form=form)
    return _as_wanted(reading, wanted)


def _as_wanted(reading: Reading, wanted: ReadKind | None) -> Reading:
    if wanted in ("categorical", "identifier"):
        return Reading(wanted, as_categories(reading.values), reading.remarks, form=reading.form)
    return reading
