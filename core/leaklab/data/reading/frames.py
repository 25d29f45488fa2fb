"""Sources whose columns already have names and types: Parquet files and data frames."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from leaklab.base.errors import InputError
from leaklab.base.phrases import listed
from leaklab.data.dataset import ReadKind
from leaklab.data.limits import check_bytes, check_shape
from leaklab.data.reading.cells import Cells, name_columns


def read_parquet(content: bytes, name: str) -> Cells:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        groups = (about.row_group(i) for i in range(about.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), name)
        batches, size = [], 0
        for batch in file.iter_batches(8_192):  # Repeated text is stored once, so count it again.
            size += sum(c.nbytes for c in batch.columns if not pa.types.is_primitive(c.type))
            check_bytes(size, name)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
    except (pa.ArrowException, OSError):
        raise InputError(f"'{name}' is a damaged or incomplete Parquet file.") from None
    kept = [i for i, c in enumerate(table.column_names) if not c.startswith("__index_level_")]
    return _cells([table.column_names[i] for i in kept], [table.column(i) for i in kept])


def read_frame(frame: pd.DataFrame) -> Cells:
    """An index counts as a column when it has a name."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The table must be a pandas data frame, not {type(frame).__name__}.")
    check_shape(*frame.shape)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    return _cells(names, [_array(frame.iloc[:, i]) for i in range(frame.shape[1])])


def _array(values: pd.Series) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
        plain = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(plain, pa.ExtensionType):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array(values.astype(str).where(values.notna(), None), pa.string(), from_pandas=True)


def _cells(names: list[str], columns: list[pa.Array]) -> Cells:
    names, notes = name_columns(names)
    usable, types, unusable = {}, {}, []
    kinds: dict[str, ReadKind] = {}
    for name, column in zip(names, columns, strict=True):
        if pa.types.is_dictionary(column.type):
            kinds[name] = "categorical"
        try:
            usable[name] = _plain(column)
            types[name] = str(getattr(column.type, "value_type", column.type))
        except pa.ArrowException:
            unusable.append(name)
    if unusable:
        notes.append(f"Left out, as they hold lists or raw bytes: {listed(unusable)}.")
    return Cells(pa.table(usable), tuple(notes), kinds, types=types)


def _plain(column: pa.Array) -> pa.Array:
    """The column as numbers, timestamps or text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_integer(kind):
        return column
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    if pa.types.is_duration(kind):
        return column.cast(pa.duration("s"), safe=False).cast(pa.int64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("s"), safe=False)
    return column.cast(pa.string())
