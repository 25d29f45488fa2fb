"""How large a table may be. Each check runs before the memory it guards is spent."""

import psutil

from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_BYTES = 1_000_000_000
MAX_CENSUS_BYTES = 4_000_000_000
"""Census downloads are streamed and few of their columns kept, so they may be larger."""
_BYTES_PER_CELL = 24


def check_bytes(size: int, name: str, limit: int | None = None) -> None:
    limit = limit or MAX_BYTES
    if size > limit:
        raise InputError(
            f"'{name}' is larger than the limit of {limit / 1e6:,.0f} MB unpacked. "
            "Use a sample of its rows, or fewer columns."
        )


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The table has more than {MAX_ROWS:,} rows, the limit. Use a sample.")
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    needed, memory = rows * columns * _BYTES_PER_CELL, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"Reading {rows:,} rows of {columns:,} columns needs about {needed / 1e9:.0f} GB of "
            f"memory, and this machine has {memory / 1e9:.0f} GB. Use fewer rows or columns."
        )


def check_not_classroom(paths: StoragePaths) -> None:
    """The message is the same whatever was asked for, so it reveals nothing about the machine."""
    if paths.classroom:
        raise InputError("In a classroom only the shipped tables can be used.")
