"""Inferring one column's kind and parsing its values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from leaklab.data.column_format import (
    CENTURY_PIVOT,
    SHORT_YEAR,
    ColumnFormat,
    date_format,
    number_format,
    numbers_as_dates,
    read_dates,
    read_numbers,
    read_times,
    time_format,
)
from leaklab.data.dataset import EXACT_LIMIT, ReadKind, as_categories, as_dates
from leaklab.data.reading.cells import NO_VALUE_MARKS, Text, among, matching
from leaklab.data.reading.identifiers import is_numeric_identifier, is_text_identifier, may_be_dates
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import counted, listed

_SAMPLE = 300
_DATE_SAMPLE = 60
_STRAY_SHARE = 0.1
_FEW_VALUES = 10
_READERS: dict[ReadKind, tuple[str, Callable[[pa.Array], dict[str, Array]]]] = {
    "numeric": ("decimal", read_numbers),
    "date": ("date_order", read_dates),
}
_NOUNS = {"numeric": "number", "date": "date"}
_STYLES = {
    "point": "a decimal point",
    "comma": "a decimal comma",
    "day-first": "the day first",
    "month-first": "the month first",
}


@dataclass
class Reading:
    """One column after parsing.

    remarks: notes without the column's name, so that columns with the same remark share one note.
    proves: what the column shows about the whole file, such as {"decimal": "comma"}.
    unsettled: the setting that would decide between two readings. `values` is then still text.
    unread: the texts that were read as missing because they are not numbers or dates.
    """

    kind: ReadKind
    values: pd.Series
    remarks: list[str] = field(default_factory=list)
    proves: dict[str, str] = field(default_factory=dict)
    unsettled: str | None = None
    form: ColumnFormat = field(default_factory=ColumnFormat)
    unread: list[str] = field(default_factory=list)


def read_column(
    name: str,
    column: pa.Array | pa.ChunkedArray,
    wanted: ReadKind | None,
    conventions: Mapping[str, str | None],
    exact_text: bool,
) -> Reading:
    """Parse a column as the `wanted` kind, or else as the kind that its values suggest.

    `conventions` holds the "decimal" mark and the "date_order", where they are known.
    """
    if pa.types.is_timestamp(column.type):
        dates = pd.Series(column.to_numpy(zero_copy_only=False).astype("datetime64[s]"))
        if wanted == "numeric":
            raise InputError(f"'{name}' holds dates, so it cannot be read as numbers.")
        return Reading(
            wanted or "date", dates if wanted in (None, "date") else as_categories(dates)
        )
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        remarks = ["Infinite values read as missing"] if np.isinf(values).any() else []
        numbers = pd.Series(np.where(np.isinf(values), np.nan, values))
        return _from_numbers(name, Reading("numeric", numbers, remarks), column, wanted)
    text = Text.of(column)
    if (reading := _as_values(name, text, wanted, conventions)) is None:
        if kept := text.marks_that_are_values(exact_text):
            text = Text.of(column, kept)
        reading = _as_text(name, text, wanted, exact_text)
        if kept and not exact_text:
            reading.remarks.append("'NA' read as a code like the others, not as missing")
    if text.marks:
        reading.remarks.append(f"{listed(text.marks)} read as missing")
    return reading


def _as_values(
    name: str, text: Text, wanted: ReadKind | None, conventions: Mapping[str, str | None]
) -> Reading | None:
    """Parse the column as numbers, dates or times of day. Returns None if it should stay text."""
    if wanted in ("categorical", "identifier") or (wanted is None and _padded_codes(text)):
        return None
    if wanted is None and not matching(text.values[:_SAMPLE], r"\pN").any():
        return None
    # A few fixed times, such as the starts of shifts, are categories.
    varied = wanted == "numeric" or (wanted is None and len(text.values) > _FEW_VALUES)
    if varied and (reading := _times(text)):
        return reading
    kinds: list[ReadKind] = ["date", "numeric"] if wanted == "date" else ["numeric", "date"]
    for kind in kinds[: 1 if wanted == "numeric" else 2]:
        if reading := _parse(name, text, kind, conventions, forced=wanted is not None):
            settled_number = kind == "numeric" and not reading.unsettled
            return _from_numbers(name, reading, text, wanted) if settled_number else reading
    if wanted is None:
        return None
    if len(text.values):
        raise InputError(f"No value in '{name}' can be read as a {_NOUNS[wanted]}.")
    empty = np.full(len(text.codes), np.nan)
    return Reading(wanted, as_dates(empty) if wanted == "date" else pd.Series(empty))


def _as_text(name: str, text: Text, wanted: ReadKind | None, exact_text: bool) -> Reading:
    counts, sample, remarks = text.counts, text.values[:_SAMPLE].to_pylist(), []
    if wanted == "identifier" or (wanted is None and is_text_identifier(name, counts, sample)):
        return Reading("identifier", text.exact())
    if wanted is None and _padded_codes(text):
        remarks.append("Digits with leading zeros read as codes, not numbers")
    elif (
        wanted is None and counts[matching(text.values, r"^-?[\d.,]*\d$")].sum() > counts.sum() / 2
    ):
        remarks.append("Numbers mixed with text, so not read as numbers (see --numeric)")
    values = text.categories(merge_spellings=not exact_text)
    if len(values.cat.categories) < len(text.values):
        remarks.append("Spellings that differ only in capitals or a final full stop merged")
    return Reading("categorical", values, remarks)


def _padded_codes(text: Text) -> bool:
    return bool(matching(text.values, r"^0\d+$").any() and matching(text.values, r"^\d+$").all())


def _times(text: Text) -> Reading | None:
    if not matching(text.values[:_SAMPLE], r"^\d+:\d\d").any():
        return None
    minutes = read_times(text.values)
    reading, unread = Reading("numeric", pd.Series(text.spread(minutes))), np.isnan(minutes)
    if not _drop_unread(reading, text, unread, "time", forced=False):
        return None
    sample = np.flatnonzero(~unread)[:_DATE_SAMPLE]
    reading.form = time_format(text.values.take(sample).to_pylist(), minutes[sample])
    reading.remarks.append("Times of day read as minutes after midnight")
    return reading


def _parse(
    name: str, text: Text, kind: ReadKind, conventions: Mapping[str, str | None], forced: bool
) -> Reading | None:
    """Parse the column as numbers or dates (`kind`). Returns None if too few values parse."""
    setting, reader = _READERS[kind]
    readings, reading = reader(text.values[:_SAMPLE]), Reading(kind, pd.Series())
    if not forced and np.isnan(np.fmax(*readings.values())).all():
        return None
    if len(text.values) > _SAMPLE:
        readings = reader(text.values)
    either = np.fmax(*readings.values())
    unread = np.isnan(either)
    if not _drop_unread(reading, text, unread, _NOUNS[kind], forced):
        return None
    style = _style(name, text, readings, conventions.get(setting), reading)
    if style is None:
        return Reading(kind, text.exact(), unsettled=setting)
    odd = np.isnan(readings[style]) & ~unread
    if odd.any():
        other = _STYLES[next(one for one in readings if one != style)]
        count, row = _first_of(text, odd)
        reading.remarks.append(
            f"{count} written with {other}, unlike the rest, and read that way, the first in {row}"
        )
    values, regular = np.where(odd, either, readings[style]), text.values.filter(~unread & ~odd)
    if kind == "date":
        reading.values = as_dates(text.spread(values))
        sample = as_dates(values[~unread & ~odd][:_DATE_SAMPLE])
        reading.form = date_format(regular[:_DATE_SAMPLE].to_pylist(), list(sample))
        if matching(regular, SHORT_YEAR).any():
            years = f"19{CENTURY_PIVOT} to 20{CENTURY_PIVOT - 1}"
            reading.remarks.append(f"Two-digit years read as {years}")
        return reading
    mark, thousands = ",." if style == "comma" else ".,"
    reading.values = pd.Series(text.spread(values))
    reading.form = number_format(regular[:_SAMPLE].to_pylist(), mark)
    if matching(regular, rf"\d[{thousands} '’]\d").any():
        reading.remarks.append("Thousands separators removed")
    if matching(regular, "[$€£¥₹%]").any():
        reading.remarks.append("Currency and per cent signs removed")
    return reading


def _style(
    name: str, text: Text, readings: Mapping[str, Array], stated: str | None, reading: Reading
) -> str | None:
    """Choose the decimal mark or date order for a column's ambiguous cells, or None if undecided.

    Each cell that fits only one style is a vote for it. A style that the user `stated` takes
    priority, but raises an `InputError` if the column clearly contradicts it. Remarks, and any
    style that the column proves, are added to `reading`.
    """
    (first, one), (second, other) = readings.items()
    counts, ambiguous = text.counts, np.abs(one - other) > 0
    fits_only = {first: np.isnan(other) & ~np.isnan(one), second: np.isnan(one) & ~np.isnan(other)}
    votes = {style: int(counts[cells].sum()) for style, cells in fits_only.items()}
    leader, rival = sorted(votes, key=lambda style: -votes[style])
    doubts, setting = int(counts[ambiguous].sum()), _READERS[reading.kind][0]
    enough = max(2 if doubts >= 5 else 1, doubts / 50, 10 * votes[rival])
    proven = leader if votes[leader] >= enough else None
    if stated and doubts and proven not in (None, stated) and votes[leader] > max(4, doubts / 20):
        count, row = _first_of(text, fits_only[leader])
        raise InputError(
            f"--{setting.replace('_', '-')} {stated} does not fit '{name}': {count} can only be "
            f"read with {_STYLES[leader]}, the first in {row}. Correct the option or the file."
        )
    # Dates such as 01.02.2024 are day first by custom, whatever the file's other dates are.
    dotted = reading.kind == "date" and matching(text.values[:_SAMPLE], r"^\d\d?\.").any()
    if not doubts:
        style = (proven if votes[leader] > 1 else None) or stated or leader
    else:
        style = stated or proven or (first if dotted else "")
    if style and style != "point" and (doubts or votes[style]) and not (dotted and style == first):
        start = "Dates read" if reading.kind == "date" else "Read"
        reading.remarks.insert(0, f"{start} with {_STYLES[style]}")
    if style == proven and votes[leader] > (len(text.codes) > 10) and not dotted:
        reading.proves[setting] = style
    return style or None


def _drop_unread(reading: Reading, text: Text, unread: Array, noun: str, forced: bool) -> bool:
    """Add a remark on the values that did not parse. Returns False if too many did not."""
    stray, counts = unread & ~among(text.values, NO_VALUE_MARKS), text.counts
    few = counts[stray].sum() <= _STRAY_SHARE * counts.sum() and (~unread).sum() > _FEW_VALUES
    if unread.all() or (stray.any() and not few and not forced):
        return False
    if marks := text.values.filter(unread & ~stray).to_pylist():
        reading.remarks.append(f"{listed(sorted(marks))} read as missing")
    if stray.any():
        count, row = _first_of(text, stray)
        reading.unread = text.values.filter(stray).to_pylist()
        reading.remarks.append(
            f"{count} not readable as a {noun} read as missing, the first in {row} "
            "(--categorical keeps them)"
        )
    return True


def _first_of(text: Text, chosen: Array) -> tuple[str, str]:
    """Return phrases for how many cells hold the chosen values, and for the first one's row.

    Notes use these so that they never quote a cell.
    """
    rows = np.flatnonzero(np.append(chosen, False)[text.codes])
    return counted(len(rows), "value"), f"data row {rows[0] + 1:,}"


def _from_numbers(
    name: str, reading: Reading, source: Text | pa.Array, wanted: ReadKind | None
) -> Reading:
    def text() -> Text:
        return source if isinstance(source, Text) else Text.of(source)

    values = reading.values.to_numpy()
    if wanted == "date":
        seconds = numbers_as_dates(values)
        if (np.isnan(seconds) != np.isnan(values)).any():
            raise InputError(f"'{name}' holds neither dates like 20240131 nor spreadsheet dates.")
        remark = "Numbers read as dates, as 20240131 or as a spreadsheet's count of days"
        form = ColumnFormat(template="{Y:04}{m:02}{d:02}" if (values >= 1e7).any() else "")
        remarks = [*reading.remarks, remark]
        return replace(reading, kind="date", values=as_dates(seconds), remarks=remarks, form=form)
    if (np.abs(values) >= EXACT_LIMIT).any() and (exact := _beyond_floats(text(), reading, wanted)):
        reading, values = exact, exact.values.to_numpy()
    if reading.kind == "categorical":
        return _as_text(name, text(), wanted, exact_text=True)
    # Numbers with a currency or per cent sign are amounts.
    origin, undecided = (
        reading.form.origin,
        not (wanted or reading.form.prefix or reading.form.suffix),
    )
    if wanted == "identifier" or (undecided and is_numeric_identifier(name, values, origin)):
        return Reading("identifier", text().exact())
    if wanted == "categorical":
        return replace(reading, kind=wanted, values=as_categories(reading.values))
    if undecided and not origin and may_be_dates(name, values):
        reading.remarks.append(
            "Read as numbers, but may be dates saved as day numbers or as 20240131 (see --dates)"
        )
    return reading


def _beyond_floats(text: Text, reading: Reading, wanted: ReadKind | None) -> Reading | None:
    """Read whole numbers above 2^53, which floats would round, as offsets from an origin or text.

    Returns None if floats are good enough: the numbers are not whole, or are so far apart that
    rounding merges none.
    """
    whole = matching(text.values, r"^[-+]?\d{1,40}$")
    if not whole[~among(text.values, NO_VALUE_MARKS)].all():
        return None
    numbers = [int(one) for one in text.values.filter(whole).to_pylist()]
    low, span = min(numbers), max(numbers) - min(numbers)
    if span < EXACT_LIMIT / 100 and wanted != "categorical":
        origin = low - low % 10 ** len(str(span))
        offsets = np.full(len(whole), np.nan)
        offsets[whole] = [number - origin for number in numbers]
        remarks = [
            *reading.remarks,
            "Numbers above 2^53 stored as their distance from a round number, to keep them exact",
        ]
        form = replace(reading.form, origin=origin)
        return Reading("numeric", pd.Series(text.spread(offsets)), remarks, form=form)
    merged = len(set(map(float, numbers))) < len(set(numbers))
    codes = len(numbers) <= _FEW_VALUES and min(map(abs, numbers)) >= EXACT_LIMIT
    as_text = wanted == "categorical" or (wanted is None and (merged or codes))
    return replace(reading, kind="categorical") if as_text else None
