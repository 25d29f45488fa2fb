"""Named columns whose kinds are not yet decided, and the grid of text they often come from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import pyarrow as pa

from leaklab.base.arrays import Array
from leaklab.base.phrases import listed
from leaklab.data.dataset import ReadKind
from leaklab.data.limits import check_shape

_BATCH = 2_000


@dataclass(frozen=True)
class Cells:
    """`kinds`, `types`, `titles` and `codes` are what the format itself declares.

    `delimiter` hints at the decimal mark. `unnamed` columns had no name in a header.
    """

    table: pa.Table
    notes: tuple[str, ...] = ()
    kinds: Mapping[str, ReadKind] = field(default_factory=dict)
    delimiter: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    unnamed: tuple[str, ...] = ()
    row_numbers: Array | None = None


def grid_of(rows: Iterable[Sequence[str | None]]) -> list[pa.ChunkedArray]:
    """Rows of text as columns. Where a row ends early its cells are null, not empty."""
    columns: list[list[pa.Array]] = []
    count, remaining = 0, iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        width = max(len(columns), *map(len, batch))
        check_shape(count + len(batch), width)
        columns += [[pa.nulls(count, pa.string())] for _ in range(width - len(columns))]
        absent = (None,) * len(batch)
        for chunks, cells in zip_longest(columns, zip_longest(*batch), fillvalue=None):
            chunks.append(pa.array(cells or absent, pa.string()))  # type: ignore[union-attr]
        count += len(batch)
    return [pa.chunked_array(chunks) for chunks in columns]


def name_columns(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """A different, non-empty name for each column, and notes on those that were changed."""
    tidy = [" ".join(name.replace("\ufeff", "").split()) for name in names]
    taken, result, renamed = set(tidy), [], []
    seen: set[str] = set()
    for position, name in enumerate(tidy, 1):
        if not name or name in seen:
            stem, number = (name, 2) if name else ("column", position)
            while f"{stem}_{number}" in taken:
                number += 1
            name = f"{stem}_{number}"
            taken.add(name)
            renamed.append(name)
        seen.add(name)
        result.append(name)
    note = f"Columns with no name, or a name already used, are called {listed(renamed)}."
    return result, [note] if renamed else []
