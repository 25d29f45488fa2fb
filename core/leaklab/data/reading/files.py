"""Reading a file as named cells: unpacking it, decoding its text, and splitting that into columns.

The content decides the format, not the name. Formats with typed columns are in `typed_formats`.
"""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from leaklab.data.dataset import check_bytes, check_shape
from leaklab.data.reading.cells import Cells, grid_of
from leaklab.data.reading.layout import extract_table
from leaklab.data.reading.typed_formats import (
    is_arff,
    read_arff,
    read_parquet,
    read_statistical,
    statistical_format,
)
from leaklab.data.spec import DELIMITERS, DataSpec
from leaklab.utils.messages import InputError, listed, raise_if_errors, unknown

ARCHIVE_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
"""What the standard library raises for a damaged, cut or encrypted archive."""
_STREAMS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NOT_TABLES = re.compile(
    r"(^|/)(\.|__MACOSX|readme|licen[cs]e)|\.(pdf|md|names|docx?|html?|sas7bcat)$"
)
_CHUNK = 1 << 24
FORMATS = "CSV or other delimited text, Excel, OpenDocument, Parquet, Stata, SPSS, SAS or ARFF"
_LOOKS_GROUPED = re.compile(r"-?\d{1,3}\.\d{3}")
_MARKUP = re.compile(rb"""\s*(<(!doctype|html|\?xml|table)|\[\s*[\[{]|\{\s*")""", re.IGNORECASE)
_ENCODINGS = {
    **dict.fromkeys(("utf_32", "utf_16", "utf_16_le", "utf_16_be", "utf_8"), ""),
    "cp1252": "Western European (Windows-1252)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
    "gb18030": "Chinese (GB 18030)",
}
"""The encodings that are tried, each with its name for the user.

Without this list, charset-normalizer misread 9 of 27 sample tables, because tables have too few
words to tell Latin alphabets apart. With it, 4 Windows-1252 tables were still taken for Korean or
Japanese, so Windows-1252 is chosen whenever it fits.
"""
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c]")
_SAMPLE_BYTES = 1 << 20
_SAMPLE_ROWS = 200
_DIALECT_ROWS = 60
_DIALECT_BYTES = 20_000
_LONGEST_LINE = 1 << 24
_LONE_SPACE = re.compile(r"[^, ] ")


@dataclass(frozen=True)
class Upload:
    """A file that is in memory and not on disk."""

    name: str
    content: bytes


def read_cells(source: Path | Upload, spec: DataSpec) -> Cells:
    """Unpack the file, recognise its format, and read it with the layout settings of `spec`."""
    name = source.name
    content, sheet = _unpack(_content(source), name, spec.sheet)
    settings = dict(spec) | {"sheet": sheet}

    def allow_only(what: str, *allowed: str) -> None:
        raise_if_errors(
            f"--{key.replace('_', '-')} does not apply to '{name}', which is {what}."
            for key in ("delimiter", "encoding", "sheet", "header", "skip_rows")
            if settings[key] is not None and key not in allowed
        )

    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        allow_only("a workbook", "sheet", "header", "skip_rows")
        return _read_workbook(content, name, spec, sheet)
    if content.startswith(b"PAR1") and b"\0" in content[:1_000]:
        allow_only("a Parquet file")
        return read_parquet(content, name)
    if statistical_format(content):
        allow_only("a Stata, SPSS or SAS file", "encoding")
        path = source if isinstance(source, Path) else None
        return read_statistical(content, name, spec.encoding, path)
    content, notes = _to_utf8(content, name, spec.encoding)
    if _MARKUP.match(content):
        raise InputError(f"'{name}' is HTML, XML or JSON. LeakLab reads {FORMATS}.")
    if is_arff(content):
        allow_only("an ARFF file", "encoding")
        cells = read_arff(content)
    else:
        allow_only("a text file", "delimiter", "encoding", "header", "skip_rows")
        columns, delimiter = _read_delimited(content, spec.delimiter)
        del content
        cells = replace(extract_table(columns, spec, name), delimiter=delimiter)
    return replace(cells, notes=(*notes, *cells.notes))


def _content(source: Path | Upload) -> bytes:
    if isinstance(source, Upload):
        check_bytes(len(source.content), source.name)
        return source.content
    try:
        check_bytes(source.stat().st_size, source.name)
        return source.read_bytes()
    except OSError as error:
        raise InputError(f"'{source}' cannot be read: {error.strerror}.") from None


def _unpack(content: bytes, name: str, member: str | None) -> tuple[bytes, str | None]:
    """Unpack the file if it is an archive, and return its content and the sheet still to choose.

    `member` is the `--sheet` setting. It is returned unchanged, or as None if it was used to choose
    a file inside a zip.
    """
    try:
        if content.startswith(b"PK"):
            return _from_zip(content, name, member)
        for magic, opener in _STREAMS.items():
            if content.startswith(magic):
                return _within_limit(opener(io.BytesIO(content)), name), member
    except ARCHIVE_ERRORS:
        raise InputError(
            f"'{name}' cannot be unpacked: it is damaged, incomplete or has a password."
        ) from None
    return content, member


