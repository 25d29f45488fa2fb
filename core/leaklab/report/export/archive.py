"""Reading an exported zip, which may come from anyone, back into a result."""

import io
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from leaklab.execution.results import MANIFEST, Result
from leaklab.report.outline import outline
from leaklab.storage.migrations import open_result
from leaklab.storage.result_files import frame_file, read_manifest
from leaklab.utils.errors import InputError

MAX_BYTES = 200_000_000
"""The limit on a result's size once it is unpacked. A large sweep needs about 5 MB."""
_MAX_CELLS = 50_000_000
_TOO_LARGE = f"This result unpacks to more than {MAX_BYTES // 10**6} MB, so it was not opened."


def read_archive(content: bytes) -> Result:
    """The result in an exported zip. Only its manifest and the tables named there are unpacked."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary) / "the zip"
        folder.mkdir()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _unpack(archive, folder)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
            raise InputError("This is not a zip file, or it is damaged or encrypted.") from None
        result = open_result(folder)
    try:
        outline(result)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        raise InputError("The result in this zip is incomplete or damaged.") from None
    return result


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    entries = {PurePosixPath(entry.filename): entry for entry in archive.infolist()}
    roots = [path.parent for path in entries if path.name == MANIFEST]
    if len(roots) != 1:
        raise InputError(
            f"This zip holds {len(roots)} results. Unpack it, and zip the folder of one."
            if roots
            else f"This zip holds no {MANIFEST}. Choose one that LeakLab exported."
        )
    room = MAX_BYTES

    def take(name: str) -> None:
        nonlocal room
        if (entry := entries.get(roots[0] / name)) is None:
            raise InputError(f"This zip lacks {name}.")
        if (room := room - entry.file_size) < 0:
            raise InputError(_TOO_LARGE)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("This zip uses an unusual compression. Zip the folder again.")
        with archive.open(entry) as file:
            (folder / name).write_bytes(file.read(entry.file_size))

    take(MANIFEST)
    names = [frame_file(name) for name in read_manifest(folder).frames]
    for name in names:
        take(name)
    sizes = [_parquet_size(folder / name) for name in names if name.endswith(".parquet")]
    if sum(size for size, _ in sizes) > MAX_BYTES or sum(c for _, c in sizes) > _MAX_CELLS:
        raise InputError(_TOO_LARGE)


def _parquet_size(path: Path) -> tuple[int, int]:
    """The uncompressed bytes and the number of cells that a Parquet file's metadata declares.

    Parquet is itself compressed, so the size in the zip does not bound these.
    """
    try:
        about = pq.read_metadata(path)
    except (pa.ArrowException, OSError):
        raise InputError(f"{path.name} in the zip is damaged.") from None
    groups = [about.row_group(index) for index in range(about.num_row_groups)]
    cells = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    return sum(group.total_byte_size for group in groups), cells
