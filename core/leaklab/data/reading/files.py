"""The way in: any supported file as named cells. The content decides the format, not the name."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from leaklab.base.errors import InputError, refuse
from leaklab.data.limits import check_bytes
from leaklab.data.reading.arff import is_arff, read_arff
from leaklab.data.reading.cells import Cells
from leaklab.data.reading.containers import FORMATS, unpack
from leaklab.data.reading.decoding import to_utf8
from leaklab.data.reading.delimited import read_delimited
from leaklab.data.reading.frames import read_parquet
from leaklab.data.reading.layout import arrange
from leaklab.data.reading.statistical import read_statistical, statistical_format
from leaklab.data.reading.workbooks import is_workbook, read_workbook
from leaklab.data.spec import DataSpec

_MARKUP = re.compile(rb"""\s*(<(!doctype|html|\?xml|table)|\[\s*[\[{]|\{\s*")""", re.IGNORECASE)


@dataclass(frozen=True)
class Upload:
    """A file that is in memory and not on disk."""

    name: str
    content: bytes


def read_cells(source: Path | Upload, spec: DataSpec) -> Cells:
    name = source.name
    content, sheet = unpack(_content(source), name, spec.sheet)
    textual: dict[str, object] = {
        "--delimiter": spec.delimiter,
        "--encoding": spec.encoding,
        "--sheet": sheet,
    }
    framing: dict[str, object] = {"--header": spec.header, "--skip-rows": spec.skip_rows}
    if is_workbook(content):
        _refuse_unused(textual | {"--sheet": None}, name, "a workbook")
        columns, notes = read_workbook(content, name, sheet)
        cells = arrange(columns, spec, name)
    elif content.startswith(b"PAR1") and b"\0" in content[:1_000]:
        _refuse_unused(textual | framing, name, "a Parquet file")
        return read_parquet(content, name)
    elif statistical_format(content):
        _refuse_unused(textual | framing | {"--encoding": None}, name, "a Stata, SPSS or SAS file")
        path = source if isinstance(source, Path) else None
        return read_statistical(content, name, spec.encoding, path)
    else:
        content, notes = to_utf8(content, name, spec.encoding)
        if _MARKUP.match(content):
            raise InputError(f"'{name}' is HTML, XML or JSON. LeakLab reads {FORMATS}.")
        if is_arff(content):
            _refuse_unused(textual | framing | {"--encoding": None}, name, "an ARFF file")
            cells = read_arff(content)
        else:
            _refuse_unused({"--sheet": sheet}, name, "a text file")
            columns, delimiter = read_delimited(content, spec.delimiter)
            del content
            cells = replace(arrange(columns, spec, name), delimiter=delimiter)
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


def _refuse_unused(options: dict[str, object], name: str, what: str) -> None:
    refuse(
        f"{flag} does not apply to '{name}', which is {what}."
        for flag, value in options.items()
        if value is not None
    )
