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
from leaklab.data.reading.cells import Cells, Text, matching
from leaklab.data.reading.column import Reading, read_column
from leaklab.data.reading.identifiers import is_row_index
from leaklab.data.spec import DataSpec
from leaklab.utils.errors import InputError, collecting, raise_if_errors
from leaklab.utils.phrases import listed


def type_cells(cells: Cells, spec: DataSpec, title: str) -> Dataset:
    """Infer the kind of each column that neither the file nor `spec` gives one, and parse it."""
    names = cells.table.column_names
    asked = _wanted_kinds(spec, names, cells.titles)
    # A column with value labels is retyped after reading, since its numbers are the labels' codes.
    later = {name: kind for name, kind in asked.items() if name in cells.codes}
    wanted = {**cells.kinds, **{name: asked[name] for name in asked if name not in later}}
    readings = _read_all({name: cells.table[name] for name in names}, wanted, spec, cells.delimiter)
    # Saved row numbers are among the first columns. A table that was saved twice may have two.
    leading = (n for k, n in enumerate(names) if n not in wanted and (k < 3 or n.startswith("__")))
    indexes = [name for name in leading if _is_index(name, readings[name], cells)]
    for name in indexes:
        readings[name] = read_column(name, cells.table[name], "identifier", {}, spec.exact_text)
    frame = pd.DataFrame({name: reading.values for name, reading in readings.items()}, copy=False)
    dataset = Dataset(
        name=title,
        title=title,
        origin="own",
        frame=frame,
        kinds={name: reading.kind for name, reading in readings.items()},
        notes=(*cells.notes, *_notes(readings)),
        unsettled={name: r.unsettled for name, r in readings.items() if r.unsettled},
        unread={name: r.unread for name, r in readings.items() if r.unread},
        titles=cells.titles,
        codes=cells.codes,
        indexes=tuple(indexes),
        forms={n: replace(r.form, type=cells.types.get(n, "")) for n, r in readings.items()},
        delimiter=cells.delimiter or ",",
        row_numbers=cells.row_numbers,
        other_sheets=cells.other_sheets,
        unread_columns=cells.unread_columns,
        skipped_rows=cells.skipped_rows,
    )
    return retype(dataset, later, spec)


def _is_index(name: str, reading: Reading, cells: Cells) -> bool:
    if reading.kind not in ("numeric", "identifier") or reading.unsettled:
        return False
    return is_row_index(name, as_numbers(reading.values), name in cells.unnamed)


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
    columns = {name: _array(dataset, name, kind) for name, kind in changed.items()}
    readings = _read_all(columns, changed, spec, None)
    frame = dataset.frame.copy(deep=False)
    for name, reading in readings.items():
        frame[name] = reading.values.array
    unsettled = {**dataset.unsettled, **{name: r.unsettled for name, r in readings.items()}}
    return replace(
        dataset,
        frame=frame,
        kinds={**dataset.kinds, **{name: reading.kind for name, reading in readings.items()}},
        notes=(*dataset.notes, *_notes(readings)),
        unsettled={name: setting for name, setting in unsettled.items() if setting},
        unread={**dataset.unread, **{name: r.unread for name, r in readings.items() if r.unread}},
        domains={name: domain for name, domain in dataset.domains.items() if name not in changed},
        indexes=tuple(name for name in dataset.indexes if name not in changed),
        forms={
            **{
                n: form
                for n, form in dataset.forms.items()
                if n not in changed or not form.is_coded
            },
            **{n: r.form for n, r in readings.items() if r.form != ColumnFormat()},
        },
    )


def _wanted_kinds(
    spec: DataSpec, columns: list[str], titles: Mapping[str, str] | None = None
) -> dict[str, ReadKind]:
    """The kinds that the user asked for, by column."""
    asked: dict[ReadKind, Iterable[str]] = {
        "categorical": spec.categorical,
        "numeric": spec.numeric,
        "date": spec.dates,
    }
    find_columns([*spec.categorical, *spec.numeric, *spec.dates], columns, titles)
    wanted: dict[str, ReadKind] = {}
    for kind, names in asked.items():
        for name in find_columns(names, columns, titles):
            if wanted.setdefault(name, kind) != kind:
                raise InputError(f"'{name}' cannot be both {wanted[name]} and {kind}.")
    return wanted


def _array(dataset: Dataset, name: str, kind: ReadKind) -> pa.Array:
    values = dataset.frame[name]
    if (form := dataset.format_of(name)).is_coded:
        values = values.map(form.number, na_action="ignore").astype(object)
    if kind == "numeric" and name in dataset.codes:
        values = values.map({meaning: code for code, meaning in dataset.codes[name].items()})
    array = pa.array(values, from_pandas=True)
    return array.cast(pa.string()) if pa.types.is_dictionary(array.type) else array


def _read_all(
    columns: Mapping[str, pa.Array],
    wanted: Mapping[str, ReadKind],
    spec: DataSpec,
    delimiter: str | None,
) -> dict[str, Reading]:
    told = {"decimal": spec.decimal, "date_order": spec.date_order}
    readings = {}
    problems: list[str] = []
    for name, column in columns.items():
        with collecting(problems):
            readings[name] = read_column(name, column, wanted.get(name), told, spec.exact_text)
    raise_if_errors(problems)
    proofs = {proof for reading in readings.values() for proof in reading.proves.items()}
    doubtful = {name: Text.of(columns[name]) for name, r in readings.items() if r.unsettled}
    if not any(setting == "decimal" for setting, _ in proofs):
        numbers = (text for name, text in doubtful.items() if readings[name].kind == "numeric")
        proofs |= {("decimal", mark) for text in numbers if (mark := _by_grouping(text, delimiter))}
    for name, text in doubtful.items():
        setting = str(readings[name].unsettled)
        shown = [value for proven, value in proofs if proven == setting]
        answer = shown[0] if len(shown) == 1 else None
        if setting == "decimal":
            answer = _likely_decimal(text, delimiter, answer)
        if answer:
            readings[name] = read_column(
                name, columns[name], wanted.get(name), {setting: answer}, spec.exact_text
            )
    return readings


def _likely_decimal(text: Text, delimiter: str | None, elsewhere: str | None) -> str | None:
    """The decimal mark of a column in which every mark is followed by exactly three digits."""
    only_points = not _mostly_commas(text)
    if delimiter == ",":
        return "point" if only_points else elsewhere or "point"
    plain = not matching(text.values, ",").any() and delimiter != ";" and not _looks_grouped(text)
    return elsewhere or ("point" if plain else None)


def _by_grouping(text: Text, delimiter: str | None) -> str | None:
    """The decimal mark implied by a column whose marks look like thousands separators."""
    if not _looks_grouped(text):
        return None
    if _mostly_commas(text):
        return "point"
    return "comma" if delimiter == ";" else None


def _mostly_commas(text: Text) -> bool:
    return bool(matching(text.values, ",").sum() >= matching(text.values, r"\.").sum())


def _looks_grouped(text: Text) -> bool:
    """Whether the column mixes values like 1,234 and 850, which suggests a thousands separator."""
    whole = matching(text.values, r"^-?\d\d\d?$").any()
    return bool(whole and matching(text.values, "[.,]").sum() >= 5)


def _notes(readings: Mapping[str, Reading]) -> list[str]:
    columns = defaultdict(list)
    for name, reading in readings.items():
        for remark in reading.remarks:
            columns[remark].append(name)
    return [f"{remark}: {listed(names)}." for remark, names in columns.items()]
