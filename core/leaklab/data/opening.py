"""Opening a user's file or data frame: as a census task if it is raw PUMS, else as it stands."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from leaklab.base.errors import InputError
from leaklab.data.census import pums
from leaklab.data.census.codes import TASKS
from leaklab.data.dataset import Dataset, ReadKind
from leaklab.data.reading.cells import Cells
from leaklab.data.reading.files import Upload, read_cells
from leaklab.data.reading.frames import read_frame
from leaklab.data.reading.kinds import apply_kinds, type_cells
from leaklab.data.spec import LAYOUT, DataSpec, given

Source: TypeAlias = Path | Upload | pd.DataFrame
_FRAME = "data frame"


def read_dataset(source: Source, spec: DataSpec) -> Dataset:
    """Only the reading settings of `spec` count, and whether its label is a task's."""
    name = source.name if isinstance(source, Path | Upload) else _FRAME
    labels = {None, *(task.label for task in TASKS.values())}
    as_task = spec.task or spec.label in labels
    raw = _streamed(source, name) if as_task and not given(spec, LAYOUT) else None
    notes: tuple[str, ...] = ()
    if raw is None:
        cells = (
            read_cells(source, spec) if isinstance(source, Path | Upload) else read_frame(source)
        )
        if not (as_task and pums.has_pums_columns(cells.table.column_names)):
            if spec.task:
                raise InputError(f"--task needs a raw census person file, and '{name}' is not one.")
            return type_cells(cells, spec, name)
        raw, notes = _census_numbers(cells, spec)
    dataset = pums.pums_dataset(raw, name, spec.task or "employment")
    return apply_kinds(replace(dataset, name=name, notes=(*notes, *dataset.notes)), spec)


def _streamed(source: Source, name: str) -> pd.DataFrame | None:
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
