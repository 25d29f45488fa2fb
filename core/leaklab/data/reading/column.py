"""Inferring one column's kind and parsing its values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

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
from leaklab.data.reading.cells import NO_VALUE_MARKS, TextColumn, is_one_of, matches
from leaklab.data.reading.identifiers import is_numeric_identifier, is_text_identifier, may_be_dates
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted, listed

_SAMPLE = 300
_DATE_SAMPLE = 60
_MAX_UNREAD_SHARE = 0.1
_FEW_VALUES = 10
_SETTINGS = {"numeric": "decimal", "date": "date_order"}
"""The setting that chooses between the two styles in which a number or a date can be read."""
_NOUNS = {"numeric": "number", "date": "date"}
_KINDS_TO_TRY: dict[ReadKind | None, tuple[ReadKind, ...]] = {
    None: ("numeric", "date"),
    "numeric": ("numeric",),
    "date": ("date", "numeric"),
}
_AS_OFFSETS = "Numbers above 2^53 stored as their distance from a round number, to keep them exact"
_STYLES = {
    "point": "a decimal point",
    "comma": "a decimal comma",
    "day-first": "the day first",
    "month-first": "the month first",
}


@dataclass
class ParsedColumn:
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


@dataclass
class ColumnParser:
    """Parses a column's `cells` as the `wanted` kind, or else as the kind that they suggest.

    `stated` holds the "decimal" mark and the "date_order", where they are known.
    """

    name: str
    cells: pa.Array | pa.ChunkedArray
    wanted: ReadKind | None
    stated: Mapping[str, str | None]
    exact_text: bool

    @cached_property
    def text(self) -> TextColumn:
        return TextColumn.of(self.cells)

    def parse(self) -> ParsedColumn:
        cells, wanted = self.cells, self.wanted
        if pa.types.is_timestamp(cells.type):
            if wanted == "numeric":
                raise InputError(f"'{self.name}' holds dates, so it cannot be read as numbers.")
            dates = pd.Series(cells.to_numpy(zero_copy_only=False).astype("datetime64[s]"))
            kind = wanted or "date"
            return ParsedColumn(kind, dates if kind == "date" else as_categories(dates))
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            remarks = ["Infinite values read as missing"] if np.isinf(values).any() else []
            numbers = pd.Series(np.where(np.isinf(values), np.nan, values))
            return self._from_numbers(ParsedColumn("numeric", numbers, remarks))
        if (parsed := self._as_values()) is None:
            if kept := self.text.marks_that_are_values(self.exact_text):
                self.text = TextColumn.of(cells, kept)
            parsed = self._as_text(merge_spellings=not self.exact_text)
            if kept and not self.exact_text:
                parsed.remarks.append("'NA' read as a code like the others, not as missing")
        if self.text.marks:
            parsed.remarks.append(f"{listed(self.text.marks)} read as missing")
        return parsed

    def _as_values(self) -> ParsedColumn | None:
        """Parse the text as numbers, dates or times of day. Returns None if it should stay text."""
        text, wanted = self.text, self.wanted
        if wanted in ("categorical", "identifier") or (wanted is None and _is_zero_padded(text)):
            return None
        if wanted is None and not matches(text.values[:_SAMPLE], r"\pN").any():
            return None
        # A few fixed times, such as the starts of shifts, are categories.
        varied = wanted == "numeric" or (wanted is None and len(text.values) > _FEW_VALUES)
        if varied and (parsed := _as_times(text)):
            return parsed
        for kind in _KINDS_TO_TRY[wanted]:
            if parsed := self._as_numbers_or_dates(kind):
                are_numbers = kind == "numeric" and not parsed.unsettled
                return self._from_numbers(parsed) if are_numbers else parsed
        if wanted is None:
            return None
        if len(text.values):
            raise InputError(f"No value in '{self.name}' can be read as a {_NOUNS[wanted]}.")
        empty = np.full(len(text.codes), np.nan)
        return ParsedColumn(wanted, as_dates(empty) if wanted == "date" else pd.Series(empty))

    def _as_text(self, merge_spellings: bool) -> ParsedColumn:
        """Read the text as an identifier or as categories."""
        text, counts, remarks = self.text, self.text.counts, []
        if self.wanted == "identifier":
            return ParsedColumn("identifier", text.as_written())
        if self.wanted is None:
            if is_text_identifier(self.name, counts, text.values[:_SAMPLE].to_pylist()):
                return ParsedColumn("identifier", text.as_written())
            if _is_zero_padded(text):
                remarks.append("Digits with leading zeros read as codes, not numbers")
            elif counts[matches(text.values, r"^-?[\d.,]*\d$")].sum() > counts.sum() / 2:
                remarks.append("Numbers mixed with text, so not read as numbers (see --numeric)")
        values = text.categories(merge_spellings)
        if len(values.cat.categories) < len(text.values):
            remarks.append("Spellings that differ only in capitals or a final full stop merged")
        return ParsedColumn("categorical", values, remarks)

    def _as_numbers_or_dates(self, kind: ReadKind) -> ParsedColumn | None:
        """Parse the text as this `kind`. Returns None if too few values parse."""
        text, read = self.text, read_dates if kind == "date" else read_numbers
        by_style, parsed = read(text.values[:_SAMPLE]), ParsedColumn(kind, pd.Series())
        if not self.wanted and np.isnan(np.fmax(*by_style.values())).all():
            return None
        if len(text.values) > _SAMPLE:
            by_style = read(text.values)
        either = np.fmax(*by_style.values())
        unread = np.isnan(either)
        if not _accept_unread(parsed, text, unread, _NOUNS[kind], forced=bool(self.wanted)):
            return None
        if (style := self._choose_style(by_style, parsed)) is None:
            return ParsedColumn(kind, text.as_written(), unsettled=_SETTINGS[kind])
        regular = ~np.isnan(by_style[style])
        if (irregular := ~regular & ~unread).any():
            other = _STYLES[next(one for one in by_style if one != style)]
            count, row = _count_and_first_row(text, irregular)
            parsed.remarks.append(
                f"{count} written with {other}, unlike the rest, and read that way, the first in "
                f"{row}"
            )
        values, written = np.where(regular, by_style[style], either), text.values.filter(regular)
        if kind == "date":
            parsed.values = as_dates(text.per_row(values))
            sample = as_dates(values[regular][:_DATE_SAMPLE])
            parsed.form = date_format(written[:_DATE_SAMPLE].to_pylist(), list(sample))
            years = f"19{CENTURY_PIVOT} to 20{CENTURY_PIVOT - 1}"
            remarks = {SHORT_YEAR: f"Two-digit years read as {years}"}
        else:
            mark, thousands = ",." if style == "comma" else ".,"
            parsed.values = pd.Series(text.per_row(values))
            parsed.form = number_format(written[:_SAMPLE].to_pylist(), mark)
            remarks = {
                rf"\d[{thousands} '’]\d": "Thousands separators removed",
                "[$€£¥₹%]": "Currency and per cent signs removed",
            }
        parsed.remarks += [remarks[found] for found in remarks if matches(written, found).any()]
        return parsed

    def _choose_style(self, by_style: Mapping[str, Array], parsed: ParsedColumn) -> str | None:
        """Choose the decimal mark or date order for the ambiguous cells, or None if undecided.

        Each cell that fits only one style is a vote for it. A stated style takes priority, but
        raises an `InputError` if the column clearly contradicts it. Remarks, and any style that the
        column proves, are added to `parsed`.
        """
        text, counts, setting = self.text, self.text.counts, _SETTINGS[parsed.kind]
        (first, one), (second, other) = by_style.items()
        only = {first: np.isnan(other) & ~np.isnan(one), second: np.isnan(one) & ~np.isnan(other)}
        votes = {style: int(counts[cells].sum()) for style, cells in only.items()}
        leader, rival = sorted(votes, key=lambda style: -votes[style])
        doubts, stated = int(counts[np.abs(one - other) > 0].sum()), self.stated.get(setting)
        enough = max(2 if doubts >= 5 else 1, doubts / 50, 10 * votes[rival])
        proven = leader if votes[leader] >= enough else None
        contradicted = stated and proven not in (None, stated)
        if contradicted and doubts and votes[leader] > max(4, doubts / 20):
            count, row = _count_and_first_row(text, only[leader])
            raise InputError(
                f"--{setting.replace('_', '-')} {stated} does not fit '{self.name}': {count} can "
                f"only be read with {_STYLES[leader]}, the first in {row}. Correct the option or "
                "the file."
            )
        # Dates such as 01.02.2024 are day first by custom, whatever the file's other dates are.
        dotted = parsed.kind == "date" and matches(text.values[:_SAMPLE], r"^\d\d?\.").any()
        if not doubts:
            style = (proven if votes[leader] > 1 else None) or stated or leader
        elif not (style := stated or proven or (first if dotted else "")):
            return None
        if style != "point" and (doubts or votes[style]) and not (dotted and style == first):
            start = "Dates read" if parsed.kind == "date" else "Read"
            parsed.remarks.insert(0, f"{start} with {_STYLES[style]}")
        if style == proven and votes[leader] > (len(text.codes) > 10) and not dotted:
            parsed.proves[setting] = style
        return style

    def _from_numbers(self, parsed: ParsedColumn) -> ParsedColumn:
        """Finish a column that parsed as numbers, which may yet be dates, codes or identifiers."""
        name, wanted, values = self.name, self.wanted, parsed.values.to_numpy()
        if wanted == "date":
            seconds = numbers_as_dates(values)
            if (np.isnan(seconds) != np.isnan(values)).any():
                raise InputError(
                    f"'{name}' holds neither dates like 20240131 nor spreadsheet dates."
                )
            remark = "Numbers read as dates, as 20240131 or as a spreadsheet's count of days"
            form = ColumnFormat(template="{Y:04}{m:02}{d:02}" if (values >= 1e7).any() else "")
            remarks, dates = [*parsed.remarks, remark], as_dates(seconds)
            return replace(parsed, kind="date", values=dates, remarks=remarks, form=form)
        if (np.abs(values) >= EXACT_LIMIT).any() and (exact := self._huge_integers(parsed)):
            if exact.kind != "numeric":
                return exact
            parsed, values = exact, exact.values.to_numpy()
        origin = parsed.form.origin
        undecided = not (wanted or parsed.form.prefix or parsed.form.suffix)  # $5 is an amount.
        if wanted == "identifier" or (undecided and is_numeric_identifier(name, values, origin)):
            return ParsedColumn("identifier", self.text.as_written())
        if wanted == "categorical":
            return replace(parsed, kind=wanted, values=as_categories(parsed.values))
        if undecided and not origin and may_be_dates(name, values):
            parsed.remarks.append(
                "Read as numbers, but may be dates saved as day numbers or as 20240131 "
                "(see --dates)"
            )
        return parsed

    def _huge_integers(self, parsed: ParsedColumn) -> ParsedColumn | None:
        """Read whole numbers above 2^53, which floats would round, as offsets or as text.

        Returns None if floats are good enough: the numbers are not whole, or are so far apart that
        rounding merges none.
        """
        text, whole = self.text, matches(self.text.values, r"^[-+]?\d{1,40}$")
        if not whole[~is_one_of(text.values, NO_VALUE_MARKS)].all():
            return None
        numbers = [int(one) for one in text.values.filter(whole).to_pylist()]
        low, span = min(numbers), max(numbers) - min(numbers)
        if span < EXACT_LIMIT / 100 and self.wanted != "categorical":
            origin = low - low % 10 ** len(str(span))
            offsets = np.full(len(whole), np.nan)
            offsets[whole] = [number - origin for number in numbers]
            form, remarks = replace(parsed.form, origin=origin), [*parsed.remarks, _AS_OFFSETS]
            return ParsedColumn("numeric", pd.Series(text.per_row(offsets)), remarks, form=form)
        merged = len(set(map(float, numbers))) < len(set(numbers))
        codes = len(numbers) <= _FEW_VALUES and min(map(abs, numbers)) >= EXACT_LIMIT
        as_text = self.wanted == "categorical" or (self.wanted is None and (merged or codes))
        return self._as_text(merge_spellings=False) if as_text else None


def _is_zero_padded(text: TextColumn) -> bool:
    return bool(matches(text.values, r"^0\d+$").any() and matches(text.values, r"^\d+$").all())


def _as_times(text: TextColumn) -> ParsedColumn | None:
    if not matches(text.values[:_SAMPLE], r"^\d+:\d\d").any():
        return None
    minutes = read_times(text.values)
    parsed, unread = ParsedColumn("numeric", pd.Series(text.per_row(minutes))), np.isnan(minutes)
    if not _accept_unread(parsed, text, unread, "time", forced=False):
        return None
    sample = np.flatnonzero(~unread)[:_DATE_SAMPLE]
    parsed.form = time_format(text.values.take(sample).to_pylist(), minutes[sample])
    parsed.remarks.append("Times of day read as minutes after midnight")
    return parsed


def _accept_unread(
    parsed: ParsedColumn, text: TextColumn, unread: Array, noun: str, forced: bool
) -> bool:
    """Add remarks on the `unread` values, which did not parse. False if there are too many.

    With `forced`, the user chose the kind, so one value that parses is enough.
    """
    stray, counts = unread & ~is_one_of(text.values, NO_VALUE_MARKS), text.counts
    few = counts[stray].sum() <= _MAX_UNREAD_SHARE * counts.sum() and (~unread).sum() > _FEW_VALUES
    if unread.all() or (stray.any() and not few and not forced):
        return False
    if marks := text.values.filter(unread & ~stray).to_pylist():
        parsed.remarks.append(f"{listed(sorted(marks))} read as missing")
    if stray.any():
        count, row = _count_and_first_row(text, stray)
        parsed.unread = text.values.filter(stray).to_pylist()
        parsed.remarks.append(
            f"{count} not readable as a {noun} read as missing, the first in {row} "
            "(--categorical keeps them)"
        )
    return True


def _count_and_first_row(text: TextColumn, chosen: Array) -> tuple[str, str]:
    """Return phrases for how many cells hold the chosen values, and for the first one's row.

    Notes use these so that they never quote a cell.
    """
    rows = np.flatnonzero(np.append(chosen, False)[text.codes])
    return counted(len(rows), "value"), f"data row {rows[0] + 1:,}"
