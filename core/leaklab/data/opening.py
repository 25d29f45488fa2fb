"""Opening a user's file or data frame: as a census task if it is raw PUMS, else as it stands."""

import hashlib
import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from leaklab.base.errors import InputError
from leaklab.data.census import pums
from leaklab.data.census.codes import TASKS, task_for
from leaklab.data.dataset import Dataset, ReadKind
from leaklab.data.reading.cells import Cells
from leaklab.data.reading.files import Upload, read_cells
from leaklab.data.reading.frames import read_frame
from leaklab.data.reading.kinds import apply_kinds, type_cells
from leaklab.data.spec import LAYOUT, NONE, CensusTask, DataSpec, given

Readable: TypeAlias = Path | Upload | pd.DataFrame


def read_dataset(source: Readable, spec: DataSpec) -> Dataset:
    """Only the reading settings of `spec` count, and whether its label is a census task's."""
    if isinstance(source, Path | Upload):
        dataset = _read(source, source.name, spec)
        file, title = {"name": source.name, "sha256": _checksum(source)}, dataset.title
    else:
        dataset = _read(source, "data frame", spec)
        checksum = dataset.checksum()
        named = spec.table_title or source.attrs.get("title") or source.attrs.get("name")
        file = {"name": str(named or f"data frame {checksum[:6]}"), "sha256": checksum}
        title = dataset.title.replace("data frame", f"{len(source):,} rows")
        if dataset.origin == "own":
            title = f"{spec.label or checksum[:6]} table ({title})"
        title = str(named or title)
    return replace(dataset, title=spec.table_title or title, file=file)


def _read(source: Readable, name: str, spec: DataSpec) -> Dataset:
    task = _task(spec)
    raw = _streamed(source, name) if task and not given(spec, LAYOUT) else None
    notes: tuple[str, ...] = ()
    if raw is None:
        is_file = isinstance(source, Path | Upload)
        cells = read_cells(source, spec) if is_file else read_frame(source)
        if not (task and pums.has_pums_columns(cells.table.column_names)):
            if spec.task:
                raise InputError(f"--task needs a raw census person file, and '{name}' is not one.")
            return type_cells(cells, spec, name)
        raw, notes = _census_numbers(cells, spec)
    dataset = pums.pums_dataset(raw, name, task or "employment")
    return apply_kinds(replace(dataset, name=name, notes=(*notes, *dataset.notes)), spec)


def _task(spec: DataSpec) -> CensusTask | None:
    """The task to apply if the table is a raw census file. Another label takes it as it stands."""
    if spec.task or spec.label in (None, NONE):
        return task_for(spec.task or "employment", spec.label)
    for task, about in TASKS.items():
        if about.label == spec.label and (about.outcomes or not spec.positive):
            return task
    return None


def _checksum(source: Path | Upload) -> str:
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source.content) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _streamed(source: Readable, name: str) -> pd.DataFrame | None:
    if isinstance(source, Upload):
        return pums.stream_raw(io.BytesIO(source.content), name)
    if isinstance(source, Path):
        with suppress(OSError), source.open("rb") as file:  # The ordinary reader explains an error.
            return pums.stream_raw(file, name)
    return None


def _census_numbers(cells: Cells, spec: DataSpec) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A person file that was saved again in another form, or loaded as a data frame."""
    needed = [name for name in cells.table.column_names if pums.is_needed(name)]
    kinds: dict[str, ReadKind] = {
        name: "identifier" if name.upper() == "SERIALNO" else "numeric" for name in needed
    }
    cells = replace(cells, table=cells.table.select(needed), kinds=kinds)
    typed = type_cells(cells, DataSpec(decimal=spec.decimal), "")
    typed.require_settled(needed)
    return pums.as_numbers(typed.frame), typed.notes
