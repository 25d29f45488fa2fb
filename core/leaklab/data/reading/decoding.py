"""From a text file's bytes to UTF-8."""

import codecs
import re
from contextlib import suppress

from charset_normalizer import from_bytes

from leaklab.base.errors import InputError
from leaklab.data.reading.containers import FORMATS

_ENCODINGS = {
    **dict.fromkeys(("utf_32", "utf_16", "utf_16_le", "utf_16_be", "utf_8"), ""),
    "cp1252": "Western European (Windows-1252)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
    "gb18030": "Chinese (GB 18030)",
}
"""A table has too few words to tell Latin alphabets apart, so only the commonest is offered."""
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c]")


def to_utf8(content: bytes, name: str, encoding: str | None) -> tuple[bytes, list[str]]:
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
    """UTF-16 can pass for UTF-8, with a zero in every other byte."""
    start = content[:2_000]
    with suppress(UnicodeDecodeError):
        return start.count(0) <= len(start) / 4 and (content.isascii() or bool(content.decode()))
    return False