def _from_zip(content: bytes, name: str, member: str | None) -> tuple[bytes, str | None]:
    if content[2:4] not in (b"\x03\x04", b"\x05\x06"):  # Text that happens to start with PK.
        return content, member
    archive = zipfile.ZipFile(io.BytesIO(content))
    files = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
    if "[Content_Types].xml" in files or "mimetype" in files:  # A workbook.
        check_bytes(sum(entry.file_size for entry in files.values()), name)
        return content, member
    tables = [path for path in files if not _NOT_TABLES.search(path.lower())]
    if member is not None:
        tables = [path for path in files if member in (path, PurePosixPath(path).name)]
        if not tables:
            raise InputError(unknown("file in the zip", member, files))
    if not tables:
        raise InputError(f"The zip '{name}' holds no table. LeakLab reads {FORMATS}.")
    if len(tables) > 1:
        raise InputError(
            f"The zip '{name}' holds several files: {listed(tables)}. Choose one with --sheet."
        )
    check_bytes(files[tables[0]].file_size, name)
    inner = _within_limit(archive.open(tables[0]), name)
    if inner.startswith(b"PK\x03\x04"):
        sizes = (entry.file_size for entry in zipfile.ZipFile(io.BytesIO(inner)).infolist())
        check_bytes(sum(sizes), name)
    return inner, None


def _within_limit(stream: Any, name: str) -> bytes:
    """Read an archive's member. Its size is counted first, since the declared one may be false."""
    with stream:
        while stream.read(_CHUNK):
            check_bytes(stream.tell(), name)
        size = stream.tell()
        stream.seek(0)
        return stream.read(size)


def _read_workbook(content: bytes, name: str, spec: DataSpec, sheet: str | None) -> Cells:
    """Read the named sheet of a workbook, or else the fullest visible one."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        titles = [s.name for s in sheets]
        hidden = [s.name for s in sheets if s.visible != SheetVisibleEnum.Visible]
        if sheet is not None and sheet not in titles:
            raise InputError(unknown("sheet", sheet, titles))
        filled, chosen, best = [], None, (False, False, -1)
        for one in map(book.get_sheet_by_name, titles):
            size = sum(cell != "" for row in one.to_python(nrows=200) for cell in row)
            filled += [one.name] if size else []
            if (rank := (one.name == sheet, size > 0 and one.name not in hidden, size)) > best:
                chosen, best = one, rank
    except CalamineError as error:
        raise InputError(
            f"'{name}' cannot be opened as a workbook ({error}). It is another kind of file, is "
            "damaged, is too large or has a password. Save the table as .xlsx or CSV."
        ) from None
    if chosen is None:
        raise InputError(f"'{name}' is empty.")
    check_shape(chosen.height, chosen.width)
    # With the empty rows above the table, row numbers are those that the spreadsheet shows.
    rows = chosen.to_python(skip_empty_area=False)
    cells = extract_table(grid_of([_cell_text(value) for value in row] for row in rows), spec, name)
    others = [title for title in titles if title != chosen.name]
    note = f"Read the sheet '{chosen.name}' and not {listed(others)}. Choose another with --sheet."
    note += f" The workbook hides {listed(hidden)}." if hidden else ""
    notes = (note, *cells.notes) if others and sheet is None else cells.notes
    return replace(cells, notes=notes, other_sheets=tuple(t for t in others if t in filled))


def _cell_text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # Write 1.234 as 1.2340, so that its point is not mistaken for a thousands separator.
    return text + "0" if _LOOKS_GROUPED.fullmatch(text) else text


def _to_utf8(content: bytes, name: str, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text as UTF-8 with plain line ends, and a note if the encoding had to be guessed."""
    notes = []
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except UnicodeError:
            raise InputError(
                f"'{name}' is not {encoding} text. Give its encoding with --encoding."
            ) from None
    elif not _is_utf8(content):
        content = content.removeprefix(codecs.BOM_UTF8)
        likeliest = from_bytes(content, cp_isolation=list(_ENCODINGS), threshold=0.1)
        fitting = {each for match in likeliest for each in match.could_be_from_charset}
        best = likeliest.best()
        encoding = "cp1252" if best is None or "cp1252" in fitting else best.encoding
        content = content.decode(encoding, errors="replace").encode()
        if _ENCODINGS[encoding]:
            notes.append(
                f"The text is not UTF-8, so it was read as {_ENCODINGS[encoding]}. "
                "If letters look wrong, give --encoding."
            )
    start = content[:65_536]
    odd = len(_CONTROL.findall(start)) > len(start) / 100 or start.count(0) > len(start) / 3
    if odd or start.startswith((b"%PDF", b"SQLite")):
        raise InputError(f"'{name}' is a binary file, not a table. LeakLab reads {FORMATS}.")
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a")
    if b"\r" in content:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, notes


