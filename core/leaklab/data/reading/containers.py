"""From a file's bytes to its content: archives are unpacked and text is decoded."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from leaklab.base.errors import InputError, unknown
from leaklab.base.phrases import listed
from leaklab.data.limits import check_bytes

DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
"""What the standard library raises for a damaged, cut or encrypted archive."""
_STREAMS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TABLES = re.compile(r"(^|/)(\.|__MACOSX|readme|licen[cs]e)|\.(pdf|md|names|docx?|html?)$")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c]")
_CHUNK = 1 << 24
FORMATS = "CSV or other delimited text, Excel, Parquet or ARFF"


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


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


def to_utf8(content: bytes, name: str, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text as UTF-8 with plain line ends, and a note if the encoding had to be guessed."""
    notes = []
    encoding = encoding or _wide_encoding(content)
    if encoding is None and not content.isascii():
        try:
            content.decode()
        except UnicodeDecodeError:
            encoding = "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", content) else "cp1252"
            content = content.removeprefix(codecs.BOM_UTF8)
            notes.append(
                "The text is not UTF-8, so it was read as Western European (Windows-1252). "
                "If letters look wrong, give --encoding."
            )
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except UnicodeError:
            raise InputError(
                f"'{name}' is not {encoding} text. Give its encoding with --encoding."
            ) from None
    start = content[:65_536]
    odd = len(_CONTROL.findall(start)) > len(start) / 100 or start.count(0) > len(start) / 3
    if odd or start.startswith((b"%PDF", b"SQLite")):
        raise InputError(f"'{name}' is a binary file, not a table. LeakLab reads {FORMATS}.")
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a")
    if b"\r" in content:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, notes


def _wide_encoding(content: bytes) -> str | None:
    """UTF-16 or UTF-32, by its mark or by the zeros in every other byte."""
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    even, odd = content[:2_000:2], content[1:2_000:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > 0.6 * len(zeros) and letters.count(0) < 0.05 * len(letters):
            return encoding
    return None
