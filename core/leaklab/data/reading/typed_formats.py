"""Formats whose columns have types: data frames, Parquet, ARFF, Stata, SPSS and SAS."""

import base64
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from leaklab.data.dataset import MAX_ROWS, ReadKind, as_text, check_bytes, check_shape
from leaklab.data.reading.cells import Cells, grid_of, name_columns
from leaklab.utils.messages import InputError, listed


def read_parquet(content: bytes, name: str) -> Cells:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        groups = (about.row_group(i) for i in range(about.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), name)
        batches, size = [], 0
        for batch in file.iter_batches(8_192):  # Recheck the size: repeated text expands when read.
            size += sum(c.nbytes for c in batch.columns if not pa.types.is_primitive(c.type))
            check_bytes(size, name)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        categories = _saved_as_categories(file)
    except (pa.ArrowException, OSError, ValueError):
        raise InputError(f"'{name}' is a damaged or incomplete Parquet file.") from None
    kept = [i for i, c in enumerate(table.column_names) if not c.startswith("__index_level_")]
    names = [table.column_names[i] for i in kept]
    rest = (table[name].to_pandas() for name in table.column_names if name not in names)
    indexes = [pd.Index(values).rename(None) for values in rest]
    return _cells(names, [table.column(i) for i in kept], indexes, categories)


def _saved_as_categories(file: pq.ParquetFile) -> set[str]:
    """The columns that were saved as categorical. Arrow itself restores only text ones that way."""
    columns = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
    names = {str(c.get("field_name")) for c in columns if c.get("pandas_type") == "categorical"}
    if written := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        names |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
    return names


def read_frame(frame: pd.DataFrame) -> Cells:
    """A data frame's cells. Its index counts as a column if it has a name that no column has."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The table must be a pandas data frame, not {type(frame).__name__}.")
    check_shape(*frame.shape)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    levels = (frame.index.get_level_values(k) for k in range(frame.index.nlevels))
    columns = [_to_arrow(frame.iloc[:, i]) for i in range(frame.shape[1])]
    return _cells(names, columns, list(levels))


def _to_arrow(values: pd.Series) -> pa.Array:
    """Convert a column to Arrow, as text if its values are mixed or of a type that Arrow lacks."""
    try:
        array = pa.array(values, from_pandas=True)
        plain = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(plain, pa.ExtensionType):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array(values.astype(str).where(values.notna(), None), pa.string(), from_pandas=True)


def _cells(
    names: list[str],
    columns: list[pa.Array],
    indexes: list[pd.Index],
    categories: Collection[str] = (),
) -> Cells:
    """Build `Cells` from Arrow columns. `indexes` have no name of their own, and are left out.

    `categories` names the columns that the file declares to be categorical.
    """
    unique_names, notes = name_columns(names)
    usable, types, unusable = {}, {}, []
    kinds: dict[str, ReadKind] = {}
    for written, name, column in zip(names, unique_names, columns, strict=True):
        if pa.types.is_dictionary(column.type) or written in categories:
            kinds[name] = "categorical"
        try:
            usable[name] = _plain(column)
            types[name] = str(getattr(column.type, "value_type", column.type))
        except pa.ArrowException:
            unusable.append(name)
    if unusable:
        notes.append(f"Left out, as they hold lists or raw bytes: {listed(unusable)}.")
    if not all(_adds_nothing(index, columns) for index in indexes):
        unusable.append("(unnamed index)")
    return Cells(pa.table(usable), tuple(notes), kinds, types=types, unread_columns=tuple(unusable))


def _adds_nothing(index: pd.Index, columns: list[pa.Array]) -> bool:
    """Whether an index only numbers the rows, or repeats one of the columns."""
    if index.name is None and index.dtype.kind in "iu" and not (index > MAX_ROWS).any():
        return True
    return any(index.equals(pd.Index(column.to_pandas())) for column in columns)


def _plain(column: pa.Array) -> pa.Array:
    """The column as numbers, timestamps or text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_integer(kind):
        return column
    if pa.types.is_decimal(kind) and not kind.scale:
        return column.cast(pa.string())  # It may hold more digits than a float.
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    if pa.types.is_duration(kind):
        return column.cast(pa.duration("s"), safe=False).cast(pa.int64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("s"), safe=False)
    return column.cast(pa.string())


_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*" """.strip()
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*")


def is_arff(text: bytes) -> bool:
    return bool(re.search(rb"(?im)^[ \t]*@relation\b", text[:200_000]))