def _is_utf8(content: bytes) -> bool:
    """Whether the text is UTF-8. UTF-16 can decode as that too, but is full of zero bytes."""
    start = content[:2_000]
    with suppress(UnicodeDecodeError):
        return start.count(0) <= len(start) / 4 and (content.isascii() or bool(content.decode()))
    return False


def _read_delimited(text: bytes, delimiter: str | None) -> tuple[list[pa.ChunkedArray], str]:
    """Split the file into columns of text, keeping blank rows. Returns them and the delimiter."""
    _check_line_lengths(text)
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore").split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    if declared := re.fullmatch(r'"?sep=(.)"?', sample[0], re.IGNORECASE):
        delimiter = delimiter or declared[1]
    delimiter = DELIMITERS.get(delimiter, delimiter) if delimiter else _detect_delimiter(sample)
    lines = text.count(b"\n") + (not text.endswith(b"\n"))
    widths = Counter(len(row) for row in _sample_rows(sample, delimiter)) or Counter([1])
    width = widths.most_common(1)[0][0]
    check_shape(lines - 1, width)
    if delimiter != " " and len(widths) == 1 and f'{delimiter} "'.encode() not in text:
        with suppress(pa.ArrowInvalid):
            table = _read_regular(text, delimiter, width)
            if table.num_rows == lines:
                return table.columns, delimiter
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n")
    return grid_of(_checked_rows(stream, delimiter, width)), delimiter


def _check_line_lengths(text: bytes) -> None:
    start = 0
    while len(text) - start > _LONGEST_LINE:
        end = text.rfind(b"\n", start, start + _LONGEST_LINE)
        if end < 0:
            number, stop = text.count(b"\n", 0, start) + 1, text.find(b"\n", start)
            length = (len(text) if stop < 0 else stop) - start
            raise InputError(
                f"Line {number:,} is {length / 1e6:,.0f} MB long, and the limit for one line is "
                f"{_LONGEST_LINE / 1e6:.0f} MB. Is this a table, with a line for each row?"
            )
        start = end + 1


def _read_regular(text: bytes, delimiter: str, width: int) -> pa.Table:
    """Read rows of equal length with Arrow, which is three times as fast as the csv module."""
    names = [str(i) for i in range(width)]
    return arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(column_names=names, block_size=_LONGEST_LINE, use_threads=False),
        arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _sample_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        rows = islice(_rows(lines, delimiter), _SAMPLE_ROWS)
        return [row for row in rows if any(cell.strip() for cell in row)]
    except csv.Error:
        return []


def _checked_rows(lines: Iterable[str], delimiter: str, width: int) -> Iterator[list[str]]:
    """Yield the rows. Raises an `InputError` if an unclosed quotation mark swallows some."""
    number, line = 0, ""
    try:
        for row in _rows((line := each for each in lines), delimiter):
            if "\n" in "".join(row) and any(_holds_rows(cell, delimiter, width) for cell in row):
                raise csv.Error
            number += 1
            yield row
    except csv.Error:
        if len(line) > csv.field_size_limit():
            raise InputError(
                f"Row {number + 1:,} holds a value that is too long: the limit is "
                f"{csv.field_size_limit():,} characters. Shorten it, or remove its column."
            ) from None
        raise InputError(
            f'Row {number + 1:,} opens a quotation mark (") that is not closed, so the rows below '
            "it would be lost. Close or remove it."
        ) from None


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether most of the lines inside a quoted cell look like rows of the table."""
    inner = [line for line in cell.split("\n")[1:-1] if line.strip()]
    whole = sum(line.count(delimiter) >= width - 1 for line in inner)
    return width > 1 and whole > len(inner) / 2


def _detect_delimiter(lines: list[str]) -> str:
    """Detect the delimiter, letting CleverCSV choose among those that split most of the rows.

    If CleverCSV were offered every delimiter, it would split a single column of names at its
    spaces.
    """
    candidates = [one for one in DELIMITERS.values() if _splits_rows(lines, one)]
    if {",", " "} <= {*candidates} and not any(_LONE_SPACE.search(line) for line in lines[1:5]):
        candidates.remove(" ")  # The spaces only follow the commas.
    if len(candidates) < 2:
        return next(iter(candidates), ",")
    from clevercsv import Detector

    sample = "\n".join([*lines[:_DIALECT_ROWS], ""])[:_DIALECT_BYTES].rpartition("\n")[0]
    dialect = Detector().detect(sample, delimiters=candidates, method="consistency")
    return (dialect and dialect.delimiter) or candidates[0]


def _splits_rows(lines: list[str], delimiter: str) -> bool:
    """Whether the delimiter splits most rows. Spaces must also give them one length."""
    rows = _sample_rows(lines, delimiter)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if delimiter == " ":
        return max(widths.values(), default=-1) >= 0.8 * len(rows)
    return widths.total() >= max(len(rows) / 2, 1)
