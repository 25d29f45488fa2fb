"""Parsing a file's cells into a `Dataset` of typed columns.

The decimal mark or date order that one column proves is also used for ambiguous columns.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from leaklab.data.column_format import ColumnFormat
from leaklab.data.dataset import Dataset, ReadKind, as_numbers, find_columns
from leaklab.data.reading.cells import Cells, TextColumn, matches
from leaklab.data.reading.column import ColumnParser, ParsedColumn
from leaklab.data.reading.identifiers import is_row_index
from leaklab.data.spec import DataSpec
from leaklab.utils.messages import InputError, collecting, listed, raise_if_errors


def parse_cells(cells: Cells, spec: DataSpec, title: str) -> Dataset:
    """Infer the kind of each column that neither the file nor `spec` gives one, and parse it."""
    names = cells.table.column_names
    if names and not cells.table.num_rows:
        raise InputError(f"'{title}' has column names but no rows.")
    asked = _wanted_kinds(spec, names, cells.titles)
    # A column with value labels is retyped after parsing, since its numbers are the labels' codes.
    later = {name: kind for name, kind in asked.items() if name in cells.codes}
    wanted = {**cells.kinds, **{name: asked[name] for name in asked if name not in later}}
    parsed = _parse_all({name: cells.table[name] for name in names}, wanted, spec, cells.delimiter)
    # Saved row numbers are among the first columns. A table that was saved twice may have two.
    leading = (n for k, n in enumerate(names) if n not in wanted and (k < 3 or n.startswith("__")))
    indexes = [name for name in leading if _is_index(name, parsed[name], cells)]
    for name in indexes:
        parser = ColumnParser(name, cells.table[name], "identifier", {}, spec.exact_text)
        parsed[name] = parser.parse()
    frame = pd.DataFrame({name: column.values for name, column in parsed.items()}, copy=False)
    dataset = Dataset(
        name=title,
        title=title,
        origin="own",
        frame=frame,
        kinds={name: column.kind for name, column in parsed.items()},
        notes=(*cells.notes, *_notes(parsed)),
        unsettled={name: own.unsettled for name, own in parsed.items() if own.unsettled},
        unread={name: own.unread for name, own in parsed.items() if own.unread},
        titles=cells.titles,
        codes=cells.codes,
        indexes=tuple(indexes),
        forms={n: replace(own.form, type=cells.types.get(n, "")) for n, own in parsed.items()},
        delimiter=cells.delimiter or ",",
        row_numbers=cells.row_numbers,
        other_sheets=cells.other_sheets,
        unread_columns=cells.unread_columns,
        skipped_rows=cells.skipped_rows,
    )
    return retype(dataset, later, spec)


def _is_index(name: str, column: ParsedColumn, cells: Cells) -> bool:
    if column.kind not in ("numeric", "identifier") or column.unsettled:
        return False
    return is_row_index(name, as_numbers(column.values), name in cells.unnamed)


def apply_kinds(dataset: Dataset, spec: DataSpec) -> Dataset:
    """Convert the columns of a loaded dataset to the kinds that the user asked for."""
    return retype(dataset, _wanted_kinds(spec, list(dataset.kinds), dataset.titles), spec)


def retype(dataset: Dataset, wanted: Mapping[str, ReadKind], spec: DataSpec) -> Dataset:
    """Re-parse columns as their `wanted` kinds, and any ambiguous column that `spec` settles."""
    changed = {name: kind for name, kind in wanted.items() if kind != dataset.kinds[name]}
    settled = (name for name, setting in dataset.unsettled.items() if getattr(spec, setting))
    changed = {name: dataset.kinds[name] for name in settled} | changed
    if not changed:
        return dataset
    columns = {name: _as_arrow(dataset, name, kind) for name, kind in changed.items()}
    parsed = _parse_all(columns, changed, spec, None)
    frame = dataset.frame.copy(deep=False)
    for name, column in parsed.items():
        frame[name] = column.values.array
    unsettled = {**dataset.unsettled, **{name: own.unsettled for name, own in parsed.items()}}
    forms = {n: form for n, form in dataset.forms.items() if not (n in changed and form.is_coded)}
    return replace(
        dataset,
        frame=frame,
        kinds={**dataset.kinds, **{name: column.kind for name, column in parsed.items()}},
        notes=(*dataset.notes, *_notes(parsed)),
        unsettled={name: setting for name, setting in unsettled.items() if setting},
        unread={
            **dataset.unread,
            **{name: own.unread for name, own in parsed.items() if own.unread},
        },
        domains={name: domain for name, domain in dataset.domains.items() if name not in changed},
        indexes=tuple(name for name in dataset.indexes if name not in changed),
        forms=forms | {n: own.form for n, own in parsed.items() if own.form != ColumnFormat()},
    )


def _wanted_kinds(
    spec: DataSpec, columns: list[str], titles: Mapping[str, str]
) -> dict[str, ReadKind]:
    """The kinds that the user asked for, by column."""
    asked: dict[ReadKind, Iterable[str]] = {
        "categorical": spec.categorical,
        "numeric": spec.numeric,
        "date": spec.dates,
    }
    # Look all the names up at once first, so that one error lists every unknown column.
    find_columns([*spec.categorical, *spec.numeric, *spec.dates], columns, titles)
    wanted: dict[str, ReadKind] = {}
    for kind, names in asked.items():
        for name in find_columns(names, columns, titles):
            if wanted.setdefault(name, kind) != kind:
                raise InputError(f"'{name}' cannot be both {wanted[name]} and {kind}.")
    return wanted


def _as_arrow(dataset: Dataset, name: str, kind: ReadKind) -> pa.Array:
    """Turn a parsed column back into cells, so that it can be parsed as another `kind`."""
    values = dataset.frame[name]
    if (form := dataset.format_of(name)).is_coded:
        values = values.map(form.number, na_action="ignore").astype(object)
    if kind == "numeric" and name in dataset.codes:
        values = values.map({meaning: code for code, meaning in dataset.codes[name].items()})
    array = pa.array(values, from_pandas=True)
    return array.cast(pa.string()) if pa.types.is_dictionary(array.type) else array


def _parse_all(
    columns: Mapping[str, pa.Array],
    wanted: Mapping[str, ReadKind],
    spec: DataSpec,
    delimiter: str | None,
) -> dict[str, ParsedColumn]:
    """Parse the columns, and then the ambiguous ones again in the style that the others prove."""

    def parse(name: str, stated: Mapping[str, str | None]) -> ParsedColumn:
        return ColumnParser(name, columns[name], wanted.get(name), stated, spec.exact_text).parse()

    parsed = {}
    problems: list[str] = []
    for name in columns:
        with collecting(problems):
            parsed[name] = parse(name, {"decimal": spec.decimal, "date_order": spec.date_order})
    raise_if_errors(problems)
    proofs = {proof for column in parsed.values() for proof in column.proves.items()}
    ambiguous = {
        name: TextColumn.of(columns[name]) for name, own in parsed.items() if own.unsettled
    }
    if not any(setting == "decimal" for setting, _ in proofs):
        numbers = (text for name, text in ambiguous.items() if parsed[name].kind == "numeric")
        marks = (_decimal_from_grouping(text, delimiter) for text in numbers)
        proofs |= {("decimal", mark) for mark in marks if mark}
    for name, text in ambiguous.items():
        setting = str(parsed[name].unsettled)
        shown = [value for proven, value in proofs if proven == setting]
        answer = shown[0] if len(shown) == 1 else None
        if setting == "decimal":
            answer = _likely_decimal(text, delimiter, answer)
        if answer:
            parsed[name] = parse(name, {setting: answer})
    return parsed


def _likely_decimal(text: TextColumn, delimiter: str | None, elsewhere: str | None) -> str | None:
    """The decimal mark of a column in which every mark is followed by exactly three digits.

    `elsewhere` is the mark that the file's other columns prove, if any.
    """
    if delimiter == ",":
        return elsewhere if elsewhere and _mostly_commas(text) else "point"
    plain = not matches(text.values, ",").any() and delimiter != ";" and not _looks_grouped(text)
    return elsewhere or ("point" if plain else None)


def _decimal_from_grouping(text: TextColumn, delimiter: str | None) -> str | None:
    """The decimal mark implied by a column whose marks look like thousands separators."""
    if not _looks_grouped(text):
        return None
    if _mostly_commas(text):
        return "point"
    return "comma" if delimiter == ";" else None


def _mostly_commas(text: TextColumn) -> bool:
    return bool(matches(text.values, ",").sum() >= matches(text.values, r"\.").sum())


def _looks_grouped(text: TextColumn) -> bool:
    """Whether the column mixes values like 1,234 and 850, which suggests a thousands separator."""
    whole = matches(text.values, r"^-?\d\d\d?$").any()
    return bool(whole and matches(text.values, "[.,]").sum() >= 5)


def _notes(parsed: Mapping[str, ParsedColumn]) -> list[str]:
    return group_remarks((name, remark) for name in parsed for remark in parsed[name].remarks)


def group_remarks(remarks: Iterable[tuple[str, str]]) -> list[str]:
    """Turn pairs of a column and a remark into one note per remark, which lists its columns."""
    columns = defaultdict(list)
    for name, remark in dict.fromkeys(remarks):
        columns[remark].append(name)
    return [f"{remark}: {listed(names)}." for remark, names in columns.items()]
