"""Unpacking archives."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from leaklab.data.limits import check_bytes
from leaklab.utils.errors import InputError, unknown
from leaklab.utils.phrases import listed

DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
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
EXTENSIONS = (
    *("csv", "tsv", "txt", "data", "xlsx", "xls", "ods", "parquet", "arff"),
    *("dta", "sav", "zsav", "por", "sas7bdat", "xpt", "zip", "gz", "bz2", "xz"),
)
"""The usual ones. A file's content decides its format."""


def unpack(content: bytes, name: str, member: str | None) -> tuple[bytes, str | None]:
    """The file inside an archive, else `content` itself; and `member` unless it was used here."""
    try:
        if content.startswith(b"PK"):
            return _from_zip(content, name, member)
        for magic, opener in _STREAMS.items():
            if content.startswith(magic):
                return _within_limit(opener(io.BytesIO(content)), name), member
    except DAMAGE:
        raise InputError(
            f"'{name}' cannot be unpacked: it is damaged, incomplete or has a password."
        ) from None
    return content, member


def _from_zip(content: bytes, name: str, member: str | None) -> tuple[bytes, str | None]:
    if content[2:4] not in (b"\x03\x04", b"\x05\x06"):  # Text that happens to start with PK.
        return content, member
    archive = zipfile.ZipFile(io.BytesIO(content))
    files = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
    if "[Content_Types].xml" in files or "mimetype" in files:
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
    """Sizes that an archive declares may be false, so count what comes out before keeping any."""
    with stream:
        while stream.read(_CHUNK):
            check_bytes(stream.tell(), name)
        size = stream.tell()
        stream.seek(0)
        return stream.read(size)