def read_arff(text: bytes) -> Cells:
    """Read Weka's format. `scipy.io.arff` is not used: it rejects sparse rows and text columns."""
    lines = (
        (number, line)
        for number, line in enumerate(map(str.strip, text.decode().split("\n")), 1)
        if line and not line.startswith("%")
    )
    attributes = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line):
            attributes.append((_unquote(match[1]), match[2]))
    # A sparse row omits zeros, and the zero of a nominal attribute is its first value.
    zeros = [_split(kind.strip("{} "))[0] if kind[:1] == "{" else "0" for _, kind in attributes]
    columns = grid_of(_arff_rows(lines, zeros))
    if not columns:
        raise InputError("The ARFF file has no rows below its @data line.")
    names, notes = name_columns([name for name, _ in attributes])
    nominal = (name for name, (_, kind) in zip(names, attributes, strict=True) if kind[:1] == "{")
    kinds: dict[str, ReadKind] = dict.fromkeys(nominal, "categorical")
    return Cells(pa.table(columns, names=names), tuple(notes), kinds, ",")


def _arff_rows(lines: Iterator[tuple[int, str]], zeros: list[str]) -> Iterator[list[str]]:
    for number, line in lines:
        try:
            row = _sparse_row(line, zeros) if line.startswith("{") else _split(line)
        except (ValueError, IndexError):
            row = []
        if len(row) != len(zeros):
            raise InputError(
                f"Line {number:,} of the ARFF file does not have one value for each of its "
                f"{len(zeros)} attributes."
            )
        yield row


def _sparse_row(line: str, zeros: list[str]) -> list[str]:
    row = list(zeros)
    for position, value in re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]+)", line):
        row[int(position)] = _unquote(value.strip())
    return row


def _split(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return line.split(",")
    return [_unquote(value) for value in _VALUE.findall(line)]


def _unquote(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], value[1:-1])
    return value


_FORMATS = {
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"),
    "sav": ("SPSS", rb"\$FL[23]"),
    "por": ("SPSS", rb".{40}ASCII SPSS PORT FILE"),
    "sas7bdat": ("SAS", rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
}
"""For each of pyreadstat's readers, the program and how its files start."""


def statistical_format(content: bytes) -> str | None:
    """The name of pyreadstat's reader for this file, or None if it has none."""
    starts = (key for key, (_, start) in _FORMATS.items() if re.match(start, content, re.DOTALL))
    return next(starts, None)


def read_statistical(content: bytes, name: str, encoding: str | None, path: Path | None) -> Cells:
    """Read a Stata, SPSS or SAS file. SAS's catalogue of labels is looked for beside `path`."""
    import pyreadstat

    kind = str(statistical_format(content))
    read = getattr(pyreadstat, f"read_{kind}")
    options = {"encoding": encoding} if encoding and kind != "por" else {}
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, **options)
        check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), **options)
        labels = about.variable_value_labels
        if kind == "sas7bdat" and (catalogue := _catalogue(path)):
            sets = pyreadstat.read_sas7bcat(catalogue, encoding)[1].value_labels
            labels = {c: sets[own] for c, own in about.variable_to_label.items() if own in sets}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"'{name}' is a {_FORMATS[kind][0]} file that cannot be read ({error}). It may be "
            "damaged or incomplete, or need --encoding."
        ) from None
    codes = {
        column: meanings
        for column, own in labels.items()
        if (meanings := _value_labels(frame[column], own))
    }
    for column, meanings in codes.items():
        frame[column] = pd.Categorical(frame[column].map(meanings))
    cells = read_frame(frame)
    notes = [f"Codes read as their value labels: {listed(codes)}."] if codes else []
    if partly := [column for column in labels if column not in codes]:
        notes.append(f"Value labels were ignored, because most values have none: {listed(partly)}.")
    return replace(
        cells,
        notes=(*cells.notes, *notes),
        titles={column: title for column, title in about.column_names_to_labels.items() if title},
        codes={
            c: {_code_text(code): meaning for code, meaning in m.items()} for c, m in codes.items()
        },
    )


def _catalogue(path: Path | None) -> Path | None:
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if path else ()
    return next((catalogue for catalogue in beside if catalogue.is_file()), None)


def _value_labels(values: pd.Series, labels: Mapping[Any, str]) -> dict[Any, str]:
    """Map each code in use to a unique value label. Empty if most have no label, as with ages."""
    present = sorted(code for code in values.dropna().unique() if code != "")
    if sum(code in labels for code in present) <= len(present) / 2:
        return {}
    names = {code: " ".join(labels.get(code, "").split()) or _code_text(code) for code in present}
    uses = Counter(name.casefold() for name in names.values())
    return {
        code: name if uses[name.casefold()] == 1 else f"{name} ({_code_text(code)})"
        for code, name in names.items()
    }


def _code_text(code: Any) -> str:
    return code if isinstance(code, str) else as_text(code)
